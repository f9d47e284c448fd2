/* platform/rewrite/program.c - reads an ELF file's layout and function starts.
 * Tables may be misaligned or cut short, so every record is copied out by read_file_at(). */
#include "platform/rewrite/program.h"

#include <string.h>

#include "base/alloc.h"

#define ADDRESS_END  (1ULL << 47)
#define SEGMENTS_MAX 64
#define RANGES_MAX   (4UL << 20)

/* Version 1, with the pointer encodings that every linker writes: pcrel|sdata4, udata4 and
 * datarel|sdata4. */
static const uint8_t unwind_table_signature[4] = { 1, 0x1b, 0x03, 0x3b };

void range_list_add(struct range_list *list, uint64_t start, uint64_t end)
{
	if (list->count == list->capacity) {
		list->capacity = list->capacity * 2 + 64;
		list->items = alloc_array(list->items, list->capacity, sizeof(*list->items));
	}
	list->items[list->count++] = (struct address_range){ start, end };
}

static int compare_ranges(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->end < b->end) - (a->end > b->end);
}

void range_list_sort(struct range_list *list)
{
	size_t kept = 0;

	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_ranges);
	for (size_t i = 0; i < list->count; i++) {
		if (!kept || list->items[i].start != list->items[kept - 1].start)
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
}

void range_list_free(struct range_list *list)
{
	free(list->items);
	*list = (struct range_list){ 0 };
}

static bool in_file(const struct program *program, uint64_t offset, uint64_t size)
{
	return offset <= program->size && size <= program->size - offset;
}

static bool read_file_at(const struct program *program, uint64_t offset, void *out, size_t size)
{
	if (!in_file(program, offset, size))
		return false;
	memcpy(out, program->bytes + offset, size);
	return true;
}

static bool read_segment(const struct program *program, size_t index, Elf64_Phdr *segment)
{
	return index < program->header.e_phnum &&
	       read_file_at(program, program->header.e_phoff + index * sizeof(*segment), segment,
			    sizeof(*segment));
}

static bool read_section(const struct program *program, size_t index, Elf64_Shdr *section)
{
	return index < program->header.e_shnum && program->header.e_shentsize == sizeof(*section) &&
	       read_file_at(program, program->header.e_shoff + index * sizeof(*section), section,
			    sizeof(*section));
}

static bool read_memory_at(const struct program *program, uint64_t address, void *out, size_t size)
{
	Elf64_Phdr segment;

	for (size_t i = 0; read_segment(program, i, &segment); i++) {
		uint64_t inside = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && inside < segment.p_filesz)
			return read_file_at(program, segment.p_offset + inside, out, size);
	}
	return false;
}

static bool parse_load(struct program *program, const Elf64_Phdr *segment)
{
	if (segment->p_vaddr >= ADDRESS_END ||
	    !in_file(program, segment->p_offset, segment->p_filesz))
		return false;
	program->lowest_page = min(program->lowest_page, page_down(segment->p_vaddr));
	if (!(segment->p_flags & PF_X))
		return true;
	if (program->text.end || (segment->p_flags & PF_W) || !segment->p_filesz ||
	    segment->p_filesz != segment->p_memsz ||
	    (segment->p_vaddr - segment->p_offset) % PAGE_BYTES)
		return false;
	program->text.start = segment->p_vaddr;
	program->text.end = segment->p_vaddr + segment->p_filesz;
	program->text_offset = segment->p_offset;
	return true;
}

static bool parse_dynamic(struct program *program, const Elf64_Phdr *segment)
{
	Elf64_Dyn tag;

	for (uint64_t at = 0; at < segment->p_filesz; at += sizeof(tag)) {
		if (!read_file_at(program, segment->p_offset + at, &tag, sizeof(tag)))
			return false;
		if (tag.d_tag == DT_NULL)
			break;
		if (tag.d_tag == DT_TEXTREL ||
		    (tag.d_tag == DT_FLAGS && (tag.d_un.d_val & DF_TEXTREL)))
			return false;
		if (tag.d_tag == DT_NEEDED)
			program->needs_libraries = true;
	}
	return true;
}

static bool header_supported(const Elf64_Ehdr *header)
{
	return !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
	       header->e_machine == EM_X86_64 &&
	       (header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
	       header->e_phentsize == sizeof(Elf64_Phdr) && header->e_phnum <= SEGMENTS_MAX;
}

bool program_parse(struct program *program, const void *bytes, size_t size)
{
	*program = (struct program){ .bytes = bytes, .size = size, .lowest_page = ADDRESS_END };
	if (!read_file_at(program, 0, &program->header, sizeof(program->header)) ||
	    !header_supported(&program->header))
		return false;

	for (size_t i = 0; i < program->header.e_phnum; i++) {
		Elf64_Phdr segment;

		if (!read_segment(program, i, &segment) ||
		    (segment.p_type == PT_LOAD && !parse_load(program, &segment)) ||
		    (segment.p_type == PT_DYNAMIC && !parse_dynamic(program, &segment)))
			return false;
		if (segment.p_type == PT_GNU_EH_FRAME)
			program->unwind_table = segment.p_vaddr;
	}
	return program->text.end;
}

static void add_if_in_text(const struct program *program, struct range_list *list, uint64_t start,
			   uint64_t size)
{
	if (size && start >= program->text.start && start < program->text.end &&
	    size <= program->text.end - start && list->count < RANGES_MAX)
		range_list_add(list, start, start + size);
}

/* An FDE's encoding is named in its CIE. The usual one is recognised without reading that: it
 * gives the same start as the table does. */
static void list_unwind_entries(const struct program *program, struct range_list *functions)
{
	const uint64_t base = program->unwind_table;
	struct {
		uint8_t signature[4];
		int32_t frames;
		uint32_t count;
	} table;
	struct {
		int32_t start, fde;
	} row;
	struct fde {
		uint32_t length, cie;
		int32_t start;
		uint32_t size;
	} fde;

	if (!base || !read_memory_at(program, base, &table, sizeof(table)) ||
	    memcmp(table.signature, unwind_table_signature, sizeof(table.signature)) != 0)
		return;
	for (size_t i = 0; i < table.count; i++) {
		if (!read_memory_at(program, base + sizeof(table) + i * sizeof(row), &row,
				    sizeof(row)) ||
		    !read_memory_at(program, base + row.fde, &fde, sizeof(fde)))
			return;
		if (base + row.fde + offsetof(struct fde, start) + fde.start == base + row.start)
			add_if_in_text(program, functions, base + row.start, fde.size);
	}
}

static void list_symbols(const struct program *program, const Elf64_Shdr *table,
			 struct range_list *functions)
{
	Elf64_Sym symbol;

	for (uint64_t at = 0; at < table->sh_size; at += sizeof(symbol)) {
		if (!read_file_at(program, table->sh_offset + at, &symbol, sizeof(symbol)))
			return;
		if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
			add_if_in_text(program, functions, symbol.st_value, symbol.st_size);
	}
}

void program_list_functions(const struct program *program, struct range_list *functions)
{
	Elf64_Shdr section;

	list_unwind_entries(program, functions);
	for (size_t i = 0; read_section(program, i, &section); i++) {
		if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
			list_symbols(program, &section, functions);
	}
}

void program_list_code_sections(const struct program *program, struct range_list *sections)
{
	Elf64_Shdr section;

	for (size_t i = 0; read_section(program, i, &section); i++) {
		if (section.sh_type == SHT_PROGBITS && (section.sh_flags & SHF_EXECINSTR))
			add_if_in_text(program, sections, section.sh_addr, section.sh_size);
	}
}
