/* sentry/run.c - takes a task from an event, through its call and its signals, back to the guest. */
#include "sentry/run.h"

#include <sys/syscall.h>

#include "sentry/audit.h"
#include "sentry/delegation.h"
#include "sentry/futex.h"
#include "sentry/ptrace/ptrace.h"
#include "sentry/revoke.h"

static const struct syscall_table *table;
static bool tracing;

void run_init(const struct syscall_table *calls, bool trace)
{
	table = calls;
	tracing = trace;
}

static const struct syscall_entry *entry_of(int64_t number)
{
	static const struct syscall_entry unknown;

	return (uint64_t)number < table->count ? &table->entries[number] : &unknown;
}

static bool asks_for_restart(long result)
{
	return result <= -ERESTARTSYS && result >= -ERESTARTNOHAND;
}

/* rt_sigreturn's result is whatever the interrupted code had in %rax. */
static bool wants_restart(const struct call *call)
{
	return asks_for_restart(call->result) && call->number >= 0 &&
	       call->number != SYS_rt_sigreturn;
}

static void rewind_call(const struct call *call, struct guest_regs *regs)
{
	regs->rip -= SYSCALL_LENGTH;
	regs->rax = call->number;
}

static void enter_handler(struct task *t, const siginfo_t *info, const struct signal_action *action)
{
	const struct call *call = &t->call;
	bool restarts = call->result == -ERESTARTNOINTR ||
			(call->result == -ERESTARTSYS && (action->flags & SA_RESTART));
	struct guest_regs regs;

	context_get_regs(t->context, &regs);
	if (wants_restart(call) && restarts)
		rewind_call(call, &regs);
	else if (wants_restart(call))
		regs.rax = -EINTR;
	if (tracing)
		trace_signal(t, info->si_signo);
	frame_push(t, &regs, info, action);
}

/* A signal has cut a wait short, and then had no handler. Returns whether the task goes back to
 * the guest, which makes the call anew; if not, the handler runs again with the state it had. */
static bool restart_in_guest(struct task *t)
{
	struct guest_regs regs;

	if (t->call.result != -ERESTARTNOINTR && !t->call.on_host &&
	    !(t->tracee && t->tracee->needs_detour)) {
		call_restore_mask(t);
		t->call.state.resumed = true;
		t->state = TASK_READY;
		if (!t->tracee || !ptrace_stop_at_entry(t))
			work_queue(&t->step);
		return false;
	}
	context_get_regs(t->context, &regs);
	rewind_call(&t->call, &regs);
	context_set_regs(t->context, &regs);
	return true;
}

void task_return(struct task *t)
{
	struct signal_action action;
	siginfo_t info;

	t->state = TASK_RETURNING;
	if (t->tracee && ptrace_delays_return(t))
		return;

	enum signal_outcome outcome = signals_act(t, &info, &action);

	if (outcome == SIGNALS_HALT)
		return;
	t->frame_signal = 0;
	if (outcome == SIGNALS_HANDLER)
		enter_handler(t, &info, &action);
	else if (wants_restart(&t->call) && !restart_in_guest(t))
		return;
	call_end(t);
	if (t->dying || (t->tracee && ptrace_diverts_return(t)))
		return;
	/* One frame at a time: the stub comes straight back for the next. */
	if (task_signal_pending(t))
		context_interrupt(t->context);
	t->state = TASK_RUNNING;
	context_resume(t->context);
}

void task_finish_call(struct task *t, long result)
{
	t->call.result = result;
	if (tracing)
		trace_call_end(t, result);
	context_set_result(t->context, result);
	if (t->tracee)
		ptrace_note_result(t);
	task_return(t);
}

void task_skip_call(struct task *t, long result)
{
	if (asks_for_restart(result))
		t->call.number = NO_CALL;
	task_finish_call(t, result);
}

static void take_result(struct task *t, long result)
{
	struct call *call = &t->call;

	if (t->dying) {
		if (tracing)
			trace_call_end(t, result);
		work_queue(&t->step);
		return;
	}
	if (result == -EPARKED && call->number != SYS_rt_sigreturn) {
		call->state.resumed = true;
		if (t->state != TASK_READY)
			return;
		t->state = TASK_PARKED;
		if (tracing)
			trace_call_parked(t);
		return;
	}
	call->result = result;
	if (result < 0 && result > -ERESTARTSYS)
		audit_failure(t, entry_of(call->number)->name, (int)-result);
	call_drop_waits(t);
	/* The signal that ended a wait is delivered under the mask that let it in. */
	if (result != -EINTR && !wants_restart(call))
		call_restore_mask(t);
	task_finish_call(t, result);
}

bool task_unwatched(const struct task *t)
{
	return !tracing && !t->tracee && !t->filter;
}

static void take_back_from_stubs(const struct task *t)
{
	delegation_recall();
	revoke_answers_before(t->call.number);
}

void task_let_others_run(struct task *t)
{
	host_io_begin();
	host_io_end();
	take_back_from_stubs(t);
}

