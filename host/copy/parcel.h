/* host/copy/parcel.h - files on a pipe, between the host side and the courier in a box.
 *
 * A tree is one of:	FILE DATA... END	LINK	FOLDER tree... END	SKIPPED
 *
 * and FAILED may end a parcel anywhere. Both ends are of one release, which the courier checks, so
 * this is no stored format. Functions that return an int give 0 or a negative errno. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/text.h"

#define PARCEL_VERSION	 "1"
#define PARCEL_BYTES_MAX (64 * KIB)
#define PARCEL_DEPTH_MAX 200

/* The errno for a device, a FIFO or a socket that was asked for by name. */
#define PARCEL_NOT_A_FILE ENOSTR

enum parcel_kind {
	PARCEL_FILE = 1, /* bytes: its name */
	PARCEL_FOLDER,	 /* bytes: its name */
	PARCEL_LINK,	 /* bytes: its name, a NUL, and its target */
	PARCEL_SKIPPED,	 /* bytes: the name of a device, a FIFO or a socket */
	PARCEL_DATA,	 /* number: the offset of the bytes */
	PARCEL_END,	 /* number: a file's size */
	PARCEL_FAILED,	 /* number: an errno; bytes: the path */
};

struct parcel_item {
	uint32_t kind, mode;
	int64_t number; /* for the first four kinds, the size */
	struct timespec mtime;
	uint64_t length; /* of the bytes that follow */
};

struct parcel_reader {
	FILE *stream;
	struct parcel_item item;
	char bytes[PARCEL_BYTES_MAX + 1]; /* end with a NUL */
};

/* Gives -EPIPE at the end, -EPROTO for an item that is not valid, and for FAILED its errno. */
must_check int parcel_next(struct parcel_reader *reader);
/* Of a LINK. */
const char *parcel_target(const struct parcel_reader *reader);

struct parcel_writer {
	FILE *stream;
	struct text path; /* of the file at hand; after a failure, of the one at fault */
	uint64_t files, bytes;
	void (*skipped)(const char *path); /* may be NULL */
};

/* Opens a regular file or a folder for reading. */
int parcel_open(const char *path);
must_check int parcel_put(FILE *stream, struct parcel_item item, const void *bytes);
/* The FILE, FOLDER, LINK or SKIPPED for `name` in `folder`. */
must_check int parcel_put_name(FILE *stream, int folder, const char *name, const struct stat *file);
/* The DATA of at most `limit` bytes from `offset` on, and the END. */
must_check int parcel_put_content(struct parcel_writer *writer, int fd, off_t offset, off_t limit);
/* All at `path`, under the name "-". Only `path` itself may lead through links. */
must_check int parcel_put_tree(struct parcel_writer *writer, const char *path);

const char *parcel_strerror(int error);
