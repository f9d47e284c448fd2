/* host/session/keeper.h - serves a running box's control socket; see protocol.h.
 * The keeper is the process that runs the box, and these are its hooks in the run loop. A process
 * has one. The functions are listed in the order of their use; without keeper_listen(), as for a
 * --rm box, the others do nothing. */
#pragma once

#include <poll.h>

#include "base/boot.h"
#include "base/clock.h"
#include "base/message.h"
#include "host/box/box.h"
#include "host/network/network.h"
#include "host/session/protocol.h"

/* What an OCI container's keeper does otherwise. */
struct keeper_container {
	/* Takes a SESSION_START or a SESSION_KILL. Returns NULL, or why it refuses. */
	const char *(*control)(const struct session_packet *request);
	/* Changes a command that joins. What it points `command` to lasts until the next call. */
	void (*amend)(const struct text *fields, struct boot *command);
};

struct keeper_options {
	const struct keeper_container *container; /* or NULL */
	bool lasting;				  /* the box stays when it has no command left */
	nanos lifetime;				  /* 0 for no end */
	uint64_t timeout;  /* in milliseconds, for commands that have none of their own; or 0 */
	bool follows;	   /* --live */
	struct text terms; /* see terms.h */
	struct network *network; /* the broker's, or NULL if it is not to change */
};

/* What `turret deny` closes under a keeper that this process forks stays closed under its later ones. */
void keeper_hand_denials_on(void);
/* As soon as the box is locked: clients wait from then on. Returns 0 or a negative errno. */
int keeper_listen(const struct box *box, const struct keeper_options *options);
/* The sentry runs. The descriptors are this side's ends of boot.channel_fd and boot.reply_fd, and
 * stay the caller's. */
void keeper_start(const struct boot *boot, int channel_fd, int request_fd);

/* Call around each poll. The first returns the longest that it may last, in milliseconds or -1. */
int keeper_before_poll(struct pollfd *fd);
void keeper_after_poll(const struct pollfd *fd);

/* Takes a MESSAGE_PROCESSES or a MESSAGE_FROZEN, and its descriptor. False if none was due. */
must_check bool keeper_take_message(const struct message *message, int fd);
/* The command in `boot` has ended, and the box runs on. */
void keeper_first_ended(void);
/* How many commands have joined and still run. */
size_t keeper_command_count(void);
/* Sends a MESSAGE_SIGNAL with these two values. */
void keeper_signal(int signal, int whom);
/* Ends the box, as `turret stop` does. */
void keeper_stop(void);

/* Once the sentry has gone. `status` is for commands whose own it has not told. */
void keeper_box_ended(int status);
/* Last of all: frees the box's lock, and lets the clients go. */
void keeper_finish(void);

/* If set, it is called when a command that joined has ended, while notices still reach that. */
extern void (*keeper_command_ended)(void);
