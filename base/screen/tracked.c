/* base/screen/tracked.c - the names in git's index, after gitformat-index(5).
 * The sentry cannot have libgit2. An index is sorted, so it is read only as far as the name that is
 * asked for: not far for .env. A malformed one ends early, which hides more and never less.
 * Host syscalls: openat, fstat, pread64, close. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/screen/screen.h"

#define HEADER_BYTES	12
#define STATUS_BYTES	40
#define FLAG_EXTENDED	0x4000
#define FLAG_LENGTH	0x0fff
#define WINDOW_BYTES	(64 * KIB)
#define ENTRY_MAX_BYTES (128 + PATH_MAX)
#define NAMES_MAX_BYTES (512 * MIB)

struct git_index {
	struct map_link by_path;
	struct stat status;
	uint32_t version, entries_left;
	size_t hash_bytes;
	off_t offset; /* of the next entry */
	struct text names;
	uint32_t *starts; /* in `names` */
	size_t count, capacity;
	char path[];
};

static uint32_t big_endian(const unsigned char *bytes, size_t length)
{
	uint32_t value = 0;

	while (length--)
		value = value << 8 | *bytes++;
	return value;
}

static const char *name_at(const struct git_index *index, size_t position)
{
	return index->names.bytes + index->starts[position];
}

static const char *last_read(const struct git_index *index)
{
	return index->count ? name_at(index, index->count - 1) : "";
}

/* Adds the name of the entry at `bytes`, which a NUL follows. Returns its size, or 0. */
static size_t add_entry(struct git_index *index, const unsigned char *bytes, size_t available)
{
	size_t at = STATUS_BYTES + index->hash_bytes + 2, kept = 0;
	char name[PATH_MAX];

	if (available < at + 2)
		return 0;

	uint32_t flags = big_endian(bytes + at - 2, 2);

	at += flags & FLAG_EXTENDED ? 2 : 0;
	if (index->version == 4) {
		size_t dropped = bytes[at] & 0x7f;

		if (bytes[at++] & 0x80 && at < available)
			dropped = (dropped + 1) << 7 | bytes[at++];
		if (dropped > strlen(last_read(index)))
			return 0;
		kept = strlen(last_read(index)) - dropped;
	}

	size_t length = strlen((const char *)bytes + at);

	if (at + length >= available || !(kept + length) || kept + length >= PATH_MAX ||
	    (flags & FLAG_LENGTH) != kept + length || index->names.length > NAMES_MAX_BYTES)
		return 0;
	memcpy(mempcpy(name, last_read(index), kept), bytes + at, length + 1);
	if (index->count == index->capacity) {
		index->capacity = 2 * index->capacity + 64;
		index->starts = alloc_array(index->starts, index->capacity, sizeof(uint32_t));
	}
	index->starts[index->count++] = index->names.length;
	text_add(&index->names, name, kept + length + 1);
	return index->version == 4 ? at + length + 1 : (at + length + 8) & ~7UL;
}

static void read_window(struct git_index *index, int fd)
{
	scoped_free unsigned char *window = alloc_bytes(WINDOW_BYTES + 1);
	size_t got = max(pread(fd, window, WINDOW_BYTES, index->offset), 0), at = 0;

	window[got] = '\0';
	while (index->entries_left && (got < WINDOW_BYTES || at + ENTRY_MAX_BYTES < got)) {
		size_t size = at < got ? add_entry(index, window + at, got - at) : 0;

		/* Only the first entry tells SHA-256 from SHA-1. */
		if (!size && !index->count && index->hash_bytes == 20) {
			index->hash_bytes = 32;
			continue;
		}
		index->entries_left = size ? index->entries_left - 1 : 0;
		at += size;
	}
	index->offset += (off_t)at;
}

static void start_over(struct git_index *index, int fd, const struct stat *status)
{
	unsigned char header[HEADER_BYTES] = { 0 };
	bool valid =
		pread(fd, header, HEADER_BYTES, 0) == HEADER_BYTES && !memcmp(header, "DIRC", 4);

	index->status = *status;
	index->version = big_endian(header + 4, 4);
	index->entries_left = valid ? big_endian(header + 8, 4) : 0;
	index->hash_bytes = 20;
	index->offset = HEADER_BYTES;
	index->names.length = index->count = 0;
}

static struct git_index *find_index(struct screen *screen, const char *path)
{
	size_t length = strlen(path);
	uint64_t hash = hash_bytes(path, length, 0);

	map_for_each_match(known, &screen->indexes, hash, struct git_index, by_path) {
		if (!strcmp(known->path, path))
			return known;
	}

	struct git_index *index = alloc_zeroed(sizeof(*index) + length + 1);

	memcpy(index->path, path, length + 1);
	map_insert(&screen->indexes, &index->by_path, hash);
	return index;
}

/* The first name that does not sort before `name`, or "". */
static const char *first_from(struct screen *screen, const char *index_path, const char *name)
{
	scoped_fd int fd = screen_open_path(screen, index_path, 0);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
		return "";

	struct git_index *index = find_index(screen, index_path);

	if (status.st_ino != index->status.st_ino || status.st_size != index->status.st_size ||
	    memcmp(&status.st_ctim, &index->status.st_ctim, sizeof(status.st_ctim)) != 0)
		start_over(index, fd, &status);
	while (index->entries_left && strcmp(last_read(index), name) < 0)
		read_window(index, fd);

	size_t low = 0;

	for (size_t high = index->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (strcmp(name_at(index, middle), name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < index->count ? name_at(index, low) : "";
}

/* NULL if `folder` is not the top of a working tree. */
static char *index_path_of(const struct screen *screen, const char *folder)
{
	scoped_free char *git = string_format("%s/.git", folder);
	scoped_fd int fd = screen_open_path(screen, git, 0);
	scoped_text struct text link = { 0 };

	if (fd < 0)
		return NULL;
	if (mask_read(fd, PATH_MAX, &link) || strncmp(link.bytes, "gitdir: ", 8) != 0)
		return string_format("%s/index", git);

	const char *target = link.bytes + 8;
	bool absolute = target[0] == '/';

	return string_format("%s%s%.*s/index", absolute ? "" : folder, absolute ? "" : "/",
			     (int)strcspn(target, "\r\n"), target);
}

bool screen_tracked(struct screen *screen, const char *path, bool folder)
{
	size_t top = screen->workspace ? strlen(screen->workspace) : 0;
	scoped_free char *above = string_copy(path);

	if (!top || strncmp(path, screen->workspace, top) != 0 || path[top] != '/')
		return false;
	for (char *slash; (size_t)((slash = strrchr(above, '/')) - above) >= top;) {
		*slash = '\0';

		scoped_free char *index_path = index_path_of(screen, above);

		if (!index_path)
			continue;

		const char *name = path + (slash + 1 - above);
		scoped_free char *inside = string_format("%s/", name);

		/* A submodule is one name. */
		return !strcmp(first_from(screen, index_path, name), name) ||
		       (folder &&
			!strncmp(first_from(screen, index_path, inside), inside, strlen(inside)));
	}
	return false;
}

void screen_free_indexes(struct screen *screen)
{
	map_for_each(index, &screen->indexes, struct git_index, by_path) {
		text_free(&index->names);
		free(index->starts);
		free(index);
	}
	map_destroy(&screen->indexes);
}
