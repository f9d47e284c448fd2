/* netstack/tcp.c - making, connecting and closing TCP sockets. Host syscalls: none. */
#include "netstack/tcp.h"

#include <string.h>

#include "base/alloc.h"
#include "netstack/dns.h"
#include "netstack/shared.h"

/* What Linux's buffers come to on its loopback. */
#define SEND_BUFFER    2626560
#define RECEIVE_BUFFER 131072

/* The one that every Linux has. */
#define CONGESTION	      "reno"
#define CONGESTION_NAME_BYTES 16

static const struct socket_ops tcp_ops;

struct tcp_socket *tcp_new(struct net_stack *stack, int family, uid_t owner)
{
	struct tcp_socket *self = alloc(struct tcp_socket);

	socket_init(&self->inet.socket, &tcp_ops, family, SOCK_STREAM);
	inet_init(&self->inet, stack, owner);
	self->inet.socket.send_buffer = SEND_BUFFER;
	self->inet.socket.receive_buffer = RECEIVE_BUFFER;
	self->state = TCP_CLOSE;
	return self;
}

struct tcp_socket *tcp_find_listener(struct net_stack *stack, const struct endpoint *from,
				     const struct endpoint *to)
{
	struct inet_socket *found = port_lookup(&stack->tcp, from, to);

	return found ? tcp_of(&found->socket) : NULL;
}

struct tcp_socket *tcp_spawn(struct net_stack *stack, struct tcp_socket *listener,
			     const struct endpoint *from, const struct endpoint *to)
{
	struct tcp_socket *self = tcp_new(stack, ip_family(&to->address), 0);

	self->inet.local = *to;
	self->inet.remote = *from;
	self->inet.has_remote = true;
	self->state = TCP_ESTABLISHED;
	self->progress = CONNECT_REPORTED;
	if (!listener)
		return self;
	socket_inherit(&self->inet.socket, &listener->inet.socket);
	self->inet.owner = listener->inet.owner;
	memcpy(self->inet.settings, listener->inet.settings, sizeof(self->inet.settings));
	list_append(&listener->pending, &self->queue_link);
	listener->pending_count++;
	tcp_wake(listener, POLLIN);
	return self;
}

static void detach(struct tcp_socket *self, bool reset)
{
	if (self->carrier)
		take(self->carrier)->detach(self, reset);
}

static void enter_closed(struct tcp_socket *self)
{
	self->state = TCP_CLOSE;
	self->reading_shut = self->writing_shut = true;
	if (!self->inet.port_chosen)
		port_release(&self->inet);
	tcp_wake(self, WAKE_ANY);
}

void tcp_established(struct tcp_socket *self)
{
	self->state = TCP_ESTABLISHED;
	tcp_wake(self, POLLOUT);
}

void tcp_peer_finished(struct tcp_socket *self)
{
	if (self->state == TCP_FIN_WAIT2) {
		enter_closed(self);
	} else if (self->state == TCP_ESTABLISHED) {
		self->state = TCP_CLOSE_WAIT;
		self->reading_shut = true;
		tcp_wake(self, POLLIN | POLLRDHUP);
	}
}

void tcp_abort(struct tcp_socket *self, int error)
{
	bool open = self->state != TCP_CLOSE;

	if (open) {
		self->inet.socket.error =
			self->state == TCP_CLOSE_WAIT && error == ECONNRESET ? EPIPE : error;
		enter_closed(self);
	}
	detach(self, open);
}

static struct tcp_socket *take_pending(struct tcp_socket *self)
{
	struct tcp_socket *first = list_first(&self->pending, struct tcp_socket, queue_link);

	if (first) {
		list_remove(&first->queue_link);
		self->pending_count--;
	}
	return first;
}

static void destroy(struct tcp_socket *self, bool reset)
{
	detach(self, reset && self->state != TCP_CLOSE);
	ring_free(&self->received);
	inet_destroy(&self->inet);
	free(self);
}

