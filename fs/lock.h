/* fs/lock.h - POSIX record locks, open file description locks and flock, after fcntl(2).
 * A POSIX lock's owner is a descriptor table. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

/* F_GETLK, F_SETLK, F_SETLKW and their F_OFD_ forms. These two may park. */
long lock_fcntl(struct task *t, struct file *file, int command, guest_addr flock);
long lock_flock(struct task *t, struct file *file, int operation);

/* A descriptor of `file`, which is not an O_PATH one, in `owner` was closed. */
void locks_descriptor_closed(struct file *file, const struct fd_table *owner);
/* The last reference to `file` is going. */
void locks_file_released(struct file *file);
