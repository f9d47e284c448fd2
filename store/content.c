/* store/content.c - the bytes of regular files.
 * A small file is changed in a buffer, and written whole with the next frame. It moves to a file of
 * its own, for good, when it grows, is mapped, or has been written to the journal too often.
 * Host syscalls: openat, close, fstat, pread64, pwrite64, lseek, ftruncate, fallocate,
 * copy_file_range, unlinkat. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "store/private.h"

#define REWRITES_MAX 8
#define SECTOR_BYTES 512
/* The modes of fallocate that take no room. */
#define FALLOC_FL_RELEASING \
	(FALLOC_FL_PUNCH_HOLE | FALLOC_FL_COLLAPSE_RANGE | FALLOC_FL_INSERT_RANGE)

int read_exactly(int fd, void *buffer, size_t length, uint64_t offset)
{
	for (size_t done = 0; done < length;) {
		ssize_t got =
			pread(fd, (char *)buffer + done, length - done, (off_t)(offset + done));

		if (got <= 0)
			return got ? -errno : -EUCLEAN;
		done += got;
	}
	return 0;
}

int write_exactly(int fd, const void *bytes, size_t length, uint64_t offset)
{
	for (size_t done = 0; done < length;) {
		ssize_t put = pwrite(fd, (const char *)bytes + done, length - done,
				     (off_t)(offset + done));

		if (put <= 0)
			return put ? -errno : -EIO;
		done += put;
	}
	return 0;
}

static void set_content(struct store *store, struct store_node *node, enum store_content content,
			off_t size)
{
	store->live_data -= node_live_data(node);
	node->frozen = false;
	node->content = content;
	node->size = size;
	store->live_data += inline_size(node);
}

/* Inline content */

void node_drop_buffer(struct store *store, struct store_node *node)
{
	if (store->scratch_node == node)
		store->scratch_node = NULL;
	store->buffered -= node->capacity;
	node->capacity = 0;
	free(take(node->buffer));
}

/* Borrowed, until the store is next used. */
static int inline_bytes(struct store *store, const struct store_node *node, const char **bytes)
{
	if (node->buffer || !node->size) {
		*bytes = node->buffer ?: "";
		return 0;
	}
	if (!store->scratch)
		store->scratch = alloc_bytes(INLINE_MAX);
	*bytes = store->scratch;
	if (store->scratch_node == node)
		return 0;
	store->scratch_node = NULL;

	int fd = node->frozen ? store->base->journal_fd : store->journal_fd;
	int err = read_exactly(fd, store->scratch, node->size, node->offset);

	if (err)
		return err;
	if (checksum_of(store->scratch, node->size) != node->checksum)
		return -EUCLEAN;
	store->scratch_node = node;
	return 0;
}

/* Gives the file a buffer and `size` bytes; those that are new are zero. */
static int resize_inline(struct store *store, struct store_node *node, size_t size)
{
	size_t kept = min(inline_size(node), size);
	size_t capacity = node->capacity;
	const char *old = "";

	if (size > capacity || !capacity)
		capacity = min(max(size + 1, 2 * capacity), INLINE_MAX);

	/* This may flush, and so take the buffer away. */
	int err = journal_reserve(store, size > kept ? STORE_GROW : STORE_SHRINK, capacity);

	if (!err && kept)
		err = inline_bytes(store, node, &old);
	if (err)
		return err;
	if (capacity != node->capacity) {
		char *buffer = memcpy(alloc_bytes(capacity), old, kept);

		node->rewrites += kept && !node->buffer;
		node_drop_buffer(store, node);
		node->buffer = buffer;
		node->capacity = capacity;
		store->buffered += capacity;
	}
	memset(node->buffer + kept, 0, size - kept);
	set_content(store, node, STORE_INLINE, (off_t)size);
	store_touch(store, node);
	return 0;
}

