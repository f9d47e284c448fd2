/* netstack/tcp_uplink.c - carries connections that leave the box, over base/link.h.
 * Sends go straight to the connection's stream. That is read only when a guest asks for bytes or
 * polls, so its buffers are the back-pressure both ways. Host syscalls: read, write, shutdown,
 * close. */
#include "base/alloc.h"
#include "fs/transfer.h"
#include "netstack/tcp.h"

/* Small enough to stay in cache between its two copies. */
#define CHUNK_BYTES (128 * KIB)
/* Reading ahead spares a host call for each TLS record and each record's header. */
#define LEAST_FETCH (32 * KIB)
/* More than a stream's buffers hold. */
#define MOST_FETCH (16 * MIB)

struct remote_stream {
	struct tcp_socket *socket;
	struct exchange exchange;
	struct host_watch watch; /* its `fd` is -1 until the connection is made */
	bool readable, writable; /* for all that is known */
};

static const struct tcp_carrier over_uplink;

/* Never leaves bytes behind that the guest has room for: it takes a short read to mean that there
 * are no more, and waits for an edge. */
static void fetch(struct tcp_socket *self, size_t wanted)
{
	struct remote_stream *stream = self->stream;
	struct ring *ring = &self->received;

	wanted = min(wanted, MOST_FETCH);
	while (stream->readable && ring->length < wanted) {
		size_t length;
		char *space = ring_space(ring, LEAST_FETCH, &length);

		if (!space) {
			if (!ring->length)
				self->inet.socket.error = ENOBUFS;
			return;
		}

		ssize_t got = read(stream->watch.fd, space, length);

		/* The stream's end, or its failure, means nothing before LINK_ENDED. */
		stream->readable = got == (ssize_t)length;
		ring->length += max(got, 0L);
	}
}

/* `error` is 0 for an orderly end. All that came before it is in the stream by now. */
static void end(struct tcp_socket *self, int error)
{
	struct remote_stream *stream = self->stream;

	stream->readable = stream->watch.fd >= 0;
	fetch(self, MOST_FETCH);
	if (stream->readable)
		error = ENOBUFS;
	if (error)
		tcp_abort(self, error);
	else
		tcp_peer_finished(self);
}

static ssize_t send_to_stream(struct tcp_socket *self, struct io *io, bool urgent)
{
	static char chunk[CHUNK_BYTES];
	struct remote_stream *stream = self->stream;

	for (size_t before = io->left;;) {
		struct io ahead = *io;
		ssize_t got = stream->writable ? io_copy_in(&ahead, chunk, sizeof(chunk)) : -EAGAIN;

		if (got <= 0)
			return progress_or(before - io->left, got);

		ssize_t sent = write(stream->watch.fd, chunk, got);

		if (sent < 0 && errno != EAGAIN) {
			end(self, ECONNRESET);
			return progress_or(before - io->left, -EPIPE);
		}
		stream->writable = sent == got;
		io_skip(io, max(sent, 0L));
	}
}

static bool has_room(struct tcp_socket *self)
{
	return self->stream->writable;
}

static void finish(struct tcp_socket *self)
{
	shutdown(self->stream->watch.fd, SHUT_WR);
}

static void detach(struct tcp_socket *self, bool reset)
{
	struct remote_stream *stream = take(self->stream);
	struct uplink *uplink = &self->inet.stack->uplink;

	if (stream->watch.fd >= 0) {
		host_watch_stop(&stream->watch);
		close(stream->watch.fd);
	}
	uplink_close(uplink, stream->exchange.id, reset ? ECONNRESET : 0);
	uplink_end(uplink, &stream->exchange);
	free(stream);
}

static void on_stream(struct host_watch *watch, uint32_t events)
{
	struct remote_stream *stream = container_of(watch, struct remote_stream, watch);
	uint32_t changes = 0;

	if (events & POLLIN) {
		stream->readable = true;
		changes |= POLLIN;
	}
	if (events & (POLLOUT | POLLHUP | POLLERR) && !stream->writable) {
		stream->writable = true;
		changes |= POLLOUT;
	}
	tcp_wake(stream->socket, changes);
}

