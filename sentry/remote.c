/* sentry/remote.c - see remote.h. Force is the host's, through its /proc/PID/mem.
 * Host syscalls: pread64, pwrite64. */
#include "sentry/remote.h"

#include "base/alloc.h"
#include "platform/stub/layout.h"
#include "sentry/machine.h"

#define CHUNK_BYTES (64 * KIB)

static size_t within_reach(uint64_t address, size_t length)
{
	uint64_t end = address < STUB_END ? STUB_START : GUEST_ADDR_END;

	return address < end ? min(length, end - address) : 0;
}

static size_t copy_by_force(struct process *p, char *local, uint64_t address, size_t length,
			    bool write)
{
	scoped_fd int fd = process_open_host_file(p, HOST_PROC_MEM);

	if (fd < 0)
		return 0;

	ssize_t copied = write ? pwrite(fd, local, length, (off_t)address)
			       : pread(fd, local, length, (off_t)address);

	return max(copied, 0);
}

static size_t copy(struct process *p, char *local, uint64_t address, size_t length, bool write,
		   enum remote_way way)
{
	const struct space *space = process_space(p);

	length = within_reach(address, length);
	if (!space)
		return 0;

	size_t done = write ? space_copy_out(space, address, local, length)
			    : space_copy_in(space, local, address, length);

	if (done < length && way == REMOTE_BY_FORCE)
		done += copy_by_force(p, local + done, address + done, length - done, write);
	return done;
}

size_t remote_read(struct process *p, void *to, guest_addr from, size_t length, enum remote_way way)
{
	return copy(p, to, from.raw, length, false, way);
}

size_t remote_write(struct process *p, guest_addr to, const void *from, size_t length,
		    enum remote_way way)
{
	return copy(p, (char *)from, to.raw, length, true, way);
}

ssize_t remote_transfer(struct process *p, struct io *io, guest_addr address, size_t length,
			bool write, enum remote_way way)
{
	scoped_free char *chunk = alloc_bytes(min(length, CHUNK_BYTES));
	size_t done = 0;

	for (length = min(length, io->left); done < length;) {
		size_t wanted = min(length - done, CHUNK_BYTES);
		ssize_t moved = write ? io_copy_in(io, chunk, wanted) : (ssize_t)wanted;

		if (moved > 0)
			moved = (ssize_t)copy(p, chunk, address.raw + done, moved, write, way);
		if (moved > 0 && !write)
			moved = io_copy_out(io, chunk, moved);
		if (moved < 0 && !done)
			return moved;
		done += max(moved, 0);
		if (moved != (ssize_t)wanted)
			break;
	}
	return (ssize_t)done;
}
