/* Host syscalls: pread64, pwrite64. */
#include "base/io.h"

#include <string.h>
#include <unistd.h>

/* Small enough to stay in cache between its two copies. Guarded by the kernel lock. */
static char bounce[128 * KIB];

struct io io_local(struct task *t, void *buffer, size_t length)
{
	return (struct io){ .task = t, .left = length, .local = buffer };
}

struct io io_guest(struct task *t, guest_addr base, size_t length)
{
	return (struct io){ .task = t, .left = length, .current = { base, length } };
}

struct io io_guest_vector(struct task *t, const struct guest_iovec *vector, size_t total)
{
	return (struct io){ .task = t, .left = total, .rest = vector };
}

/* How many of `wanted` bytes lie in one piece at the cursor. `io` must have some left. */
static size_t next_piece(struct io *io, size_t wanted)
{
	if (io->local)
		return wanted;
	while (!io->current.length)
		io->current = *io->rest++;
	return min(wanted, io->current.length);
}

static void advance(struct io *io, size_t length)
{
	io->left -= length;
	if (io->local) {
		io->local += length;
	} else {
		io->current.base.raw += length;
		io->current.length -= length;
	}
}

void io_skip(struct io *io, size_t length)
{
	for (length = min(length, io->left); length;) {
		size_t piece = next_piece(io, length);

		advance(io, piece);
		length -= piece;
	}
}

static size_t copy_piece(struct io *io, char *buffer, size_t length, bool out)
{
	if (io->local) {
		memmove(out ? io->local : buffer, out ? buffer : io->local, length);
		return length;
	}
	if (out)
		return copy_some_to_guest(io->task, io->current.base, buffer, length);
	return copy_some_from_guest(io->task, buffer, io->current.base, length);
}

static ssize_t copy(struct io *io, char *buffer, size_t length, bool out)
{
	size_t done = 0;

	for (length = min(length, io->left); done < length;) {
		size_t piece = next_piece(io, length - done);
		size_t copied = copy_piece(io, buffer + done, piece, out);

		advance(io, copied);
		done += copied;
		if (copied < piece)
			return done ? (ssize_t)done : -EFAULT;
	}
	return (ssize_t)done;
}

ssize_t io_copy_out(struct io *io, const void *source, size_t length)
{
	return copy(io, (char *)source, length, true);
}

ssize_t io_copy_in(struct io *io, void *destination, size_t length)
{
	return copy(io, destination, length, false);
}

static ssize_t zero_chunk(struct io *io, int fd, off_t offset, size_t length)
{
	return io_copy_out(io, memset(bounce, 0, length), length);
}

static ssize_t read_chunk(struct io *io, int fd, off_t offset, size_t length)
{
	ssize_t got = pread(fd, bounce, length, offset);

	return got < 0 ? -errno : io_copy_out(io, bounce, got);
}

static ssize_t write_chunk(struct io *io, int fd, off_t offset, size_t length)
{
	struct io ahead = *io;
	ssize_t got = io_copy_in(&ahead, bounce, length);

	if (got <= 0)
		return got;

	ssize_t written = pwrite(fd, bounce, got, offset);

	if (written < 0)
		return -errno;
	io_skip(io, written);
	return written;
}

static ssize_t in_chunks(ssize_t (*move)(struct io *, int, off_t, size_t), struct io *io, int fd,
			 off_t offset, size_t length)
{
	size_t done = 0;

	for (length = min(length, io->left); done < length;) {
		size_t chunk = min(length - done, sizeof(bounce));
		ssize_t moved = move(io, fd, offset + (off_t)done, chunk);

		if (moved < 0)
			return done ? (ssize_t)done : moved;
		done += moved;
		if ((size_t)moved < chunk)
			break;
	}
	return (ssize_t)done;
}

ssize_t io_zero_out(struct io *io, size_t length)
{
	return in_chunks(zero_chunk, io, -1, 0, length);
}

ssize_t io_read_host(struct io *io, int fd, off_t offset, size_t length)
{
	return in_chunks(read_chunk, io, fd, offset, length);
}

ssize_t io_write_host(struct io *io, int fd, off_t offset, size_t length)
{
	return in_chunks(write_chunk, io, fd, offset, length);
}
