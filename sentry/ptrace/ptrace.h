/* sentry/ptrace/ptrace.h - guests that trace guests, after ptrace(2). Runs under the kernel lock.
 *
 * The host's ptrace has no part in this. A task is with the sentry at every call, fault and signal
 * anyway, so a stop only keeps it there:
 *
 *   ptrace_stop() --> SETTLING --the stub's report--> TRACED --ptrace_resume()--> ptrace_go_on()
 *
 * While it settles, the stub carries out the orders that were queued, so that the tracer finds
 * memory as the guest would, and hands over the floating-point state. The tracer then works on a
 * copy of the registers.
 *
 * The rest of the sentry calls in here only for a task that has a `tracee`. */
#pragma once

#include <linux/ptrace.h>
#include <sys/user.h>

#include "sentry/run.h"

#define DEBUG_REGISTERS 8

enum resume_mode {
	RESUME_FREELY,
	RESUME_TO_CALL,
	RESUME_STEP,
	RESUME_EMULATE, /* calls stop at their entry, and are then skipped */
	RESUME_EMULATE_STEP,
};

/* Where a task has stopped, and so how it goes on. */
enum stop_kind {
	STOP_CALL_ENTRY,
	STOP_SECCOMP,
	STOP_EVENT, /* of a clone or execve that has its result */
	STOP_CALL_EXIT,
	STOP_SIGNAL,
	STOP_TRAP,	   /* a group stop, PTRACE_INTERRUPT, or a step into a handler */
	STOP_EXIT_CALL,	   /* these three are PTRACE_EVENT_EXIT: before exit or exit_group, */
	STOP_FATAL_SIGNAL, /* before a signal's default action, */
	STOP_KILLED,	   /* and after an end that came from elsewhere */
};

/* Outlives its tracer until the task is back in the guest, and its task until the tracer has waited. */
struct tracee {
	struct task *task, *tracer; /* at most one is NULL */
	struct process *process;
	pid_t tid;
	struct list tracer_link, process_link; /* while it has a tracer */
	unsigned options;
	bool seized;
	enum resume_mode mode;
	int exit_status; /* once the task has ended */

	/* The present stop, or the last */
	enum stop_kind stop;
	int code; /* as wait gives it, less the lowest byte */
	bool unreported, listening, released, has_info;
	siginfo_t info;
	uint64_t message;
	int passed_signal; /* by the tracer, as it resumed the task */
	struct guest_regs regs;
	int64_t call_number;
	uint8_t *fpu; /* as in a signal frame */
	bool fpu_changed, fs_base_changed;
	uint64_t debug_registers[DEBUG_REGISTERS];

	/* What is still to come */
	int event_due;
	uint64_t event_message;
	bool vfork_done_due, call_exit_due;
	bool interrupt_due, notice_due; /* either makes the task's `trap_due` */
	bool continued;			/* since the last signal-delivery stop */
	bool exit_reported;
	bool frozen; /* see sentry/ptrace/text.c */

	/* Since the task was last in the guest; see sentry/ptrace/calls.c */
	bool needs_detour; /* the stub's idea of the registers is out of date */
	bool emulated, trap_flag_forced;
	uint64_t detour_return;
};

static inline struct task *task_tracer(const struct task *t)
{
	return t->tracee ? t->tracee->tracer : NULL;
}

static inline bool tracee_wants(const struct tracee *tracee, int event)
{
	return tracee->tracer && (tracee->options & 1U << event);
}

/* sentry/ptrace/links.c */

