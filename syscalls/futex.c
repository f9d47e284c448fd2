/* syscalls/futex.c - the futex calls, but for the plain operations, which a guest makes on the
 * host. */
#include "sentry/futex.h"

#include <limits.h>
#include <linux/futex.h>

#include "syscalls/time.h"

#define MAX_WAITED_WORDS 128
#define SIZE_32		 2 /* the one size of word that Linux has, as a flag */

enum { LOCK_PI_ON_ANY_CLOCK = 13 }; /* FUTEX_LOCK_PI2 */

struct guest_waiter {
	uint64_t value, address;
	uint32_t flags, reserved;
};

/* Those that are woken take the lock by themselves, so none has to be moved. */
static long requeue_to_lock(struct task *t, struct futex_word word, const struct syscall_args *args)
{
	int others = arg_int(args, 3);

	if (arg_int(args, 2) != 1 || others < 0 || args->raw[4] == word.address.raw)
		return -EINVAL;
	word.value = arg_uint(args, 5);
	return futex_requeue(t, word, arg_addr(args, 4), min(others, INT_MAX - 1) + 1, 0);
}

long sys_futex(struct task *t, const struct syscall_args *args)
{
	int operation = arg_int(args, 1), command = operation & FUTEX_CMD_MASK;
	bool realtime = operation & FUTEX_CLOCK_REALTIME;
	bool has_clock = command == LOCK_PI_ON_ANY_CLOCK || command == FUTEX_WAIT_REQUEUE_PI;
	struct futex_word word = { arg_addr(args, 0), operation & FUTEX_PRIVATE_FLAG,
				   arg_uint(args, 2) };
	struct futex_word lock = { .address = arg_addr(args, 4), .flags = word.flags };
	nanos deadline = NEVER;

	if (has_clock || command == FUTEX_LOCK_PI)
		deadline = read_deadline(t, arg_addr(args, 3),
					 realtime || !has_clock ? CLOCK_REALTIME : CLOCK_MONOTONIC);
	if (deadline < 0)
		return deadline;
	if (realtime && !has_clock)
		return -ENOSYS;
	switch (command) {
	case FUTEX_LOCK_PI:
	case LOCK_PI_ON_ANY_CLOCK:
	case FUTEX_TRYLOCK_PI:
		return futex_lock_pi(t, word, deadline, command == FUTEX_TRYLOCK_PI);
	case FUTEX_UNLOCK_PI:
		return futex_unlock_pi(t, word);
	case FUTEX_WAIT_REQUEUE_PI:
		if (lock.address.raw == word.address.raw)
			return -EINVAL;
		return futex_wait_then_lock_pi(t, word, lock, deadline);
	case FUTEX_CMP_REQUEUE_PI:
		return requeue_to_lock(t, word, args);
	default:
		return -ENOSYS;
	}
}

static int word_of(struct guest_waiter waiter, struct futex_word *word)
{
	*word = (struct futex_word){ guest_addr_of(waiter.address),
				     (int)waiter.flags & FUTEX_PRIVATE_FLAG,
				     (uint32_t)waiter.value };
	if ((waiter.flags & ~FUTEX_PRIVATE_FLAG) != SIZE_32 || waiter.reserved)
		return -EINVAL;
	return waiter.value > UINT32_MAX ? -EINVAL : 0;
}

static int read_words(struct task *t, guest_addr array, struct futex_word *words, size_t count)
{
	struct guest_waiter waiters[MAX_WAITED_WORDS];
	int err =
		array.raw ? copy_from_guest(t, waiters, array, count * sizeof(*waiters)) : -EINVAL;

	for (size_t i = 0; i < count && !err; i++)
		err = word_of(waiters[i], &words[i]);
	return err;
}

long sys_futex_waitv(struct task *t, const struct syscall_args *args)
{
	struct futex_word words[MAX_WAITED_WORDS];
	size_t count = arg_uint(args, 1);

	if (arg_uint(args, 2) || !count || count > MAX_WAITED_WORDS)
		return -EINVAL;

	nanos deadline = read_deadline(t, arg_addr(args, 3), arg_int(args, 4));
	long err = deadline < 0 ? deadline : read_words(t, arg_addr(args, 0), words, count);

	return err ?: futex_wait_any(t, words, count, FUTEX_BITSET_MATCH_ANY, deadline);
}

long sys_futex_wait(struct task *t, const struct syscall_args *args)
{
	const struct guest_waiter waiter = { args->raw[1], args->raw[0], arg_uint(args, 3), 0 };
	uint64_t bitset = args->raw[2];
	struct futex_word word;

	if (word_of(waiter, &word) || !bitset || bitset > UINT32_MAX)
		return -EINVAL;

	nanos deadline = read_deadline(t, arg_addr(args, 4), arg_int(args, 5));

	return deadline < 0 ? deadline : futex_wait_any(t, &word, 1, bitset, deadline);
}

long sys_futex_wake(struct task *t, const struct syscall_args *args)
{
	const struct guest_waiter waiter = { args->raw[1], args->raw[0], arg_uint(args, 3), 0 };
	int count = arg_int(args, 2);
	struct futex_word word; /* whose value is the bitset */

	if (word_of(waiter, &word) || !word.value)
		return -EINVAL;
	return count ? futex_wake(t, word, count, word.value) : 0;
}

long sys_futex_requeue(struct task *t, const struct syscall_args *args)
{
	struct futex_word words[2];
	int err = arg_uint(args, 1) ? -EINVAL : read_words(t, arg_addr(args, 0), words, 2);

	if (err || words[0].flags != words[1].flags)
		return err ?: -EINVAL;
	return futex_requeue(t, words[0], words[1].address, arg_int(args, 2), arg_int(args, 3));
}
