/* sentry/delegation.h - lets a thread's stub serve the next calls on one descriptor by itself.
 *
 * A box has one delegation at a time, and recalls it before any call of any thread. What the stub
 * has done is then made good here, so no call can tell that it was put off. That leaves only those
 * who already wait for the file: what would wake one of them is not delegated.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

/* Each is the last thing that the handler of a call on `fd` does, once that has succeeded. */

/* `stat` has `stat_size` bytes: what fstat or statx gives for the file. */
void delegate_after_open(struct task *t, int fd, struct file *file, const void *stat,
			 size_t stat_size);
/* For a read that gave less than was asked for. */
void delegate_after_read(struct task *t, int fd, struct file *file);
void delegate_after_listing(struct task *t, int fd, struct file *file);
void delegate_after_mmap(struct task *t, int fd, struct file *file);
void delegate_after_lock(struct task *t, int fd, struct file *file);

/* Only a filesystem that can peek is known to be cheap to ask, and to keep its sizes true. */
bool file_is_plain(const struct file *file);

void delegation_recall(void);
