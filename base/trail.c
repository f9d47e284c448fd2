/* Host syscalls: mmap; a message when the host side asks for one. */
#include "base/trail.h"

#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/message.h"

#define RECENT_KEYS 512

struct trail_ring *trail;
static int channel, replies;
static uint64_t woken_for;

void trail_start(int ring_fd, int channel_fd, int reply_fd)
{
	if (ring_fd < 0)
		return;
	trail = mmap(NULL, sizeof(*trail), PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd, 0);
	if (trail == MAP_FAILED)
		die("cannot map the record's ring: %m");
	close(ring_fd);
	channel = channel_fd;
	replies = reply_fd;
}

/* False if the host side is gone. */
static bool wait_for_room(size_t size)
{
	while (trail->head + size - __atomic_load_n(&trail->tail, __ATOMIC_ACQUIRE) >
	       TRAIL_RING_BYTES) {
		struct message message = { .type = MESSAGE_TRAIL };
		scoped_fd int unwanted = -1;

		if (message_send(replies, message, -1) ||
		    message_receive(replies, &message, &unwanted, true))
			return false;
	}
	return true;
}

static uint64_t put(uint64_t position, const void *bytes, size_t length)
{
	size_t start = position % TRAIL_RING_BYTES, before_end = TRAIL_RING_BYTES - start;

	memcpy(trail->bytes + start, bytes, min(length, before_end));
	if (length > before_end)
		memcpy(trail->bytes, (const char *)bytes + before_end, length - before_end);
	return position + length;
}

void trail_add(struct trail_event event, const char *text)
{
	if (!trail || !wait_for_room(sizeof(event) + event.length))
		return;
	event.time = monotonic_now();

	uint64_t head = put(put(trail->head, &event, sizeof(event)), text, event.length);

	/* The host side sets `wake_at` and then reads `head`, so one of the two sees the other. */
	__atomic_store_n(&trail->head, head, __ATOMIC_SEQ_CST);

	uint64_t wake_at = __atomic_load_n(&trail->wake_at, __ATOMIC_SEQ_CST);

	if (head >= wake_at && woken_for != wake_at) {
		woken_for = wake_at;
		message_send(channel, (struct message){ .type = MESSAGE_TRAIL }, -1);
	}
}

bool trail_repeats(uint64_t key)
{
	static uint64_t recent[RECENT_KEYS];
	uint64_t *place = &recent[hash_number(key) % RECENT_KEYS];
	bool known = *place == key;

	*place = key;
	return known;
}

void trail_attempt(pid_t pid, enum trail_kind kind, const char *path)
{
	size_t size = trail ? strlen(path) + 1 : 0;

	if (size && size <= TRAIL_TEXT_MAX && !trail_repeats(hash_bytes(path, size, pid)))
		trail_add((struct trail_event){ .kind = kind, .length = size, .pid = pid }, path);
}
