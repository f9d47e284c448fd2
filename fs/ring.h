/* fs/ring.h - a queue of bytes for pipes and sockets. A zeroed ring is empty.
 * It has no memory until the first write, and grows as needed; its user sets the limit. All
 * rings share one budget. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "base/io.h"

struct ring {
	char *bytes;
	size_t size; /* 0 or a power of two */
	size_t start, length;
};

/* Makes room for `more` bytes. False if the budget is spent. */
must_check bool ring_reserve(struct ring *ring, size_t more);
/* Appends up to `length` bytes. Returns how many, -EFAULT or -ENOMEM. */
must_check ssize_t ring_write(struct ring *ring, struct io *io, size_t length);
/* Room behind the last byte, in one piece of at most `*length` bytes, which the caller adds to
 * the ring's length as it fills them. NULL if the budget is spent. */
char *ring_space(struct ring *ring, size_t *length);
/* Copies out up to `length` bytes from `offset` on, and keeps them. How many, or -EFAULT. */
must_check ssize_t ring_peek(const struct ring *ring, struct io *io, size_t offset, size_t length);
/* Drops up to `length` bytes from the front, or from the back. */
void ring_drop(struct ring *ring, size_t length);
void ring_unwrite(struct ring *ring, size_t length);
void ring_free(struct ring *ring);
/* Whether so much of the budget is spent that a queue which can stay short should. */
bool rings_scarce(void);
