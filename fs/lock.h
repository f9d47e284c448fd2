/* fs/lock.h - POSIX record locks, open file description locks and flock, after fcntl(2).
 * A POSIX lock's owner is a descriptor table. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

/* F_GETLK, F_SETLK, F_SETLKW and their F_OFD_ forms. These two may park. */
long lock_fcntl(struct task *t, struct file *file, int command, guest_addr flock);
long lock_flock(struct task *t, struct file *file, int operation);
/* F_SETLK, with its argument in hand. */
long lock_set_now(struct task *t, struct file *file, const struct flock *given);
/* Whether the task's next `count` POSIX locks on the file would be granted, and wake nobody. */
bool locks_are_certain(struct task *t, const struct file *file, size_t count);

/* A descriptor of `file`, which is not an O_PATH one, in `owner` was closed. */
void locks_descriptor_closed(struct file *file, const struct fd_table *owner);
/* The last reference to `file` is going. */
void locks_file_released(struct file *file);
