/* sentry/mappings.c - see mappings.h. Host syscalls: none. */
#include "sentry/mappings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "fs/memfile.h"
#include "sentry/machine.h"

bool mapping_parse(char *line, struct mapping *mapping)
{
	*mapping = (struct mapping){ .start = strtoull(line, &line, 16) };
	if (*line != '-')
		return false;
	mapping->end = strtoull(line + 1, &line, 16);
	if (strnlen(line, sizeof(mapping->access)) < sizeof(mapping->access))
		return false;
	memcpy(mapping->access, line + 1, sizeof(mapping->access) - 1);
	mapping->offset = strtoull(line + sizeof(mapping->access), &line, 16);

	unsigned major = strtoul(line, &line, 16);

	if (*line != ':')
		return false;
	mapping->dev = makedev(major, strtoul(line + 1, &line, 16));
	mapping->ino = strtoull(line, &line, 10);
	mapping->host_name = line + strspn(line, " ");
	return true;
}

bool mapping_is_of(const struct mapping *mapping, struct inode *memfile)
{
	return mapping->ino && memfile_lives_in(memfile, mapping->dev, mapping->ino);
}

int mappings_read(struct process *p, struct mappings *mappings)
{
	int err = process_read_host_file(p, HOST_PROC_MAPS, &mappings->text);

	mappings->rest = mappings->text.bytes;
	return err;
}

bool mappings_next(struct mappings *mappings, struct mapping *mapping)
{
	for (char *line; (line = strsep(&mappings->rest, "\n"));) {
		if (mapping_parse(line, mapping) && mapping->start < GUEST_ADDR_END &&
		    !platform_reserves(mapping->start, mapping->end - mapping->start))
			return true;
	}
	return false;
}

void mappings_free(struct mappings *mappings)
{
	text_free(&mappings->text);
}

static bool shares(struct process *p, struct inode *memfile)
{
	scoped_mappings struct mappings mappings = { 0 };
	struct mapping mapping;

	if (!p->memory || !p->memory->has_shared_files || mappings_read(p, &mappings))
		return false;
	while (mappings_next(&mappings, &mapping)) {
		if (mapping.access[3] == 's' && mapping_is_of(&mapping, memfile))
			return true;
	}
	return false;
}

bool memfile_mapped_shared(struct inode *memfile)
{
	map_for_each(p, &root_pids()->processes, struct process, link) {
		if (shares(p, memfile))
			return true;
	}
	return false;
}
