/* sentry/signal.h - signals, after signal(7): generation, queues and delivery.
 * Sending only queues and wakes; a task acts on its signals between calls. */
#pragma once

#include <signal.h>

#include "base/caller.h"

struct process;

/* Bit N - 1 stands for signal N. */
typedef uint64_t sigbits;

#define SIGNAL_MAX	      64
#define SIGNAL_FIRST_REALTIME 32
#define SIGBIT(signal)	      (1ULL << ((signal)-1))
#define SIGBITS_UNBLOCKABLE   (SIGBIT(SIGKILL) | SIGBIT(SIGSTOP))
#define SIGBITS_STOP	      (SIGBIT(SIGSTOP) | SIGBIT(SIGTSTP) | SIGBIT(SIGTTIN) | SIGBIT(SIGTTOU))

#define HANDLER_DEFAULT 0
#define HANDLER_IGNORE	1

/* As rt_sigaction takes it. */
struct signal_action {
	uint64_t handler, flags, restorer;
	sigbits mask;
};

/* What CLONE_SIGHAND shares. */
struct signal_actions {
	unsigned refs;
	struct signal_action of[SIGNAL_MAX + 1];
};

/* As sigaltstack takes it. */
struct alt_stack {
	uint64_t base;
	int32_t flags, padding;
	uint64_t size;
};

struct signal_queue {
	sigbits pending;
	struct list entries;
	uint32_t length;
	uint32_t counts[SIGNAL_MAX];
};

struct queued_signal {
	struct list link; /* linked while it is pending */
	struct signal_queue *queue;
	siginfo_t info;
	/* Set in an entry that belongs to a timer. Called when a task takes the signal, with the
	 * copy that the task will see; not when the signal is discarded. */
	void (*taken)(struct queued_signal *entry, siginfo_t *info);
};

static inline bool signal_valid(int signal)
{
	return signal >= 1 && signal <= SIGNAL_MAX;
}

/* From the kernel, and from a task with si_code `code`. */
siginfo_t siginfo_kernel(int signal);
siginfo_t siginfo_user(const struct task *sender, int signal, int code);

/* To the thread `t`, or if that is NULL to any thread of `p`. 0, or -EAGAIN if the queue is full. */
int signal_send(struct process *p, struct task *t, const siginfo_t *info);
/* The same with a timer's own entry, which must not be pending. False if the signal is ignored. */
bool signal_send_entry(struct process *p, struct task *t, struct queued_signal *entry);
/* Takes a timer's entry back, if it is pending. */
void signal_withdraw(struct queued_signal *entry);
/* For faults: a signal that is blocked or ignored gets its default action. */
void signal_force(struct task *t, const siginfo_t *info);
/* kill(2)'s permission check. */
bool signal_permitted(const struct task *sender, const struct process *target, int signal);

/* Takes the first pending signal that is in `wanted`. Returns its number, or 0. */
int signal_take(struct task *t, sigbits wanted, siginfo_t *info);
sigbits signals_pending(const struct task *t);
void signal_set_mask(struct task *t, sigbits blocked);
void signal_set_action(struct process *p, int signal, const struct signal_action *action);
void signal_queue_clear(struct signal_queue *queue, sigbits which);
/* Finds other threads for the process's pending signals among `which`, that `t` will not take. */
void signals_hand_over(struct task *t, sigbits which);

/* NULL gives defaults. */
struct signal_actions *signal_actions_copy(const struct signal_actions *actions);
void signal_actions_put(struct signal_actions *actions);
/* What execve does to the actions. */
void signal_actions_reset(struct process *p);

enum signal_effect { EFFECT_NONE, EFFECT_HANDLER, EFFECT_STOP, EFFECT_KILL };

/* What delivering `signal` would do now. */
enum signal_effect signal_effect(const struct process *p, int signal);

/* sentry/stop.c */

void process_continue(struct process *p);
/* Tells the parent of a stop, if the last running thread has just halted or ended. */
void process_note_halt(struct process *p);

enum signal_outcome {
	SIGNALS_NONE,
	SIGNALS_HANDLER, /* one is to be handled */
	SIGNALS_HALT,	 /* the task is stopped or dying */
};

/* Takes signals and carries out their default actions, up to the first that has a handler. */
enum signal_outcome signals_act(struct task *t, siginfo_t *info, struct signal_action *action);
