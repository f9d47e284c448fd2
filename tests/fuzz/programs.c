/* tests/fuzz/programs.c - ELF files and scripts, through execve and through the rewriter. */
#include <elf.h>
#include <fcntl.h>

#include "platform/rewrite/entry.h"
#include "platform/rewrite/sites.h"
#include "tests/fuzz/kernel.h"

#define INTERPRETER "/tmp/i"

struct sample {
	Elf64_Ehdr header;
	Elf64_Phdr segments[6];
	Elf64_Shdr sections[2];
	Elf64_Sym function;
	Elf64_Dyn tags[2];
	int32_t unwind_table[5], fde[4];
	char interpreter[12];
	uint8_t text[48];
};

#define AT(member)   offsetof(struct sample, member)
#define SIZE(member) sizeof(((struct sample *)0)->member)

/* Both shapes of call site, and a branch between them. */
#define CODE "\xb8\x27\0\0\0\x0f\x05\x74\x02\x31\xc0\x0f\x05\x48\x3d\0\xf0\xff\xff\xc3"

void add_sample_program(struct text *out, int type, const char *interpreter)
{
	const uint64_t base = type == ET_EXEC ? 0x400000 : 0, size = sizeof(struct sample);
	struct sample sample = {
		.header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB },
			    .e_type = type,
			    .e_machine = EM_X86_64,
			    .e_entry = base + AT(text),
			    .e_phoff = AT(segments),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = ARRAY_SIZE(sample.segments),
			    .e_shoff = AT(sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = ARRAY_SIZE(sample.sections) },
		.segments = {
			{ PT_LOAD, PF_R | PF_X, 0, base, 0, size, size, PAGE_BYTES },
			{ PT_LOAD, PF_R | PF_W, 0, base + MIB, 0, size, 3 * PAGE_BYTES, PAGE_BYTES },
			{ PT_DYNAMIC, PF_R, AT(tags), .p_filesz = SIZE(tags) },
			{ PT_GNU_EH_FRAME, PF_R, .p_vaddr = base + AT(unwind_table) },
			{ .p_type = PT_GNU_STACK },
			{ interpreter ? PT_INTERP : PT_NULL, PF_R, AT(interpreter),
			  .p_filesz = SIZE(interpreter) },
		},
		.sections = { { .sh_type = SHT_PROGBITS,
				.sh_flags = SHF_EXECINSTR,
				.sh_addr = base + AT(text),
				.sh_size = SIZE(text) },
			      { .sh_type = SHT_SYMTAB,
				.sh_offset = AT(function),
				.sh_size = SIZE(function) } },
		.function = { .st_info = STT_FUNC,
			      .st_shndx = 1,
			      .st_value = base + AT(text),
			      .st_size = sizeof(CODE) - 1 },
		.unwind_table = { 0x3b031b01, 0, 1, AT(text) - AT(unwind_table),
				  AT(fde) - AT(unwind_table) },
		.fde = { 12, 1, AT(text) - AT(fde[2]), sizeof(CODE) - 1 },
		.text = CODE,
	};

	if (interpreter)
		memcpy(sample.interpreter, interpreter, strlen(interpreter));
	text_add(out, &sample, sizeof(sample));
}

static void add_program_seed(int type, const char *interpreter)
{
	scoped_text struct text seed = { 0 };

	add_sample_program(&seed, type, interpreter);
	if (interpreter) {
		text_add_string(&seed, PIECE_END);
		add_sample_program(&seed, ET_DYN, NULL);
	}
	fuzz_add_seed(seed.bytes, seed.length);
}

static void seed_rewriter(void)
{
	scoped_text struct text file = { 0 };

	add_sample_program(&file, ET_DYN, NULL);

	scoped_free struct lane_header *entry = lane_entry_build(file.bytes, file.length);

	fuzz_require(entry->site_count == 2);
	add_program_seed(ET_DYN, NULL);
	add_program_seed(ET_EXEC, NULL);
}

static void seed_elf(void)
{
	add_program_seed(ET_DYN, INTERPRETER);
	add_program_seed(ET_EXEC, INTERPRETER);
	add_program_seed(ET_EXEC, NULL);
	fuzz_add_literal("#! " INTERPRETER " -a b \n" PIECE_END "#!/bin/x\n");
}

static void write_program(struct context *context, const char *path, struct input content)
{
	size_t length = min(content.left, 32 * KIB);
	long fd = guest_call(context, creat, guest_string(path), 0755);

	fuzz_require(guest_call(context, write, fd, guest_bytes(content.at, length), length) ==
		     (long)length);
	guest_call(context, close, fd);
}

/* A program and its interpreter. The mock platform checks what is mapped. */
static void run_elf(struct input *input)
{
	struct context *context = kernel_start();

	write_program(context, "/tmp/p", input_piece(input));
	write_program(context, INTERPRETER, *input);
	guest_call(context, execve, guest_string("/tmp/p"));
	kernel_stop();
}

/* The copy of the text may differ from the file by no more than its sites. */
static void run_rewriter(struct input *input)
{
	scoped_free struct lane_header *entry = lane_entry_build(input->at, input->left);
	const uint8_t *text = (uint8_t *)entry + PAGE_BYTES + entry->cells_size;
	size_t changed = 0;

	if (!entry->site_count) {
		fuzz_require(lane_entry_size(entry) == PAGE_BYTES);
		return;
	}
	fuzz_require(entry->site_count * sizeof(struct lane_cell) <= entry->cells_size);
	fuzz_require(entry->text_offset < input->left);
	for (size_t i = 0; i < min(entry->text_size, input->left - entry->text_offset); i++)
		changed += text[i] != input->at[entry->text_offset + i];
	fuzz_require(changed && changed <= entry->site_count * (size_t)(SYSCALL_BYTES + CMP_BYTES));
}

const struct fuzz_target fuzz_elf = { "elf", kernel_prepare, seed_elf, run_elf };
const struct fuzz_target fuzz_rewriter = { "rewriter", NULL, seed_rewriter, run_rewriter };
