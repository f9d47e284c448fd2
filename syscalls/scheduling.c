/* syscalls/scheduling.c - niceness, policies, affinity and I/O priority, after sched(7).
 * The box keeps and checks these as Linux does, but never tells the host's scheduler. */
#include <linux/ioprio.h>
#include <string.h>

#include "sentry/machine.h"
#include "syscalls/credentials.h"
#include "syscalls/syscalls.h"

#define NICE_MIN	 (-20)
#define NICE_MAX	 19
#define REALTIME_MAX	 99
#define ROUND_ROBIN_TIME (100 * MILLISECOND)
#define KEEP_POLICY	 (-1)

#define ATTR_RESET_ON_FORK 1
#define ATTR_KEEP_POLICY   8
#define ATTR_KEEP_PARAMS   16

/* The first version of struct sched_attr. */
struct linux_sched_attr {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

static bool may_change(const struct task *t, const struct task *target)
{
	const uid_t uid = t->creds->uid.effective;

	return uid == target->creds->uid.real || uid == target->creds->uid.effective ||
	       creds_capable(t->creds, CAP_SYS_NICE);
}

static bool may_take_nice(const struct task *t, const struct task *target, int nice)
{
	return nice >= target->settings.nice || creds_capable(t->creds, CAP_SYS_NICE) ||
	       (uint64_t)(NICE_MAX + 1 - nice) <= task_rlimit(target, RLIMIT_NICE);
}

/* One call's way over the threads that a PRIO_* kind and a number select. */
struct visit {
	struct task *caller;
	int value;
	long result; /* starts as -ESRCH */
};

typedef void visitor(struct visit *visit, struct task *target);

static long visit_threads(struct task *t, unsigned which, int who, visitor *act, int value)
{
	struct visit visit = { t, value, -ESRCH };
	struct task *target;

	if (which > PRIO_USER)
		return -EINVAL;
	if (which == PRIO_PROCESS) {
		if ((target = task_named(t, who)))
			act(&visit, target);
		return visit.result;
	}
	map_for_each(thread, &t->process->pids->tasks, struct task, link) {
		if (which == PRIO_PGRP
			    ? task_pgid(thread) == (who ?: task_pgid(t))
			    : thread->creds->uid.real == ((uid_t)who ?: t->creds->uid.real))
			act(&visit, thread);
	}
	return visit.result;
}

/* The kernel's result counts up from 1 as niceness falls. */
static void read_nice(struct visit *visit, struct task *target)
{
	visit->result = max(visit->result, NICE_MAX + 1 - target->settings.nice);
}

static void write_nice(struct visit *visit, struct task *target)
{
	if (!may_change(visit->caller, target)) {
		visit->result = -EPERM;
	} else if (!may_take_nice(visit->caller, target, visit->value)) {
		visit->result = -EACCES;
	} else {
		target->settings.nice = visit->value;
		if (visit->result == -ESRCH)
			visit->result = 0;
	}
}

static int clamp_nice(int nice)
{
	return max(min(nice, NICE_MAX), NICE_MIN);
}

long sys_getpriority(struct task *t, const struct syscall_args *args)
{
	return visit_threads(t, arg_uint(args, 0), arg_int(args, 1), read_nice, 0);
}

long sys_setpriority(struct task *t, const struct syscall_args *args)
{
	return visit_threads(t, arg_uint(args, 0), arg_int(args, 1), write_nice,
			     clamp_nice(arg_int(args, 2)));
}

static void read_io_priority(struct visit *visit, struct task *target)
{
	if (visit->result < 0 || target->settings.io_priority < visit->result)
		visit->result = target->settings.io_priority;
}

static void write_io_priority(struct visit *visit, struct task *target)
{
	if (!may_change(visit->caller, target)) {
		visit->result = -EPERM;
		return;
	}
	target->settings.io_priority = visit->value;
	if (visit->result == -ESRCH)
		visit->result = 0;
}

long sys_ioprio_get(struct task *t, const struct syscall_args *args)
{
	return visit_threads(t, arg_uint(args, 0) - IOPRIO_WHO_PROCESS, arg_int(args, 1),
			     read_io_priority, 0);
}

long sys_ioprio_set(struct task *t, const struct syscall_args *args)
{
	const uint16_t value = arg_uint(args, 2);
	const int class = IOPRIO_PRIO_CLASS(value), level = IOPRIO_PRIO_DATA(value);

	if (class == IOPRIO_CLASS_RT && !creds_capable(t->creds, CAP_SYS_NICE) &&
	    !creds_capable(t->creds, CAP_SYS_ADMIN))
		return -EPERM;
	if (class > IOPRIO_CLASS_IDLE || (class == IOPRIO_CLASS_NONE && level) ||
	    (class != IOPRIO_CLASS_IDLE && level >= IOPRIO_BE_NR))
		return -EINVAL;
	return visit_threads(t, arg_uint(args, 0) - IOPRIO_WHO_PROCESS, arg_int(args, 1),
			     write_io_priority, value);
}

static int find_target(struct task *t, const struct syscall_args *args, struct task **target)
{
	if (arg_int(args, 0) < 0)
		return -EINVAL;
	*target = task_named(t, arg_int(args, 0));
	return *target ? 0 : -ESRCH;
}

/* -EINVAL for a policy that the box lacks. */
static int highest_priority(int policy)
{
	if (policy == SCHED_FIFO || policy == SCHED_RR)
		return REALTIME_MAX;
	return policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE ? 0 : -EINVAL;
}

static bool needs_privilege(const struct task *target, int policy, int priority)
{
	const struct task_settings *old = &target->settings;
	const int kind = policy & ~SCHED_RESET_ON_FORK,
		  old_kind = old->policy & ~SCHED_RESET_ON_FORK;
	const uint64_t realtime_limit = task_rlimit(target, RLIMIT_RTPRIO);

	if (priority && kind != old_kind && !realtime_limit)
		return true;
	if (priority > old->priority && (uint64_t)priority > realtime_limit)
		return true;
	if (old_kind == SCHED_IDLE && kind != SCHED_IDLE &&
	    (uint64_t)(NICE_MAX + 1 - old->nice) > task_rlimit(target, RLIMIT_NICE))
		return true;
	return old->policy & ~policy & SCHED_RESET_ON_FORK;
}

/* `policy` may have SCHED_RESET_ON_FORK. */
static long set_policy(struct task *t, struct task *target, int policy, int priority, int nice)
{
	const int highest = highest_priority(policy & ~SCHED_RESET_ON_FORK);

	if (highest < 0 || priority > highest || priority < (highest ? 1 : 0))
		return -EINVAL;
	if (priority)
		nice = target->settings.nice;
	if (!may_change(t, target) || !may_take_nice(t, target, nice) ||
	    (needs_privilege(target, policy, priority) && !creds_capable(t->creds, CAP_SYS_NICE)))
		return -EPERM;
	target->settings.policy = policy;
	target->settings.priority = priority;
	target->settings.nice = nice;
	return 0;
}

static long set_scheduler(struct task *t, const struct syscall_args *args, int policy,
			  guest_addr parameters)
{
	struct task *target;
	int priority;

	if (!parameters.raw || arg_int(args, 0) < 0)
		return -EINVAL;

	int err = copy_from_guest(t, &priority, parameters, sizeof(priority))
			  ?: find_target(t, args, &target);

	if (err)
		return err;
	return set_policy(t, target, policy == KEEP_POLICY ? target->settings.policy : policy,
			  priority, target->settings.nice);
}

long sys_sched_setscheduler(struct task *t, const struct syscall_args *args)
{
	if (arg_int(args, 1) < 0)
		return -EINVAL;
	return set_scheduler(t, args, arg_int(args, 1), arg_addr(args, 2));
}

long sys_sched_setparam(struct task *t, const struct syscall_args *args)
{
	return set_scheduler(t, args, KEEP_POLICY, arg_addr(args, 1));
}

long sys_sched_getscheduler(struct task *t, const struct syscall_args *args)
{
	struct task *target;

	return find_target(t, args, &target) ?: target->settings.policy;
}

long sys_sched_getparam(struct task *t, const struct syscall_args *args)
{
	struct task *target;

	if (!arg_addr(args, 1).raw)
		return -EINVAL;
	return find_target(t, args, &target)
		       ?: copy_to_guest(t, arg_addr(args, 1), &target->settings.priority,
					sizeof(int));
}

long sys_sched_getattr(struct task *t, const struct syscall_args *args)
{
	struct linux_sched_attr attr = { .size = sizeof(attr) };
	const unsigned size = arg_uint(args, 2);
	struct task *target;

	if (!arg_addr(args, 1).raw || size < sizeof(attr) || size > PAGE_BYTES || arg_uint(args, 3))
		return -EINVAL;

	int err = find_target(t, args, &target);

	if (err)
		return err;
	attr.policy = target->settings.policy & ~SCHED_RESET_ON_FORK;
	attr.flags = target->settings.policy & SCHED_RESET_ON_FORK ? ATTR_RESET_ON_FORK : 0;
	attr.priority = target->settings.priority;
	attr.nice = attr.priority ? 0 : target->settings.nice;
	return copy_to_guest(t, arg_addr(args, 1), &attr, sizeof(attr));
}

long sys_sched_setattr(struct task *t, const struct syscall_args *args)
{
	const uint32_t known_size = sizeof(struct linux_sched_attr);
	struct linux_sched_attr attr;
	struct task *target;

	if (!arg_addr(args, 1).raw || arg_int(args, 0) < 0 || arg_uint(args, 2))
		return -EINVAL;
	if (copy_from_guest(t, &attr, arg_addr(args, 1), sizeof(attr)))
		return -EFAULT;
	if ((attr.size && attr.size < known_size) || attr.size > PAGE_BYTES)
		return copy_to_guest(t, arg_addr(args, 1), &known_size, sizeof(known_size))
			       ?: -E2BIG;
	if (attr.policy >= SCHED_RESET_ON_FORK ||
	    (attr.flags & ~(ATTR_RESET_ON_FORK | ATTR_KEEP_POLICY | ATTR_KEEP_PARAMS)))
		return -EINVAL;

	int err = find_target(t, args, &target);

	if (err)
		return err;
	if (attr.flags & ATTR_RESET_ON_FORK)
		attr.policy |= SCHED_RESET_ON_FORK;
	if (attr.flags & ATTR_KEEP_POLICY)
		attr.policy = target->settings.policy;
	if (attr.flags & ATTR_KEEP_PARAMS) {
		attr.priority = target->settings.priority;
		attr.nice = target->settings.nice;
	}
	return set_policy(t, target, attr.policy, attr.priority, clamp_nice(attr.nice));
}

/* Linux has a range for SCHED_DEADLINE too, which a box does not offer. */
static int top_of_range(int policy)
{
	return policy == SCHED_DEADLINE ? 0 : highest_priority(policy);
}

long sys_sched_get_priority_max(struct task *t, const struct syscall_args *args)
{
	return top_of_range(arg_int(args, 0));
}

long sys_sched_get_priority_min(struct task *t, const struct syscall_args *args)
{
	return min(top_of_range(arg_int(args, 0)), 1);
}

long sys_sched_rr_get_interval(struct task *t, const struct syscall_args *args)
{
	struct task *target;
	int err = find_target(t, args, &target);

	if (err)
		return err;

	const bool round_robin = (target->settings.policy & ~SCHED_RESET_ON_FORK) == SCHED_RR;
	const struct timespec slice = nanos_to_timespec(round_robin ? ROUND_ROBIN_TIME : 0);

	return copy_to_guest(t, arg_addr(args, 1), &slice, sizeof(slice));
}

static size_t cpu_mask_bytes(void)
{
	return CPU_ALLOC_SIZE(machine_cpu_count());
}

long sys_sched_getaffinity(struct task *t, const struct syscall_args *args)
{
	const struct task *target = task_named(t, arg_int(args, 0));
	const size_t room = arg_uint(args, 1), size = cpu_mask_bytes();

	if (room < size || room % sizeof(long))
		return -EINVAL;
	if (!target)
		return -ESRCH;

	const cpu_set_t cpus = task_cpus(target);

	return copy_to_guest(t, arg_addr(args, 2), &cpus, size) ?: (long)size;
}

long sys_sched_setaffinity(struct task *t, const struct syscall_args *args)
{
	struct task *target = task_named(t, arg_int(args, 0));
	const size_t size = min((size_t)arg_uint(args, 1), cpu_mask_bytes());
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	if (size && copy_from_guest(t, &cpus, arg_addr(args, 2), size))
		return -EFAULT;
	if (!target)
		return -ESRCH;
	if (!may_change(t, target))
		return -EPERM;
	CPU_AND(&cpus, &cpus, machine_cpus());
	if (!CPU_COUNT(&cpus))
		return -EINVAL;
	memcpy(target->settings.affinity, &cpus, sizeof(cpus));
	return 0;
}

long sys_getcpu(struct task *t, const struct syscall_args *args)
{
	const cpu_set_t cpus = task_cpus(t);
	unsigned cpu = 0, node = 0;

	while (cpu < CPU_SETSIZE - 1 && !CPU_ISSET(cpu, &cpus))
		cpu++;
	if (arg_addr(args, 0).raw && copy_to_guest(t, arg_addr(args, 0), &cpu, sizeof(cpu)))
		return -EFAULT;
	return arg_addr(args, 1).raw ? copy_to_guest(t, arg_addr(args, 1), &node, sizeof(node)) : 0;
}
