/* sentry/clone.c - new threads and processes, after clone(2).
 *
 * The child is complete before the host is asked for a thread to run it, and is taken back if the
 * host refuses. A vfork child needs no such thread: it borrows its parent's, which would only wait,
 * and gets a space of its own when it executes a program. */
#include <sched.h>
#include <string.h>

#include "base/alloc.h"
#include "sentry/audit.h"
#include "sentry/ipc/ipc.h"
#include "sentry/ptrace/ptrace.h"
#include "sentry/seccomp.h"

#define CLONE_CLEAR_HANDLERS 0x100000000ULL /* CLONE_CLEAR_SIGHAND */

struct clone_progress {
	struct clone_request request;
	pid_t child;
	int pidfd;
	bool borrowed, reported, tid_written;
	pid_t under_tid;	/* what the parent's tid word held before */
	struct guest_regs regs; /* the parent's */
};

static struct process *make_process(struct task *t, const struct clone_request *request, pid_t pid)
{
	struct process *own = t->process, *p = process_new(own, pid);

	p->exit_signal = request->exit_signal;
	p->maker_tid = request->flags & CLONE_PARENT ? own->maker_tid : t->tid;
	if (request->flags & CLONE_PARENT) {
		p->parent = own->parent;
		p->exit_signal = own->exit_signal;
		list_remove(&p->sibling_link);
		list_append(&p->parent->children, &p->sibling_link);
	}
	if (request->flags & CLONE_SIGHAND) {
		p->actions = own->actions;
		p->actions->refs++;
	} else {
		p->actions = signal_actions_copy(own->actions);
	}
	if (request->flags & CLONE_CLEAR_HANDLERS)
		signal_actions_reset(p);
	if (request->flags & CLONE_VM) {
		p->memory = own->memory;
		p->memory->refs++;
	} else {
		p->memory = memory_copy(own->memory);
	}
	return p;
}

static struct task_settings inherit_settings(struct task_settings settings)
{
	if (!(settings.policy & SCHED_RESET_ON_FORK))
		return settings;
	settings.policy &= ~SCHED_RESET_ON_FORK;
	if (settings.priority || settings.nice < 0)
		settings.nice = 0;
	if (settings.priority)
		settings.policy = SCHED_OTHER;
	settings.priority = 0;
	return settings;
}

static struct task *make_task(struct task *t, const struct clone_request *request, pid_t tid)
{
	uint64_t flags = request->flags;
	struct task *child =
		task_new(flags & CLONE_THREAD ? t->process : make_process(t, request, tid), tid);

	memcpy(child->name, t->name, sizeof(child->name));
	child->settings = inherit_settings(t->settings);
	child->creds = creds_get(t->creds);
	child->files = flags & CLONE_FILES ? fd_table_get(t->files) : fd_table_copy(t->files);
	child->fs = flags & CLONE_FS ? fs_context_get(t->fs) : fs_context_copy(t->fs);
	child->net = t->net;
	child->names = t->names;
	child->blocked = t->blocked;
	child->filter = call_filter_get(t->filter);
	if ((flags & (CLONE_VM | CLONE_VFORK)) != CLONE_VM)
		child->alt_stack = t->alt_stack;
	child->fs_base = flags & CLONE_SETTLS ? request->tls : t->fs_base;
	if (flags & CLONE_CHILD_CLEARTID)
		child->tid_word = request->child_tid;
	if (!(flags & CLONE_THREAD))
		process_timers_follow_limit(child->process);
	return child;
}

/* Linux lets these writes fail in silence. */
static void put_tid(struct task *t, guest_addr address, pid_t tid)
{
	int error = copy_to_guest(t, address, &tid, sizeof(tid));

	(void)error;
}

/* A child in the same memory must find its id there as it starts. */
static void put_tid_ahead(struct task *t, struct clone_progress *progress)
{
	guest_addr word = progress->request.parent_tid;

	progress->tid_written = !copy_from_guest(t, &progress->under_tid, word, sizeof(pid_t));
	put_tid(t, word, progress->child);
}

static void start_child(struct task *child, const struct clone_progress *progress)
{
	const struct clone_request *request = &progress->request;
	struct guest_regs regs = progress->regs;

	regs.rax = 0;
	if (request->stack)
		regs.rsp = request->stack;
	context_set_regs(child->context, &regs);
	if (request->flags & CLONE_SETTLS)
		order_set_fs_base(child->context, request->tls);
	if ((request->flags & CLONE_CHILD_SETTID) && request->child_tid.raw)
		order_write(child->context, request->child_tid.raw, &child->tid,
			    sizeof(child->tid));
	task_start(child);
}

static int install_pidfd(struct task *t, struct task *child, struct clone_progress *progress)
{
	progress->pidfd = pidfd_install(t, child->process, 0);
	if (progress->pidfd < 0)
		return progress->pidfd;
	return copy_to_guest(t, progress->request.pidfd, &progress->pidfd, sizeof(progress->pidfd));
}

static long undo(struct task *t, struct task *child, const struct clone_progress *progress,
		 long error)
{
	if (child)
		task_discard(child);
	if (progress->pidfd >= 0)
		fd_close(t, progress->pidfd);
	/* While the word holds an id, glibc takes the thread's stack to be in use. */
	if (progress->tid_written)
		put_tid(t, progress->request.parent_tid, progress->under_tid);
	return error;
}

