/* fs/pipe.h - pipes and FIFOs, after pipe(7) and fifo(7).
 * All ends share one ring, freed with the last of them. Capacity is counted in bytes where Linux
 * counts pages, so a pipe may take more than it would there, never less.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

/* `flags` may have O_NONBLOCK and O_DIRECT. The caller owns both ends. */
void pipe_create(struct task *t, int flags, struct file **reader, struct file **writer);

/* An open that has parked in fifo_open() goes on with its file, whatever became of the name. */
bool fifo_open_parked(struct task *t);
must_check int fifo_open_resume(struct task *t, struct file **opened);

/* NULL for any other kind of file, the host's pipes included. */
struct pipe *file_pipe(const struct file *file);
/* A read in two steps. The peek gives 0 at the end of the stream, or -EAGAIN. */
must_check ssize_t pipe_peek(struct pipe *pipe, struct io *io);
void pipe_consume(struct pipe *pipe, size_t length);
/* How many of `wanted` bytes the next write is sure to take; -EAGAIN, -ENOMEM, or -EPIPE with a
 * SIGPIPE for `t`. */
must_check ssize_t pipe_reserve(struct task *t, struct pipe *pipe, size_t wanted);
