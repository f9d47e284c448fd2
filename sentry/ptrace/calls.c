/* sentry/ptrace/calls.c - a tracee's calls and single steps.
 *
 *   entry stop -> filter -> the call -> event stop -> the end of a vfork -> exit stop -> signals
 *
 * The sentry learns of a call when it traps, which those that the host runs do not. But it sees
 * one coming if the tracee is about to go on at a `syscall`, as after a step or an interrupted
 * wait. It then stages the entry itself, and sends the task on a detour to STUB_LONE_SYSCALL, which
 * makes that one call and comes back. A call whose registers the tracer has changed takes the same
 * way, so the host's filter alone decides who runs it. */
#include <sys/syscall.h>
#include <sys/wait.h>

#include "platform/stub/layout.h"
#include "sentry/ptrace/ptrace.h"
#include "sentry/remote.h"
#include "sentry/seccomp.h"

#define TRAP_FLAG      0x100
#define SYSCALL_OPCODE 0x050f

static bool is_stepping(const struct tracee *tracee)
{
	return tracee->mode == RESUME_STEP || tracee->mode == RESUME_EMULATE_STEP;
}

static bool is_emulating(const struct tracee *tracee)
{
	return tracee->mode == RESUME_EMULATE || tracee->mode == RESUME_EMULATE_STEP;
}

static int call_stop_code(const struct tracee *tracee)
{
	return SIGTRAP | (tracee->options & PTRACE_O_TRACESYSGOOD ? 0x80 : 0);
}

static bool on_detour(const struct guest_regs *regs)
{
	return regs->rip == STUB_LONE_SYSCALL || regs->rip == STUB_LONE_SYSCALL + SYSCALL_LENGTH;
}

/* Neither the tracer nor a signal frame is to show a detour, or a trap flag of the sentry's. */
static void hide_traces(struct task *t)
{
	const struct tracee *tracee = t->tracee;
	struct guest_regs regs;

	if (!tracee->detour_return && !tracee->trap_flag_forced)
		return;
	context_get_regs(t->context, &regs);
	if (tracee->detour_return && on_detour(&regs))
		regs.rip = regs.rcx = tracee->detour_return;
	if (tracee->trap_flag_forced)
		regs.rflags &= ~TRAP_FLAG;
	context_set_regs(t->context, &regs);
}

static bool waits_on_host(int64_t number)
{
	return number == SYS_futex || number == SYS_restart_syscall;
}

/* A signal that is due must not be kept waiting by the host. Other calls are over soon. */
static bool must_not_start(const struct task *t)
{
	return waits_on_host(t->call.number) && task_signal_pending(t);
}

static void run_detour(struct task *t)
{
	t->state = TASK_RUNNING;
	context_resume(t->context);
}

static void start_detour(struct task *t)
{
	struct tracee *tracee = t->tracee;
	struct guest_regs regs;

	call_end(t);
	t->call.trace.length = 0;
	if (must_not_start(t)) {
		task_finish_call(t, -ERESTARTNOINTR);
		return;
	}
	context_get_regs(t->context, &regs);
	tracee->detour_return = regs.rip;
	tracee->call_number = t->call.number;
	tracee->needs_detour = false;
	regs.rip = STUB_LONE_SYSCALL;
	regs.rax = t->call.number;
	context_set_regs(t->context, &regs);
	run_detour(t);
}

/* For an interrupt, or the fault that follows the call. */
static void end_detour(struct task *t, const struct event *event, const struct guest_regs *regs)
{
	t->call.number = t->tracee->call_number;
	if (regs->rip == STUB_LONE_SYSCALL && must_not_start(t))
		task_finish_call(t, -ERESTARTNOINTR);
	else if (regs->rip == STUB_LONE_SYSCALL)
		run_detour(t);
	else if (event->kind == EVENT_INTERRUPT && call_take_host_wait(t, event))
		task_finish_call(t, t->call.result);
	else
		task_skip_call(t, (long)regs->rax);
}

bool ptrace_take_event(struct task *t, const struct event *event)
{
	struct tracee *tracee = t->tracee;
	struct guest_regs regs;

	if (event->kind != EVENT_ORDER_FAILED)
		t->frame_signal = 0;
	context_get_regs(t->context, &regs);
	if (tracee->detour_return && on_detour(&regs) &&
	    (event->kind == EVENT_INTERRUPT || event->kind == EVENT_FAULT)) {
		end_detour(t, event, &regs);
		return true;
	}
	hide_traces(t);
	return false;
}

static void dispatch(struct task *t)
{
	bool exits = t->call.number == SYS_exit || t->call.number == SYS_exit_group;

	if (t->tracee && exits &&
	    ptrace_stop_before_exit(t, STOP_EXIT_CALL, W_EXITCODE(t->call.args.raw[0] & 0xff, 0)))
		return;
	if (t->tracee && t->tracee->needs_detour)
		start_detour(t);
	else
		task_run_call(t);
}

static void filter_and_dispatch(struct task *t, bool tracer_has_seen)
{
	if (!t->filter || seccomp_admits_call(t, tracer_has_seen))
		dispatch(t);
}

