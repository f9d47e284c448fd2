/* sentry/elf.c - checks ELF headers and maps segments, after Linux's binfmt_elf.
 * As there, a fault in the file or program headers fails execve, and one in a segment's own values
 * kills the new program with SIGSEGV. */
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "sentry/exec.h"

#define HEADERS_BYTES_MAX     (64 * KIB)
#define MOVABLE_PROGRAM_BASE  0x555555554000
#define MOVABLE_PROGRAM_PAGES (1UL << 28)
#define ALIGNMENT_MAX	      GIB

#define for_each_segment(segment, image)                    \
	for (const Elf64_Phdr *segment = (image)->segments; \
	     segment < (image)->segments + (image)->header.e_phnum; segment++)

static bool header_valid(const Elf64_Ehdr *header)
{
	return !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	       (header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
	       header->e_machine == EM_X86_64 && header->e_phentsize == sizeof(Elf64_Phdr) &&
	       header->e_phnum && header->e_phnum * sizeof(Elf64_Phdr) <= HEADERS_BYTES_MAX &&
	       header->e_phoff <= INT64_MAX - HEADERS_BYTES_MAX;
}

int image_read(struct task *t, struct image *image, struct file *file)
{
	Elf64_Ehdr header = { 0 };
	ssize_t length = file_read_at(t, file, &header, sizeof(header), 0);

	if (length < 0)
		return (int)length;
	if (!header_valid(&header))
		return -ENOEXEC;

	size_t size = header.e_phnum * sizeof(Elf64_Phdr);
	scoped_free Elf64_Phdr *segments = alloc_bytes(size);

	if (file_read_at(t, file, segments, size, (off_t)header.e_phoff) != (ssize_t)size)
		return -ENOEXEC;
	*image = (struct image){ .file = file_get(file),
				 .header = header,
				 .segments = take(segments) };
	return 0;
}

void image_free(struct image *image)
{
	if (image->file)
		file_put(image->file);
	free(image->segments);
}

const Elf64_Phdr *image_segment(const struct image *image, uint32_t type)
{
	for_each_segment(segment, image)
	{
		if (segment->p_type == type)
			return segment;
	}
	return NULL;
}

int image_interpreter(struct task *t, const struct image *image, char *name)
{
	const Elf64_Phdr *segment = image_segment(image, PT_INTERP);

	if (!segment)
		return 0;
	if (segment->p_filesz < 2 || segment->p_filesz > PATH_MAX)
		return -ENOEXEC;
	if (segment->p_offset > INT64_MAX - PATH_MAX)
		return -EINVAL;

	ssize_t length =
		file_read_at(t, image->file, name, segment->p_filesz, (off_t)segment->p_offset);

	if (length != (ssize_t)segment->p_filesz)
		return length < 0 ? (int)length : -EIO;
	return name[length - 1] ? -ENOEXEC : 1;
}

/* Finds the span of its segments, and the alignment that they ask for; 0 if one is malformed. */
static uint64_t measure(struct image *image)
{
	uint64_t alignment = PAGE_BYTES;

	image->low = UINT64_MAX;
	image->high = 0;
	for_each_segment(segment, image)
	{
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_filesz > segment->p_memsz ||
		    !guest_range_valid(guest_addr_of(segment->p_vaddr), segment->p_memsz))
			return 0;
		image->low = min(image->low, page_down(segment->p_vaddr));
		image->high = max(image->high, page_up(segment->p_vaddr + segment->p_memsz));
		if (segment->p_align <= ALIGNMENT_MAX &&
		    !(segment->p_align & (segment->p_align - 1)))
			alignment = max(alignment, segment->p_align);
	}
	return image->low < image->high ? alignment : 0;
}

static bool fits(const struct image *image)
{
	uint64_t start = image->low + image->bias, length = image->high - image->low;

	return guest_range_valid(guest_addr_of(start), length) && !platform_reserves(start, length);
}

bool images_place(struct program *program, bool randomize)
{
	struct image *main = &program->main, *interpreter = &program->interpreter;
	uint64_t alignment = measure(main);

	if (!alignment)
		return false;
	if (main->header.e_type == ET_DYN) {
		uint64_t base = MOVABLE_PROGRAM_BASE +
				(randomize ? random_pages(MOVABLE_PROGRAM_PAGES) : 0);

		main->bias = (base - main->low) & -alignment;
	}
	if (!interpreter->file)
		return fits(main);

	alignment = measure(interpreter);
	if (!alignment)
		return false;
	if (interpreter->header.e_type == ET_DYN)
		interpreter->bias = (platform_layout()->mmap_top - interpreter->high) & -alignment;
	return fits(main) && fits(interpreter);
}

uint64_t image_headers_address(const struct image *image)
{
	for_each_segment(segment, image)
	{
		uint64_t into = image->header.e_phoff - segment->p_offset;

		if (segment->p_type == PT_LOAD && into < segment->p_filesz)
			return image->bias + segment->p_vaddr + into;
	}
	return image->bias;
}

static int prot_of(const Elf64_Phdr *segment)
{
	return (segment->p_flags & PF_R ? PROT_READ : 0) |
	       (segment->p_flags & PF_W ? PROT_WRITE : 0) |
	       (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

int image_map_segment(struct task *t, const struct image *image, size_t index)
{
	const Elf64_Phdr *segment = &image->segments[index];

	if (segment->p_type != PT_LOAD)
		return 0;

	uint64_t start = image->bias + segment->p_vaddr, file_end = start + segment->p_filesz;
	struct map_order map = {
		.address = page_down(start),
		.length = page_up(file_end) - page_down(start),
		.prot = prot_of(segment),
		.flags = MAP_PRIVATE | MAP_FIXED,
		.offset = segment->p_offset - start % PAGE_BYTES,
	};

	if (segment->p_filesz) {
		int error = memory_map_file(t, image->file, &map);

		if (error)
			return error;
		if (segment->p_memsz > segment->p_filesz && (map.prot & PROT_WRITE))
			order_zero(t->context, file_end, page_up(file_end) - file_end);
		map.address += map.length;
	}
	map.length = page_up(start + segment->p_memsz) - map.address;
	map.prot |= PROT_READ | PROT_WRITE;
	map.host_fd = -1;
	return segment->p_memsz && map.length ? order_map(t->context, &map) : 0;
}
