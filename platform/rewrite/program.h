/* platform/rewrite/program.h - what the rewriter learns of an ELF file, which may be hostile.
 * Addresses are the file's own, before any load bias. */
#pragma once

#include <elf.h>

#include "base/util.h"

struct address_range {
	uint64_t start, end;
};

struct range_list {
	struct address_range *items;
	size_t count, capacity;
};

struct program {
	const uint8_t *bytes; /* the whole file, borrowed */
	size_t size;
	Elf64_Ehdr header;
	uint64_t lowest_page;
	struct address_range text; /* the executable segment */
	uint64_t text_offset;
	uint64_t unwind_table; /* .eh_frame_hdr, or 0 */
	bool needs_libraries;
};

/* False unless this is an x86-64 ELF file with one executable segment that nothing writes to. */
must_check bool program_parse(struct program *program, const void *bytes, size_t size);

/* `address` must be in the text. */
static inline const uint8_t *program_code(const struct program *program, uint64_t address)
{
	return program->bytes + program->text_offset + (address - program->text.start);
}

/* Each adds ranges that lie in the text, in no order: the functions that the unwind table and the
 * symbols name, and the executable sections. */
void program_list_functions(const struct program *program, struct range_list *functions);
void program_list_code_sections(const struct program *program, struct range_list *sections);

void range_list_add(struct range_list *list, uint64_t start, uint64_t end);
/* Sorts by start, and keeps the longest of ranges that start together. */
void range_list_sort(struct range_list *list);
void range_list_free(struct range_list *list);
#define scoped_ranges scoped(range_list_free)
