/* sentry/stop.c - default actions, and with them stopping and continuing.
 * A stopped thread is simply not sent back to the guest. The parent hears once all have halted. */
#include "sentry/ptrace/ptrace.h"

void process_note_halt(struct process *p)
{
	if (!p->stopped || !p->stop_signal || p->halted_count < p->thread_count)
		return;
	p->unreported_stop = p->stop_signal;
	p->unreported_continue = false;
	p->stop_signal = 0;
	process_announce(p);
}

static void process_stop(struct process *p, int signal)
{
	if (!p->stopped)
		p->stop_signal = signal;
	p->stopped = true;
	p->stopped_by = signal;
	list_for_each(t, &p->threads, struct task, thread_link) {
		t->passed_stop = false;
		if (t->tracee)
			ptrace_note_job_control(t, false);
		task_alert(t);
	}
}

void process_continue(struct process *p)
{
	list_for_each(tracee, &p->traced, struct tracee, process_link) {
		if (tracee->task)
			ptrace_note_job_control(tracee->task, true);
	}
	if (!p->stopped)
		return;
	p->stopped = false;
	list_for_each(t, &p->threads, struct task, thread_link) {
		task_alert(t);
		t->halted = t->passed_stop = false;
	}
	p->halted_count = 0;
	p->unreported_stop = 0;
	p->unreported_continue = true;
	process_announce(p);
}

static void halt(struct task *t)
{
	if (!t->halted) {
		t->halted = true;
		t->process->halted_count++;
		process_note_halt(t->process);
	}
	if (task_tracer(t))
		ptrace_trap(t);
}

/* The next signal to act on, 0 if there is none, or -1 if the task has stopped instead. */
static int next_signal(struct task *t, siginfo_t *info)
{
	int signal = t->tracee ? ptrace_take_passed_signal(t, info) : 0;

	if (signal)
		return signal;
	if (t->process->stopped && !t->passed_stop) {
		halt(t);
	} else if (t->trap_due) {
		ptrace_trap(t);
	} else {
		signal = signal_take(t, ~t->blocked, info);
		if (!signal || !task_tracer(t))
			return signal;
		t->tracee->continued = false;
		ptrace_stop(t, STOP_SIGNAL, signal, info);
	}
	return -1;
}

enum signal_outcome signals_act(struct task *t, siginfo_t *info, struct signal_action *action)
{
	struct process *p = t->process;

	while (!t->dying) {
		int signal = next_signal(t, info);

		if (signal <= 0)
			return signal ? SIGNALS_HALT : SIGNALS_NONE;

		enum signal_effect effect = signal_effect(p, signal);

		if (effect == EFFECT_HANDLER) {
			*action = p->actions->of[signal];
			if (action->flags & SA_RESETHAND)
				p->actions->of[signal].handler = HANDLER_DEFAULT;
			return SIGNALS_HANDLER;
		}
		if (effect == EFFECT_KILL && t->tracee &&
		    ptrace_stop_before_exit(t, STOP_FATAL_SIGNAL, signal))
			break;
		if (effect == EFFECT_KILL)
			process_kill(p, signal);
		/* Nobody would continue an orphaned group that its terminal had stopped. */
		if (effect == EFFECT_STOP && (signal == SIGSTOP || !group_orphaned(p->group, NULL)))
			process_stop(p, signal);
	}
	return SIGNALS_HALT;
}