bool ptrace_stop_at_entry(struct task *t)
{
	struct tracee *tracee = t->tracee;

	tracee->emulated = is_emulating(tracee);
	if (tracee->mode != RESUME_TO_CALL && !tracee->emulated)
		return false;
	ptrace_notify(t, STOP_CALL_ENTRY, call_stop_code(tracee), PTRACE_EVENTMSG_SYSCALL_ENTRY);
	return true;
}

void call_screen(struct task *t)
{
	/* A call that traps on a detour has had its stops. */
	bool seen = t->tracee && t->tracee->detour_return;

	if (seen || !t->tracee || !ptrace_stop_at_entry(t))
		filter_and_dispatch(t, seen);
}

static struct syscall_args args_in(const struct guest_regs *regs)
{
	return (struct syscall_args){ { regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8,
					regs->r9 } };
}

void call_screen_again(struct task *t)
{
	const struct tracee *tracee = t->tracee;

	t->call.args = args_in(&tracee->regs);
	if (t->call.number < 0 || tracee->emulated)
		task_skip_call(t, (long)tracee->regs.rax);
	else
		filter_and_dispatch(t, tracee->stop == STOP_SECCOMP);
}

void ptrace_note_result(struct task *t)
{
	struct tracee *tracee = t->tracee;

	hide_traces(t);
	tracee->call_exit_due = true;
	if (t->call.number == SYS_rt_sigreturn) {
		t->call.number = NO_CALL;
	} else if (t->call.result < 0) {
		tracee->event_due = 0;
		tracee->vfork_done_due = false;
	}
}

static void raise_step_trap(struct task *t)
{
	siginfo_t info = siginfo_kernel(SIGTRAP);
	struct guest_regs regs;

	context_get_regs(t->context, &regs);
	info.si_code = TRAP_BRKPT;
	info.si_addr = (void *)regs.rip;
	signal_force(t, &info);
}

static bool stop_for_event(struct task *t, int event)
{
	if (!event || !tracee_wants(t->tracee, event))
		return false;
	ptrace_stop_for_event(t, STOP_EVENT, event, t->tracee->event_message);
	return true;
}

static bool stop_at_exit(struct task *t)
{
	struct tracee *tracee = t->tracee;
	bool due = tracee->call_exit_due;

	tracee->call_exit_due = false;
	if (due && tracee->mode == RESUME_STEP)
		raise_step_trap(t);
	if (!due || tracee->mode != RESUME_TO_CALL)
		return false;
	ptrace_notify(t, STOP_CALL_EXIT, call_stop_code(tracee), PTRACE_EVENTMSG_SYSCALL_EXIT);
	return true;
}

bool ptrace_delays_return(struct task *t)
{
	struct tracee *tracee = t->tracee;
	int event = tracee->event_due;

	if (t->dying || tracee->frozen)
		return true;
	tracee->event_due = 0;
	if (stop_for_event(t, event) || t->vfork_child)
		return true;
	event = tracee->vfork_done_due ? PTRACE_EVENT_VFORK_DONE : 0;
	tracee->vfork_done_due = false;
	return stop_for_event(t, event) || stop_at_exit(t);
}

static bool is_at_syscall(struct task *t, const struct guest_regs *regs)
{
	uint16_t opcode;

	return remote_read(t->process, &opcode, guest_addr_of(regs->rip), sizeof(opcode),
			   REMOTE_PLAINLY) == sizeof(opcode) &&
	       opcode == SYSCALL_OPCODE;
}

/* Does what the `syscall` instruction would. */
static void stage_call(struct task *t, struct guest_regs *regs)
{
	regs->rip += SYSCALL_LENGTH;
	regs->rcx = regs->rip;
	regs->r11 = regs->rflags;
	context_set_regs(t->context, regs);
	t->call.number = (int32_t)regs->rax;
	t->call.args = args_in(regs);
	t->call.trace.length = 0;
	t->tracee->needs_detour = true;
	call_screen(t);
}

bool ptrace_diverts_return(struct task *t)
{
	struct tracee *tracee = t->tracee;
	struct guest_regs regs;

	tracee->detour_return = 0;
	tracee->needs_detour = tracee->emulated = tracee->trap_flag_forced = false;
	if (!tracee->tracer) {
		ptrace_forget(t);
		return false;
	}
	if (tracee->mode == RESUME_FREELY)
		return false;
	if (is_stepping(tracee) && t->frame_signal) {
		ptrace_notify(t, STOP_TRAP, SIGTRAP, 0);
		return true;
	}
	context_get_regs(t->context, &regs);
	if (!task_signal_pending(t) && is_at_syscall(t, &regs)) {
		stage_call(t, &regs);
		return true;
	}
	if (is_stepping(tracee)) {
		tracee->trap_flag_forced = !(regs.rflags & TRAP_FLAG);
		regs.rflags |= TRAP_FLAG;
		context_set_regs(t->context, &regs);
	}
	return false;
}
