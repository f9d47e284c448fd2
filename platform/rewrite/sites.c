/* platform/rewrite/sites.c - tells call sites from bytes that only look like them.
 *
 * Matching bytes only picks the functions that are worth decoding. A site counts if direct
 * control flow leads to it from its function's start, so data among the code is never patched,
 * nor is code that only a jump table reaches. A function is left whole if that flow meets an
 * invalid instruction, or decodes the same bytes in two ways. */
#include "platform/rewrite/sites.h"

#include <Zydis/Zydis.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"

#define LOCK_PREFIX    0xf0
#define REGISTER_COUNT 16
#define UNKNOWN	       (-1L)

/* What is known of each byte of a function. */
enum mark {
	MARK_START = 1,	 /* an instruction starts here */
	MARK_INSIDE = 2, /* a later byte of one */
	MARK_TARGET = 4, /* a branch leads here */
	MARK_DATA = 8,	 /* an operand names this address */
};

struct function {
	const struct program *program;
	struct address_range range;
	uint8_t *marks;
	struct range_list to_visit;
};

struct instruction {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint64_t end;
};

static ZydisDecoder decoder;

static bool is_syscall(const uint8_t *code)
{
	return code[0] == 0x0f && code[1] == 0x05;
}

static bool is_mov(const uint8_t *code)
{
	return code[0] == 0xb8;
}

static bool is_cmp(const uint8_t *code)
{
	return code[0] == 0x48 && code[1] == 0x3d;
}

static uint32_t immediate_at(const uint8_t *code)
{
	uint32_t value;

	memcpy(&value, code, sizeof(value));
	return value;
}

/* A guest makes most of these on the host itself. Unwinders know rt_sigreturn by its bytes. */
static bool number_wanted(long number)
{
	switch (number) {
	case SYS_futex:
	case SYS_sched_yield:
	case SYS_mmap:
	case SYS_munmap:
	case SYS_mprotect:
	case SYS_mremap:
	case SYS_madvise:
	case SYS_rt_sigreturn:
		return false;
	default:
		return number >= 0 && number < 1024;
	}
}

/* The first address from `from` up whose bytes could be a site's `syscall`, or the text's end. */
static uint64_t next_candidate(const struct program *program, uint64_t from)
{
	const struct address_range text = program->text;

	for (; from + SYSCALL_BYTES <= text.end; from++) {
		const uint8_t *start = program_code(program, from);
		const uint8_t *code = memchr(start, 0x0f, text.end - from - 1);

		if (!code)
			break;
		from += code - start;
		if (!is_syscall(code))
			continue;
		if (from - text.start >= MOV_BYTES && is_mov(code - MOV_BYTES) &&
		    number_wanted(immediate_at(code - MOV_BYTES + 1)))
			return from;
		if (text.end - from >= SYSCALL_BYTES + CMP_BYTES && is_cmp(code + SYSCALL_BYTES))
			return from;
	}
	return text.end;
}

size_t sites_estimate(const struct program *program)
{
	size_t count = 0;

	for (uint64_t at = program->text.start;
	     (at = next_candidate(program, at)) < program->text.end; at++)
		count++;
	return count;
}

static bool range_has(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static uint8_t *mark_at(const struct function *function, uint64_t address)
{
	return &function->marks[address - function->range.start];
}

static bool decode(const struct function *function, uint64_t at, struct instruction *out)
{
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, program_code(function->program, at),
						 function->range.end - at, &out->decoded,
						 out->operands)))
		return false;
	out->end = at + out->decoded.length;
	return true;
}

static bool falls_through(const ZydisDecodedInstruction *decoded)
{
	return decoded->meta.category != ZYDIS_CATEGORY_RET &&
	       decoded->mnemonic != ZYDIS_MNEMONIC_JMP && decoded->mnemonic != ZYDIS_MNEMONIC_UD2 &&
	       decoded->mnemonic != ZYDIS_MNEMONIC_HLT && decoded->mnemonic != ZYDIS_MNEMONIC_INT3;
}

