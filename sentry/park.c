/* sentry/park.c - what a call waits for, and what it keeps meanwhile; see base/caller.h. */
#include "base/alloc.h"
#include "base/limits.h"
#include "sentry/run.h"

#define WAITS_MAX bounded(1 << 22, 128)

struct task_wait {
	struct waiter waiter;
	struct task *task;
	struct task_wait *next;
};

static size_t wait_count;

bool waits_exhausted(void)
{
	return wait_count > WAITS_MAX;
}

struct call_state *call_state(struct task *t)
{
	return &t->call.state;
}

nanos call_deadline(struct task *t, nanos timeout)
{
	if (!t->call.has_deadline) {
		t->call.has_deadline = true;
		t->call.state.deadline =
			timeout == NEVER ? NEVER : nanos_add(monotonic_now(), timeout);
	}
	return t->call.state.deadline;
}

static void on_wake(struct waiter *waiter, uint32_t events)
{
	task_wake(container_of(waiter, struct task_wait, waiter)->task);
}

void task_wait_on(struct task *t, struct wait_queue *queue, uint32_t events)
{
	struct task_wait *wait = alloc_bytes(sizeof(*wait));

	*wait = (struct task_wait){ { .events = events, .wake = on_wake }, t, t->call.waits };
	t->call.waits = wait;
	wait_count++;
	wait_queue_add(queue, &wait->waiter);
}

static void on_timeout(struct timer *timer)
{
	task_wake(container_of(timer, struct task, call.timeout));
}

void task_wait_until(struct task *t, nanos monotonic_deadline)
{
	struct timer *timeout = &t->call.timeout;

	if (monotonic_deadline < (timer_running(timeout) ? timeout->deadline : NEVER)) {
		timeout->fire = on_timeout;
		timer_start(timeout, monotonic_deadline);
	}
}

long task_park(struct task *t, long interrupted)
{
	return task_signal_pending(t) ? interrupted : -EPARKED;
}

int task_use_call_mask(struct task *t, guest_addr mask, size_t mask_size)
{
	sigbits blocked;

	if (!mask.raw || t->call.mask_swapped)
		return 0;
	if (mask_size != sizeof(blocked))
		return -EINVAL;
	if (copy_from_guest(t, &blocked, mask, sizeof(blocked)))
		return -EFAULT;
	t->call.own_mask = t->blocked;
	t->call.mask_swapped = true;
	signal_set_mask(t, blocked);
	return 0;
}

void call_restore_mask(struct task *t)
{
	if (t->call.mask_swapped)
		signal_set_mask(t, t->call.own_mask);
	t->call.mask_swapped = false;
}

void call_drop_waits(struct task *t)
{
	while (t->call.waits) {
		struct task_wait *wait = t->call.waits;

		t->call.waits = wait->next;
		waiter_remove(&wait->waiter);
		free(wait);
		wait_count--;
	}
	timer_stop(&t->call.timeout);
	t->awaited = 0;
}

void call_end(struct task *t)
{
	struct call *call = &t->call;

	call_drop_waits(t);
	call_restore_mask(t);
	if (call->state.release)
		call->state.release(call->state.held);
	call->state = (struct call_state){ 0 };
	call->has_deadline = call->on_host = false;
	call->result = 0;
}
