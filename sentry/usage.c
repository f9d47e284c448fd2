/* sentry/usage.c - the peak memory of processes that have ended.
 * The host tells it once it has taken a space apart, and a process is a zombie before that. So the
 * figure follows later, to whoever has waited for the process meanwhile, and only a call that asks
 * for it has to wait. */
#include "sentry/run.h"

uint64_t usage_peak_with_children(const struct process *p)
{
	return max(p->peak_resident, p->children_peak_resident);
}

static void pass_on(const struct process *child, struct process *parent)
{
	parent->children_peak_resident =
		max(parent->children_peak_resident, usage_peak_with_children(child));
}

void usage_expect(struct process *p, struct space *space)
{
	if (space_tell_end(space, p))
		process_get(p)->figures_due++;
}

void usage_on_space_end(void *process, const struct rusage *usage)
{
	struct process *p = process;

	p->peak_resident = max(p->peak_resident, (uint64_t)usage->ru_maxrss);
	while (p) {
		struct process *heir = --p->figures_due ? NULL : take(p->heir);

		if (heir)
			pass_on(p, heir);
		if (!p->figures_due)
			wake_up(&p->figure_waiters, WAKE_ANY);
		process_put(p);
		p = heir;
	}
}

void usage_inherit(struct process *parent, struct process *child)
{
	pass_on(child, parent);
	if (!child->figures_due)
		return;
	child->heir = process_get(parent);
	parent->figures_due++;
}

long usage_await(struct task *t, struct process *p)
{
	if (!p->figures_due)
		return 0;
	task_wait_on(t, &p->figure_waiters, WAKE_ANY);
	return -EPARKED;
}