static void stop_listening(struct tcp_socket *self)
{
	self->inet.socket.listening = false;
	shared_port_release(&self->inet);
	for (struct tcp_socket *pending; (pending = take_pending(self));)
		destroy(pending, true);
	tcp_loopback_admit(self);
}

/* Makes the socket as good as new, but for a pending error. */
static void disconnect(struct tcp_socket *self)
{
	if (self->state == TCP_LISTEN)
		stop_listening(self);
	else
		tcp_abort(self, ECONNRESET);
	enter_closed(self);
	self->reading_shut = self->writing_shut = false;
	self->progress = CONNECT_NONE;
	self->urgency = URGENT_NONE;
	ring_free(&self->received);
	inet_disconnect(&self->inet);
}

static void find_carrier(struct tcp_socket *self)
{
	struct net_stack *stack = self->inet.stack;
	const struct endpoint *to = &self->inet.remote;

	if (dns_is_server(to)) {
		dns_serve_stream(stack, tcp_loopback_serve(self));
	} else if (!route_is_local(&to->address)) {
		tcp_uplink_connect(self);
	} else if (!tcp_loopback_connect(self)) {
		if (network_is_shared() || (ip_is_loopback(&to->address) &&
					    uplink_has_host_port(&stack->uplink, to->port)))
			tcp_uplink_connect(self);
		else
			tcp_abort(self, ECONNREFUSED);
	}
}

static int start_connecting(struct tcp_socket *self, const struct socket_address *address)
{
	struct inet_socket *inet = &self->inet;
	struct in6_addr source;
	struct endpoint to;

	if (self->state != TCP_CLOSE)
		return -EISCONN;

	int err = inet_import(inet, address, false, &to);

	if (!err)
		err = inet_route(inet, &to.address, &source);
	if (err)
		return err;
	if (ip_is_multicast(&to.address) || route_is_broadcast(&to.address))
		return -ENETUNREACH;
	if (inet_exhausted())
		return -ENOBUFS;
	if (!inet->holds_port && port_take(inet, 0))
		return -EADDRNOTAVAIL;
	inet->local.address = source;
	inet->remote = to;
	inet->has_remote = true;
	inet->socket.error = 0;
	self->reading_shut = self->writing_shut = false;
	self->state = TCP_SYN_SENT;
	self->progress = CONNECT_STARTED;
	find_carrier(self);
	return 0;
}

static int tcp_connect(struct task *t, struct socket *socket, const struct socket_address *address)
{
	struct tcp_socket *self = tcp_of(socket);
	bool blocking = !(socket->holder.file->flags & O_NONBLOCK);

	if (address->length < sizeof(address->family))
		return -EINVAL;
	if (address->family == AF_UNSPEC) {
		disconnect(self);
		return 0;
	}
	if (self->progress == CONNECT_REPORTED)
		return -EISCONN;
	if (self->progress == CONNECT_NONE && !call_state(t)->resumed) {
		int err = start_connecting(self, address);

		/* As on Linux, even if the outcome is known already. */
		if (err || !blocking)
			return err ? err : -EINPROGRESS;
	}
	if (self->state == TCP_SYN_SENT)
		return blocking ? -EAGAIN : -EALREADY;
	if (self->state == TCP_CLOSE) {
		int err = socket_take_error(socket);

		disconnect(self);
		return err ? err : -ECONNABORTED;
	}
	self->progress = CONNECT_REPORTED;
	return 0;
}

static int tcp_listen(struct task *t, struct socket *socket, unsigned backlog)
{
	struct tcp_socket *self = tcp_of(socket);
	struct inet_socket *inet = &self->inet;

	if (self->progress != CONNECT_NONE)
		return -EINVAL;
	if (!socket->listening &&
	    (inet->holds_port ? port_contested(inet, inet->local.port) : port_take(inet, 0)))
		return -EADDRINUSE;

	int err = shared_port_take(inet);

	if (err)
		return err;
	socket->listening = true;
	self->state = TCP_LISTEN;
	self->backlog = backlog;
	tcp_loopback_admit(self);
	return 0;
}

