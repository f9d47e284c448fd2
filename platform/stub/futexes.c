/* platform/stub/futexes.c - changes to futex words that hold thread ids. The host cannot make
 * them: the ids are the box's own. */
#include <asm/errno.h>
#include <linux/futex.h>

#include "platform/stub/stub.h"

static void wake_one(uint64_t word)
{
	host_call(__NR_futex, word, FUTEX_WAKE, 1, 0);
}

static void release_robust(uint64_t word, uint32_t tid, bool half_done)
{
	uint32_t value;

	if (word % sizeof(value) || guarded_copy(&value, (void *)word, sizeof(value)))
		return;
	/* The thread may have let go of the lock, and ended before waking the next. */
	if (half_done && !(value & FUTEX_TID_MASK))
		wake_one(word);
	while ((value & FUTEX_TID_MASK) == tid) {
		long old = guarded_swap((uint32_t *)word, value,
					(value & FUTEX_WAITERS) | FUTEX_OWNER_DIED);

		if (old == value && (value & FUTEX_WAITERS))
			wake_one(word);
		if (old == value || old < 0)
			return;
		value = old;
	}
}

static void release_robust_list(uint64_t address, uint32_t tid)
{
	struct {
		uint64_t next, word_offset, half_done;
	} head;

	if (guarded_copy(&head, (void *)address, sizeof(head)))
		return;

	/* The lowest bit of a link marks priority inheritance. */
	uint64_t entry = head.next & ~1UL, half_done = head.half_done & ~1UL;

	for (int left = ROBUST_LIST_LIMIT; left && entry != address; left--) {
		uint64_t next = 0;
		long error = guarded_copy(&next, (void *)entry, sizeof(next));

		if (entry != half_done)
			release_robust(entry + head.word_offset, tid, false);
		if (error)
			return;
		entry = next & ~1UL;
	}
	if (half_done)
		release_robust(half_done + head.word_offset, tid, true);
}

void release_futexes(uint64_t robust_list, uint32_t tid, uint64_t tid_word)
{
	const uint32_t none = 0;

	if (robust_list)
		release_robust_list(robust_list, tid);
	if (tid_word && !guarded_copy((void *)tid_word, &none, sizeof(none)))
		wake_one(tid_word);
}

long futex_swap(uint64_t word, uint32_t expected, uint32_t desired)
{
	long old = guarded_swap((uint32_t *)word, expected, desired);

	return old < 0 ? old : old == expected ? 0 : -EAGAIN;
}
