/* fs/timerfd.h - timerfd_create(2).
 * An interval timer fires once and then rests until it is read, when the missed periods are
 * counted, so that a short interval costs nothing. Runs under the kernel lock.
 * Host syscalls: clock_gettime. */
#pragma once

#include "fs/file.h"

/* `flags` may have O_NONBLOCK. */
struct file *timerfd_new(clockid_t clock, int flags);
bool file_is_timerfd(const struct file *file);
struct itimerspec timerfd_get(struct file *file);
/* `setting` must be valid. */
void timerfd_set(struct file *file, struct itimerspec setting, bool absolute);
