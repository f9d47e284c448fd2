/* fs/eventfd.h - eventfd(2). Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

/* `flags` may have O_NONBLOCK. */
struct file *eventfd_new(uint64_t count, bool semaphore, int flags);
bool file_is_eventfd(const struct file *file);
/* As the kernel signals one: it never waits. */
void eventfd_add_one(struct file *file);
