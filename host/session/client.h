/* host/session/client.h - asking things of a running box.
 * A connection carries one request at a time, and at most one command. It blocks, and may be polled
 * for answers. Functions that return an int give 0 or a descriptor, or a negative errno:
 *
 *	-ESRCH		the box is not running, or ended before it did anything of what was asked
 *	-ECANCELED	it refused, and session_refusal() says why
 *	-EPIPE		its keeper died meanwhile */
#pragma once

#include "base/boot.h"
#include "host/session/protocol.h"
#include "store/store.h"

/* If set, it does the waiting for answers, and returns when `session` is readable. */
extern void (*session_waiter)(int session);

int session_connect(const char *box_name);
/* The next packet that is no notice. Those go to `notices`, or with NULL to standard error. */
must_check int session_answer(int session, struct session_packet *packet, struct text *notices);
/* Sends `packet` and puts the answer in its place. Notices on the way are printed. */
must_check int session_ask(int session, struct session_packet *packet);
/* Why the last request was refused. Safe to show. */
const char *session_refusal(void);
/* Ends the program with the right words for one of the errors above. */
no_return void session_die(const char *box_name, int error);

/* Returns once the store is written out and the box stands still. It stays so, and cannot end,
 * until `session` is closed. Callers take turns. The caller does not get the box's
 * lock, and must not write to the store. */
must_check int session_freeze(int session);
/* The same, and the box first takes its own copy of all that it shows from the workspace under
 * another name, so that an apply cannot take it away. */
must_check int session_freeze_for_apply(int session);
/* Adds to a SESSION_APPLIED that the host's file at the box's `path` now equals the box's. */
void session_add_applied(struct text *fields, const char *path, const struct store_stamp *host);
/* Ends every process, and returns when the box is at rest and its lock is free. */
must_check int session_stop(int session);

struct session_command {
	char *const *argv;
	char *const *variables; /* NAME=VALUE over the box's own, ending with NULL; or NULL */
	const char *folder;	/* in the box; NULL for its workspace, or its home without one */
	uint64_t timeout;	/* in milliseconds; 0 for the box's default */
	/* The keeper takes its output for `attach`. Its input is empty, unless `stdio` asks for a
	 * terminal. It runs on when the connection closes, which kills any other command. */
	bool detach;
	/* Pipes must be non-blocking. The descriptors stay the caller's. Zeroed means closed. */
	struct boot_stdio stdio[3];
	const struct boot_terminal *terminal; /* if a stream is STDIO_TERMINAL */
	struct text fields;		      /* further ones for the request; see request.c */
	struct text *notices; /* for why it cannot be executed; NULL for standard error */
};

/* Returns the command's pid in the box, or 0 if it could not be executed. Either way, unless it is
 * detached and has a pid, session_wait() is next. */
must_check int session_run(int session, const struct session_command *command);
/* Returns the status as `turret run` would exit with it. Turret's own lines about the command are
 * added to `notices`. `timed_out` may be NULL. */
must_check int session_wait(int session, struct text *notices, bool *timed_out);
int session_signal(int session, int signal);
