/* fs/epoll.h - epoll(7).
 * A wake-up only puts an item on the ready list. A wait polls the items there again and drops
 * those with nothing to tell, so it costs what is ready, not what is watched. EPOLLEXCLUSIVE
 * wakes every instance, as "one or more" allows. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <sys/epoll.h>

#include "fs/file.h"

struct file *epoll_new(void);
bool file_is_epoll(const struct file *file);
/* epoll_ctl(2), with `target` the file of `fd`. */
must_check int epoll_control(struct task *t, struct file *file, int operation, struct file *target,
			     int fd, struct epoll_event event);
/* Stores as many events as are ready and fit in `io`. Returns how many, or -EFAULT. */
must_check long epoll_collect(struct file *file, struct io *io);
/* The last reference to `file` is going: no instance watches it any longer. */
void epoll_file_released(struct file *file);
