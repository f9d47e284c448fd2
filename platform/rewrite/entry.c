#include "platform/rewrite/entry.h"

#include <string.h>

#include "base/alloc.h"
#include "platform/rewrite/sites.h"

/* A program with libraries makes its hot calls through them, so its own sites earn a copy of its
 * text only where they are dense. */
#define TEXT_BYTES_PER_SITE (128 * KIB)
/* The usual vm.mmap_min_addr. */
#define LOWEST_MAPPING (64 * KIB)

#define EMIT(at, ...) mempcpy(at, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static uint8_t *emit_word(uint8_t *at, uint32_t word)
{
	return mempcpy(at, &word, sizeof(word));
}

static void write_cell(uint8_t *at, uint64_t address, const struct site *site)
{
	const uint64_t magic = LANE_CELL_MAGIC;
	uint64_t after_lea = address + offsetof(struct lane_cell, rest);

	memset(at, 0xcc, sizeof(struct lane_cell));
	memcpy(at + offsetof(struct lane_cell, magic), &magic, sizeof(magic));
	at = EMIT(at, 0x48, 0x8d, 0x0d);
	at = emit_word(at, site->syscall + SYSCALL_BYTES - after_lea);
	at = site->shape == SITE_MOV ? EMIT(at, 0xb8) : EMIT(at, 0x49, 0xc7, 0xc3);
	at = emit_word(at, site->immediate);
	at = EMIT(at, 0x65, 0xff, 0x24, 0x25);
	emit_word(at, site->shape == SITE_MOV ? LANE_ENTRY_OFFSET : LANE_ENTRY_CMP_OFFSET);
}

/* `syscall` is the site's instruction in the copy. */
static void patch_site(uint8_t *syscall, uint64_t cell, const struct site *site)
{
	if (site->shape == SITE_MOV)
		emit_word(EMIT(syscall - MOV_BYTES, 0xe9), cell - site->syscall);
	else
		emit_word(EMIT(syscall, 0xeb, 0x01, 0xf4, 0xe9),
			  cell - (site->syscall + SYSCALL_BYTES + CMP_BYTES));
}

static struct lane_header *entry_new(struct lane_header header)
{
	struct lane_header *entry = alloc_zeroed(lane_entry_size(&header));

	*entry = header;
	entry->magic = LANE_FILE_MAGIC;
	entry->version = LANE_FILE_VERSION;
	return entry;
}

static bool worth_copying(const struct program *program, size_t site_count)
{
	uint64_t size = program->text.end - program->text.start;

	return site_count && size <= LANE_TEXT_MAX_BYTES &&
	       (!program->needs_libraries || size / site_count <= TEXT_BYTES_PER_SITE);
}

static bool cells_fit(const struct program *program, uint64_t cells_size)
{
	return program->text.end - program->lowest_page + cells_size <= INT32_MAX &&
	       (program->header.e_type == ET_DYN ||
		program->lowest_page >= LOWEST_MAPPING + cells_size);
}

/* NULL if there is nothing to gain. */
static struct lane_header *build_patched(const struct program *program, struct site_list sites)
{
	uint64_t cells_size = page_up(sites.count * sizeof(struct lane_cell));
	uint64_t text_page = page_down(program->text.start);
	/* Wraps below a file that is linked at 0; only differences are used. */
	uint64_t first_cell = program->lowest_page - cells_size;

	if (!worth_copying(program, sites.count) || !cells_fit(program, cells_size))
		return NULL;

	struct lane_header *entry = entry_new((struct lane_header){
		.site_count = sites.count,
		.cells_size = cells_size,
		.text_offset = page_down(program->text_offset),
		.text_size = page_up(program->text.end) - text_page,
		.cells_below_text = text_page - first_cell,
	});
	uint8_t *cells = (uint8_t *)entry + PAGE_BYTES, *text = cells + cells_size;

	memset(cells, 0xcc, cells_size);
	memcpy(text, program->bytes + entry->text_offset,
	       min(entry->text_size, program->size - entry->text_offset));
	for (size_t i = 0; i < sites.count; i++) {
		const struct site *site = &sites.items[i];
		size_t offset = i * sizeof(struct lane_cell);

		write_cell(cells + offset, first_cell + offset, site);
		patch_site(text + (site->syscall - text_page), first_cell + offset, site);
	}
	return entry;
}

struct lane_header *lane_entry_build(const void *file, size_t file_size)
{
	struct lane_header *entry = NULL;
	struct program program;

	if (program_parse(&program, file, file_size) &&
	    worth_copying(&program, sites_estimate(&program))) {
		struct site_list sites = sites_find(&program);

		entry = build_patched(&program, sites);
		free(sites.items);
	}
	return entry ? entry : entry_new((struct lane_header){ 0 });
}
