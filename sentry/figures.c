/* sentry/figures.c - the figures of living processes and threads, from the host's /proc. */
#include <string.h>

#include "base/alloc.h"
#include "sentry/machine.h"
#include "sentry/usage.h"

/* Programs that time themselves ask in loops. After a burst, they get figures as old as this. */
#define LOOK_PERIOD (4 * MILLISECOND)
#define LOOK_BURST  16
/* The host counts switches by thread. Those of further threads come with the process's end. */
#define THREADS_LOOKED_AT 16

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { STAT_STATE = 3, STAT_MINOR = 10, STAT_MAJOR = 12, STAT_USER = 14, STAT_SYSTEM = 15 };

/* "" if there is no such field. */
static const char *stat_field(const struct text *stat, int number)
{
	const char *at = strrchr(text_string(stat), ')');

	for (int field = STAT_STATE; at && field <= number; field++)
		at = strchr(at + 1, ' ');
	return at ? at + 1 : "";
}

static uint64_t stat_number(const struct text *stat, int number)
{
	return strtoull(stat_field(stat, number), NULL, 10);
}

static struct event_counts faults_in(const struct text *stat)
{
	return (struct event_counts){ { [MINOR_FAULTS] = stat_number(stat, STAT_MINOR),
					[MAJOR_FAULTS] = stat_number(stat, STAT_MAJOR) } };
}

void process_refresh_faults(struct process *p)
{
	scoped_text struct text stat = { 0 };

	/* What a vfork child does in its parent's space counts for the parent. */
	if (p->space && !process_read_host_file(p, HOST_PROC_STAT, &stat))
		usage_note_counts(p, faults_in(&stat));
}

/* Returns the peak memory of the thread's process, which the same file has. */
static uint64_t add_switches(const struct task *t, struct event_counts *counts)
{
	scoped_text struct text status = { 0 };

	task_read_host_file(t, HOST_PROC_STATUS, &status);
	counts->of[VOLUNTARY_SWITCHES] += host_status_field(&status, "\nvoluntary_ctxt_switches:");
	counts->of[INVOLUNTARY_SWITCHES] +=
		host_status_field(&status, "\nnonvoluntary_ctxt_switches:");
	return host_status_field(&status, "\nVmHWM:");
}

void task_count_switches(const struct task *t, struct event_counts *counts)
{
	add_switches(t, counts);
}

void process_refresh_usage(struct process *p)
{
	const nanos now = monotonic_now();
	struct event_counts switches = { 0 };
	int threads = 0;

	if (p->looks_paid_until - now > LOOK_BURST * LOOK_PERIOD)
		return;
	p->looks_paid_until = max(p->looks_paid_until, now) + LOOK_PERIOD;
	process_refresh_faults(p);
	list_for_each(t, &p->threads, struct task, thread_link) {
		if (threads++ == THREADS_LOOKED_AT)
			break;
		p->peak_resident = max(p->peak_resident, add_switches(t, &switches));
	}
	if (p->space)
		usage_note_counts(p, switches);
}

struct thread_schedule task_schedule(const struct task *t)
{
	scoped_text struct text figures = { 0 };
	struct thread_schedule schedule = { 0 };
	char *rest;

	task_read_host_file(t, HOST_PROC_SCHEDSTAT, &figures);
	schedule.running = strtoll(text_string(&figures), &rest, 10);
	schedule.waiting = strtoll(rest, &rest, 10);
	schedule.slices = strtoull(rest, NULL, 10);
	return schedule;
}

/* The total is exact where the host keeps it, and is split as the host's ticks fell. */
struct cpu_time task_cpu_time(const struct task *t, struct event_counts *counts)
{
	scoped_text struct text stat = { 0 };

	task_read_host_file(t, HOST_PROC_STAT, &stat);
	if (counts)
		*counts = faults_in(&stat);

	const nanos tick = SECOND / TICKS_PER_SECOND;
	const nanos user_ticks = (nanos)stat_number(&stat, STAT_USER);
	const nanos ticks = user_ticks + (nanos)stat_number(&stat, STAT_SYSTEM);
	const nanos total = max(task_schedule(t).running, ticks * tick);
	const nanos system = (ticks - user_ticks) * tick;

	return (struct cpu_time){ total - system, system };
}

char task_host_state_letter(const struct task *t)
{
	scoped_text struct text stat = { 0 };

	if (t->state != TASK_RUNNING)
		return task_state_letter(t);
	/* A stub that waits for the sentry sleeps too, but its task has not begun to. */
	if (!context_in_guest(t->context))
		return 'R';
	task_read_host_file(t, HOST_PROC_STAT, &stat);
	return *stat_field(&stat, STAT_STATE) == 'S' && context_in_guest(t->context) ? 'S' : 'R';
}
