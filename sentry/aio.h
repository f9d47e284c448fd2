/* sentry/aio.h - contexts for Linux's native asynchronous I/O: queues of completions.
 * A context's id is the address of a page of zeros. libaio looks there for a ring that it may read
 * by itself, finds none, and makes the call. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <linux/aio_abi.h>

#include "sentry/task.h"

/* Of all contexts together: Linux's fs.aio-max-nr. */
#define AIO_MAX_EVENTS 65536

struct aio_context {
	struct aio_context *next;
	uint64_t id;
	struct wait_queue waiters;
	size_t wanted, capacity, first, count;
	struct io_event events[];
};

size_t aio_events_wanted(void);
bool aio_has_room(size_t wanted);
void aio_add(struct memory *memory, uint64_t id, size_t wanted);
/* Borrowed, until the kernel lock is let go; or NULL. */
struct aio_context *aio_find(const struct memory *memory, uint64_t id);
void aio_remove(struct memory *memory, struct aio_context *context);
/* The context must not be full. */
void aio_complete(struct aio_context *context, struct io_event event);
/* Moves up to `most` completions to the guest. Returns how many, or -EFAULT. */
must_check long aio_collect(struct task *t, struct aio_context *context, guest_addr to,
			    size_t most);
