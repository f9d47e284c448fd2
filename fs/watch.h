/* fs/watch.h - a lasting interest in a file's events, for epoll and SIGIO.
 * A watch holds no reference: stop it before the file is released. A zeroed one is stopped.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

struct file_watch {
	struct list hooks; /* one for each queue that the file's poll names */
	uint32_t events;   /* which wake-ups matter; may be changed at any time */
	/* May wake other queues, and must not stop a watch. */
	void (*notify)(struct file_watch *watch);
};

/* Returns the events that hold now. */
uint32_t file_watch_start(struct task *t, struct file_watch *watch, struct file *file);
void file_watch_stop(struct file_watch *watch);
