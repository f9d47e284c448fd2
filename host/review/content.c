#include "host/review/content.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "host/review/screen.h"

#define CHUNK (64 * KIB)

struct content content_open(struct changes *changes, const struct change *change, enum side side)
{
	const char *path = side == HOST_SIDE ? change->path : change->source;
	enum mask mask = side == HOST_SIDE ? change->mask : change->source_mask;
	struct content content = { .store = changes->store, .fd = -ENOENT };

	if (path)
		content.fd = beneath_open(&changes->workspace, path);
	else if (change->node && change->node->content != STORE_LOWER)
		content.node = change->node;
	if (mask && content.fd >= 0) {
		scoped_fd int unmasked = content.fd;
		off_t size = side == HOST_SIDE ? change->host.size : change->size;

		content.fd = mask_open(mask, unmasked, size, &(bool){ false });
	}
	return content;
}

void content_close(struct content *content)
{
	close_scoped(&content->fd);
}

/* Reads exactly `length` bytes. A file that has shrunk since the scan gives -ESTALE. */
static int read_exactly(struct content *content, char *buffer, size_t length, off_t offset)
{
	if (!content->node && content->fd < 0)
		return content->fd;
	for (size_t done = 0; done < length;) {
		ssize_t got;

		if (content->node)
			got = store_read(content->store, content->node, buffer + done,
					 length - done, offset + (off_t)done);
		else if ((got = pread(content->fd, buffer + done, length - done, offset + done)) <
			 0)
			got = -errno;
		if (got <= 0)
			return got ? (int)got : -ESTALE;
		done += got;
	}
	return 0;
}

static off_t seek(struct content *content, off_t offset, int whence)
{
	if (content->node)
		return store_seek(content->store, content->node, offset, whence);
	if (content->fd < 0)
		return content->fd;
	offset = lseek(content->fd, offset, whence);
	return offset < 0 ? -errno : offset;
}

/* Where the next data lies, from `offset` on; `size` if there is none. */
static off_t next_data(struct content *content, off_t offset, off_t size)
{
	if (size - offset <= (off_t)CHUNK)
		return offset;

	off_t data = seek(content, offset, SEEK_DATA);

	return data == -ENXIO ? size : max(offset, min(data, size));
}

bool content_same(struct content *a, struct content *b, off_t size)
{
	char first[CHUNK], second[CHUNK];

	for (off_t at = 0; (at = min(next_data(a, at, size), next_data(b, at, size))) < size;) {
		size_t length = min(size - at, (off_t)CHUNK);

		if (read_exactly(a, first, length, at) || read_exactly(b, second, length, at) ||
		    memcmp(first, second, length) != 0)
			return false;
		at += (off_t)length;
	}
	return true;
}

int content_copy(struct content *content, int fd, off_t size)
{
	char buffer[CHUNK];
	off_t end = 0;

	for (off_t at; (at = next_data(content, end, size)) < size;) {
		size_t length = min(size - at, (off_t)CHUNK);
		int error = read_exactly(content, buffer, length, at);

		if (error)
			return error;

		ssize_t written = pwrite(fd, buffer, length, at);

		if (written <= 0)
			return written ? -errno : -EIO;
		end = at + written;
	}
	return end < size && ftruncate(fd, size) ? -errno : 0;
}

bool content_equal(struct changes *changes, const struct change *change)
{
	if (S_ISLNK(change->mode)) {
		scoped_text struct text host = { 0 }, box = { 0 };

		return !content_load(changes, change, HOST_SIDE, PATH_MAX, &host) &&
		       !content_load(changes, change, BOX_SIDE, PATH_MAX, &box) &&
		       !strcmp(text_string(&host), text_string(&box));
	}
	if (change->size != change->host.size)
		return false;

	scoped_content struct content host = content_open(changes, change, HOST_SIDE);
	scoped_content struct content box = content_open(changes, change, BOX_SIDE);

	return content_same(&host, &box, change->size);
}

static int load_target(struct changes *changes, const struct change *change, enum side side,
		       struct text *into)
{
	const char *path = side == HOST_SIDE ? change->path : change->source;

	if (path)
		return beneath_read_link(&changes->workspace, path, into);
	text_add_string(into, change->node->target);
	return 0;
}

int content_load(struct changes *changes, const struct change *change, enum side side, size_t limit,
		 struct text *into)
{
	mode_t mode = side == HOST_SIDE ? change->host.mode : change->mode;
	size_t size = side == HOST_SIDE ? change->host.size : change->size;
	char buffer[CHUNK];

	if (S_ISLNK(mode))
		return load_target(changes, change, side, into);
	if (!S_ISREG(mode))
		return 0;
	if (size > limit)
		return -EFBIG;

	scoped_content struct content content = content_open(changes, change, side);

	for (size_t at = 0; at < size; at += CHUNK) {
		size_t length = min(size - at, CHUNK);
		int error = read_exactly(&content, buffer, length, (off_t)at);

		if (error)
			return error;
		text_add(into, buffer, length);
	}
	return 0;
}

int content_summarize(struct changes *changes, const struct change *change, enum side side,
		      struct text *into)
{
	scoped_content struct content content = content_open_unmasked(changes, change, side);
	off_t size = side == HOST_SIDE ? change->host.size : change->size;
	XXH128_hash_t sums[2] = { { .low64 = size } };
	static char zeros[CHUNK];
	char buffer[CHUNK];

	for (off_t at = 0; at < size && (at = next_data(&content, at, size)) < size;) {
		at -= at % (off_t)CHUNK;

		size_t length = min(size - at, (off_t)CHUNK);
		int error = read_exactly(&content, buffer, length, at);

		if (error)
			return error;
		/* Zeros count the same in a hole and outside one. */
		if (memcmp(buffer, zeros, length) != 0) {
			sums[1] = XXH3_128bits_withSeed(buffer, length, at);
			sums[0] = XXH3_128bits(sums, sizeof(sums));
		}
		at += (off_t)length;
	}
	text_add(into, sums, sizeof(sums[0]));
	return 0;
}
