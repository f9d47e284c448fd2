/* sentry/robust.c - releases a dying process's robust futexes, after get_robust_list(2).
 *
 * Only its own stubs can mark the words and wake their waiters. So a process that shares memory,
 * and may hold such a lock, is not killed at once: its threads are first all stopped, so that none
 * takes another lock, and then each walks its list. Any other process pays nothing for this. */
#include "base/alloc.h"
#include "sentry/futex.h"
#include "sentry/remote.h"
#include "sentry/run.h"

/* For a stub that does not answer. */
#define PATIENCE (2 * SECOND)

struct robust_release {
	struct process *process;
	struct timer patience;
	bool ordered;
};

/* Others see the word only in memory that outlives the process. */
static uint64_t shared_tid_word(const struct task *t)
{
	return t->process->memory->refs > 1 ? t->tid_word.raw : 0;
}

static bool may_hold_locks(const struct task *t)
{
	struct {
		uint64_t first, word_offset, half_done;
	} head;

	if (!t->robust_list.raw)
		return false;
	if (!context_held(t->context))
		return true;
	return remote_read(t->process, &head, t->robust_list, sizeof(head), REMOTE_PLAINLY) ==
		       sizeof(head) &&
	       (head.first != t->robust_list.raw || head.half_done);
}

static void finish(struct process *p)
{
	timer_stop(&p->robust_release->patience);
	free(take(p->robust_release));
	process_leave_space(p);
	list_for_each(t, &p->threads, struct task, thread_link)
		work_queue(&t->step);
}

static void lose_patience(struct timer *timer)
{
	finish(container_of(timer, struct robust_release, patience)->process);
}

bool robust_release_begin(struct process *p)
{
	bool needed = false;

	if (!p->space || !p->memory || (!p->memory->has_shared_pages && p->memory->refs == 1))
		return false;
	/* A process that has never run may yet be taken back by task_discard(). */
	list_for_each(t, &p->threads, struct task, thread_link) {
		if (t->context && t->has_run)
			needed = needed || shared_tid_word(t) || may_hold_locks(t);
	}
	if (!needed)
		return false;
	p->robust_release = alloc(struct robust_release);
	p->robust_release->process = p;
	p->robust_release->patience.fire = lose_patience;
	timer_start(&p->robust_release->patience, monotonic_now() + PATIENCE);
	return true;
}

static bool stop_all(struct process *p)
{
	bool stopped = true;

	list_for_each(t, &p->threads, struct task, thread_link) {
		if (!t->context || context_lost(t->context))
			continue;
		stopped = stopped && context_held(t->context) && !t->call.in_handler;
		if (!context_held(t->context) && !p->robust_release->ordered)
			context_interrupt(t->context);
	}
	return stopped;
}

static void order_all(struct process *p)
{
	p->robust_release->ordered = true;
	list_for_each(t, &p->threads, struct task, thread_link) {
		if (!t->context || context_lost(t->context))
			continue;
		orders_cancel(t->context);
		order_release_futexes(t->context, t->robust_list.raw, t->tid, shared_tid_word(t));
		context_run_orders(t->context);
	}
}

void robust_release_continue(struct process *p)
{
	if (!p->robust_release->ordered && stop_all(p))
		order_all(p);
	if (p->robust_release->ordered && stop_all(p))
		finish(p);
}