void task_run_call(struct task *t)
{
	syscall_handler *handler = entry_of(t->call.number)->handler;

	t->state = TASK_READY;
	call_drop_waits(t);
	take_back_from_stubs(t);
	t->call.in_handler = true;

	long result = handler ? handler(t, &t->call.args) : -ENOSYS;

	t->call.in_handler = false;
	take_result(t, result);
}

static void on_call(struct task *t, const struct event *event)
{
	t->call.number = event->call.number;
	for (size_t i = 0; i < ARRAY_SIZE(t->call.args.raw); i++)
		t->call.args.raw[i] = event->call.args[i];
	if (tracing)
		trace_call_start(t, entry_of(t->call.number));
	if (t->tracee || t->filter)
		call_screen(t);
	else
		task_run_call(t);
}

/* An interrupted futex wait on the host ends, or goes on, by the rules for any other wait. */
bool call_take_host_wait(struct task *t, const struct event *event)
{
	int64_t number = event->interrupt.wait_number;

	if (number != SYS_futex && number != SYS_restart_syscall)
		return false;
	t->call.number = number;
	t->call.on_host = true;
	t->call.result = number == SYS_futex ? -ERESTARTSYS : -ERESTARTNOHAND;
	return true;
}

static void on_fault(struct task *t, const struct event *event)
{
	int64_t signal = event->fault.signal;
	siginfo_t info = siginfo_kernel(signal >= 1 && signal <= SIGSYS ? (int)signal : SIGSEGV);

	info.si_code = (int)event->fault.code;
	info.si_addr = (void *)event->fault.address;
	t->fault_address = event->fault.address;
	t->fault_trap_number = event->fault.trap_number;
	t->fault_error_code = event->fault.error_code;
	signal_force(t, &info);
	task_return(t);
}

/* Nothing that a guest says may pass for one of the sentry's own results. */
static long reported_result(const struct event *event)
{
	return event->report.result <= -ERESTARTSYS ? -EIO : event->report.result;
}

static void on_guest_event(struct task *t, const struct event *event)
{
	t->has_run = true;
	t->state = TASK_RETURNING;
	t->call.number = NO_CALL;
	if (t->tracee && ptrace_take_event(t, event))
		return;
	switch (event->kind) {
	case EVENT_CALL:
		on_call(t, event);
		break;
	case EVENT_INTERRUPT:
		call_take_host_wait(t, event);
		task_return(t);
		break;
	case EVENT_FAULT:
		on_fault(t, event);
		break;
	case EVENT_MAP_FAILED:
		task_adopt_call(t, SYS_mmap, reported_result(event));
		break;
	default:
		frame_failed(t);
		task_return(t);
	}
}

void task_on_event(void *task, const struct event *event)
{
	struct task *t = task;

	t->call.stub_sleeps = false;
	if (t->dying) {
		work_queue(&t->step);
	} else if (t->state == TASK_RUNNING) {
		on_guest_event(t, event);
	} else if (t->state == TASK_LENT) {
		/* The last word of a vfork child that was killed as it ran. */
		task_run_call(t);
	} else if (t->state == TASK_IN_STUB && event->kind == EVENT_REPORT) {
		t->call.stub_result = reported_result(event);
		task_run_call(t);
	} else if (t->state == TASK_SETTLING && event->kind == EVENT_REPORT) {
		ptrace_settled(t, event->report.result);
	} else {
		process_kill(t->process, SIGKILL);
	}
}

void task_on_lost(void *task, int signal)
{
	struct task *t = task;

	if (t->dying)
		work_queue(&t->step);
	else
		process_kill(t->process, signal);
}

static void step_dying(struct task *t)
{
	if (!t->tracee || !ptrace_keeps_dying(t))
		task_exit(t);
}

void task_step(struct work *step)
{
	struct task *t = container_of(step, struct task, step);

	if (t->call.in_handler)
		return;
	if (t->process->robust_release)
		robust_release_continue(t->process);
	else if (t->dying)
		step_dying(t);
	else if (t->state == TASK_READY)
		task_run_call(t);
	else if (t->state == TASK_RETURNING)
		task_return(t);
	else if (t->state == TASK_TRACED)
		ptrace_go_on(t);
}

void task_wake(struct task *t)
{
	if (t->call.stub_sleeps)
		context_interrupt(t->context);
	if (t->state != TASK_PARKED)
		return;
	t->state = TASK_READY;
	work_queue(&t->step);
}

void task_alert(struct task *t)
{
	if (t->state == TASK_RUNNING)
		context_interrupt(t->context);
	else if (t->state == TASK_RETURNING && t->halted)
		work_queue(&t->step);
	else
		task_wake(t);
}

void task_start(struct task *t)
{
	t->call.number = NO_CALL;
	t->state = TASK_RETURNING;
	work_queue(&t->step);
}

void task_adopt_call(struct task *t, long number, long result)
{
	t->call.number = number;
	take_result(t, result);
}

long task_await_stub(struct task *t)
{
	t->state = TASK_IN_STUB;
	context_run_orders(t->context);
	return -EPARKED;
}

long task_sleep_in_stub(struct task *t)
{
	t->call.stub_sleeps = true;
	return task_await_stub(t);
}
