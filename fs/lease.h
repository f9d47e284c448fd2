/* fs/lease.h - file leases, after fcntl(2). Only the box's own opens break one.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

/* How long a holder has to give way: Linux's fs.lease-break-time. */
#define LEASE_BREAK_SECONDS 45

int lease_get(const struct file *file);
must_check int lease_set(struct task *t, struct file *file, int fd, int type);
/* Ahead of an open with these flags, or of a truncate. 0, -EWOULDBLOCK or task_park(). */
must_check int leases_break(struct task *t, struct inode *inode, int flags);
void lease_file_released(struct file *file);