/* 0 or a positive errno. */
static int open_stream(struct remote_stream *stream, int *fd)
{
	if (*fd < 0)
		return EMFILE;
	stream->watch = (struct host_watch){ take_fd(fd), on_stream };
	stream->writable = true;
	return host_watch_start(&stream->watch, POLLIN | POLLOUT) ? ENOBUFS : 0;
}

static void on_answer(struct exchange *exchange, const struct link_message *message, int *fd)
{
	struct remote_stream *stream = container_of(exchange, struct remote_stream, exchange);
	struct tcp_socket *self = stream->socket;
	int error = message->error;

	if (self->state != TCP_SYN_SENT) {
		if (message->type == LINK_ENDED)
			end(self, error);
		return;
	}
	if (!error)
		error = message->type == LINK_CONNECTED ? open_stream(stream, fd) : ECONNRESET;
	if (error)
		tcp_abort(self, error);
	else
		tcp_established(self);
}

static struct remote_stream *stream_new(struct tcp_socket *self)
{
	struct remote_stream *stream = alloc(struct remote_stream);

	stream->socket = self;
	stream->exchange.answer = on_answer;
	stream->watch.fd = -1;
	self->stream = stream;
	return stream;
}

void tcp_uplink_connect(struct tcp_socket *self)
{
	struct net_stack *stack = self->inet.stack;
	const struct endpoint *to = &self->inet.remote;
	struct remote_stream *stream = stream_new(self);
	struct target target;
	int err = names_target(&stack->names, &to->address, to->port, &target);

	if (!err)
		err = uplink_begin(&stack->uplink, &stream->exchange, LINK_CONNECT, &target);
	if (err) {
		free(take(self->stream));
		tcp_abort(self, -err);
		return;
	}
	self->carrier = &over_uplink;
}

/* A client from outside cannot call again, so the backlog does not apply. */
static struct tcp_socket *spawn_between(struct net_stack *stack, struct endpoint from,
					struct endpoint to)
{
	struct tcp_socket *listener = tcp_find_listener(stack, &from, &to);

	if (!listener || listener->pending_count >= LINK_CONNECTIONS_MAX || inet_exhausted())
		return NULL;
	return tcp_spawn(stack, listener, &from, &to);
}

/* A published port reaches a server at any of the box's addresses, which sees a local client. */
static struct tcp_socket *spawn_published(struct net_stack *stack, uint16_t port)
{
	uint16_t client_port = port_next_ephemeral(&stack->tcp);
	struct tcp_socket *self = NULL;

	for (size_t i = 0; i < 2UL * INTERFACE_COUNT && !self; i++) {
		const struct subnet *own =
			interface_subnet(&interfaces[i / 2], i % 2 ? AF_INET6 : AF_INET);

		self = spawn_between(stack, (struct endpoint){ own->address, client_port },
				     (struct endpoint){ own->address, port });
	}
	return self;
}

static struct tcp_socket *spawn_incoming(struct net_stack *stack,
					 const struct link_message *message)
{
	if (!message->peer_port)
		return spawn_published(stack, message->to.port);
	return spawn_between(stack, (struct endpoint){ message->peer, message->peer_port },
			     (struct endpoint){ message->to.address, message->to.port });
}

void tcp_uplink_incoming(struct uplink *uplink, const struct link_message *message, int *fd)
{
	struct net_stack *stack = container_of(uplink, struct net_stack, uplink);
	struct tcp_socket *self = *fd < 0 ? NULL : spawn_incoming(stack, message);

	if (!self) {
		uplink_close(uplink, message->id, *fd < 0 ? EMFILE : ECONNREFUSED);
		return;
	}
	uplink_adopt(uplink, &stream_new(self)->exchange, message->id);
	self->carrier = &over_uplink;

	int error = open_stream(self->stream, fd);

	if (error)
		tcp_abort(self, error);
}

static const struct tcp_carrier over_uplink = {
	.send = send_to_stream,
	.has_room = has_room,
	.finish = finish,
	.detach = detach,
	.fetch = fetch,
};
