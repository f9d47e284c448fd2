/* fs/dnotify.h - F_NOTIFY: a signal when something happens in a folder, after fcntl(2).
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/inotify.h"

/* `wanted` is of DN_*, and adds to what the file has asked for; 0 takes all back. */
must_check int dnotify_set(struct task *t, struct file *file, int fd, unsigned wanted);
void dnotify_raise(struct inode *folder, struct file_event event);
void dnotify_file_released(struct file *file);
