/* platform/text.c - finds a host file's rewritten text in the cache; see rewrite/format.h.
 * Host syscalls: fstat, openat, pread64, close. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "platform/context.h"
#include "platform/rewrite/format.h"

#define FILES_MAX	 4096
#define OPEN_ENTRIES_MAX 64
#define LOOK_AGAIN_AFTER (200 * MILLISECOND)
/* Keeps an entry's loans apart from those of the file that it was made from. */
#define ENTRY_ID_TAG (1ULL << 63)

struct text_file {
	struct map_link link; /* by file id */
	nanos look_again;     /* NEVER once the answer is known */
	uint64_t file_id;
	int entry_fd;
	dev_t entry_dev;
	ino_t entry_ino;
	struct lane_header header;
};

static struct map files;
static const struct text_file *opened[OPEN_ENTRIES_MAX];
static unsigned open_entries;

static bool header_valid(const struct lane_header *header, off_t size)
{
	uint64_t all = header->cells_size | header->text_offset | header->text_size |
		       header->cells_below_text;

	if (header->magic != LANE_FILE_MAGIC || header->version != LANE_FILE_VERSION)
		return false;
	return !header->cells_size ||
	       (all < 2 * GIB && !(all % PAGE_BYTES) &&
		header->cells_size <= header->cells_below_text &&
		(uint64_t)size == PAGE_BYTES + header->cells_size + header->text_size);
}

static bool read_entry(struct text_file *file, int original_fd)
{
	struct stat status;
	char name[128];

	if (fstat(original_fd, &status))
		return false;
	snprintf(name, sizeof(name), LANE_NAME_FORMAT, status.st_dev, status.st_ino, status.st_size,
		 status.st_ctim.tv_sec, status.st_ctim.tv_nsec);

	scoped_fd int fd = openat(platform.lane_cache_fd, name,
				  O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) ||
	    pread(fd, &file->header, sizeof(file->header), 0) != sizeof(file->header) ||
	    !header_valid(&file->header, status.st_size))
		return false;
	if (file->header.cells_size && open_entries < OPEN_ENTRIES_MAX) {
		file->entry_fd = take_fd(&fd);
		file->entry_dev = status.st_dev;
		file->entry_ino = status.st_ino;
		opened[open_entries++] = file;
	}
	return true;
}

static const struct text_file *find_text(const struct map_order *map)
{
	struct text_file *file =
		map_find(&files, hash_number(map->file_id), struct text_file, link);
	bool first = !file;

	if (first) {
		if (files.count == FILES_MAX)
			return NULL;
		file = alloc(struct text_file);
		file->file_id = map->file_id;
		file->entry_fd = -1;
		map_insert(&files, &file->link, hash_number(map->file_id));
	}
	if (file->look_again != NEVER && monotonic_now() >= file->look_again) {
		bool found = read_entry(file, map->host_fd);

		file->look_again = found ? NEVER : monotonic_now() + LOOK_AGAIN_AFTER;
		if (!found && first)
			platform.client->want_rewrite(map->host_fd);
	}
	return file->entry_fd >= 0 ? file : NULL;
}

void use_rewritten_text(struct context *context, const struct map_order *map, struct order *order)
{
	if (!platform.lane || platform.lane_cache_fd < 0 || !map->from_host || map->original_text ||
	    map->prot != (PROT_READ | PROT_EXEC) || (map->flags & MAP_TYPE) != MAP_PRIVATE ||
	    !(map->flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)))
		return;

	const struct text_file *file = find_text(map);

	if (!file || map->offset != file->header.text_offset ||
	    page_up(map->length) != file->header.text_size ||
	    map->address < file->header.cells_below_text)
		return;

	int entry = loan_take(context, file->entry_fd, map->file_id | ENTRY_ID_TAG, true);

	if (entry < 0)
		return;
	order->op = ORDER_MAP_TEXT;
	order->arg[6] = entry;
	order->arg[7] = file->header.cells_size;
	order->arg[8] = file->header.cells_below_text;
}

uint64_t rewritten_text_origin(dev_t host_dev, ino_t host_ino, uint64_t *offset)
{
	for (unsigned i = 0; i < open_entries; i++) {
		const struct text_file *file = opened[i];
		uint64_t text_start = PAGE_BYTES + file->header.cells_size;

		if (file->entry_dev == host_dev && file->entry_ino == host_ino &&
		    *offset >= text_start) {
			*offset += file->header.text_offset - text_start;
			return file->file_id;
		}
	}
	return 0;
}

bool rewritten_text_has_cells_at(dev_t host_dev, ino_t host_ino, uint64_t offset)
{
	for (unsigned i = 0; i < open_entries; i++) {
		if (opened[i]->entry_dev == host_dev && opened[i]->entry_ino == host_ino)
			return offset == PAGE_BYTES;
	}
	return false;
}

bool rewritten_text_in_use(void)
{
	return open_entries;
}
