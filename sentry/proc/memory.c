/* sentry/proc/memory.c - the files of /proc/PID that show a process's memory.
 * The maps are the host's, with the stub left out and every name replaced by the guest's. */
#include <elf.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "sentry/machine.h"
#include "sentry/proc/files.h"
#include "sentry/remote.h"
#include "sentry/mappings.h"

#define NAME_COLUMN	  73
#define STRINGS_MAX_BYTES (8 * MIB)

static const char *guest_name(const struct memory *memory, struct mapping *mapping)
{
	if (mapping->ino) {
		const struct mapped_file *file =
			mapped_file_find(mapping->dev, mapping->ino, &mapping->offset);

		if (!file)
			return NULL;
		mapping->dev = file->dev;
		mapping->ino = file->ino;
		return file->name;
	}
	if (!strncmp(mapping->host_name, "[v", 2)) /* vdso, vvar, vsyscall */
		return mapping->host_name;
	if (mapping->start <= memory->stack_start && memory->stack_start < mapping->end)
		return "[stack]";
	if (memory->brk > memory->brk_start && mapping->start < memory->brk &&
	    mapping->end > memory->brk_start)
		return "[heap]";
	return NULL;
}

static void add_mapping(struct text *out, const struct memory *memory, struct mapping mapping)
{
	const char *name = guest_name(memory, &mapping);
	size_t line_start = out->length;

	if (!name)
		mapping.offset = mapping.dev = mapping.ino = 0;
	text_printf(out, "%08lx-%08lx %s %08lx %02x:%02x %lu ", mapping.start, mapping.end,
		    mapping.access, mapping.offset, major(mapping.dev), minor(mapping.dev),
		    mapping.ino);
	if (name) {
		text_printf(out, "%*s", max(NAME_COLUMN - (int)(out->length - line_start), 1), "");
		text_add_octal_escaped(out, name, "\n");
	}
	text_add_string(out, "\n");
}

static int show_mappings(struct process *p, enum host_proc_file file, struct text *out)
{
	scoped_text struct text host = { 0 };
	int err = process_read_host_file(p, file, &host);
	bool hidden = true;

	if (err || !p->memory)
		return err;
	for (char *rest = host.bytes, *line; (line = strsep(&rest, "\n")) && *line;) {
		struct mapping mapping;

		if (mapping_parse(line, &mapping)) {
			hidden = platform_reserves(mapping.start, mapping.end - mapping.start) &&
				 strncmp(mapping.host_name, "[v", 2);
			if (!hidden)
				add_mapping(out, p->memory, mapping);
		} else if (!hidden) {
			text_printf(out, "%s\n", line);
		}
	}
	return 0;
}

int proc_show_maps(struct task *t, const struct subject *subject, struct text *out)
{
	return show_mappings(subject->process, HOST_PROC_MAPS, out);
}

int proc_show_smaps(struct task *t, const struct subject *subject, struct text *out)
{
	return show_mappings(subject->process, HOST_PROC_SMAPS, out);
}

static void add_guest_bytes(struct text *out, struct process *p, uint64_t start, uint64_t end)
{
	size_t length = end > start ? min(end - start, STRINGS_MAX_BYTES) : 0;
	scoped_free char *bytes = alloc_bytes(length);

	if (length)
		text_add(out, bytes,
			 remote_read(p, bytes, guest_addr_of(start), length, REMOTE_PLAINLY));
}

int proc_show_cmdline(struct task *t, const struct subject *subject, struct text *out)
{
	const struct memory *memory = subject->process->memory;

	if (!memory)
		return 0;
	add_guest_bytes(out, subject->process, memory->args_start, memory->args_end);

	/* A title that was written over the last NUL runs on into the environment. */
	if (out->length && out->bytes[out->length - 1]) {
		add_guest_bytes(out, subject->process, memory->env_start, memory->env_end);
		out->length = min(strlen(out->bytes) + 1, out->length);
	}
	return 0;
}

int proc_show_environ(struct task *t, const struct subject *subject, struct text *out)
{
	const struct memory *memory = subject->process->memory;

	if (memory)
		add_guest_bytes(out, subject->process, memory->env_start, memory->env_end);
	return 0;
}

int proc_show_auxv(struct task *t, const struct subject *subject, struct text *out)
{
	const struct memory *memory = subject->process->memory;

	for (size_t i = 0; memory && i < ARRAY_SIZE(memory->auxv); i += 2) {
		text_add(out, &memory->auxv[i], sizeof(Elf64_auxv_t));
		if (memory->auxv[i] == AT_NULL)
			break;
	}
	return 0;
}
