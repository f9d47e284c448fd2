/* base/io.h - a cursor over the bytes of one read or write: a guest's buffers, or the sentry's. */
#pragma once

#include "base/caller.h"

/* The most that one call moves, as on Linux. */
#define IO_MAX_BYTES 0x7ffff000UL

struct guest_iovec {
	guest_addr base;
	size_t length;
};

/* Copy the struct to remember a position. */
struct io {
	struct task *task; /* the caller; may be NULL for the sentry's own buffer */
	size_t left;
	char *local; /* the sentry's buffer, or NULL */
	struct guest_iovec current;
	const struct guest_iovec *rest; /* borrowed */
};

struct io io_local(struct task *t, void *buffer, size_t length);
struct io io_guest(struct task *t, guest_addr base, size_t length);
/* `total` is at most the sum of the lengths. */
struct io io_guest_vector(struct task *t, const struct guest_iovec *vector, size_t total);

void io_skip(struct io *io, size_t length);

/* Each moves up to `length` bytes and advances. It returns how many, which is short at the end
 * of `io` or at a fault, or -EFAULT if the very first byte faults. */
must_check ssize_t io_copy_out(struct io *io, const void *source, size_t length);
must_check ssize_t io_copy_in(struct io *io, void *destination, size_t length);
must_check ssize_t io_zero_out(struct io *io, size_t length);
/* The same to and from a host file at `offset`; also short at its end, or the host's errno.
 * These keep the kernel lock. */
must_check ssize_t io_read_host(struct io *io, int fd, off_t offset, size_t length);
must_check ssize_t io_write_host(struct io *io, int fd, off_t offset, size_t length);
