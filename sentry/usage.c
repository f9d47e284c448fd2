/* sentry/usage.c - the figures of processes that have ended; see usage.h.
 * The host tells them once it has taken a space apart, and a process is a zombie before that. So
 * they follow later, to whoever has waited for the process meanwhile, and only a call that asks for
 * them has to wait. */
#include "sentry/usage.h"

struct cpu_time cpu_time_sum(struct cpu_time a, struct cpu_time b)
{
	return (struct cpu_time){ a.user + b.user, a.system + b.system };
}

struct event_counts event_counts_sum(struct event_counts a, struct event_counts b)
{
	for (size_t i = 0; i < ARRAY_SIZE(a.of); i++)
		a.of[i] += b.of[i];
	return a;
}

void usage_note_counts(struct process *p, struct event_counts present)
{
	const struct event_counts seen = event_counts_sum(p->earlier_counts, present);

	for (size_t i = 0; i < ARRAY_SIZE(seen.of); i++) {
		if (seen.of[i] > p->counts.of[i]) {
			p->pids->counts.of[i] += seen.of[i] - p->counts.of[i];
			p->counts.of[i] = seen.of[i];
		}
	}
}

struct rusage usage_describe(struct cpu_time time, struct event_counts counts, uint64_t peak)
{
	return (struct rusage){
		.ru_utime = nanos_to_timeval(time.user),
		.ru_stime = nanos_to_timeval(time.system),
		.ru_maxrss = (long)peak,
		.ru_minflt = (long)counts.of[MINOR_FAULTS],
		.ru_majflt = (long)counts.of[MAJOR_FAULTS],
		.ru_nvcsw = (long)counts.of[VOLUNTARY_SWITCHES],
		.ru_nivcsw = (long)counts.of[INVOLUNTARY_SWITCHES],
	};
}

struct rusage usage_of_children(const struct process *p)
{
	return usage_describe(p->children_time, p->children_counts, p->children_peak_resident);
}

static uint64_t peak_with_children(const struct process *p)
{
	return max(p->peak_resident, p->children_peak_resident);
}

struct rusage usage_with_children(const struct process *p)
{
	return usage_describe(cpu_time_sum(process_cpu_time(p), p->children_time),
			      event_counts_sum(p->counts, p->children_counts),
			      peak_with_children(p));
}

void io_counts_add(struct io_counts *sum, const struct io_counts *more)
{
	sum->bytes_read += more->bytes_read;
	sum->bytes_written += more->bytes_written;
	sum->reads += more->reads;
	sum->writes += more->writes;
}

struct io_counts process_io(const struct process *p)
{
	struct io_counts sum = p->earlier_io;

	list_for_each(t, &p->threads, struct task, thread_link)
		io_counts_add(&sum, &t->io);
	return sum;
}

/* Once all of the child's figures have come. */
static void pass_on(const struct process *child, struct process *parent)
{
	parent->children_peak_resident =
		max(parent->children_peak_resident, peak_with_children(child));
	parent->children_counts = event_counts_sum(
		parent->children_counts, event_counts_sum(child->counts, child->children_counts));
}

void usage_expect(struct process *p, struct space *space)
{
	if (space_tell_end(space, p))
		process_get(p)->figures_due++;
}

void usage_on_space_end(void *process, const struct rusage *usage)
{
	struct process *p = process;
	const struct event_counts counts = { {
		[MINOR_FAULTS] = usage->ru_minflt,
		[MAJOR_FAULTS] = usage->ru_majflt,
		[VOLUNTARY_SWITCHES] = usage->ru_nvcsw,
		[INVOLUNTARY_SWITCHES] = usage->ru_nivcsw,
	} };

	p->peak_resident = max(p->peak_resident, (uint64_t)usage->ru_maxrss);
	usage_note_counts(p, counts);
	p->earlier_counts = event_counts_sum(p->earlier_counts, counts);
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
	parent->children_time = cpu_time_sum(
		parent->children_time, cpu_time_sum(process_cpu_time(child), child->children_time));
	io_counts_add(&parent->earlier_io, &child->earlier_io);
	if (!child->figures_due) {
		pass_on(child, parent);
		return;
	}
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
