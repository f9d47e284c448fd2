/* fs/splice.h - moving bytes from one open file to another.
 * No byte leaves its source before the destination has taken it, so a full or failing
 * destination loses none. That takes a source that can be read again (it seeks, or is a pipe) or
 * a destination that promises room (a pipe). Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

struct splice {
	struct file *in, *out;
	off_t *in_offset, *out_offset; /* NULL for a file's own position */
	size_t length;
	bool nonblocking;
	bool keep_input; /* as tee(2) does */
	bool whole;	 /* waits for `out` until all is moved, not only for the first byte */
};

/* Returns the bytes moved or -EINVAL for a pair that cannot be joined, and may park. It counts
 * its progress in call_state.done, and advances the offsets also when it parks. */
must_check long splice_files(struct task *t, const struct splice *splice);
