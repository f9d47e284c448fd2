/* sentry/wait.c - what a parent learns of its children, and a tracer of its tracees; after wait(2).
 * A process that has ended belongs to the tracers of its threads until they have waited. */
#include <sys/wait.h>

#include "sentry/ptrace/ptrace.h"
#include "sentry/usage.h"

#define TICKS_PER_SECOND 100
#define STATUS_CONTINUED 0xffff

static void describe_end(siginfo_t *info, int status)
{
	info->si_code = WIFEXITED(status) ? CLD_EXITED : CLD_KILLED;
	info->si_status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
}

static siginfo_t describe_news(const struct process *p, int *status)
{
	siginfo_t info = siginfo_kernel(SIGCHLD);

	info.si_pid = p->pid;
	info.si_uid = process_creds(p)->uid.real;
	if (p->state == PROCESS_ZOMBIE) {
		*status = p->exit_status;
		describe_end(&info, *status);
	} else if (p->unreported_stop) {
		*status = W_STOPCODE(p->unreported_stop);
		info.si_code = CLD_STOPPED;
		info.si_status = p->unreported_stop;
	} else {
		*status = STATUS_CONTINUED;
		info.si_code = CLD_CONTINUED;
		info.si_status = SIGCONT;
	}
	return info;
}

/* A leader's end is its process's, and comes after that of every other thread. */
static bool tracee_has_ended(const struct tracee *tracee)
{
	const struct process *p = tracee->process;

	return !tracee->task && (tracee->tid != p->pid ||
				 (p->state == PROCESS_ZOMBIE && p->traced.next == p->traced.prev));
}

static siginfo_t describe_tracee_news(const struct tracee *tracee, int *status)
{
	const struct process *p = tracee->process;
	siginfo_t info = siginfo_kernel(SIGCHLD);

	info.si_pid = tracee->tid;
	info.si_uid = process_creds(p)->uid.real;
	if (tracee->task) {
		*status = W_STOPCODE(tracee->code);
		info.si_code = CLD_TRAPPED;
		info.si_status = tracee->code;
	} else {
		*status = tracee->tid == p->pid ? p->exit_status : tracee->exit_status;
		describe_end(&info, *status);
	}
	return info;
}

void process_reap(struct process *p)
{
	p->pids->reaped_time = cpu_time_sum(p->pids->reaped_time, process_cpu_time(p));
	p->state = PROCESS_REAPED;
	list_remove(&p->sibling_link);
	list_remove(&p->news_link);
	p->parent = NULL;
	group_leave(p);
	map_remove(&p->pids->processes, &p->link);
	wake_up(&p->exit_waiters, POLLIN | POLLHUP);
	process_put(p);
}

static void signal_about(const struct process *p, struct process *to, siginfo_t info, int signal)
{
	struct cpu_time time = process_cpu_time(p);

	info.si_signo = signal;
	info.si_utime = time.user / (SECOND / TICKS_PER_SECOND);
	info.si_stime = time.system / (SECOND / TICKS_PER_SECOND);
	signal_send(to, NULL, &info);
}

void tracee_announce(const struct tracee *tracee)
{
	struct process *waiter = tracee->tracer->process;
	const struct signal_action *action = &waiter->actions->of[SIGCHLD];
	int status;
	siginfo_t info = describe_tracee_news(tracee, &status);

	if (tracee->task) {
		info.si_status &= 0x7f;
		if (tracee->stop == STOP_TRAP && tracee->code != SIGTRAP)
			info.si_code = CLD_STOPPED;
	}
	if (action->handler != HANDLER_IGNORE && !(tracee->task && (action->flags & SA_NOCLDSTOP)))
		signal_about(tracee->process, waiter, info, SIGCHLD);
	wake_up(&waiter->child_waiters, WAKE_ANY);
}

static const struct tracee *traced_leader(const struct process *p)
{
	list_for_each(tracee, &p->traced, struct tracee, process_link) {
		if (tracee->tid == p->pid)
			return tracee;
	}
	return NULL;
}

/* Such a parent hears of stops as a tracer alone. */
static bool is_traced_by_parent(const struct process *p)
{
	const struct tracee *leader = traced_leader(p);

	return leader && leader->tracer->process == p->parent;
}

static void announce_to_parent(struct process *p)
{
	/* What a parent without threads, such as pid 1, makes of SIGCHLD. */
	static const struct signal_action ignore = { .handler = HANDLER_IGNORE };
	struct process *parent = p->parent;
	const struct signal_action *action =
		parent->actions ? &parent->actions->of[SIGCHLD] : &ignore;
	bool ended = p->state == PROCESS_ZOMBIE, ignored = action->handler == HANDLER_IGNORE;
	int signal = ended ? p->exit_signal : SIGCHLD, status;

	if (!list_linked(&p->news_link))
		list_append(&parent->children_with_news, &p->news_link);
	if (signal == SIGCHLD ? !ignored && (ended || !(action->flags & SA_NOCLDSTOP)) : signal)
		signal_about(p, parent, describe_news(p, &status), signal);
	wake_up(&parent->child_waiters, WAKE_ANY);
	if (ended && signal == SIGCHLD && (ignored || (action->flags & SA_NOCLDWAIT)))
		process_reap(p);
}

