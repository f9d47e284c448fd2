/* host/session/protocol.h - what crosses a running box's control socket.
 *
 * The socket is boxes/NAME/control, of type SOCK_SEQPACKET, and the box's keeper serves it. A keeper
 * outlives upgrades, so the two ends may be of different releases: the numbers and field names here
 * never change their meaning, an unknown request is refused, and an unknown field or answer is
 * passed over. SESSION_VERSION rises only when that is not enough.
 *
 * A packet is a header and descriptors. If it has a body, the first of them is a memfd with that.
 * Most bodies are fields: "NAME=VALUE" and a NUL each, where a name may repeat. */
#pragma once

#include "base/text.h"

#define SESSION_VERSION 1
#define SESSION_SOCKET	"control"
#define SESSION_FDS_MAX 5

enum session_type {
	/* Requests. Each is answered with DONE or REFUSED, unless it says otherwise. */
	SESSION_RUN = 1,       /* see session_run(); ACCEPTED, STARTED, and at last ENDED */
	SESSION_STATUS = 2,    /* fields: state, keeper, started, ends, memory, commands */
	SESSION_PROCESSES = 3, /* fields: process, each with its args; see ps.c */
	SESSION_STOP = 4,      /* field: grace; the connection closes once the box is at rest */
	SESSION_PAUSE = 5,
	SESSION_RESUME = 6,
	SESSION_FREEZE = 7,   /* value[0]: whether it is for an apply; see session_freeze() */
	SESSION_EXTEND = 8,   /* field: milliseconds from now, or none for no end */
	SESSION_NETWORK = 9,  /* fields: allow, deny, publish */
	SESSION_ATTACH = 10,  /* value[0]: a detached command's pid, or 0 for the latest; STARTED */
	SESSION_READ = 11,    /* after ATTACH: one OUTPUT as soon as there is any, or else ENDED */
	SESSION_END = 12,     /* value[0]: a command's pid; ends it as its time limit would */
	SESSION_APPLIED = 13, /* after FREEZE; fields: applied, see session_add_applied() */
	/* For an OCI container's first command. */
	SESSION_START = 24,
	SESSION_KILL = 25, /* values: the signal, and whether it is for every process */

	/* For the connection's command, and not answered. */
	SESSION_SIGNAL = 32,	     /* value[0]: the signal */
	SESSION_RESIZE = 33,	     /* as MESSAGE_RESIZE */
	SESSION_TERMINAL_TAKEN = 34, /* answers TERMINAL_WANTED; output waits for it */
	SESSION_INPUT = 35,	     /* body: keys for the terminal of the attached command */

	/* From the keeper. */
	SESSION_DONE = 64,
	SESSION_REFUSED = 65,  /* body: why, safe to show */
	SESSION_ACCEPTED = 66, /* without this, the command has not run */
	SESSION_STARTED =
		67,	     /* values: its pid in the box; for ATTACH, whether it has a terminal */
	SESSION_ENDED = 68,  /* values: the status to exit with, and whether it timed out */
	SESSION_GONE = 69,   /* the box has ended, and the command has not run after all */
	SESSION_NOTICE = 70, /* body: whole lines for standard error, safe to show */
	SESSION_OUTPUT = 71, /* values: 1 or 2, and whether bytes were dropped before; body */
	SESSION_TERMINAL_WANTED = 72,
	SESSION_TERMINAL_KEYS = 73,
};

struct session_packet {
	uint32_t type;
	int32_t value[2];
	struct text body;
	int fds[SESSION_FDS_MAX];
	size_t fd_count;
};

/* Returns 0 or a negative errno. The packet stays the caller's. */
int session_send(int socket, const struct session_packet *packet);
/* Returns 0, -EPIPE once the peer is gone, -EPROTONOSUPPORT for another version, -EPROTO, or
 * -EAGAIN. Frees what `packet` held, which may be a zeroed one. */
must_check int session_receive(int socket, struct session_packet *packet);
void session_packet_free(struct session_packet *packet);
#define scoped_packet scoped(session_packet_free)

void field_add(struct text *body, const char *name, const char *format, ...) printf_like(3, 4);
/* The value of the next such field after the value `previous`, or of the first; else NULL. */
const char *field_next(const struct text *body, const char *name, const char *previous);
int64_t field_integer(const struct text *body, const char *name, int64_t otherwise);
#define field_for_each(value, body, name) \
	for (const char *value = NULL; ((value) = field_next(body, name, value));)

/* Each takes the box's folder, whose path may be of any length, and returns a socket or a negative
 * errno. Only the holder of the box's lock may listen. */
int session_socket_connect(const char *folder);
int session_socket_listen(const char *folder);
/* Whether the other end is this user's. */
bool session_peer_is_owner(int socket);