static bool stays_inline(const struct store_node *node, uint64_t size)
{
	return node->content != STORE_OWN_FILE && size <= INLINE_MAX &&
	       (node->rewrites < REWRITES_MAX || size < PAGE_BYTES);
}

/* Files of their own */

struct file_name own_file_name(uint64_t id)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), "%" PRIu64, id);
	return name;
}

static int folder_of(const struct store *store, const struct store_node *node)
{
	return node->frozen ? store->options.base.folder_fd : store->folder_fd;
}

int own_file_open(struct store *store, struct store_node *node, bool writable)
{
	struct cached_fd *cached = writable ? &node->write_fd : &node->read_fd;
	int open_fd = cached_fd_use(cached);

	if (open_fd >= 0)
		return open_fd;

	scoped_fd int fd = open_in_folder(folder_of(store, node), own_file_name(node->id).text,
					  writable ? O_RDWR : O_RDONLY);
	struct stat host;

	if (fd < 0)
		return fd == -ENOENT || fd == -ELOOP || fd == -EISDIR || fd == -ENXIO ? -EUCLEAN
										      : fd;
	if (fstat(fd, &host))
		return -errno;
	if (!S_ISREG(host.st_mode))
		return -EUCLEAN;
	cached_fd_set(cached, take_fd(&fd));
	return cached->fd;
}

static int own_file_open_any(struct store *store, struct store_node *node)
{
	int fd = cached_fd_use(&node->write_fd);

	return fd >= 0 ? fd : own_file_open(store, node, false);
}

/* Whether `err` is a lack of space that is now worth another try. */
static bool reclaimed(struct store *store, long err)
{
	if (err != -ENOSPC && err != -EDQUOT)
		return false;
	journal_reclaim(store);
	return true;
}

/* Stops early, without an error, if `from` has shrunk. */
static int copy_range(int from, int to, off_t offset, off_t end)
{
	scoped_free char *buffer = NULL;

	for (off_t out = offset; offset < end;) {
		if (copy_file_range(from, &offset, to, &out, end - offset, 0) <= 0)
			break;
	}
	/* Not every pair of filesystems can do that; a real fault shows again here. */
	while (offset < end) {
		buffer = buffer ?: alloc_bytes(INLINE_MAX);

		ssize_t got = pread(from, buffer, min((size_t)(end - offset), INLINE_MAX), offset);

		if (got <= 0)
			return got ? -errno : 0;

		int err = write_exactly(to, buffer, got, offset);

		if (err)
			return err;
		offset += got;
	}
	return 0;
}

int copy_sparse(int from, int to, off_t length)
{
	for (off_t offset = 0; offset < length;) {
		off_t data = lseek(from, offset, SEEK_DATA);

		if (data < 0 && errno == ENXIO)
			break;
		data = max(data, offset);

		off_t hole = lseek(from, data, SEEK_HOLE);

		offset = hole > data ? min(hole, length) : length;

		int err = copy_range(from, to, data, offset);

		if (err)
			return err;
	}
	return ftruncate(to, length) ? -errno : 0;
}

/* Gives the node a file of its own, with `bytes` or else with the content of `source`. */
static int own_file_create(struct store *store, struct store_node *node, int source,
			   const void *bytes, off_t length)
{
	struct file_name name = own_file_name(node->id);
	scoped_fd int fd = open_in_folder(store->folder_fd, name.text, O_RDWR | O_CREAT | O_EXCL);

	if (fd == -EEXIST && !unlinkat(store->folder_fd, name.text, 0))
		fd = open_in_folder(store->folder_fd, name.text, O_RDWR | O_CREAT | O_EXCL);
	if (fd < 0)
		return fd;

	int err = bytes ? write_exactly(fd, bytes, length, 0) : copy_sparse(source, fd, length);

	if (err) {
		unlinkat(store->folder_fd, name.text, 0);
		return err;
	}
	cached_fd_set(&node->write_fd, take_fd(&fd));
	node_drop_buffer(store, node);
	set_content(store, node, STORE_OWN_FILE, length);
	quota_recount(store, node);
	store->folder_changes++;
	store_touch(store, node);
	return 0;
}