void process_announce(struct process *p)
{
	if (p->state == PROCESS_ZOMBIE && !list_empty(&p->traced)) {
		const struct tracee *leader = traced_leader(p);

		if (leader && tracee_has_ended(leader))
			tracee_announce(leader);
	} else if (!p->unreported_stop || !is_traced_by_parent(p)) {
		announce_to_parent(p);
	}
}

static bool is_eligible(const struct process *child, struct wait_target target, int options)
{
	bool is_clone = child->exit_signal != SIGCHLD;

	if (target.kind == CHILD_BY_GROUP && child->group->pgid != target.id)
		return false;
	if (child->state == PROCESS_ZOMBIE && !(options & WEXITED))
		return false;
	return (options & __WALL) || is_clone == !!(options & __WCLONE);
}

static bool has_news(const struct process *child, int options)
{
	if (child->state == PROCESS_ZOMBIE)
		return list_empty(&child->traced);
	return (child->unreported_stop && (options & WSTOPPED) && !is_traced_by_parent(child)) ||
	       (child->unreported_continue && (options & WCONTINUED));
}

/* The child to report on. Failing that, `*any` says whether one is worth waiting for. */
static struct process *find_news(const struct process *p, struct wait_target target, int options,
				 bool *any)
{
	if (target.kind == CHILD_BY_PID) {
		struct process *child = process_find(p->pids, target.id);

		*any = child && child->parent == p && is_eligible(child, target, options);
		return *any && has_news(child, options) ? child : NULL;
	}
	list_for_each(child, &p->children_with_news, struct process, news_link) {
		if (is_eligible(child, target, options) && has_news(child, options))
			return child;
	}
	list_for_each(child, &p->children, struct process, sibling_link) {
		*any = is_eligible(child, target, options);
		if (*any)
			break;
	}
	return NULL;
}

static void consume_news(struct process *child)
{
	if (child->state == PROCESS_ZOMBIE) {
		usage_inherit(child->parent, child);
		process_reap(child);
	} else {
		child->unreported_stop = 0;
		child->unreported_continue = false;
		list_remove(&child->news_link);
	}
}

/* A tracee counts as a child of any kind, and its stops are news without WSTOPPED. */
static struct tracee *find_tracee_news(const struct task *t, struct wait_target target, int options,
				       bool *any)
{
	list_for_each(tracee, &t->process->tracees, struct tracee, tracer_link) {
		if ((target.kind == CHILD_BY_PID && tracee->tid != target.id) ||
		    (target.kind == CHILD_BY_GROUP && tracee->process->group->pgid != target.id) ||
		    ((options & __WNOTHREAD) && tracee->tracer != t) ||
		    (tracee_has_ended(tracee) && !(options & WEXITED)))
			continue;
		*any = true;
		if (tracee->unreported || tracee_has_ended(tracee))
			return tracee;
	}
	return NULL;
}

static void consume_tracee_news(struct tracee *tracee)
{
	struct process *p = tracee->process, *waiter = tracee->tracer->process;

	if (tracee->task) {
		/* To the back, so that a busy one does not starve the others. */
		tracee->unreported = false;
		list_remove(&tracee->tracer_link);
		list_append(&waiter->tracees, &tracee->tracer_link);
	} else if (tracee->tid == p->pid && p->parent == waiter) {
		ptrace_unlink(tracee);
		consume_news(p);
	} else {
		ptrace_detach(tracee, 0);
	}
}

/* 0 or -EPARKED. */
static long describe_usage(struct task *t, struct process *p, struct rusage *usage)
{
	if (p->state != PROCESS_ZOMBIE)
		process_refresh_usage(p);
	else if (usage_await(t, p))
		return -EPARKED;
	*usage = usage_with_children(p);
	return 0;
}

long wait_for_child(struct task *t, struct wait_target target, int options, bool wants_usage,
		    struct child_news *news)
{
	bool any = false;
	struct process *child = find_news(t->process, target, options, &any);
	struct tracee *tracee = child ? NULL : find_tracee_news(t, target, options, &any);

	*news = (struct child_news){ 0 };
	if (!child && !any)
		return -ECHILD;
	if (!child && !tracee) {
		if (options & WNOHANG)
			return 0;
		task_wait_on(t, &t->process->child_waiters, WAKE_ANY);
		return task_park(t, -ERESTARTSYS);
	}
	if (wants_usage && describe_usage(t, child ?: tracee->process, &news->usage))
		return -EPARKED;
	news->info = child ? describe_news(child, &news->status)
			   : describe_tracee_news(tracee, &news->status);
	if (options & WNOWAIT)
		return 0;
	if (child)
		consume_news(child);
	else
		consume_tracee_news(tracee);
	return 0;
}
