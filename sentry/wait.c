/* sentry/wait.c - what a parent learns of its children, after wait(2). */
#include <sys/wait.h>

#include "sentry/run.h"

#define TICKS_PER_SECOND 100
#define STATUS_CONTINUED 0xffff

static struct cpu_time time_with_children(const struct process *p)
{
	struct cpu_time time = process_cpu_time(p);

	time.user += p->children_time.user;
	time.system += p->children_time.system;
	return time;
}

static siginfo_t describe_news(const struct process *p, int *status)
{
	siginfo_t info = siginfo_kernel(SIGCHLD);

	info.si_pid = p->pid;
	info.si_uid = process_creds(p)->uid.real;
	if (p->state == PROCESS_ZOMBIE) {
		*status = p->exit_status;
		info.si_code = WIFEXITED(*status) ? CLD_EXITED : CLD_KILLED;
		info.si_status = WIFEXITED(*status) ? WEXITSTATUS(*status) : WTERMSIG(*status);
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

void process_reap(struct process *p)
{
	p->state = PROCESS_REAPED;
	list_remove(&p->sibling_link);
	list_remove(&p->news_link);
	p->parent = NULL;
	group_leave(p);
	map_remove(&p->pids->processes, &p->link);
	wake_up(&p->exit_waiters, POLLIN | POLLHUP);
	process_put(p);
}

static void signal_parent(const struct process *p, int signal)
{
	int status;
	siginfo_t info = describe_news(p, &status);
	struct cpu_time time = process_cpu_time(p);

	info.si_signo = signal;
	info.si_utime = time.user / (SECOND / TICKS_PER_SECOND);
	info.si_stime = time.system / (SECOND / TICKS_PER_SECOND);
	signal_send(p->parent, NULL, &info);
}

void process_announce(struct process *p)
{
	/* What a parent without threads, such as pid 1, makes of SIGCHLD. */
	static const struct signal_action ignore = { .handler = HANDLER_IGNORE };
	struct process *parent = p->parent;
	const struct signal_action *action =
		parent->actions ? &parent->actions->of[SIGCHLD] : &ignore;
	bool ended = p->state == PROCESS_ZOMBIE, ignored = action->handler == HANDLER_IGNORE;
	int signal = ended ? p->exit_signal : SIGCHLD;

	if (!list_linked(&p->news_link))
		list_append(&parent->children_with_news, &p->news_link);
	if (signal == SIGCHLD ? !ignored && (ended || !(action->flags & SA_NOCLDSTOP)) : signal)
		signal_parent(p, signal);
	wake_up(&parent->child_waiters, WAKE_ANY);
	if (ended && signal == SIGCHLD && (ignored || (action->flags & SA_NOCLDWAIT)))
		process_reap(p);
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
	return child->state == PROCESS_ZOMBIE || (child->unreported_stop && (options & WSTOPPED)) ||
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

static void consume_news(struct process *child, struct cpu_time time)
{
	if (child->state == PROCESS_ZOMBIE) {
		child->parent->children_time.user += time.user;
		child->parent->children_time.system += time.system;
		usage_inherit(child->parent, child);
		process_reap(child);
	} else {
		child->unreported_stop = 0;
		child->unreported_continue = false;
		list_remove(&child->news_link);
	}
}

long wait_for_child(struct task *t, struct wait_target target, int options, bool wants_usage,
		    struct child_news *news)
{
	bool any = false;
	struct process *child = find_news(t->process, target, options, &any);

	*news = (struct child_news){ 0 };
	if (!child && !any)
		return -ECHILD;
	if (!child && (options & WNOHANG))
		return 0;
	if (!child) {
		task_wait_on(t, &t->process->child_waiters, WAKE_ANY);
		return task_park(t, -ERESTARTSYS);
	}
	if (wants_usage && child->state == PROCESS_ZOMBIE && usage_await(t, child))
		return -EPARKED;

	struct cpu_time time = time_with_children(child);

	news->info = describe_news(child, &news->status);
	news->usage.ru_utime = nanos_to_timeval(time.user);
	news->usage.ru_stime = nanos_to_timeval(time.system);
	news->usage.ru_maxrss = (long)usage_peak_with_children(child);
	if (!(options & WNOWAIT))
		consume_news(child, time);
	return 0;
}