static int move_out(struct store *store, struct store_node *node)
{
	const char *bytes;
	int err = store_prepare(store, STORE_GROW);

	if (!err)
		err = inline_bytes(store, node, &bytes);
	return err ?: own_file_create(store, node, -1, bytes, node->size);
}

/* How many bytes a copy would take, as it keeps the holes. */
static uint64_t size_of_copy(int fd, const void *bytes, off_t length)
{
	struct stat host;

	if (bytes || fstat(fd, &host))
		return length;
	return max(min(length, host.st_blocks * SECTOR_BYTES), 1);
}

static int own_file_copy(struct store *store, struct store_node *node, int fd, const void *bytes,
			 off_t length)
{
	uint64_t size = size_of_copy(fd, bytes, length);

	if (!quota_grant(store, size, size))
		return -ENOSPC;

	int err =
		store_prepare(store, STORE_GROW) ?: own_file_create(store, node, fd, bytes, length);

	if (reclaimed(store, err))
		err = store_prepare(store, STORE_GROW)
			      ?: own_file_create(store, node, fd, bytes, length);
	return err;
}

int store_thaw(struct store *store, struct store_node *node, off_t length)
{
	if (!node->frozen || node->content != STORE_OWN_FILE)
		return 0;

	int fd = own_file_open(store, node, false);
	int err = fd < 0 ? fd : own_file_copy(store, node, fd, NULL, min(length, node->size));

	if (!err)
		cached_fd_close(&node->read_fd);
	return err;
}

int store_lend(struct store *store, struct store_node *node, bool writable)
{
	int err = writable ? store_thaw(store, node, node->size) : 0;

	if (err)
		return err;
	if (node->content == STORE_INLINE) {
		err = move_out(store, node);
		if (reclaimed(store, err))
			err = move_out(store, node);
	} else if (writable) {
		/* Only a record of the file's new size and time will follow. */
		err = store_prepare(store, STORE_SHRINK);
	}
	return err ?: own_file_open(store, node, writable);
}

/* Operations */

static int copy_in_small(struct store *store, struct store_node *node, int fd, const void *bytes,
			 size_t length)
{
	scoped_free char *copy = NULL;

	if (!bytes && length) {
		bytes = copy = alloc_bytes(length);

		ssize_t got = pread(fd, copy, length, 0);

		if (got < 0)
			return -errno;
		length = got;
	}

	int err = resize_inline(store, node, length);

	if (!err && length)
		memcpy(node->buffer, bytes, length);
	return err;
}

int store_copy_in(struct store *store, struct store_node *node, int fd, const void *bytes,
		  off_t length)
{
	if (stays_inline(node, length))
		return copy_in_small(store, node, fd, bytes, length);
	return own_file_copy(store, node, fd, bytes, length);
}

ssize_t store_read(struct store *store, struct store_node *node, void *buffer, size_t length,
		   off_t offset)
{
	if (offset >= node->size)
		return 0;
	length = min(length, (size_t)(node->size - offset));
	if (node->content == STORE_OWN_FILE) {
		int fd = own_file_open_any(store, node);

		return fd < 0 ? fd : read_exactly(fd, buffer, length, offset) ?: (ssize_t)length;
	}

	const char *bytes;
	int err = node->content == STORE_INLINE ? inline_bytes(store, node, &bytes) : -EINVAL;

	if (err)
		return err;
	memcpy(buffer, bytes + offset, length);
	return (ssize_t)length;
}

