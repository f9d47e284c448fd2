/* base/link.h - how a sentry reaches the network: by asking.
 *
 * The link is a non-blocking SOCK_SEQPACKET pair between a sentry and the host side, which judges
 * each request and hands those that pass to the gateway over a second link. A run starts without
 * one. The sentry sends MESSAGE_LINK_WANTED at its first need and gets MESSAGE_LINK; with --publish
 * that comes unasked. Every request is answered, also when the gateway dies, so the sentry needs
 * no timeouts. It must keep no answer: policy may change while a box runs.
 *
 * A connection's bytes cross a non-blocking AF_UNIX stream pair of its own, whose buffers are the
 * back-pressure. What the sentry has written there is delivered even if the box ends next. Either
 * side half-closes with shutdown(SHUT_WR). The end of that stream cannot tell a finished download
 * from a cut one, so the sentry shows a guest no end until LINK_ENDED has said which it is. The
 * two arrive in either order, and the stream's bytes come before both.
 *
 *	sentry				host side
 *	LINK_CONNECT		->
 *				<-	LINK_CONNECTED, with the stream or an error
 *				<-	LINK_ENDED: none, one, or an orderly one and then a reset
 *	LINK_CLOSE		->	at any point, and always unless the connect failed
 *
 * Both ends ignore a message whose id they no longer know, and close its descriptor. A stream is
 * missing from its message if descriptors ran out: close that connection with EMFILE. */
#pragma once

#include <netinet/in.h>

#include "base/list.h"

#define LINK_NAME_BYTES 256
/* Beyond this many at once, LINK_CONNECT gives ENOBUFS. */
#define LINK_CONNECTIONS_MAX 4096
/* Set in the ids that the host side picks. The sentry picks the rest, and none twice. */
#define LINK_ID_INCOMING (1ULL << 63)

enum link_type {
	/* From the sentry. */
	LINK_ASK_NAME = 1, /* may the box reach `to.name`, on any port? */
	LINK_CONNECT,	   /* to `to`; a loopback address with no name is a --host-port */
	LINK_CLOSE,	   /* its end of the stream is closed. With `error` the peer is reset;
			    * without, it first gets what was written */
	LINK_DATAGRAM,	   /* it has refused a datagram to `to`, which the user may want to know */

	/* To the sentry. */
	LINK_NAME_ANSWER, /* `error` is 0, or EACCES: the box's DNS says that there is no such name */
	LINK_CONNECTED,	  /* the stream, or connect(2)'s `error`; EACCES if policy refuses */
	LINK_ENDED,	  /* no more will be written to the stream: `error` is 0 or ECONNRESET,
			   * or ETIMEDOUT for a peer that vanished. After an error, writes fail */
	LINK_INCOMING,	  /* the stream of a --publish client, for `to.port` on the box's loopback.
			   * LINK_CLOSE with ECONNREFUSED says that nobody listens there */

	/* From the host side to the gateway only. */
	LINK_SECRETS, /* a file of network_encode() with new values */
	LINK_RULES,   /* the same, with new rules */

	/* From the gateway to the host side only. */
	LINK_FINISHED,	  /* the connection is gone, after `sent` and `received` bytes */
	LINK_REFUSED,	  /* something on a connection to `to`, for the reason in `words` */
	LINK_SECRET_USED, /* the one named in `words` was put into a request to `to` */
	LINK_NOTES_LOST,  /* `sent` messages of the last two types found no room */
};

/* Where a connection goes. */
struct target {
	char name[LINK_NAME_BYTES]; /* as the guest spelled it, with a NUL; empty for `address` */
	struct in6_addr address;    /* IPv4 as ::ffff:a.b.c.d */
	uint16_t port;		    /* in host order */
};

struct link_message {
	uint32_t type;
	int32_t error; /* a positive errno */
	uint64_t id;   /* of a question or a connection */
	uint64_t sent, received;
	struct target to;
	struct in6_addr
		peer; /* with `peer_port`, a container's client; `to` is then what it called */
	uint16_t peer_port;
	char words[LINK_NAME_BYTES];
};

/* One end of a link, with the messages that did not fit yet. Its user bounds `waiting`. */
struct link {
	int fd; /* -1 until there is one; messages wait meanwhile */
	struct list queue;
	size_t waiting;
};

/* Never blocks. Takes over `fd`, which is -1 for none. */
void link_send(struct link *link, const struct link_message *message, int fd);
/* Call when `link->fd` has become writable, or has just been set. */
void link_flush(struct link *link);
/* As message_receive(), and never waits. The name ends with a NUL. */
must_check int link_receive(struct link *link, struct link_message *message, int *fd);
/* Closes the descriptor and drops what waits. */
void link_close(struct link *link);
