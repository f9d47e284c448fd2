/* base/caller.h - what code below the sentry may know of the task that it serves.
 * The sentry implements all of this. Runs under the kernel lock.
 *
 * A handler never sleeps. To wait, it names what would wake it and returns task_park():
 *
 *	if (!ready) {
 *		task_wait_on(t, &pipe->readers, POLLIN);
 *		return task_park(t, -ERESTARTSYS);
 *	}
 *
 * On any wake-up, a signal included, the handler runs again from its first line with the same
 * arguments and no waits. What must last from one run to the next goes in its call_state. */
#pragma once

#include <errno.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/creds.h"
#include "base/waitq.h"

struct task;

/* Results that no guest sees. The first three are what a signal makes of a wait. */
enum {
	ERESTARTSYS = 512,    /* EINTR after a handler without SA_RESTART, else start over */
	ERESTARTNOINTR = 513, /* always start over */
	ERESTARTNOHAND = 514, /* EINTR after any handler, else go on with the same deadline */
	EPARKED = 520,	      /* no result yet */
};

/* Guest memory */

typedef struct {
	uint64_t raw;
} guest_addr;

#define GUEST_ADDR_END 0x7ffffffff000ULL

static inline guest_addr guest_addr_of(uint64_t raw)
{
	return (guest_addr){ raw };
}

static inline bool guest_range_valid(guest_addr base, size_t length)
{
	return length <= GUEST_ADDR_END && base.raw <= GUEST_ADDR_END - length;
}

/* Each returns 0 or -EFAULT. */
must_check static inline int guest_addr_add(guest_addr base, size_t offset, guest_addr *sum)
{
	*sum = guest_addr_of(base.raw + offset);
	return guest_range_valid(base, offset) ? 0 : -EFAULT;
}
must_check int copy_from_guest(struct task *t, void *dst, guest_addr src, size_t len);
must_check int copy_to_guest(struct task *t, guest_addr dst, const void *src, size_t len);

/* These stop at the first fault, and return how many bytes they copied. */
must_check size_t copy_some_from_guest(struct task *t, void *dst, guest_addr src, size_t len);
must_check size_t copy_some_to_guest(struct task *t, guest_addr dst, const void *src, size_t len);

/* The string's length, -EFAULT, or -ENAMETOOLONG if it and its NUL exceed `size`. */
must_check long copy_string_from_guest(struct task *t, char *dst, guest_addr src, size_t size);

/* Waiting */

/* Zeroed when a call starts and kept until it ends. */
struct call_state {
	bool resumed;	/* the call has parked before */
	nanos deadline; /* see call_deadline() */
	size_t done;	/* progress, such as bytes written */
	/* Whatever else the call keeps. `release` gets it when the call ends, also by the task's
	 * death. */
	void *held;
	void (*release)(void *held);
};

struct call_state *call_state(struct task *t);
/* The monotonic time `timeout` after the call's start: the same in every run. Takes NEVER. */
nanos call_deadline(struct task *t, nanos timeout);

/* Waits that a run names without parking are dropped when it returns. */
void task_wait_on(struct task *t, struct wait_queue *queue, uint32_t events);
void task_wait_until(struct task *t, nanos monotonic_deadline);
/* -EPARKED, or `interrupted` (-EINTR or one of -ERESTART*) if a signal is due. */
must_check long task_park(struct task *t, long interrupted);
/* Blocks the signals in the guest's set at `mask` instead of the task's own until the call
 * ends, as ppoll does. A null `mask` does nothing. Fine to repeat in every run. */
must_check int task_use_call_mask(struct task *t, guest_addr mask, size_t mask_size);

/* Identity */

const struct creds *task_creds(const struct task *t);
pid_t task_pid(const struct task *t);
pid_t task_tid(const struct task *t);
pid_t task_pgid(const struct task *t);
pid_t task_sid(const struct task *t);
/* The soft limit. */
uint64_t task_rlimit(const struct task *t, int resource);

/* What hangs off a task for the layers below the sentry. Borrowed. */
struct fd_table *task_files(const struct task *t);
struct fs_context *task_fs(const struct task *t);
struct net_stack *task_net(const struct task *t);

/* Lets go of the kernel lock for a moment, in the middle of a long call. */
void task_let_others_run(struct task *t);

/* Signals, sent with the kernel's authority. They take effect after the current handler. */

void task_raise(struct task *t, int signal);
void signal_pid(pid_t pid, int signal);
void signal_pgid(pid_t pgid, int signal);
bool task_blocks_or_ignores(const struct task *t, int signal);
bool task_signal_pending(const struct task *t);

/* Job control */

/* The session of a process group, or 0 if there is no such group. */
pid_t pgid_session(pid_t pgid);
bool pgid_orphaned(pid_t pgid);
/* The controlling terminal, or NULL. Borrowed: a terminal leaves its session before it dies. */
struct tty *task_tty(const struct task *t);
/* Gives `tty` to the session that `t` leads. */
void task_set_tty(struct task *t, struct tty *tty);
/* Takes the controlling terminal from one process, or from all of a session. */
void task_clear_tty(struct task *t);
void session_clear_tty(pid_t sid);
