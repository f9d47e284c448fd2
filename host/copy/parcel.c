#include "host/copy/parcel.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

#define PARCEL_OPEN    (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
#define ERRNO_MAX      4095
#define SIZE_MAX_BYTES ((int64_t)1 << 60)
/* For files that claim to be empty, as those in /proc do. */
#define UNSIZED_MAX_BYTES ((off_t)(16 * MIB))

/* Reading */

static bool name_valid(const char *name)
{
	return *name && strlen(name) <= NAME_MAX && !strchr(name, '/') && strcmp(name, ".") != 0 &&
	       strcmp(name, "..") != 0;
}

static bool item_valid(const struct parcel_reader *reader)
{
	const struct parcel_item *item = &reader->item;
	const size_t first = strlen(reader->bytes);

	if (item->number < 0 || item->number > SIZE_MAX_BYTES || item->mode & ~ALLPERMS ||
	    item->mtime.tv_nsec < 0 || item->mtime.tv_nsec >= SECOND)
		return false;
	switch (item->kind) {
	case PARCEL_FILE:
	case PARCEL_FOLDER:
	case PARCEL_SKIPPED:
		return name_valid(reader->bytes);
	case PARCEL_LINK:
		return name_valid(reader->bytes) && first < item->length &&
		       *parcel_target(reader) && strlen(parcel_target(reader)) < PATH_MAX;
	case PARCEL_FAILED:
		return item->number && item->number <= ERRNO_MAX;
	default:
		return item->kind == PARCEL_DATA || item->kind == PARCEL_END;
	}
}

int parcel_next(struct parcel_reader *reader)
{
	struct parcel_item *item = &reader->item;
	struct parcel_item next;

	*item = (struct parcel_item){ 0 };
	if (fread(&next, sizeof(next), 1, reader->stream) != 1)
		return -EPIPE;
	if (next.length > PARCEL_BYTES_MAX)
		return -EPROTO;
	if (fread(reader->bytes, 1, next.length, reader->stream) != next.length)
		return -EPIPE;
	reader->bytes[next.length] = '\0';
	*item = next;
	if (item_valid(reader))
		return item->kind == PARCEL_FAILED ? -(int)item->number : 0;
	item->kind = 0;
	return -EPROTO;
}

const char *parcel_target(const struct parcel_reader *reader)
{
	return reader->bytes + strlen(reader->bytes) + 1;
}

/* Writing */

int parcel_put(FILE *stream, struct parcel_item item, const void *bytes)
{
	if (fwrite(&item, sizeof(item), 1, stream) != 1 ||
	    (item.length && fwrite(bytes, item.length, 1, stream) != 1))
		return -EPIPE;
	return 0;
}

static enum parcel_kind kind_of(mode_t mode)
{
	if (S_ISREG(mode))
		return PARCEL_FILE;
	if (S_ISDIR(mode))
		return PARCEL_FOLDER;
	return S_ISLNK(mode) ? PARCEL_LINK : PARCEL_SKIPPED;
}

int parcel_put_name(FILE *stream, int folder, const char *name, const struct stat *file)
{
	char bytes[NAME_MAX + 1 + PATH_MAX];
	size_t length = stpcpy(bytes, name) - bytes;

	if (S_ISLNK(file->st_mode)) {
		const ssize_t got = readlinkat(folder, name, bytes + length + 1, PATH_MAX - 1);

		if (got < 0)
			return -errno;
		length += 1 + got;
	}
	return parcel_put(stream,
			  (struct parcel_item){ kind_of(file->st_mode), file->st_mode & ALLPERMS,
						file->st_size, file->st_mtim, length },
			  bytes);
}

static off_t pass_hole(int fd, const struct stat *file, off_t at)
{
	if (file->st_blocks * S_BLKSIZE >= file->st_size)
		return at;

	const off_t next = lseek(fd, at, SEEK_DATA);

	if (next < 0)
		return errno == ENXIO ? file->st_size : at;
	return next;
}

int parcel_put_content(struct parcel_writer *writer, int fd, off_t offset, off_t limit)
{
	static char chunk[PARCEL_BYTES_MAX];
	struct stat file;

	if (fstat(fd, &file))
		return -errno;

	off_t size = file.st_size ?: UNSIZED_MAX_BYTES;
	const off_t end = offset + min(limit, size - offset);

	for (off_t at = offset; at < end && (at = pass_hole(fd, &file, at)) < end;) {
		const ssize_t got = pread(fd, chunk, min((size_t)(end - at), sizeof(chunk)), at);
		const struct parcel_item data = { PARCEL_DATA, .number = at, .length = got };

		if (!got) {
			size = at;
			break;
		}
		if (got < 0 || parcel_put(writer->stream, data, chunk))
			return got < 0 ? -errno : -EPIPE;
		at += got;
	}
	writer->bytes += size;
	return parcel_put(writer->stream, (struct parcel_item){ PARCEL_END, .number = size }, "");
}

static int put_open(struct parcel_writer *writer, int *fd, const char *name, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by PARCEL_DEPTH_MAX */
static int put_entry(struct parcel_writer *writer, int folder, const char *name, int depth)
{
	struct stat file;

	if (fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : -errno;
	if (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)) {
		scoped_fd int fd = openat(folder, name, PARCEL_OPEN | O_NOFOLLOW);

		return fd < 0 ? -errno : put_open(writer, &fd, name, depth);
	}
	if (S_ISLNK(file.st_mode))
		writer->files++;
	else if (writer->skipped)
		writer->skipped(writer->path.bytes);
	return parcel_put_name(writer->stream, folder, name, &file);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int put_children(struct parcel_writer *writer, DIR *folder, int depth)
{
	struct text *path = &writer->path;
	const size_t length = path->length;

	for (const struct dirent *entry; errno = 0, entry = readdir(folder);) {
		if (!name_valid(entry->d_name))
			continue;
		text_printf(path, "/%s", entry->d_name);

		const int error = put_entry(writer, dirfd(folder), entry->d_name, depth + 1);

		if (error)
			return error;
		path->bytes[path->length = length] = '\0';
	}
	return errno ? -errno
		     : parcel_put(writer->stream, (struct parcel_item){ .kind = PARCEL_END }, "");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int put_open(struct parcel_writer *writer, int *fd, const char *name, int depth)
{
	struct stat file;

	if (fstat(*fd, &file))
		return -errno;
	if (depth > PARCEL_DEPTH_MAX)
		return -ENAMETOOLONG;

	int error = parcel_put_name(writer->stream, -1, name, &file);

	writer->files += S_ISREG(file.st_mode);
	if (error || !S_ISDIR(file.st_mode))
		return error || !S_ISREG(file.st_mode)
			       ? error
			       : parcel_put_content(writer, *fd, 0, INT64_MAX);

	DIR *folder = fdopendir(*fd);

	if (!folder)
		return -errno;
	take_fd(fd);
	error = put_children(writer, folder, depth);
	closedir(folder);
	return error;
}

int parcel_open(const char *path)
{
	struct stat file;

	if (stat(path, &file))
		return -errno;
	if (!S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode))
		return -PARCEL_NOT_A_FILE;

	const int fd = open(path, PARCEL_OPEN);

	return fd < 0 ? -errno : fd;
}

int parcel_put_tree(struct parcel_writer *writer, const char *path)
{
	scoped_fd int fd = parcel_open(path);

	text_add_string(&writer->path, path);
	return fd < 0 ? fd : put_open(writer, &fd, "-", 0);
}

const char *parcel_strerror(int error)
{
	return error == -PARCEL_NOT_A_FILE ? "Not a regular file or a folder" : strerror(-error);
}
