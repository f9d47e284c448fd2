/* sentry/seccomp.c - chains of filters, and what their verdicts do to a call; see seccomp.h. */
#include "sentry/seccomp.h"

#include <linux/audit.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "sentry/ptrace/ptrace.h"

/* Linux's bound on a chain, in which each filter counts for a few steps more than it has. */
#define PATH_LENGTH_MAX 32768
#define FILTER_PENALTY	4
/* For all filters of the box. */
#define HELD_MAX_BYTES bounded(64 * MIB, 1)
#define ERRNO_MAX      4095
#define SYS_SECCOMP    1 /* an si_code */

static size_t held_bytes;

static size_t filter_bytes(size_t length)
{
	return sizeof(struct call_filter) + length * sizeof(struct sock_filter);
}

struct call_filter *call_filter_get(struct call_filter *filter)
{
	if (filter)
		filter->refs++;
	return filter;
}

void call_filter_put(struct call_filter *filter)
{
	while (filter && !--filter->refs) {
		struct call_filter *older = filter->older;

		held_bytes -= filter_bytes(filter->length);
		free(filter);
		filter = older;
	}
}

int seccomp_mode(const struct task *t)
{
	if (!t->filter)
		return SECCOMP_MODE_DISABLED;
	return t->filter->length ? SECCOMP_MODE_FILTER : SECCOMP_MODE_STRICT;
}

static struct call_filter *push_filter(struct task *t, size_t length)
{
	struct call_filter *filter = alloc_zeroed(filter_bytes(length));

	held_bytes += filter_bytes(length);
	filter->refs = 1;
	filter->older = t->filter;
	filter->length = length;
	t->filter = filter;
	return filter;
}

int seccomp_set_strict(struct task *t)
{
	if (t->filter)
		return -EINVAL;
	push_filter(t, 0);
	return 0;
}

static bool descends_from(const struct call_filter *filter, const struct call_filter *ancestor)
{
	while (filter && filter != ancestor)
		filter = filter->older;
	return filter == ancestor;
}

/* A thread with a filter that `t` lacks, or NULL. */
static const struct task *find_diverged_thread(const struct task *t)
{
	list_for_each(other, &t->process->threads, struct task, thread_link) {
		if (!other->dying && !descends_from(t->filter, other->filter))
			return other;
	}
	return NULL;
}

static void share_with_threads(const struct task *t)
{
	list_for_each(other, &t->process->threads, struct task, thread_link) {
		struct call_filter *old = other->filter;

		other->filter = call_filter_get(t->filter);
		other->settings.no_new_privs |= t->settings.no_new_privs;
		call_filter_put(old);
	}
}

long seccomp_add_filter(struct task *t, const struct sock_filter *program, size_t length,
			unsigned flags)
{
	const struct call_filter *older = t->filter;
	size_t path_length = length + (older ? older->path_length + FILTER_PENALTY : 0);

	if (!bpf_verify(program, length) || seccomp_mode(t) == SECCOMP_MODE_STRICT)
		return -EINVAL;
	if (path_length > PATH_LENGTH_MAX || held_bytes + filter_bytes(length) > HELD_MAX_BYTES)
		return -ENOMEM;

	const struct task *diverged =
		flags & SECCOMP_FILTER_FLAG_TSYNC ? find_diverged_thread(t) : NULL;

	if (diverged)
		return flags & SECCOMP_FILTER_FLAG_TSYNC_ESRCH ? -ESRCH : diverged->tid;

	struct call_filter *filter = push_filter(t, length);

	filter->flags = flags & SECCOMP_FILTER_FLAG_LOG;
	filter->depth = 1 + (older ? older->depth : 0);
	filter->path_length = path_length;
	memcpy(filter->program, program, length * sizeof(*program));
	if (flags & SECCOMP_FILTER_FLAG_TSYNC)
		share_with_threads(t);
	return 0;
}

static struct seccomp_data describe_call(struct task *t)
{
	struct seccomp_data data = { .nr = (int)t->call.number, .arch = AUDIT_ARCH_X86_64 };
	struct guest_regs regs;

	context_get_regs(t->context, &regs);
	data.instruction_pointer = regs.rip;
	memcpy(data.args, t->call.args.raw, sizeof(data.args));
	return data;
}

/* The harshest action wins, and among equals the newest filter. */
static uint32_t judge(const struct call_filter *filter, const struct seccomp_data *data)
{
	uint32_t verdict = SECCOMP_RET_ALLOW;

	for (; filter; filter = filter->older) {
		uint32_t own = bpf_run(filter->program, data);

		if ((int32_t)(own & SECCOMP_RET_ACTION_FULL) <
		    (int32_t)(verdict & SECCOMP_RET_ACTION_FULL))
			verdict = own;
	}
	return verdict;
}

static void trap(struct task *t, const struct seccomp_data *data, int reason)
{
	siginfo_t info = siginfo_kernel(SIGSYS);

	info.si_code = SYS_SECCOMP;
	info.si_errno = reason;
	info.si_call_addr = (void *)data->instruction_pointer;
	info.si_syscall = data->nr;
	info.si_arch = data->arch;
	signal_force(t, &info);
	task_skip_call(t, data->nr);
}

static void refuse(struct task *t, const struct seccomp_data *data, uint32_t verdict)
{
	int detail = (int)(verdict & SECCOMP_RET_DATA);

	switch (verdict & SECCOMP_RET_ACTION_FULL) {
	case SECCOMP_RET_ERRNO:
		task_skip_call(t, -min(detail, ERRNO_MAX));
		break;
	case SECCOMP_RET_TRAP:
		trap(t, data, detail);
		break;
	case SECCOMP_RET_TRACE:
		if (t->tracee && tracee_wants(t->tracee, PTRACE_EVENT_SECCOMP))
			ptrace_stop_for_event(t, STOP_SECCOMP, PTRACE_EVENT_SECCOMP, detail);
		else
			task_skip_call(t, -ENOSYS);
		break;
	case SECCOMP_RET_USER_NOTIF: /* as for a filter without a listener */
		task_skip_call(t, -ENOSYS);
		break;
	case SECCOMP_RET_KILL_THREAD:
		task_kill(t, SIGSYS);
		break;
	default:
		process_kill(t->process, SIGSYS);
	}
}

static bool strict_admits_call(struct task *t)
{
	int64_t number = t->call.number;

	if (number == SYS_read || number == SYS_write || number == SYS_exit ||
	    number == SYS_rt_sigreturn)
		return true;
	task_kill(t, SIGKILL);
	return false;
}

bool seccomp_admits_call(struct task *t, bool tracer_has_seen)
{
	if (seccomp_mode(t) == SECCOMP_MODE_STRICT)
		return strict_admits_call(t);

	const struct seccomp_data data = describe_call(t);
	uint32_t verdict = judge(t->filter, &data), action = verdict & SECCOMP_RET_ACTION_FULL;

	if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
	    (action == SECCOMP_RET_TRACE && tracer_has_seen))
		return true;
	refuse(t, &data, verdict);
	return false;
}
