/* sentry/ptrace/stops.c - how a tracee stops and goes on, and the stops that signals cause. */
#include "sentry/ptrace/ptrace.h"

#define EVENT_CODE(event, signal) ((event) << 8 | (signal))

static void update_trap_due(struct tracee *tracee)
{
	tracee->task->trap_due = tracee->interrupt_due || tracee->notice_due;
}

static bool is_within_call(enum stop_kind kind)
{
	return kind == STOP_CALL_ENTRY || kind == STOP_SECCOMP || kind == STOP_EVENT ||
	       kind == STOP_EXIT_CALL;
}

static void describe_stop(struct tracee *tracee, enum stop_kind kind, int code,
			  const siginfo_t *info)
{
	tracee->stop = kind;
	tracee->code = code;
	tracee->has_info = info;
	if (info)
		tracee->info = *info;
	tracee->passed_signal = 0;
	tracee->released = tracee->listening = false;
	/* Any stop will do for PTRACE_INTERRUPT. */
	tracee->interrupt_due = false;
	update_trap_due(tracee);
}

static void copy_regs(struct task *t)
{
	struct tracee *tracee = t->tracee;

	context_get_regs(t->context, &tracee->regs);
	tracee->call_number = t->call.number;
	if (is_within_call(tracee->stop))
		tracee->regs.rax = -ENOSYS;
	else if (t->call.on_host)
		tracee->regs.rax = t->call.result;
}

static void settle(struct task *t)
{
	t->state = TASK_SETTLING;
	order_fpu_fetch(t->context);
	context_run_orders(t->context);
}

void ptrace_stop(struct task *t, enum stop_kind kind, int code, const siginfo_t *info)
{
	describe_stop(t->tracee, kind, code, info);
	copy_regs(t);
	settle(t);
}

static siginfo_t notice_info(const struct task *t, int code)
{
	siginfo_t info = siginfo_user(t, code & 0x7f, code);

	info.si_pid = t->tid;
	return info;
}

void ptrace_notify(struct task *t, enum stop_kind kind, int code, uint64_t message)
{
	const siginfo_t info = notice_info(t, code);

	t->tracee->message = message;
	ptrace_stop(t, kind, code, &info);
}

void ptrace_stop_for_event(struct task *t, enum stop_kind kind, int event, uint64_t message)
{
	ptrace_notify(t, kind, EVENT_CODE(event, SIGTRAP), message);
}

static void report(struct tracee *tracee)
{
	tracee->task->state = TASK_TRACED;
	if (!tracee->tracer) {
		ptrace_resume(tracee, RESUME_FREELY,
			      tracee->stop == STOP_SIGNAL ? tracee->code : 0);
		return;
	}
	tracee->unreported = true;
	tracee_announce(tracee);
}

void ptrace_settled(struct task *t, long result)
{
	if (result >= 0) {
		context_get_fpu(t->context, t->tracee->fpu);
		report(t->tracee);
		return;
	}
	/* Without its frame, the task is not in the handler after all. */
	if (t->frame_signal)
		context_get_regs(t->context, &t->tracee->regs);
	frame_failed(t);
	t->frame_signal = 0;
	if (!t->dying)
		settle(t);
}

bool tracee_stopped(const struct tracee *tracee)
{
	const struct task *t = tracee->task;

	return t && t->state == TASK_TRACED && !tracee->released && !tracee->listening &&
	       (!t->dying || tracee->stop == STOP_KILLED);
}

void ptrace_resume(struct tracee *tracee, enum resume_mode mode, int signal)
{
	tracee->mode = mode;
	tracee->unreported = tracee->listening = false;
	tracee->released = true;
	work_queue(&tracee->task->step);
	if (tracee->stop == STOP_SIGNAL) {
		tracee->passed_signal = signal;
	} else if (signal && (tracee->stop == STOP_CALL_ENTRY || tracee->stop == STOP_CALL_EXIT)) {
		const siginfo_t info = siginfo_kernel(signal);

		signal_send(tracee->process, tracee->task, &info);
	}
}

static void put_regs_back(struct task *t)
{
	struct tracee *tracee = t->tracee;

	if (tracee->stop == STOP_EVENT)
		tracee->regs.rax = t->call.result;
	context_set_regs(t->context, &tracee->regs);
	if (tracee->fpu_changed)
		order_fpu_put(t->context, tracee->fpu);
	if (tracee->fs_base_changed)
		order_set_fs_base(t->context, t->fs_base);
	tracee->fpu_changed = tracee->fs_base_changed = false;
	t->call.number = (int32_t)tracee->call_number;
	t->call.result = (long)tracee->regs.rax;
}

