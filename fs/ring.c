#include "fs/ring.h"

#include <string.h>

#include "base/alloc.h"
#include "base/limits.h"

#define SMALLEST_RING 512UL
#define BUDGET	      bounded(GIB, 1)
/* While more than this is allocated, a ring gives its memory back whenever it runs empty. */
#define THRIFT (BUDGET / 16)

static size_t allocated;

/* Where the byte at `offset` is kept. */
static size_t place(const struct ring *ring, size_t offset)
{
	return (ring->start + offset) & (ring->size - 1);
}

bool ring_reserve(struct ring *ring, size_t more)
{
	size_t size = max(ring->size, SMALLEST_RING);

	if (more <= ring->size - ring->length)
		return true;
	while (size < ring->length + more)
		size *= 2;
	if (allocated + size - ring->size > BUDGET)
		return false;

	char *bytes = alloc_bytes(size);

	if (ring->length) {
		size_t first = min(ring->length, ring->size - ring->start);

		memcpy(bytes, ring->bytes + ring->start, first);
		memcpy(bytes + first, ring->bytes, ring->length - first);
	}
	free(ring->bytes);
	allocated += size - ring->size;
	*ring = (struct ring){ .bytes = bytes, .size = size, .length = ring->length };
	return true;
}

static ssize_t copy_piece(struct io *io, char *bytes, size_t length, bool out)
{
	return out ? io_copy_out(io, bytes, length) : io_copy_in(io, bytes, length);
}

static ssize_t copy(const struct ring *ring, struct io *io, size_t offset, size_t length, bool out)
{
	if (!length)
		return 0;

	size_t start = place(ring, offset), first = min(length, ring->size - start);
	ssize_t copied = copy_piece(io, ring->bytes + start, first, out);

	if (copied != (ssize_t)first || first == length)
		return copied;
	return copied + max(copy_piece(io, ring->bytes, length - first, out), 0L);
}

ssize_t ring_write(struct ring *ring, struct io *io, size_t length)
{
	length = min(length, io->left);
	if (!ring_reserve(ring, length))
		return -ENOMEM;

	ssize_t copied = copy(ring, io, ring->length, length, false);

	if (copied > 0)
		ring->length += copied;
	return copied;
}

char *ring_space(struct ring *ring, size_t least, size_t *length)
{
	if (!ring_reserve(ring, least))
		return NULL;

	size_t end = place(ring, ring->length);

	*length = ring->size - max(end, ring->length);
	return ring->bytes + end;
}

ssize_t ring_peek(const struct ring *ring, struct io *io, size_t offset, size_t length)
{
	if (offset >= ring->length)
		return 0;
	return copy(ring, io, offset, min(length, ring->length - offset), true);
}

void ring_drop(struct ring *ring, size_t length)
{
	length = min(length, ring->length);
	ring->length -= length;
	/* Starting over keeps the next write, and its read, to one guest copy each. */
	ring->start = ring->length ? place(ring, length) : 0;
	if (!ring->length && allocated > THRIFT)
		ring_free(ring);
}

void ring_unwrite(struct ring *ring, size_t length)
{
	ring->length -= min(length, ring->length);
}

void ring_free(struct ring *ring)
{
	allocated -= ring->size;
	free(ring->bytes);
	*ring = (struct ring){ 0 };
}

bool rings_scarce(void)
{
	return allocated > BUDGET / 4;
}