/* How many of `length` bytes from `offset` on there is room for; 0 if not even `least`. */
static uint64_t room_for(struct store *store, struct store_node *node, int fd, off_t offset,
			 uint64_t least, uint64_t length)
{
	uint64_t in_place = 0;

	/* Bytes that the file has already take no more. To ask is worth it only when room is short. */
	if (offset < node->size && !quota_has_room(store, length)) {
		off_t hole = lseek(fd, offset, SEEK_HOLE);

		in_place = min((uint64_t)(max(hole, offset) - offset), length);
	}
	if (in_place >= least)
		return in_place;

	uint64_t more = quota_grant(store, least - in_place, length - in_place);

	return more ? in_place + more : 0;
}

static ssize_t write_own_file(struct store *store, struct store_node *node, const void *bytes,
			      size_t length, off_t offset)
{
	int fd = store_lend(store, node, true);

	if (fd < 0)
		return fd;

	size_t room = room_for(store, node, fd, offset, 1, length);
	ssize_t put = room ? pwrite(fd, bytes, room, offset) : -1;

	if (put < 0)
		return room ? -errno : -ENOSPC;
	quota_recount(store, node);
	node->size = max(node->size, offset + put);
	node_dirty(store, node);
	return put;
}

ssize_t store_write(struct store *store, struct store_node *node, const void *bytes, size_t length,
		    off_t offset)
{
	off_t end;

	if (!length)
		return 0;
	if (__builtin_add_overflow(offset, length, &end))
		return -EFBIG;
	if (!stays_inline(node, max(end, node->size))) {
		ssize_t put = write_own_file(store, node, bytes, length, offset);

		return reclaimed(store, put) ? write_own_file(store, node, bytes, length, offset)
					     : put;
	}

	int err = resize_inline(store, node, max(end, node->size));

	if (err)
		return err;
	memcpy(node->buffer + offset, bytes, length);
	return (ssize_t)length;
}

int store_truncate(struct store *store, struct store_node *node, off_t size)
{
	if (stays_inline(node, size))
		return resize_inline(store, node, size);

	int fd = store_thaw(store, node, size) ?: store_lend(store, node, true);

	if (fd < 0)
		return fd;
	if (ftruncate(fd, size))
		return -errno;
	node->size = size;
	quota_recount(store, node);
	node_dirty(store, node);
	return 0;
}

static int allocate_own_file(struct store *store, struct store_node *node, int mode, off_t offset,
			     off_t length)
{
	int fd = store_lend(store, node, true);
	struct stat host;

	if (fd < 0)
		return fd;
	if (!(mode & FALLOC_FL_RELEASING) && !room_for(store, node, fd, offset, length, length))
		return -ENOSPC;

	int err = fallocate(fd, mode, offset, length) ? -errno : 0;

	/* Even a failure may have changed the size. */
	if (!fstat(fd, &host))
		node->size = host.st_size;
	quota_recount(store, node);
	node_dirty(store, node);
	return err;
}

int store_allocate(struct store *store, struct store_node *node, int mode, off_t offset,
		   off_t length)
{
	int err = allocate_own_file(store, node, mode, offset, length);

	return reclaimed(store, err) ? allocate_own_file(store, node, mode, offset, length) : err;
}

off_t store_seek(struct store *store, struct store_node *node, off_t offset, int whence)
{
	if (offset < 0 || offset >= node->size)
		return -ENXIO;
	if (node->content != STORE_OWN_FILE)
		return whence == SEEK_DATA ? offset : node->size;

	int fd = own_file_open_any(store, node);

	if (fd < 0)
		return fd;

	off_t found = lseek(fd, offset, whence);

	return found < 0 ? -errno : min(found, node->size);
}

uint64_t store_blocks(struct store *store, struct store_node *node)
{
	struct stat host;

	if (node->content == STORE_OWN_FILE) {
		int fd = cached_fd_use(&node->write_fd);

		if (fd >= 0 ? !fstat(fd, &host)
			    : !fstatat(folder_of(store, node), own_file_name(node->id).text, &host,
				       AT_SYMLINK_NOFOLLOW))
			return host.st_blocks;
	}
	return page_up(node->size) / SECTOR_BYTES;
}
