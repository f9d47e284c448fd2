/* host/session/join.h - `turret run` on a running box: this process relays the user's streams and
 * signals, and the box's keeper does the rest. */
#pragma once

#include "host/policy/policy.h"

/* The box was not running, or has ended before the command began. */
#define JOIN_TOO_LATE (-1)

struct join {
	const char *box_name;
	char **argv;
	const struct policy *policy; /* has taken its directives */
	const struct text *terms;
	bool detach;
	pid_t pid; /* in the box, once it has started */
};

/* Takes over `connection`. Returns the status to exit with, or JOIN_TOO_LATE. */
int join_box(int connection, struct join *join);
/* A command may act, and be sent a signal for it, before its keeper has said that it runs. From here
 * on signals wait for join_attend(), unless the keeper stays silent. */
void join_hold_signals(void);
/* For one who has held the signals and then started a command on `connection`, with the streams of
 * relay_prepare(): relays until it ends, and returns the status to exit with. */
int join_attend(int connection, const char *box_name);
