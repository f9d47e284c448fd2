/* fs/transfer.h - reading and writing open files, with the rules that hold for every kind.
 * A NULL `offset` means the file's own position. `flags` are preadv2(2)'s RWF_*.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <sys/uio.h>

#include "fs/file.h"

#ifndef RWF_NOAPPEND
#define RWF_NOAPPEND 0x20
#endif

#define KNOWN_RWF_FLAGS (RWF_HIPRI | RWF_DSYNC | RWF_SYNC | RWF_NOWAIT | RWF_APPEND | RWF_NOAPPEND)

/* One attempt, which gives -EAGAIN rather than wait. The caller has checked the access mode. */
must_check ssize_t file_try_read(struct file *file, struct io *io, off_t *offset);
must_check ssize_t file_try_write(struct file *file, struct io *io, off_t *offset, int flags);

/* The same for a whole call, which may park. A write counts its progress in call_state.done. */
must_check long file_read(struct file *file, struct io *io, off_t *offset, int flags);
must_check long file_write(struct file *file, struct io *io, off_t *offset, int flags);

/* What a call that has moved `done` bytes returns when it meets `result`. */
static inline long progress_or(size_t done, long result)
{
	return done && result != -EPARKED ? (long)done : result;
}

/* The size as a seek to the end finds it, or a negative errno. */
off_t file_size(struct task *t, struct file *file);
long file_allocate(struct task *t, struct file *file, int mode, off_t offset, off_t length);

/* A guest's iovec array, copied in. */
struct io_vector {
	struct guest_iovec *entries;
	size_t total;
	struct guest_iovec few[8];
};

/* `vector` must be zeroed. */
must_check int io_vector_import(struct task *t, struct io_vector *vector, guest_addr array,
				size_t count);
void io_vector_free(struct io_vector *vector);
#define scoped_io_vector scoped(io_vector_free)