static long wait_for_vfork_child(struct task *t)
{
	t->state = TASK_LENT;
	return -EPARKED;
}

static enum clone_kind kind_of(uint64_t flags)
{
	if (flags & CLONE_THREAD)
		return CLONE_KIND_THREAD;
	return flags & CLONE_VM ? CLONE_KIND_SHARED : CLONE_KIND_FORK;
}

static bool over_process_limit(const struct task *t)
{
	return t->process->pids->tasks.count >= task_rlimit(t, RLIMIT_NPROC) &&
	       t->creds->uid.real && !creds_capable(t->creds, CAP_SYS_RESOURCE);
}

static int give_context(struct task *t, struct task *child, struct clone_progress *progress)
{
	uint64_t flags = progress->request.flags;

	/* A traced parent stops while its child runs, and needs its own thread for that. */
	progress->borrowed = !t->tracee && (flags & (CLONE_VM | CLONE_VFORK | CLONE_THREAD)) ==
						   (CLONE_VM | CLONE_VFORK);
	if (progress->borrowed) {
		child->context = take(t->context);
		context_set_owner(child->context, child);
	} else {
		child->context = context_clone(t->context, kind_of(flags), child);
		if (!child->context)
			return -EAGAIN;
		if (!(flags & CLONE_THREAD))
			child->process->space = context_space(child->context);
	}
	if (flags & CLONE_VFORK) {
		child->vfork_parent = t;
		t->vfork_child = child;
	}
	return 0;
}

long clone_begin(struct task *t, const struct clone_request *request)
{
	uint64_t flags = request->flags;

	/* A signal sent to the group before now must not miss a child that was made before it came. */
	if (task_signal_pending(t))
		return -ERESTARTNOINTR;
	if (over_process_limit(t) || ((flags & CLONE_THREAD) && !t->process->space))
		return -EAGAIN;
	if ((!(flags & CLONE_FILES) && !fd_table_may_copy(t->files)) ||
	    (!(flags & CLONE_VM) && !shm_may_inherit(t->process->memory)))
		return -ENOMEM;

	pid_t tid = pid_allocate(t->process->pids);

	if (tid < 0)
		return tid;

	struct clone_progress *progress = alloc(struct clone_progress);
	struct task *child = make_task(t, request, tid);

	*progress = (struct clone_progress){ .request = *request, .child = tid, .pidfd = -1 };
	t->call.state.held = progress;
	t->call.state.release = free;
	context_get_regs(t->context, &progress->regs);

	int error = flags & CLONE_PIDFD ? install_pidfd(t, child, progress) : 0;

	if (!error && (flags & CLONE_PARENT_SETTID) && (flags & CLONE_VM))
		put_tid_ahead(t, progress);
	error = error ? error : give_context(t, child, progress);
	if (error)
		return undo(t, child, progress, error);
	if (!(flags & CLONE_THREAD))
		audit_fork(child->process);
	start_child(child, progress);
	if (t->tracee)
		ptrace_note_clone(t, child, request);
	return progress->borrowed ? wait_for_vfork_child(t) : task_await_stub(t);
}

static long take_report(struct task *t, struct clone_progress *progress)
{
	long result = t->call.stub_result;

	progress->reported = true;
	if (result < 0)
		return undo(t, task_find(t->process->pids, progress->child), progress,
			    result == -EINTR ? -ERESTARTNOINTR : result);
	if ((progress->request.flags & (CLONE_PARENT_SETTID | CLONE_VM)) == CLONE_PARENT_SETTID)
		put_tid(t, progress->request.parent_tid, progress->child);
	/* A tracee waits on its way back, after the stop that reports the child. */
	return t->vfork_child && !t->tracee ? wait_for_vfork_child(t) : progress->child;
}

long clone_continue(struct task *t)
{
	struct clone_progress *progress = t->call.state.held;

	if (!progress->borrowed)
		return progress->reported ? progress->child : take_report(t, progress);
	context_set_regs(t->context, &progress->regs);
	if (progress->request.flags & CLONE_SETTLS)
		order_set_fs_base(t->context, t->fs_base);
	return progress->child;
}

void vfork_release(struct task *t)
{
	struct task *parent = take(t->vfork_parent);

	if (!parent)
		return;
	parent->vfork_child = NULL;
	if (!parent->context) {
		orders_cancel(t->context);
		parent->context = take(t->context);
		context_set_owner(parent->context, parent);
		if (context_lost(parent->context))
			process_kill(parent->process, SIGKILL);
	}
	if (parent->state == TASK_RETURNING)
		work_queue(&parent->step);
	if (parent->state != TASK_LENT)
		return;
	if (context_held(parent->context)) {
		parent->state = TASK_READY;
		work_queue(&parent->step);
	} else {
		context_interrupt(parent->context);
	}
}

void vfork_withdraw(struct task *t)
{
	struct task *child = take(t->vfork_child), *parent = t->vfork_parent;

	if (child)
		child->vfork_parent = NULL;
	/* It has lent on what it borrowed: the child is now to hand that back. */
	if (child && !t->context && parent && !parent->context) {
		child->vfork_parent = take(t->vfork_parent);
		parent->vfork_child = child;
	}
	vfork_release(t);
}