/* The task's own, made if it has none. */
struct tracee *tracee_of(struct task *t);
int ptrace_trace_me(struct task *t);
int ptrace_attach(struct task *tracer, struct task *t, bool seize, unsigned options);
/* 0, or -EPARKED while a thread that a signal had stopped is on its way into a ptrace stop. */
must_check long ptrace_await_trap(struct task *tracer, const struct tracee *tracee);
/* Parts a tracee from its tracer. One that is stopped goes on with `signal`. */
void ptrace_detach(struct tracee *tracee, int signal);
/* The same without a word to anyone; frees one whose task has ended. */
void ptrace_unlink(struct tracee *tracee);
/* Frees the task's `tracee`, as if it had never had one. */
void ptrace_forget(struct task *t);
void ptrace_note_clone(struct task *t, struct task *child, const struct clone_request *request);
/* Call once the other threads are gone, also for a task that is not traced. */
void ptrace_note_exec(struct task *t);
/* Call as any task is freed: it may be a tracee, a tracer, or both. */
void ptrace_note_end(struct task *t);

/* sentry/ptrace/stops.c */

/* `info` may be NULL. */
void ptrace_stop(struct task *t, enum stop_kind kind, int code, const siginfo_t *info);
/* A stop with the siginfo that Linux makes up for those that no signal causes. */
void ptrace_notify(struct task *t, enum stop_kind kind, int code, uint64_t message);
void ptrace_stop_for_event(struct task *t, enum stop_kind kind, int event, uint64_t message);
/* Takes the report of a task that is TASK_SETTLING. */
void ptrace_settled(struct task *t, long result);
/* Whether the tracer may ask things of it. */
bool tracee_stopped(const struct tracee *tracee);
void ptrace_resume(struct tracee *tracee, enum resume_mode mode, int signal);
/* The step of a task that is TASK_TRACED. */
void ptrace_go_on(struct task *t);
void ptrace_interrupt(struct tracee *tracee);
int ptrace_listen(struct tracee *tracee);
/* Its process has been stopped, or sent SIGCONT. */
void ptrace_note_job_control(struct task *t, bool continued);
/* Stops for `trap_due`, or for a group stop. */
void ptrace_trap(struct task *t);
/* The signal that the tracer has let through a signal-delivery stop, or 0. */
int ptrace_take_passed_signal(struct task *t, siginfo_t *info);
/* Each returns whether the task has stopped, with PTRACE_EVENT_EXIT. */
bool ptrace_stop_before_exit(struct task *t, enum stop_kind kind, int status);
bool ptrace_keeps_dying(struct task *t);
/* For SIGKILL: ends the stops of threads that are dying already. */
void ptrace_let_die(struct process *p);

/* sentry/ptrace/calls.c. Those that return a bool say whether they have taken the task over. */

/* Begins the call of a task that has a `tracee` or a filter. */
void call_screen(struct task *t);
/* Goes on with it after STOP_CALL_ENTRY or STOP_SECCOMP. */
void call_screen_again(struct task *t);
bool ptrace_take_event(struct task *t, const struct event *event);
bool ptrace_stop_at_entry(struct task *t);
void ptrace_note_result(struct task *t);
/* On the way back to the guest: before signals, and after them. */
bool ptrace_delays_return(struct task *t);
bool ptrace_diverts_return(struct task *t);

/* sentry/ptrace/regs.c, for a stopped tracee. Each int is 0 or a negative errno. */

void tracee_get_regs(const struct tracee *tracee, struct user_regs_struct *regs);
int tracee_set_regs(struct tracee *tracee, const struct user_regs_struct *regs);
/* A word of struct user. */
int tracee_peek_user(const struct tracee *tracee, uint64_t offset, uint64_t *value);
int tracee_poke_user(struct tracee *tracee, uint64_t offset, uint64_t value);

#define REGSET_MAX_BYTES PAGE_BYTES

/* Fills REGSET_MAX_BYTES at most with a register set named as in <elf.h>. Its size, or -EINVAL. */
long tracee_get_regset(const struct tracee *tracee, uint64_t type, void *bytes);
/* Takes a whole set. */
int tracee_set_regset(struct tracee *tracee, uint64_t type, const void *bytes);

/* sentry/ptrace/text.c */

/* Takes the rewritten call sites out of the task's memory, before it next stops or runs. */
void text_restore(struct task *t);
