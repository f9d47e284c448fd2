/* syscalls/memory.h - what the handlers of memory calls share. */
#pragma once

#include "syscalls/syscalls.h"

/* 0, -EINVAL or -ENOMEM, once the stub has looked. It must be the call's only order. */
must_check long check_mapped(struct task *t, uint64_t address, uint64_t length);

#define PAGES_AT_ONCE 2048UL

/* Sets a byte to 1 for each page that a host's pagemap shows in memory. 0 or -EAGAIN. */
must_check int pages_present(int pagemap, uint64_t address, size_t count, uint8_t *present);
