/* sentry/futex.c - see futex.h.
 *
 * A lock with priority inheritance keeps Linux's protocol for its word, with the box's thread ids.
 * No priority is lent, and no waiter is handed the lock: an unlock wakes them all to try again. */
#include "sentry/futex.h"

#include <limits.h>
#include <linux/futex.h>

#include "base/alloc.h"
#include "sentry/run.h"

/* A thread is gone from the sentry before its stub has marked the robust locks that it held. */
#define TIME_TO_MARK (250 * MILLISECOND)
/* A stub can sleep on one word. Of several, it sleeps on each for this long in turn. */
#define TURN (2 * MILLISECOND)

/* What the stub's next report is about. */
enum step { STEP_NONE, STEP_LAST, STEP_SLEEP };

struct progress {
	enum step step;
	size_t turn;
	bool slept;
	bool met_owner; /* has waited while a living thread had the lock */
	pid_t missing_owner;
	nanos missing_since;
};

static struct wait_queue thread_ends;

void futex_note_thread_end(void)
{
	wake_up(&thread_ends, WAKE_ANY);
}

static struct progress *progress_of(struct task *t)
{
	struct call_state *state = call_state(t);

	if (!state->held) {
		state->held = alloc(struct progress);
		state->release = free;
	}
	return state->held;
}

/* The report on a step of this kind, which is then over; -EAGAIN if there was no such step. */
static long take_report(struct task *t, enum step step)
{
	struct progress *progress = progress_of(t);

	if (progress->step != step)
		return -EAGAIN;
	progress->step = STEP_NONE;
	return t->call.stub_result;
}

static long finish_in_stub(struct task *t)
{
	progress_of(t)->step = STEP_LAST;
	return task_await_stub(t);
}

static int read_word(struct task *t, struct futex_word word, uint32_t *value)
{
	if (word.address.raw % sizeof(*value))
		return -EINVAL;
	return copy_from_guest(t, value, word.address, sizeof(*value));
}

/* 0 if a wait may go on. */
static long reason_to_stop(struct task *t, nanos deadline, long interrupted)
{
	if (monotonic_now() >= deadline)
		return -ETIMEDOUT;
	return task_signal_pending(t) ? interrupted : 0;
}

static long sleep_on(struct task *t, struct futex_word word, uint32_t bitset, nanos until)
{
	progress_of(t)->step = STEP_SLEEP;
	progress_of(t)->slept = true;
	order_futex_sleep(t->context, word.address.raw, word.flags, word.value, bitset);
	task_wait_until(t, until);
	return task_sleep_in_stub(t);
}

/* When to give up hope that the lock of a thread that is gone will be marked. NEVER if it lives. */
static nanos owner_given_up(struct task *t, pid_t owner)
{
	struct progress *progress = progress_of(t);

	if (task_find(t->process->pids, owner))
		return NEVER;
	if (owner > t->process->pids->last)
		return 0;
	if (progress->missing_owner != owner) {
		progress->missing_owner = owner;
		progress->missing_since = monotonic_now();
	}
	return progress->missing_since + TIME_TO_MARK;
}

static long take_lock(struct task *t, struct futex_word word, uint32_t marks)
{
	order_futex_swap(t->context, word.address.raw, word.value,
			 (word.value & ~FUTEX_TID_MASK) | marks | t->tid);
	return finish_in_stub(t);
}

long futex_lock_pi(struct task *t, struct futex_word word, nanos deadline, bool only_try)
{
	struct progress *progress = progress_of(t);
	long result = take_report(t, STEP_LAST);

	if (result != -EAGAIN)
		return result;
	if (take_report(t, STEP_SLEEP) == -EFAULT)
		return -EFAULT;
	result = read_word(t, word, &word.value);
	if (result)
		return result;

	pid_t owner = (pid_t)(word.value & FUTEX_TID_MASK);

	if (!owner || owner == t->tid)
		return owner ? -EDEADLK : take_lock(t, word, 0);

	nanos given_up = owner_given_up(t, owner);

	if (monotonic_now() >= given_up)
		return progress->met_owner ? take_lock(t, word, FUTEX_OWNER_DIED) : -ESRCH;
	if (given_up == NEVER && only_try)
		return -EAGAIN;
	result = reason_to_stop(t, deadline, -ERESTARTNOINTR);
	if (result)
		return result;
	progress->met_owner |= given_up == NEVER;
	order_futex_swap(t->context, word.address.raw, word.value, word.value | FUTEX_WAITERS);
	word.value |= FUTEX_WAITERS;
	task_wait_on(t, &thread_ends, WAKE_ANY);
	return sleep_on(t, word, FUTEX_BITSET_MATCH_ANY, min(deadline, given_up));
}

long futex_unlock_pi(struct task *t, struct futex_word word)
{
	long result = take_report(t, STEP_LAST);

	if (result != -EAGAIN)
		return min(result, 0L);
	result = read_word(t, word, &word.value);
	if (result)
		return result;
	if ((pid_t)(word.value & FUTEX_TID_MASK) != t->tid)
		return -EPERM;
	order_futex_swap(t->context, word.address.raw, word.value, 0);
	order_futex(t->context, word.address.raw, FUTEX_WAKE | word.flags, INT_MAX, 0, 0, 0);
	return finish_in_stub(t);
}

long futex_wait_any(struct task *t, const struct futex_word *words, size_t count, uint32_t bitset,
		    nanos deadline)
{
	struct progress *progress = progress_of(t);
	long result = take_report(t, STEP_SLEEP);

	if (result != -EAGAIN && result != -EINTR)
		return result ?: (long)(progress->turn % count);
	for (size_t i = 0; i < count; i++) {
		uint32_t value;

		result = read_word(t, words[i], &value);
		if (result)
			return result;
		/* Its wake-up may have come while the stub slept on another. */
		if (value != words[i].value)
			return progress->slept ? (long)i : -EAGAIN;
	}
	result = reason_to_stop(t, deadline, -ERESTARTSYS);
	if (result)
		return result;
	return sleep_on(t, words[++progress->turn % count], bitset,
			count > 1 ? min(deadline, monotonic_now() + TURN) : deadline);
}

long futex_wait_then_lock_pi(struct task *t, struct futex_word word, struct futex_word lock,
			     nanos deadline)
{
	struct call_state *state = call_state(t);

	if (!state->done) {
		long result = futex_wait_any(t, &word, 1, FUTEX_BITSET_MATCH_ANY, deadline);

		if (result)
			return result == -ERESTARTSYS ? -ERESTARTNOINTR : result;
		state->done = 1;
	}

	long result = futex_lock_pi(t, lock, deadline, false);

	/* The wait cannot be made again. */
	return result == -ERESTARTNOINTR ? -EAGAIN : result;
}

long futex_wake(struct task *t, struct futex_word word, int count, uint32_t bitset)
{
	if (call_state(t)->resumed)
		return t->call.stub_result;
	order_futex(t->context, word.address.raw, FUTEX_WAKE_BITSET | word.flags, count, 0, 0,
		    bitset);
	return task_await_stub(t);
}

long futex_requeue(struct task *t, struct futex_word from, guest_addr to, int wake, int requeue)
{
	if (call_state(t)->resumed)
		return t->call.stub_result;
	order_futex(t->context, from.address.raw, FUTEX_CMP_REQUEUE | from.flags, wake, requeue,
		    to.raw, from.value);
	return task_await_stub(t);
}
