/* netstack/tcp.h - stream sockets that behave as TCP's do, without packets.
 *
 * A socket holds only what it has received. What it sends goes to its carrier, which puts it
 * straight into another socket of the box (tcp_loopback.c) or into a stream to the gateway
 * (tcp_uplink.c). The carrier reports what a handshake, a FIN or a reset would. Nothing is ever in
 * flight, so there is no TIME_WAIT and a close never lingers. Runs under the kernel lock. */
#pragma once

#include <netinet/tcp.h>

#include "fs/ring.h"
#include "netstack/inet.h"

struct tcp_socket;

struct tcp_carrier {
	/* Takes what it can: the count, -EAGAIN, or -EPIPE after a tcp_abort(). With `urgent`, the
	 * last byte of `io` is. */
	ssize_t (*send)(struct tcp_socket *self, struct io *io, bool urgent);
	/* If not, the carrier wakes the socket when there is. */
	bool (*has_room)(struct tcp_socket *self);
	/* The socket will send no more. */
	void (*finish)(struct tcp_socket *self);
	/* The socket lets go. With `reset`, the peer must not take that for the data's end. */
	void (*detach)(struct tcp_socket *self, bool reset);
	/* Optional: brings `received` up to `wanted` bytes, if they are there. Wakes nobody. */
	void (*fetch)(struct tcp_socket *self, size_t wanted);
	/* Optional: bytes have left `received`. */
	void (*consumed)(struct tcp_socket *self);
	/* Optional: the bytes that would still be in a send buffer. */
	size_t (*unsent)(const struct tcp_socket *self);
};

/* What connect(2) has told its caller, which lags behind the state. */
enum tcp_progress { CONNECT_NONE, CONNECT_STARTED, CONNECT_REPORTED };
enum tcp_urgency { URGENT_NONE, URGENT_WAITING, URGENT_TAKEN };

struct tcp_socket {
	struct inet_socket inet;
	/* TCP_CLOSE, TCP_LISTEN, TCP_SYN_SENT, TCP_ESTABLISHED, or after one FIN TCP_FIN_WAIT2 or
	 * TCP_CLOSE_WAIT. */
	int state;
	enum tcp_progress progress;
	bool reading_shut, writing_shut;

	struct ring received;
	enum tcp_urgency urgency;
	size_t urgent_at; /* the urgent byte's place in `received` */

	const struct tcp_carrier *carrier; /* NULL without a connection */
	struct remote_stream *stream;	   /* the uplink's */
	struct tcp_socket *peer;	   /* the loopback's; NULL once it has closed */
	bool wants_room;
	struct timer patience; /* of a caller */

	/* A listener's connections that wait to be accepted, and the callers that found no room. */
	struct list pending, callers;
	size_t pending_count, backlog;
	struct list queue_link;
};

static inline struct tcp_socket *tcp_of(struct socket *socket)
{
	return container_of(socket, struct tcp_socket, inet.socket);
}

static inline void tcp_wake(struct tcp_socket *self, uint32_t events)
{
	wake_up(&self->inet.socket.waiters, events);
}

/* tcp.c. Those who make a socket check inet_exhausted() first. */

struct tcp_socket *tcp_new(struct net_stack *stack, int family, uid_t owner);
struct tcp_socket *tcp_find_listener(struct net_stack *stack, const struct endpoint *from,
				     const struct endpoint *to);
/* The passive end of a new connection, still without a carrier. If there is a `listener`, it has
 * that one's options and waits in its queue. */
struct tcp_socket *tcp_spawn(struct net_stack *stack, struct tcp_socket *listener,
			     const struct endpoint *from, const struct endpoint *to);
void tcp_established(struct tcp_socket *self);
void tcp_peer_finished(struct tcp_socket *self);
/* Ends the connection or the attempt with a positive errno, and detaches the carrier. */
void tcp_abort(struct tcp_socket *self, int error);

/* tcp_data.c */

ssize_t tcp_send(struct socket *socket, struct socket_message *message, int flags);
ssize_t tcp_receive(struct socket *socket, struct socket_message *message, int flags);
uint32_t tcp_poll(struct socket *socket);
long tcp_queued(struct socket *socket, bool sent);
bool tcp_at_mark(struct socket *socket);
/* The last byte of `received` is urgent. */
void tcp_mark_urgent(struct tcp_socket *self);

/* The carriers. Each connect starts an attempt of a socket in TCP_SYN_SENT, and may end it too. */

/* False if nobody listens. */
bool tcp_loopback_connect(struct tcp_socket *self);
/* Lets callers in while the listener has room, or sends them on if it has stopped. */
void tcp_loopback_admit(struct tcp_socket *listener);
/* Connects to a server in the sentry, and returns that one's end, which has no file. */
struct socket *tcp_loopback_serve(struct tcp_socket *self);

void tcp_uplink_connect(struct tcp_socket *self);
void tcp_uplink_incoming(struct uplink *uplink, const struct link_message *message, int *fd);
