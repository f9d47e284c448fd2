/* host/copy/files.h - reading, writing and listing a box's files as its own programs would.
 *
 * The box may be running or idle, and needs no programs. A path is the box's: absolute, or from its
 * workspace. Links are followed inside the box. Each call is a command in the box's record.
 *
 * Each returns 0 or the negative errno that the guest got, or else -ECANCELED, and then
 * box_files_strerror() says what went wrong. All that comes back is the box's word. */
#pragma once

#include <sys/types.h>

#include "host/box/box.h"

struct box_file {
	const char *name; /* one valid name, of any bytes */
	mode_t mode;	  /* with the type; of a link itself */
	off_t size;
	struct timespec mtime;
	const char *target; /* of a link, or NULL */
};

/* Adds at most `limit` bytes of a regular file, from `offset` on. `size` gets the whole file's. */
must_check int box_file_read(const struct box *box, const char *path, off_t offset, size_t limit,
			     struct text *bytes, off_t *size);
/* Replaces a file's content, by rename, and keeps its mode. Makes missing folders. */
must_check int box_file_write(const struct box *box, const char *path, const void *bytes,
			      size_t length);
/* Gives each name in a folder, in no order, until `visit` returns false. */
must_check int box_file_list(const struct box *box, const char *path,
			     bool (*visit)(const struct box_file *file, void *arg), void *arg);

/* As strerror(-error). Safe to show, and lasts until the next call of any of these. */
const char *box_files_strerror(int error);
