/* fs/eventfd.h - eventfd(2). Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

/* `flags` may have O_NONBLOCK. */
struct file *eventfd_new(uint64_t count, bool semaphore, int flags);