static int tcp_accept(struct socket *socket, int flags, struct socket **accepted)
{
	struct tcp_socket *self = tcp_of(socket);

	if (!socket->listening)
		return -EINVAL;

	struct tcp_socket *connection = take_pending(self);

	if (!connection)
		return -EAGAIN;
	tcp_loopback_admit(self);
	*accepted = &connection->inet.socket;
	return 0;
}

static int tcp_name(struct socket *socket, enum socket_end end, struct socket_address *address)
{
	int state = tcp_of(socket)->state;

	if (end == END_PEER && (state == TCP_CLOSE || state == TCP_SYN_SENT))
		return -ENOTCONN;
	return inet_name(socket, end, address);
}

static int tcp_shutdown(struct socket *socket, bool reading, bool writing)
{
	struct tcp_socket *self = tcp_of(socket);

	if (self->state == TCP_CLOSE)
		return -ENOTCONN;
	if (self->state == TCP_SYN_SENT || self->state == TCP_LISTEN) {
		if (reading || self->state == TCP_SYN_SENT)
			disconnect(self);
		return 0;
	}
	self->progress = CONNECT_REPORTED;
	self->reading_shut |= reading;
	if (writing && !self->writing_shut) {
		self->writing_shut = true;
		if (self->state == TCP_CLOSE_WAIT)
			enter_closed(self);
		else
			self->state = TCP_FIN_WAIT2;
		self->carrier->finish(self);
	}
	tcp_wake(self, WAKE_ANY);
	return 0;
}

static void tcp_close(struct socket *socket)
{
	struct tcp_socket *self = tcp_of(socket);

	if (socket->listening)
		stop_listening(self);
	destroy(self, socket->linger.l_onoff && !socket->linger.l_linger);
}

static void get_info(const struct tcp_socket *self, struct option_value *value)
{
	const unsigned mtu = route_interface(&self->inet.remote.address)->mtu;
	const unsigned segment = min(mtu, UINT16_MAX + 0U) - 52; /* the headers, with timestamps */
	const struct tcp_info info = {
		.tcpi_state = self->state,
		.tcpi_snd_mss = segment,
		.tcpi_rcv_mss = segment,
		.tcpi_advmss = segment,
		.tcpi_pmtu = mtu,
		.tcpi_snd_cwnd = 10,
		.tcpi_rcv_space = self->inet.socket.receive_buffer,
		/* A listener's queue, and its limit. */
		.tcpi_unacked = self->pending_count,
		.tcpi_sacked = self->backlog,
	};

	_Static_assert(sizeof(info) <= sizeof(value->bytes), "it fits");
	memcpy(value->bytes, &info, sizeof(info));
	value->length = sizeof(info);
}

static int tcp_get_option(struct socket *socket, int level, int option, struct option_value *value)
{
	if (level == SOL_TCP && option == TCP_INFO) {
		get_info(tcp_of(socket), value);
		return 0;
	}
	if (level == SOL_TCP && option == TCP_CONGESTION) {
		value->length = CONGESTION_NAME_BYTES;
		strncpy(value->bytes, CONGESTION, value->length);
		return 0;
	}
	return inet_get_option(socket, level, option, value);
}

static int tcp_set_option(struct socket *socket, int level, int option,
			  const struct option_value *value)
{
	if (level == SOL_TCP && option == TCP_CONGESTION)
		return memcmp(value->bytes, CONGESTION, sizeof(CONGESTION)) != 0 ? -ENOENT : 0;
	return inet_set_option(socket, level, option, value);
}

static const struct socket_ops tcp_ops = {
	.bind = inet_bind,
	.connect = tcp_connect,
	.listen = tcp_listen,
	.accept = tcp_accept,
	.name = tcp_name,
	.shutdown = tcp_shutdown,
	.send = tcp_send,
	.receive = tcp_receive,
	.poll = tcp_poll,
	.queued = tcp_queued,
	.at_mark = tcp_at_mark,
	.get_option = tcp_get_option,
	.set_option = tcp_set_option,
	.close = tcp_close,
};
