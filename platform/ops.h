/* platform/ops.h - all that differs between the platforms.
 *
 * Slots, orders and the stub are common. A platform supplies three things: a doorbell for slots
 * that have no worker, a say in each clone, and a way to put a descriptor in the guests' table. */
#pragma once

#include <signal.h>

#include "platform/context.h"

struct platform_ops {
	enum platform_kind kind;
	/* Its own children of the sentry, which are no space. */
	unsigned helper_count;

	/* Optional. In the vfork child that is about to execute the first stub, for which it may fill
	 * STUB_LISTENER_FD. Returns 0, or a negative errno if this host lacks the platform. */
	int (*try_host)(void);
	/* Before the jail closes. The template is held, and has yet to get its first orders. */
	void (*prepare)(struct context *template, int stub_socket);
	/* The first stub has sent its facts. Takes both descriptors over, and returns once clones
	 * and loans work. Without the kernel lock. */
	void (*start)(int stub_socket, int listener);

	/* Gives guests a copy of `host_fd`, and closes whatever was last lent for `place`, which is
	 * below LOAN_PLACES. Returns their number for it, or fails as order_map() does. */
	int (*lend)(int host_fd, int place);

	/* Optional. The context's reply orders a clone. True if that must wait, in which case the
	 * platform calls context_post_reply() later. */
	bool (*withhold_reply)(struct context *parent);
	/* Optional. Sees what waitid gives first. True if it is not the end of a space. */
	bool (*take_child_event)(const siginfo_t *info);
};

extern const struct platform_ops seccomp_ops, ptrace_ops;

/* platform/launch.c */

/* The one that platform_spawn() has chosen. */
extern const struct platform_ops *platform_ops;

/* How often a wait for the first stub or the lender looks whether that still lives. */
#define CHILD_CHECK_MILLISECONDS 100

/* Dies with the reason if a child of the sentry has ended. For use until platform_start() ends. */
void check_start(void);
/* Ends the sentry if it may not reach the stub's memory. Later that would pass for a bad pointer. */
void check_copies(pid_t stub);
/* Dies, and says why the chosen platform cannot work here and what to do about it. */
no_return void platform_unusable(const char *reason);