void ptrace_go_on(struct task *t)
{
	struct tracee *tracee = t->tracee;

	if (!tracee->released)
		return;
	t->state = TASK_RETURNING;
	if (tracee->stop == STOP_EXIT_CALL) {
		task_run_call(t);
	} else if (tracee->stop == STOP_FATAL_SIGNAL) {
		process_kill(t->process, (int)tracee->message);
	} else {
		put_regs_back(t);
		if (tracee->stop == STOP_CALL_ENTRY || tracee->stop == STOP_SECCOMP)
			call_screen_again(t);
		else
			task_return(t);
	}
}

/* A listener has a stop to report only once something has happened. */
static void alert(struct tracee *tracee)
{
	update_trap_due(tracee);
	if (tracee->listening)
		ptrace_resume(tracee, tracee->mode, 0);
	else
		task_alert(tracee->task);
}

void ptrace_interrupt(struct tracee *tracee)
{
	tracee->interrupt_due = true;
	alert(tracee);
}

int ptrace_listen(struct tracee *tracee)
{
	if (!tracee->seized || tracee->code >> 8 != PTRACE_EVENT_STOP)
		return -EIO;
	tracee->listening = true;
	tracee->unreported = false;
	if (tracee->notice_due)
		alert(tracee);
	return 0;
}

void ptrace_note_job_control(struct task *t, bool continued)
{
	struct tracee *tracee = t->tracee;

	tracee->continued |= continued;
	if (tracee->tracer && tracee->seized) {
		tracee->notice_due = true;
		alert(tracee);
	}
}

void ptrace_trap(struct task *t)
{
	const struct process *p = t->process;
	int signal = p->stopped ? p->stopped_by : SIGTRAP;

	t->passed_stop = p->stopped;
	t->tracee->notice_due = false;
	if (t->tracee->seized)
		ptrace_notify(t, STOP_TRAP, EVENT_CODE(PTRACE_EVENT_STOP, signal), 0);
	else
		ptrace_stop(t, STOP_TRAP, signal, NULL);
}

int ptrace_take_passed_signal(struct task *t, siginfo_t *info)
{
	struct tracee *tracee = t->tracee;
	int signal = tracee->passed_signal;

	tracee->passed_signal = 0;
	if (!signal)
		return 0;
	*info = tracee->info;
	if (signal != info->si_signo)
		*info = siginfo_user(tracee->tracer ?: t, signal, SI_USER);
	if (t->blocked & SIGBIT(signal)) {
		signal_send(t->process, t, info);
		return 0;
	}
	/* A SIGCONT that came meanwhile undoes a stop that has not begun. */
	return tracee->continued && signal_effect(t->process, signal) == EFFECT_STOP ? 0 : signal;
}

static bool exit_is_news(struct tracee *tracee, int status)
{
	if (!tracee_wants(tracee, PTRACE_EVENT_EXIT) || tracee->exit_reported || status == SIGKILL)
		return false;
	tracee->exit_reported = true;
	return true;
}

bool ptrace_stop_before_exit(struct task *t, enum stop_kind kind, int status)
{
	if (!exit_is_news(t->tracee, status))
		return false;
	ptrace_stop_for_event(t, kind, PTRACE_EVENT_EXIT, status);
	return true;
}

/* Its stub may be gone, so this stop has no settling, and the process may have no memory. */
bool ptrace_keeps_dying(struct task *t)
{
	struct tracee *tracee = t->tracee;
	const siginfo_t info = notice_info(t, EVENT_CODE(PTRACE_EVENT_EXIT, SIGTRAP));
	bool was_stopped = t->state == TASK_TRACED;

	if (tracee->stop == STOP_KILLED)
		return !tracee->released;
	if (!t->context || !exit_is_news(tracee, task_exit_status(t)))
		return false;
	call_drop_waits(t);
	describe_stop(tracee, STOP_KILLED, info.si_code, &info);
	if (!was_stopped)
		copy_regs(t);
	tracee->message = task_exit_status(t);
	report(tracee);
	return true;
}

void ptrace_let_die(struct process *p)
{
	list_for_each(tracee, &p->traced, struct tracee, process_link) {
		if (tracee->task && tracee->stop == STOP_KILLED)
			ptrace_resume(tracee, RESUME_FREELY, 0);
	}
}
