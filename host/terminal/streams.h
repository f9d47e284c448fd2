/* host/terminal/streams.h - decides how each of the user's standard streams reaches the box. */
#pragma once

#include "base/boot.h"
#include "host/terminal/flow.h"
#include "host/terminal/relay.h"

struct streams {
	bool closed[3];	   /* as the user started Turret */
	bool handed_on[3]; /* a pipe's end that only the sentry needs to hold */
	int input_copy;	   /* standard input's file, opened again read-only; else -1 */

	struct flow flows[RELAY_FLOWS_MAX];
	size_t flow_count;
	/* Among `flows`, with one `user_fd`; NULL without a terminal. */
	struct flow *keyboard, *screen;
	struct termios modes; /* that the box's terminal starts with */
	bool error_on_terminal;

	int sentry_fds[RELAY_FLOWS_MAX]; /* to close once it has started */
	size_t sentry_fd_count;
};

/* `streams` is zeroed but for `closed`. */
void streams_prepare(struct streams *streams, struct boot *boot);
