/* sentry/stack.c - a program's main stack: what it starts with, and how far it reaches.
 * It is one mapping of RLIMIT_STACK bytes, since the host would grow it by a limit of its own.
 * Host syscalls: getrandom. */
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "base/alloc.h"
#include "sentry/exec.h"

#define PLATFORM_NAME	      "x86_64"
#define RANDOM_BYTES	      16
#define TOP_SLIDE_PAGES	      64
#define BRK_SLIDE_PAGES	      256
#define LEAST_FREE_STACK      (64 * KIB)
#define TICKS_PER_SECOND      100
#define HWCAP_X86_64_BASELINE 0x078bfbff /* CPUID leaf 1's %edx on any such processor */

static void random_bytes(void *bytes, size_t length)
{
	static char pool[256];
	static size_t left;

	if (left < length) {
		if (getrandom(pool, sizeof(pool), 0) != sizeof(pool))
			die("cannot get random bytes: %s", strerror(errno));
		left = sizeof(pool);
	}
	left -= length;
	memcpy(bytes, pool + left, length);
}

uint64_t random_pages(uint64_t limit)
{
	uint32_t number;

	random_bytes(&number, sizeof(number));
	return number % limit * PAGE_BYTES;
}

static uint64_t lowest_allowed(const struct task *t, const struct memory *memory)
{
	uint64_t room = platform_layout()->stack_room - TOP_SLIDE_PAGES * PAGE_BYTES;

	return memory->stack_top - page_up(min(task_rlimit(t, RLIMIT_STACK), room));
}

void stack_follow_limit(struct task *t)
{
	struct memory *memory = t->process->memory;
	uint64_t bottom = lowest_allowed(t, memory);
	const struct map_order extension = {
		.address = bottom,
		.length = memory->stack_bottom - bottom,
		.prot = memory->stack_prot,
		.flags = STACK_MAP_FLAGS,
		.host_fd = -1,
		.optional = true,
	};

	if (bottom < memory->stack_bottom && !order_map(t->context, &extension))
		memory->stack_bottom = bottom;
}

/* Returns its size in bytes. */
static size_t fill_auxv(const struct task *t, const struct program *program, struct memory *memory,
			uint64_t random_at)
{
	const struct image *main = &program->main;
	const struct creds *creds = t->creds;
	/* clang-format off */
	const uint64_t auxv[] = {
		AT_SYSINFO_EHDR, platform_layout()->vdso,
		AT_MINSIGSTKSZ, platform_layout()->fpu_frame_size + 1024,
		AT_HWCAP, HWCAP_X86_64_BASELINE,
		AT_PAGESZ, PAGE_BYTES,
		AT_CLKTCK, TICKS_PER_SECOND,
		AT_PHDR, image_headers_address(main),
		AT_PHENT, sizeof(Elf64_Phdr),
		AT_PHNUM, main->header.e_phnum,
		AT_BASE, program->interpreter.bias,
		AT_FLAGS, 0,
		AT_ENTRY, main->bias + main->header.e_entry,
		AT_UID, creds->uid.real,
		AT_EUID, creds->uid.effective,
		AT_GID, creds->gid.real,
		AT_EGID, creds->gid.effective,
		AT_SECURE, creds->uid.real != creds->uid.effective || creds->gid.real != creds->gid.effective,
		AT_RANDOM, random_at,
		AT_HWCAP2, getauxval(AT_HWCAP2),
		AT_EXECFN, memory->env_end,
		AT_PLATFORM, random_at + RANDOM_BYTES,
		AT_NULL, 0,
	};
	/* clang-format on */

	_Static_assert(sizeof(auxv) <= sizeof(memory->auxv), "it fits");
	memcpy(memory->auxv, auxv, sizeof(auxv));
	return sizeof(auxv);
}

static void add_word(struct text *bytes, uint64_t word)
{
	text_add(bytes, &word, sizeof(word));
}

static void add_pointers(struct text *bytes, const struct strings *strings, uint64_t address)
{
	for (size_t at = 0; at < strings->text.length; at += strlen(strings->text.bytes + at) + 1)
		add_word(bytes, address + at);
	add_word(bytes, 0);
}

static void place_areas(const struct program *program, struct memory *memory, bool randomize)
{
	const Elf64_Phdr *stack = image_segment(&program->main, PT_GNU_STACK);

	memory->code_start = program->main.bias + program->main.low;
	memory->code_end = program->main.bias + program->main.high;
	memory->brk_start = memory->code_end + (randomize ? random_pages(BRK_SLIDE_PAGES) : 0);
	memory->brk = memory->brk_start;
	memory->stack_prot =
		PROT_READ | PROT_WRITE | (stack && (stack->p_flags & PF_X) ? PROT_EXEC : 0);
	memory->stack_top =
		platform_layout()->stack_top - (randomize ? random_pages(TOP_SLIDE_PAGES) : 0);
	memory->env_end = memory->stack_top - sizeof(uint64_t) - strlen(program->name) - 1;
	memory->env_start = memory->args_end = memory->env_end - program->env.text.length;
	memory->args_start = memory->args_end - program->args.text.length;
}

/* From the bottom: argc, the argument and environment pointers, the auxiliary vector, random bytes,
 * the platform's name, the argument and environment strings, and the program's name. */
void stack_build(const struct task *t, const struct program *program, struct memory *memory,
		 struct text *bytes, bool randomize)
{
	static const char padding[16];
	char random[RANDOM_BYTES];

	place_areas(program, memory, randomize);

	uint64_t random_at = memory->args_start - sizeof(PLATFORM_NAME) - RANDOM_BYTES;
	size_t auxv_size = fill_auxv(t, program, memory, random_at);

	add_word(bytes, program->args.count);
	add_pointers(bytes, &program->args, memory->args_start);
	add_pointers(bytes, &program->env, memory->env_start);
	text_add(bytes, memory->auxv, auxv_size);
	memory->stack_start = (random_at - bytes->length) & -16;
	text_add(bytes, padding, random_at - memory->stack_start - bytes->length);
	random_bytes(random, sizeof(random));
	text_add(bytes, random, sizeof(random));
	text_add(bytes, PLATFORM_NAME, sizeof(PLATFORM_NAME));
	text_add(bytes, program->args.text.bytes, program->args.text.length);
	text_add(bytes, program->env.text.bytes, program->env.text.length);
	text_add(bytes, program->name, strlen(program->name) + 1);
	memory->stack_bottom =
		min(lowest_allowed(t, memory), page_down(memory->stack_start) - LEAST_FREE_STACK);
}
