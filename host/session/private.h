/* host/session/private.h - what the keeper's files share. Nothing in them waits, be it for a
 * client or for the sentry. */
#pragma once

#include "base/list.h"
#include "host/session/keeper.h"
#include "host/session/protocol.h"

/* Of the command that a box began with. */
#define FIRST_PID 2

struct keeper {
	struct keeper_options options;
	const struct box *box;
	const struct boot *boot; /* NULL until the sentry runs */
	int channel_fd, request_fd;
	bool first_runs; /* the command that the box began with */
	bool ending;	 /* no more requests are taken up */
};

extern struct keeper keeper;

/* watch.c */

struct watch {
	int fd;
	void (*ready)(struct watch *watch);
};

/* Readable while a watch is ready. A negative errno if there can be none. */
int watches_fd(void);
/* Takes over `fd`, and returns 0 or a negative errno. */
int watch_start(struct watch *watch, int fd, void (*ready)(struct watch *watch));
void watch_change(struct watch *watch, uint32_t events);
/* Closes the descriptor, unless that is -1. */
void watch_stop(struct watch *watch);
void watches_serve(void);

/* clients.c */

struct client {
	struct list link;
	struct watch socket;
	struct list queue;	       /* while `request` waits its turn somewhere */
	struct session_packet request; /* the latest */
	struct command *command;       /* that it has started, or is attached to */
	struct list attached;
	uint64_t read_up_to;	    /* in the command's backlog */
	bool reading;		    /* a SESSION_READ is open */
	struct session_packet owed; /* a last word, without a body, that has found no room yet */
};

extern struct list clients;

int clients_listen(const char *folder);
void clients_accept(void);
void clients_close(void);

/* False if it has no room, or has gone. */
bool client_send(struct client *client, const struct session_packet *packet);
/* Without a body, and sure to arrive if it is the last. */
void client_tell(struct client *client, enum session_type type, int first, int second);
/* These three free the request. */
void client_done(struct client *client, const struct text *body);
void client_refuse(struct client *client, const char *format, ...) printf_like(2, 3);
void client_enqueue(struct client *client, struct list *queue);
/* The longest waiting, or NULL. */
struct client *client_dequeue(struct list *queue);
void client_notice(struct client *client, const char *format, ...) printf_like(2, 3);

/* keeper.c */
void keeper_serve(struct client *client);
void keeper_forget(struct client *client);
/* A line in the record about what was done to the box from outside. `value` may be NULL. */
void keeper_record(const char *action, const char *value);
/* Whether the box is to end with the command that has just ended. */
bool keeper_is_spent(void);

/* commands.c */

struct command {
	struct list link;
	struct watch channel;	 /* -1 once it has ended */
	struct client *client;	 /* NULL if it is detached, or that has gone */
	struct backlog *backlog; /* of a detached one */
	struct text args;
	char *folder;
	pid_t pid; /* 0 until it has started */
	nanos began, deadline;
	uint64_t timeout;
	bool terminating, timed_out;
	int status; /* -1 while it runs */
};

void commands_run(struct client *client);
void commands_attach(struct client *client);
void commands_end(struct client *client);
/* Takes a request that is for the client's command. */
void commands_forward(struct client *client);
void commands_forget(struct client *client);
/* Starts those that wait, and holds the others to their time. Returns when it is next due. */
nanos commands_tick(void);
bool commands_waiting(void);
const struct command *commands_find(pid_t pid);
/* Adds an `ended` field for each detached command that has ended and is still known. */
void commands_describe_ended(struct text *body);
void commands_box_ended(int status);
void commands_finish(void);

/* request.c. Sends the client's SESSION_RUN to the sentry, with `backlog`'s streams if there is
 * one. Returns this side's end of the command's channel, or a negative errno. */
int request_send(const struct session_packet *request, const char *folder, struct backlog *backlog);
/* In the box. */
const char *request_folder(const struct session_packet *request);

/* backlog.c - a detached command's streams */
struct backlog *backlog_new(struct command *command);
/* Fills in the sentry's ends, which the caller closes; `modes` and `size` are left alone. */
must_check int backlog_connect(struct backlog *backlog, bool terminal, struct boot *command);
bool backlog_has_terminal(const struct backlog *backlog);
void backlog_attach(struct backlog *backlog, struct client *client);
void backlog_read(struct client *client);
void backlog_type(struct backlog *backlog, const struct text *keys);
/* The command has ended. */
void backlog_close(struct backlog *backlog);
bool backlog_has_readers(const struct backlog *backlog);
/* Readers that are left get the rest at once, as far as they have room. */
void backlog_free(struct backlog *backlog);

/* freeze.c */
void freeze_request(struct client *client);
void freeze_applied(struct client *client);
void freeze_pause(struct client *client);
void freeze_resume(struct client *client);
void freeze_forget(struct client *client);
must_check bool freeze_take_answer(int error, int processes_fd);
/* Lets the box go on once its present holder is done, whoever else wants it still. */
void freeze_end(void);
bool freeze_paused(void);
/* Whether the sentry reads no message, or soon will not. */
bool freeze_active(void);

/* processes.c */
void processes_request(struct client *client);
must_check bool processes_take_answer(int fd);
/* While the sentry stands still, `fd` answers for it. -1 ends that. Takes it over. */
void processes_stand_in(int fd);

/* changes.c */
void network_change(struct client *client);
void denials_restore(struct network *network);
/* Whether it has a denial in the same words. */
bool network_denies(const struct network *network, const struct rule *rule);
