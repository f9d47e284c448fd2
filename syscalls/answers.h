/* syscalls/answers.h - answers given ahead: with one call's result, those of the calls that are likely
 * to follow, for the stub to give by itself. platform/stub/slot.h says how long they hold.
 * Only calls that change nothing and find their file are given, so none is missed by the record. */
#pragma once

#include "fs/file.h"

/* Each follows a call that has found its file, and is the last thing that its handler does. */

/* `name` from `dirfd` has led to `path`. `size` tells a struct stat from a struct statx. */
void answer_after_stat(struct task *t, int dirfd, const char *name, const struct path *path,
		       size_t size);
void answer_after_open(struct task *t, int fd, struct file *file);
/* For a readlink whose `name` has led to `path`, which is no link. */
void answer_after_readlink(struct task *t, const char *name, const struct path *path);

/* syscalls/stat.c. Writes `size` bytes: what stat or statx gives for a file beside `path`. */
void stat_encode(const struct path *path, const struct attr *attr, void *out, size_t size);
