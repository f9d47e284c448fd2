/* syscalls/limits.c - resource limits, and what a process has used. */
#include <sys/times.h>

#include "sentry/machine.h"
#include "sentry/run.h"
#include "sentry/usage.h"
#include "syscalls/credentials.h"
#include "syscalls/syscalls.h"

static int set_limit(struct task *t, struct process *p, unsigned resource, struct rlimit limit)
{
	if (limit.rlim_cur > limit.rlim_max)
		return -EINVAL;
	if (resource == RLIMIT_NOFILE && limit.rlim_max > FD_LIMIT)
		return -EPERM;
	if (limit.rlim_max > p->limits[resource].rlim_max &&
	    !creds_capable(t->creds, CAP_SYS_RESOURCE))
		return -EPERM;
	p->limits[resource] = limit;
	if (resource == RLIMIT_STACK && p == t->process)
		stack_follow_limit(t);
	if (resource == RLIMIT_CPU && p->state == PROCESS_ALIVE && p->thread_count)
		process_timers_follow_limit(p);
	return 0;
}

static bool all_are(struct id_set ids, uint32_t id)
{
	return ids.real == id && ids.effective == id && ids.saved == id;
}

static bool may_reach_limits(const struct task *t, const struct process *p)
{
	return p == t->process || creds_capable(t->creds, CAP_SYS_RESOURCE) ||
	       (all_are(process_creds(p)->uid, t->creds->uid.real) &&
		all_are(process_creds(p)->gid, t->creds->gid.real));
}

/* By any of its threads; a zombie too. */
static struct process *process_named(struct task *t, pid_t pid)
{
	if (!pid)
		return t->process;

	const struct task *thread = task_find(t->process->pids, pid);

	return thread ? thread->process : process_find(t->process->pids, pid);
}

long sys_getrlimit(struct task *t, const struct syscall_args *args)
{
	const unsigned resource = arg_uint(args, 0);

	if (resource >= RLIM_NLIMITS)
		return -EINVAL;
	return copy_to_guest(t, arg_addr(args, 1), &t->process->limits[resource],
			     sizeof(struct rlimit));
}

long sys_setrlimit(struct task *t, const struct syscall_args *args)
{
	const unsigned resource = arg_uint(args, 0);
	struct rlimit limit;

	if (copy_from_guest(t, &limit, arg_addr(args, 1), sizeof(limit)))
		return -EFAULT;
	return resource < RLIM_NLIMITS ? set_limit(t, t->process, resource, limit) : -EINVAL;
}

long sys_prlimit64(struct task *t, const struct syscall_args *args)
{
	const unsigned resource = arg_uint(args, 1);
	const guest_addr new_address = arg_addr(args, 2), old_address = arg_addr(args, 3);
	struct process *p = process_named(t, arg_int(args, 0));
	struct rlimit limit;

	if (new_address.raw && copy_from_guest(t, &limit, new_address, sizeof(limit)))
		return -EFAULT;
	if (!p)
		return -ESRCH;
	if (!may_reach_limits(t, p))
		return -EPERM;
	if (resource >= RLIM_NLIMITS)
		return -EINVAL;

	const struct rlimit old = p->limits[resource];
	int err = new_address.raw ? set_limit(t, p, resource, limit) : 0;

	return err || !old_address.raw ? err : copy_to_guest(t, old_address, &old, sizeof(old));
}

static struct rusage own_usage(struct task *t, bool thread_only)
{
	struct process *p = t->process;
	struct event_counts counts;

	process_refresh_usage(p);
	if (!thread_only || !p->had_threads)
		return usage_describe(process_cpu_time(p), p->counts, p->peak_resident);

	const struct cpu_time time = task_cpu_time(t, &counts);

	task_count_switches(t, &counts);
	return usage_describe(time, counts, p->peak_resident);
}

long sys_getrusage(struct task *t, const struct syscall_args *args)
{
	const int who = arg_int(args, 0);

	if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN)
		return -EINVAL;
	if (who == RUSAGE_CHILDREN && usage_await(t, t->process))
		return -EPARKED;

	const struct rusage usage = who == RUSAGE_CHILDREN ? usage_of_children(t->process)
							   : own_usage(t, who == RUSAGE_THREAD);

	return copy_to_guest(t, arg_addr(args, 1), &usage, sizeof(usage));
}

long sys_times(struct task *t, const struct syscall_args *args)
{
	const struct cpu_time own = process_cpu_time(t->process);
	const struct cpu_time children = t->process->children_time;
	const struct tms times = { nanos_to_ticks(own.user), nanos_to_ticks(own.system),
				   nanos_to_ticks(children.user), nanos_to_ticks(children.system) };

	if (arg_addr(args, 0).raw && copy_to_guest(t, arg_addr(args, 0), &times, sizeof(times)))
		return -EFAULT;
	return nanos_to_ticks(monotonic_now());
}
