/* host/copy/files.h - reading, writing and listing a running box's files, as its own programs would.
 * Each takes `session` over, and a path from errand_path(). Each returns NULL, or else why it has
 * failed, which is safe to show and which the caller frees. */
#pragma once

#include "host/copy/parcel.h"

/* Adds at most `limit` bytes of a regular file, from `offset` on. `size` gets the whole file's. */
char *box_file_read(int session, char *path, off_t offset, size_t limit, struct text *bytes,
		    off_t *size);
/* Replaces a file's content, by rename, and keeps its mode. Makes missing folders. */
char *box_file_write(int session, char *path, const char *bytes, size_t length);
/* Gives each name in a folder, in no order, until `visit` returns false. */
char *box_file_list(int session, char *path,
		    bool (*visit)(const struct parcel_reader *name, void *arg), void *arg);