static void note_references(struct function *function, const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->decoded.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		bool branch =
			operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
		uint64_t address;

		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			address = operand->imm.value.u + (branch ? instruction->end : 0);
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			address = operand->mem.disp.value +
				  (operand->mem.base == ZYDIS_REGISTER_RIP ? instruction->end : 0);
		else
			continue;
		/* Only a program at a fixed address has absolute ones in its code. */
		if (!range_has(function->range, address) ||
		    (!(instruction->decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE) &&
		     function->program->header.e_type != ET_EXEC))
			continue;
		*mark_at(function, address) |= branch ? MARK_TARGET : MARK_DATA;
		if (branch)
			range_list_add(&function->to_visit, address, function->range.end);
	}
}

/* Marks one straight run of instructions. False if the function is in doubt. */
static bool trace_run(struct function *function, uint64_t at)
{
	struct instruction instruction;

	while (at < function->range.end && !(*mark_at(function, at) & MARK_START)) {
		/* glibc branches past a lock prefix, so that counts as an instruction of its own. */
		if (*program_code(function->program, at) == LOCK_PREFIX) {
			*mark_at(function, at++) |= MARK_START;
			continue;
		}
		if (!decode(function, at, &instruction))
			return false;
		*mark_at(function, at) |= MARK_START;
		while (++at < instruction.end)
			*mark_at(function, at) |= MARK_INSIDE;
		note_references(function, &instruction);
		if (!falls_through(&instruction.decoded))
			break;
	}
	return true;
}

static bool trace_function(struct function *function)
{
	struct range_list *to_visit = &function->to_visit;

	range_list_add(to_visit, function->range.start, function->range.end);
	while (to_visit->count) {
		if (!trace_run(function, to_visit->items[--to_visit->count].start))
			return false;
	}
	for (uint64_t at = function->range.start; at < function->range.end; at++) {
		if ((*mark_at(function, at) & MARK_START) && (*mark_at(function, at) & MARK_INSIDE))
			return false;
	}
	return true;
}

/* The operand's index among the general registers, or -1. */
static int register_index(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return -1;

	ZydisRegister whole =
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);

	return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole)
								    : -1;
}

static long constant_result(const long *constants, const struct instruction *instruction)
{
	const ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
	const ZydisDecodedOperand *to = &instruction->operands[0], *from = to + 1;

	if ((mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_XOR) || to->size < 32)
		return UNKNOWN;

	int source = register_index(from);

	if (mnemonic == ZYDIS_MNEMONIC_XOR)
		return source == register_index(to) ? 0 : UNKNOWN;
	if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return from->imm.value.s;
	return source < 0 ? UNKNOWN : constants[source];
}

/* Follows constants through the registers in address order. Branches can make that wrong, which
 * costs only speed: the stub takes the number from %rax in the shape that relies on this. */
