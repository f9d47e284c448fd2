/* sentry/clocks.c - what a guest's clock ids stand for.
 * The id of a processor clock is ~pid << 3, plus 4 for a thread's, plus its clock_kind. */
#include "sentry/timers.h"

#include "sentry/usage.h"

#define CLOCK_ID_THREAD 4
#define CLOCK_ID_KIND	3
#define CLOCK_ID_SHIFT	3

static struct process *clock_owner(struct task *t, pid_t pid, bool of_thread)
{
	if (!pid || pid == t->tid)
		return t->process;
	if (!of_thread)
		return process_find(t->process->pids, pid);

	struct task *thread = task_find(t->process->pids, pid);

	return thread && thread->process == t->process ? t->process : NULL;
}

int guest_clock_find(struct task *t, clockid_t id, struct guest_clock *clock)
{
	*clock = (struct guest_clock){ .kind = CLOCK_KIND_WALL, .wall = id };
	if (id == CLOCK_PROCESS_CPUTIME_ID || id == CLOCK_THREAD_CPUTIME_ID) {
		clock->kind = CLOCK_KIND_RUNTIME;
		clock->of_thread = id == CLOCK_THREAD_CPUTIME_ID;
		clock->process = t->process;
		clock->tid = t->tid;
		return 0;
	}
	if (id >= 0)
		return id <= CLOCK_BOOTTIME_ALARM || id == CLOCK_TAI ? 0 : -EINVAL;

	clock->kind = id & CLOCK_ID_KIND;
	clock->of_thread = id & CLOCK_ID_THREAD;
	clock->tid = ~(id >> CLOCK_ID_SHIFT) ?: t->tid;
	clock->process = clock_owner(t, ~(id >> CLOCK_ID_SHIFT), clock->of_thread);
	return clock->process && clock->kind != CLOCK_KIND_WALL ? 0 : -EINVAL;
}

/* A thread that has ended shows 0, so its timers never fire. */
static struct cpu_time time_used(const struct guest_clock *clock)
{
	if (!clock->of_thread || !clock->process->had_threads)
		return process_cpu_time(clock->process);

	const struct task *thread = task_find(clock->process->pids, clock->tid);

	return thread && thread->process == clock->process ? task_cpu_time(thread, NULL)
							   : (struct cpu_time){ 0 };
}

nanos guest_clock_now(const struct guest_clock *clock)
{
	if (clock->kind != CLOCK_KIND_WALL) {
		struct cpu_time used = time_used(clock);

		return clock->kind == CLOCK_KIND_USER ? used.user : used.user + used.system;
	}
	if (clock->wall == CLOCK_REALTIME_ALARM)
		return clock_now(CLOCK_REALTIME);
	return clock_now(clock->wall == CLOCK_BOOTTIME_ALARM ? CLOCK_BOOTTIME : clock->wall);
}

int guest_clock_can_wait(const struct task *t, const struct guest_clock *clock)
{
	switch (clock->wall) {
	case CLOCK_MONOTONIC_RAW:
	case CLOCK_REALTIME_COARSE:
	case CLOCK_MONOTONIC_COARSE:
		return -EOPNOTSUPP;
	case CLOCK_REALTIME_ALARM:
	case CLOCK_BOOTTIME_ALARM:
		return creds_capable(t->creds, CAP_WAKE_ALARM) ? 0 : -EPERM;
	default:
		return 0;
	}
}

/* Nothing announces processor time, so it is polled: at the earliest moment that all threads
 * together could have used up what is left. */
nanos guest_clock_next_look(const struct guest_clock *clock, nanos time)
{
	if (clock->wall == CLOCK_MONOTONIC)
		return time;

	nanos left = time - guest_clock_now(clock);

	if (clock->kind != CLOCK_KIND_WALL && left > 0)
		left = max(left / (nanos)(clock->of_thread
						  ? 1
						  : max(clock->process->thread_count, 1UL)),
			   MILLISECOND);
	return nanos_add(monotonic_now(), left);
}
