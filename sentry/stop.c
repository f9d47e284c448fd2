/* sentry/stop.c - default actions, and with them stopping and continuing.
 * A stopped thread is simply not sent back to the guest. The parent hears once all have halted. */
#include "sentry/run.h"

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
	p->stopped = true;
	p->stop_signal = signal;
	list_for_each(t, &p->threads, struct task, thread_link)
		task_alert(t);
}

void process_continue(struct process *p)
{
	if (!p->stopped)
		return;
	p->stopped = false;
	list_for_each(t, &p->threads, struct task, thread_link) {
		task_alert(t);
		t->halted = false;
	}
	p->halted_count = 0;
	p->unreported_stop = 0;
	p->unreported_continue = true;
	process_announce(p);
}

static enum signal_outcome halt(struct task *t)
{
	if (!t->dying && !t->halted) {
		t->halted = true;
		t->process->halted_count++;
		process_note_halt(t->process);
	}
	return SIGNALS_HALT;
}

enum signal_outcome signals_act(struct task *t, siginfo_t *info, struct signal_action *action)
{
	struct process *p = t->process;

	while (!t->dying && !p->stopped) {
		int signal = signal_take(t, ~t->blocked, info);

		if (!signal)
			return SIGNALS_NONE;

		enum signal_effect effect = signal_effect(p, signal);

		if (effect == EFFECT_HANDLER) {
			*action = p->actions->of[signal];
			if (action->flags & SA_RESETHAND)
				p->actions->of[signal].handler = HANDLER_DEFAULT;
			return SIGNALS_HANDLER;
		}
		if (effect == EFFECT_KILL)
			process_kill(p, signal);
		/* Nobody would continue an orphaned group that its terminal had stopped. */
		if (effect == EFFECT_STOP && (signal == SIGSTOP || !group_orphaned(p->group, NULL)))
			process_stop(p, signal);
	}
	return halt(t);
}