static void track_constants(long *constants, const struct instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	long result = constant_result(constants, instruction);

	for (size_t i = 0; i < decoded->operand_count; i++) {
		int index = register_index(&instruction->operands[i]);

		if (index >= 0 &&
		    (instruction->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			constants[index] = result;
	}
	if (decoded->mnemonic == ZYDIS_MNEMONIC_CALL ||
	    decoded->mnemonic == ZYDIS_MNEMONIC_SYSCALL || !falls_through(decoded))
		constants[0] = UNKNOWN;
}

/* Whether an instruction starts at `at`, and `size` bytes from there may change. */
static bool patchable(const struct function *function, uint64_t at, size_t size)
{
	if (!range_has(function->range, at) || size > function->range.end - at ||
	    !(*mark_at(function, at) & MARK_START))
		return false;
	for (size_t i = 0; i < size; i++) {
		if (*mark_at(function, at + i) & MARK_DATA)
			return false;
	}
	return true;
}

static void add_site(struct site_list *sites, struct site site)
{
	if (!(sites->count & (sites->count - 1)))
		sites->items = alloc_array(sites->items, sites->count * 2, sizeof(site));
	sites->items[sites->count++] = site;
}

/* A branch to the `syscall` of the first shape would trap, and one to the `cmp` of the second
 * would fault. Both still work, but only the trap is as cheap as before. */
static void consider_syscall(const struct function *function, uint64_t at, long number,
			     struct site_list *sites)
{
	const uint8_t *code = program_code(function->program, at);

	/* A generic wrapper's number is unknown. The stub passes the host's calls on from there. */
	if (number != UNKNOWN && !number_wanted(number))
		return;

	bool after_mov = number != UNKNOWN && patchable(function, at - MOV_BYTES, MOV_BYTES) &&
			 is_mov(code - MOV_BYTES);
	bool before_cmp = patchable(function, at, SYSCALL_BYTES + CMP_BYTES) &&
			  is_cmp(code + SYSCALL_BYTES) &&
			  !(*mark_at(function, at + SYSCALL_BYTES) & MARK_TARGET);

	if (after_mov && !(before_cmp && (*mark_at(function, at) & MARK_TARGET)))
		add_site(sites, (struct site){ at, SITE_MOV, immediate_at(code - MOV_BYTES + 1) });
	else if (before_cmp)
		add_site(sites,
			 (struct site){ at, SITE_CMP, immediate_at(code + SYSCALL_BYTES + 2) });
}

static void collect_sites(const struct function *function, struct site_list *sites)
{
	struct instruction instruction;
	long constants[REGISTER_COUNT];

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		constants[i] = UNKNOWN;
	for (uint64_t at = function->range.start; at < function->range.end;) {
		if (!(*mark_at(function, at) & MARK_START)) {
			at++;
			continue;
		}
		if (!decode(function, at, &instruction))
			return;
		if (instruction.decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL &&
		    instruction.decoded.length == SYSCALL_BYTES)
			consider_syscall(function, at, constants[0], sites);
		track_constants(constants, &instruction);
		at = instruction.end;
	}
}

static void search_function(const struct program *program, struct address_range range,
			    struct site_list *sites)
{
	struct function function = { program, range, alloc_zeroed(range.end - range.start), { 0 } };

	if (trace_function(&function))
		collect_sites(&function, sites);
	free(function.marks);
	range_list_free(&function.to_visit);
}

/* Decodes a section from end to end. If all of it is instructions, the entry point and the
 * targets of its calls are taken for functions, each of which ends where the next starts. */
static void sweep_section(const struct program *program, struct address_range section,
			  struct range_list *functions)
{
	scoped_ranges struct range_list called = { 0 };
	ZydisDecodedInstruction decoded;

	if (range_has(section, program->header.e_entry))
		range_list_add(&called, program->header.e_entry, section.end);
	for (uint64_t at = section.start; at < section.end;) {
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
			    &decoder, NULL, program_code(program, at), section.end - at, &decoded)))
			return;
		at += decoded.length;

		uint64_t target = at + decoded.raw.imm[0].value.u;

		if (decoded.mnemonic == ZYDIS_MNEMONIC_CALL && decoded.raw.imm[0].is_relative &&
		    range_has(section, target))
			range_list_add(&called, target, section.end);
	}
	range_list_sort(&called);
	for (size_t i = 0; i < called.count; i++)
		range_list_add(functions, called.items[i].start,
			       i + 1 < called.count ? called.items[i + 1].start : section.end);
}

static void list_functions(const struct program *program, struct range_list *functions)
{
	scoped_ranges struct range_list sections = { 0 };
	uint64_t named = 0, code = 0;

	program_list_functions(program, functions);
	program_list_code_sections(program, &sections);
	range_list_sort(functions);
	for (size_t i = 0; i < functions->count; i++)
		named += functions->items[i].end - functions->items[i].start;
	for (size_t i = 0; i < sections.count; i++)
		code += sections.items[i].end - sections.items[i].start;
	if (named >= code / 2 || code > program->text.end - program->text.start)
		return;
	for (size_t i = 0; i < sections.count; i++)
		sweep_section(program, sections.items[i], functions);
	range_list_sort(functions);
}

struct site_list sites_find(const struct program *program)
{
	scoped_ranges struct range_list functions = { 0 };
	struct site_list sites = { 0 };
	uint64_t candidate = next_candidate(program, program->text.start), searched_to = 0;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	list_functions(program, &functions);
	for (size_t i = 0; i < functions.count; i++) {
		struct address_range range = functions.items[i];

		if (candidate < range.start)
			candidate = next_candidate(program, range.start);
		if (range.start >= searched_to && candidate < range.end) {
			search_function(program, range, &sites);
			searched_to = range.end;
		}
	}
	return sites;
}
