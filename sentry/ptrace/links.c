/* sentry/ptrace/links.c - who traces whom, through attach, clone, execve and exit. */
#include <sched.h>

#include "base/alloc.h"
#include "sentry/ptrace/ptrace.h"

struct tracee *tracee_of(struct task *t)
{
	if (!t->tracee) {
		t->tracee = alloc(struct tracee);
		t->tracee->task = t;
		t->tracee->process = t->process;
		t->tracee->fpu = alloc_zeroed(platform_layout()->fpu_frame_size);
	}
	return t->tracee;
}

static void tracee_free(struct tracee *tracee)
{
	free(tracee->fpu);
	free(tracee);
}

static void link_to(struct task *tracer, struct task *t, bool seized, unsigned options)
{
	struct tracee *tracee = tracee_of(t);

	tracee->tracer = tracer;
	tracee->tid = t->tid;
	tracee->seized = seized;
	tracee->options = options;
	list_append(&tracer->process->tracees, &tracee->tracer_link);
	list_append(&t->process->traced, &tracee->process_link);
	text_restore(t);
}

static void send_stop(struct task *t, int code)
{
	siginfo_t info = siginfo_kernel(SIGSTOP);

	info.si_code = code;
	signal_send(t->process, t, &info);
}

/* The thread that made the process, for as long as that belongs to its parent. */
static struct task *parent_thread(const struct process *p)
{
	struct task *maker = task_find(p->pids, p->maker_tid);

	return maker && maker->process == p->parent ? maker : process_leader(p->parent);
}

int ptrace_trace_me(struct task *t)
{
	struct task *parent = parent_thread(t->process);

	/* Pid 1 has no thread that could ever resume it. */
	if (task_tracer(t) || !parent)
		return -EPERM;
	if ((t->creds->permitted & ~parent->creds->permitted) &&
	    !creds_capable(parent->creds, CAP_SYS_PTRACE))
		return -EPERM;
	if (!parent->dying)
		link_to(parent, t, false, 0);
	return 0;
}

int ptrace_attach(struct task *tracer, struct task *t, bool seize, unsigned options)
{
	if (t->process == tracer->process || !task_may_attach(tracer, t) || task_tracer(t) ||
	    t->dying)
		return -EPERM;
	link_to(tracer, t, seize, options);
	if (!seize)
		send_stop(t, SI_KERNEL);
	/* One that a signal has stopped is to report that anew. */
	if (t->halted)
		task_alert(t);
	return 0;
}

long ptrace_await_trap(struct task *tracer, const struct tracee *tracee)
{
	const struct task *t = tracee->task;

	if (!t || !t->halted || t->state == TASK_TRACED)
		return 0;
	task_wait_on(tracer, &tracer->process->child_waiters, WAKE_ANY);
	return -EPARKED;
}

void ptrace_unlink(struct tracee *tracee)
{
	struct task *t = tracee->task;

	list_remove(&tracee->tracer_link);
	list_remove(&tracee->process_link);
	if (!t) {
		tracee->process->pids->ended_tracees--;
		tracee_free(tracee);
		return;
	}
	tracee->tracer = NULL;
	tracee->mode = RESUME_FREELY;
	tracee->unreported = tracee->listening = false;
	tracee->interrupt_due = tracee->notice_due = t->trap_due = false;
	t->passed_stop = false;
}

void ptrace_detach(struct tracee *tracee, int signal)
{
	struct process *p = tracee->process;
	struct task *t = tracee->task;

	ptrace_unlink(tracee);
	if (t && t->state == TASK_TRACED && !tracee->released)
		ptrace_resume(tracee, RESUME_FREELY, signal);
	else if (t && p->stopped)
		task_alert(t);
	else if (p->state == PROCESS_ZOMBIE)
		process_announce(p);
}

void ptrace_forget(struct task *t)
{
	if (!t->tracee)
		return;
	ptrace_unlink(t->tracee);
	tracee_free(take(t->tracee));
}

static int clone_event(const struct clone_request *request)
{
	if (request->flags & CLONE_VFORK)
		return PTRACE_EVENT_VFORK;
	return request->exit_signal == SIGCHLD ? PTRACE_EVENT_FORK : PTRACE_EVENT_CLONE;
}

void ptrace_note_clone(struct task *t, struct task *child, const struct clone_request *request)
{
	struct tracee *own = t->tracee;
	int event = clone_event(request);
	bool reported = !(request->flags & CLONE_UNTRACED) && tracee_wants(own, event);

	own->event_due = reported ? event : 0;
	own->event_message = child->tid;
	own->vfork_done_due = request->flags & CLONE_VFORK;
	if (!reported && !(own->tracer && (request->flags & CLONE_PTRACE)))
		return;
	link_to(own->tracer, child, own->seized, own->options);
	if (own->seized)
		ptrace_interrupt(child->tracee);
	else
		send_stop(child, SI_USER);
}

/* The thread that executes takes the leader's number, and nobody hears of the leader's end. */
static void forget_old_leader(const struct task *t)
{
	list_for_each(old, &t->process->traced, struct tracee, process_link) {
		if (old->tid == t->tid && old != t->tracee) {
			wake_up(&old->tracer->process->child_waiters, WAKE_ANY);
			ptrace_unlink(old);
		}
	}
}

void ptrace_note_exec(struct task *t)
{
	struct tracee *tracee = t->tracee;

	forget_old_leader(t);
	if (tracee)
		tracee->frozen = false; /* for the sake of a memory that it has left */
	if (!task_tracer(t))
		return;
	t->process->memory->original_text = true;
	tracee->event_message = tracee->tid;
	tracee->tid = t->tid;
	if (tracee_wants(tracee, PTRACE_EVENT_EXEC))
		tracee->event_due = PTRACE_EVENT_EXEC;
	else if (!tracee->seized)
		task_raise(t, SIGTRAP);
}

static void let_tracees_go(const struct task *tracer)
{
	list_for_each(tracee, &tracer->process->tracees, struct tracee, tracer_link) {
		if (tracee->tracer != tracer)
			continue;
		if (tracee->options & PTRACE_O_EXITKILL)
			process_kill(tracee->process, SIGKILL);
		/* A signal that the tracer never heard of takes its course. */
		ptrace_detach(tracee,
			      tracee->unreported && tracee->stop == STOP_SIGNAL ? tracee->code : 0);
	}
}

void ptrace_note_end(struct task *t)
{
	let_tracees_go(t);
	if (!task_tracer(t)) {
		ptrace_forget(t);
		return;
	}

	struct tracee *tracee = take(t->tracee);

	t->process->pids->ended_tracees++;
	free(take(tracee->fpu));
	tracee->task = NULL;
	tracee->unreported = false;
	tracee->exit_status = task_exit_status(t);
	if (tracee->tid != t->process->pid)
		tracee_announce(tracee);
}
