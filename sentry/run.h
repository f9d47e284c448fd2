/* sentry/run.h - how a task moves from one event to the next, and how it ends.
 *
 *   RUNNING --call--> READY --result--> RETURNING --signals dealt with--> RUNNING
 *                     |   ^
 *                     v   |
 *             PARKED, IN_STUB or LENT
 *
 * A task is only ever moved on by its own events and its own `step`, which others queue. So no
 * handler runs inside another, and none sees a task vanish. */
#pragma once

#include "sentry/task.h"

#define NO_CALL	       (-1)
#define SYSCALL_LENGTH 2

/* sentry/run.c */

void run_init(const struct syscall_table *calls, bool trace);
void task_on_event(void *task, const struct event *event);
void task_on_lost(void *task, int signal);
void task_step(struct work *step);
/* Runs its call again if it is parked. */
void task_wake(struct task *t);
/* Has it look at its signals soon, wherever it is. */
void task_alert(struct task *t);
/* Sends a new task, whose registers are set, to the guest. */
void task_start(struct task *t);
/* Goes on as if the task's handler for call `number` had returned `result`. */
void task_adopt_call(struct task *t, long number, long result);
/* For a handler to return: the stub carries out the orders queued, and the handler then runs again
 * with `call.stub_result`. Signals wait meanwhile. */
must_check long task_await_stub(struct task *t);
/* The same for orders that end in a sleep, which a signal or any of the call's waits cuts short. */
must_check long task_sleep_in_stub(struct task *t);
/* Whether nobody needs to see each of its calls: no --strace, tracer or seccomp filter. */
bool task_unwatched(const struct task *t);

/* The stages of a call, for a tracer or a filter that has come between them. */

void task_run_call(struct task *t);
/* Ends the call with `result`, which may ask for a restart. */
void task_finish_call(struct task *t, long result);
/* The same for one that has not run, so that the guest gets `result` whatever it is. */
void task_skip_call(struct task *t, long result);
/* Deals with its signals, and sends it back to the guest. */
void task_return(struct task *t);
/* If the interrupt has cut a wait on the host short, makes that the call in hand. */
bool call_take_host_wait(struct task *t, const struct event *event);

/* sentry/park.c */

void call_drop_waits(struct task *t);
/* Whether the box waits on too many queues. A call that joins any number of them must ask. */
bool waits_exhausted(void);
void call_restore_mask(struct task *t);
/* Drops all that the call has kept. */
void call_end(struct task *t);

/* sentry/frame.c */

/* Has the task enter a signal handler from `regs`. */
void frame_push(struct task *t, struct guest_regs *regs, const siginfo_t *info,
		const struct signal_action *action);
/* rt_sigreturn. Returns the restored %rax. */
long frame_pop(struct task *t);
/* The stub could not write or read a frame, or set a new program up. */
void frame_failed(struct task *t);
/* sigaltstack, for a task whose stack pointer is `sp`. */
struct alt_stack alt_stack_get(const struct task *t, uint64_t sp);
int alt_stack_set(struct task *t, const struct alt_stack *stack, uint64_t sp);

/* sentry/exit.c */

/* Ends all threads. `status` is as wait gives it; the first one given counts. */
void process_kill(struct process *p, int status);
/* Kills the process's space, and keeps count of the time used there. */
void process_leave_space(struct process *p);
/* Ends one thread, and the process with `status` if that is its last. */
void task_kill(struct task *t, int status);
/* What wait gives for a dying task. */
int task_exit_status(const struct task *t);
/* Frees a dying task that is outside any handler. */
void task_exit(struct task *t);
/* Ends every other thread of the process. Their space must be killed. */
void task_kill_siblings(struct task *t);
/* Takes back a new task, and its process if it leads one, that nobody has been told of. */
void task_discard(struct task *t);
/* Called when a child of pid 1 has ended, which may be a command. */
void command_exited(pid_t pid, int status);

/* sentry/wait.c */

struct wait_target {
	enum { CHILD_ANY, CHILD_BY_PID, CHILD_BY_GROUP } kind;
	pid_t id;
};

struct child_news {
	siginfo_t info; /* si_pid is 0 if there is none */
	int status;
	struct rusage usage;
};

/* `options` are waitid's. Returns 0, -ECHILD or task_park(). */
long wait_for_child(struct task *t, struct wait_target target, int options, bool wants_usage,
		    struct child_news *news);
/* Tells the parent that `p` has ended, stopped or continued. An ended one may be reaped at once. */
void process_announce(struct process *p);
/* Tells the tracer of a stop, or of a thread's end. */
void tracee_announce(const struct tracee *tracee);
void process_reap(struct process *p);

/* sentry/clone.c */

struct clone_request {
	uint64_t flags;
	int exit_signal;
	uint64_t stack, tls;
	guest_addr parent_tid, child_tid, pidfd;
};

long clone_begin(struct task *t, const struct clone_request *request);
/* For every later run of the handler. */
long clone_continue(struct task *t);
/* Lets the parent that waits in vfork go on, and hands its context back if `t` has it. */
void vfork_release(struct task *t);
/* For a task that ends, whether as such a child, such a parent, or both. */
void vfork_withdraw(struct task *t);

/* sentry/pidfd.c */

/* The descriptor, or a negative errno. */
int pidfd_install(struct task *t, struct process *p, int flags);
/* Borrowed; NULL if the file is no pidfd. */
struct process *pidfd_process(const struct file *file);

/* sentry/signalfd.c */

struct file *signalfd_new(sigbits mask, int flags);
/* -EINVAL if the file is no signalfd. */
int signalfd_set_mask(struct task *t, struct file *file, sigbits mask);

/* sentry/trace.c: --strace */

void trace_call_start(struct task *t, const struct syscall_entry *entry);
void trace_call_parked(struct task *t);
void trace_call_end(struct task *t, long result);
void trace_signal(const struct task *t, int signal);
