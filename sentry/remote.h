/* sentry/remote.h - the memory of any process, whether or not its threads are held.
 * The stub's range counts as unmapped. Each copy stops at the first fault, and returns its length. */
#pragma once

#include "sentry/task.h"

enum remote_way {
	REMOTE_PLAINLY,	 /* as the process itself could */
	REMOTE_BY_FORCE, /* as a debugger: also private pages that it may not read or write */
};

size_t remote_read(struct process *p, void *to, guest_addr from, size_t length,
		   enum remote_way way);
size_t remote_write(struct process *p, guest_addr to, const void *from, size_t length,
		    enum remote_way way);
/* Moves what is left of `io` from or to `address`. How many bytes, or -EFAULT if `io` faults at
 * once. */
ssize_t remote_transfer(struct process *p, struct io *io, guest_addr address, size_t length,
			bool write, enum remote_way way);
