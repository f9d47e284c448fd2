/* netstack/tcp_loopback.c - carries connections between two sockets of the box.
 * A send copies into the peer's queue, which stands for both a send and a receive buffer.
 * Host syscalls: none. */
#include "netstack/tcp.h"

/* How long Linux repeats a SYN. */
#define CONNECT_PATIENCE (127 * SECOND)

static const struct tcp_carrier loopback;

static size_t window(const struct tcp_socket *self)
{
	const struct socket *receiver = &self->peer->inet.socket;

	if (rings_scarce())
		return max(socket_low_mark(receiver), 16 * KIB) * 2;
	return (size_t)self->inet.socket.send_buffer + receiver->receive_buffer;
}

/* As on Linux, once a third is free, so that a writer is not woken for every few bytes. A reader
 * that holds out for its low mark must get it. */
static bool has_room(struct tcp_socket *self)
{
	const struct tcp_socket *peer = self->peer;

	if (!peer || peer->received.length < window(self) / 3 * 2 ||
	    peer->received.length < socket_low_mark(&peer->inet.socket))
		return true;
	self->wants_room = true;
	return false;
}

static ssize_t deliver(struct tcp_socket *self, struct io *io, bool urgent)
{
	struct tcp_socket *peer = self->peer;
	size_t limit = window(self), held = peer->received.length;
	ssize_t sent = held < limit ? ring_write(&peer->received, io, limit - held) : -EAGAIN;

	if (io->left)
		self->wants_room = true;
	if (sent <= 0)
		return sent;
	if (urgent && !io->left)
		tcp_mark_urgent(peer);
	tcp_wake(peer, POLLIN);
	return sent;
}

static ssize_t send_to_peer(struct tcp_socket *self, struct io *io, bool urgent)
{
	struct tcp_socket *peer = self->peer;

	if (peer && !(peer->reading_shut && peer->writing_shut))
		return deliver(self, io, urgent);

	/* Nobody will read this. The send succeeds, and a reset comes back. */
	size_t lost = min(io->left, (size_t)self->inet.socket.send_buffer);

	io_skip(io, lost);
	tcp_abort(self, ECONNRESET);
	return (ssize_t)lost;
}

static void consumed(struct tcp_socket *self)
{
	struct tcp_socket *writer = self->peer;

	if (writer && writer->wants_room && has_room(writer)) {
		writer->wants_room = false;
		tcp_wake(writer, POLLOUT);
	}
}

static size_t unsent(const struct tcp_socket *self)
{
	const struct tcp_socket *peer = self->peer;

	if (!peer)
		return 0;
	return peer->received.length -
	       min(peer->received.length, (size_t)peer->inet.socket.receive_buffer);
}

static void finish(struct tcp_socket *self)
{
	if (self->peer)
		tcp_peer_finished(self->peer);
}

static void stop_calling(struct tcp_socket *self)
{
	list_remove(&self->queue_link);
	timer_stop(&self->patience);
}

static void detach(struct tcp_socket *self, bool reset)
{
	struct tcp_socket *peer = take(self->peer);

	if (timer_running(&self->patience))
		stop_calling(self);
	if (!peer)
		return;
	peer->peer = NULL;
	if (reset || self->received.length) {
		tcp_abort(peer, ECONNRESET);
		return;
	}
	tcp_peer_finished(peer);
}

static struct tcp_socket *join(struct tcp_socket *self, struct tcp_socket *listener)
{
	struct inet_socket *inet = &self->inet;
	struct tcp_socket *server = tcp_spawn(inet->stack, listener, &inet->local, &inet->remote);

	self->carrier = server->carrier = &loopback;
	self->peer = server;
	server->peer = self;
	tcp_established(self);
	return server;
}

struct socket *tcp_loopback_serve(struct tcp_socket *self)
{
	return &join(self, NULL)->inet.socket;
}

static void give_up(struct timer *timer)
{
	struct tcp_socket *self = container_of(timer, struct tcp_socket, patience);

	stop_calling(self);
	tcp_abort(self, ETIMEDOUT);
}

static bool is_full(const struct tcp_socket *listener)
{
	return listener->pending_count > listener->backlog;
}

bool tcp_loopback_connect(struct tcp_socket *self)
{
	struct inet_socket *inet = &self->inet;
	struct tcp_socket *listener = tcp_find_listener(inet->stack, &inet->local, &inet->remote);

	if (!listener)
		return false;
	if (!is_full(listener)) {
		join(self, listener);
		return true;
	}
	self->carrier = &loopback;
	self->patience.fire = give_up;
	timer_start(&self->patience, monotonic_now() + CONNECT_PATIENCE);
	list_append(&listener->callers, &self->queue_link);
	return true;
}

void tcp_loopback_admit(struct tcp_socket *listener)
{
	list_for_each(caller, &listener->callers, struct tcp_socket, queue_link) {
		if (listener->inet.socket.listening && is_full(listener))
			return;
		stop_calling(caller);
		if (listener->inet.socket.listening)
			join(caller, listener);
		else if (!tcp_loopback_connect(caller))
			tcp_abort(caller, ECONNREFUSED);
	}
}

static const struct tcp_carrier loopback = {
	.send = send_to_peer,
	.has_room = has_room,
	.finish = finish,
	.detach = detach,
	.consumed = consumed,
	.unsent = unsent,
};
