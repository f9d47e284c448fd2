/* netstack/tcp_data.c - sending and receiving on TCP sockets. Host syscalls: none.
 * An urgent byte stays in its place in the stream, where reads stop, and then skip it. */
#include <signal.h>

#include "fs/sigio.h"
#include "netstack/tcp.h"

/* A call that has moved bytes returns their count, and leaves an error to the next one. */
static bool has_progress(const struct io *io)
{
	return io->task && call_state(io->task)->done;
}

static int send_error(struct tcp_socket *self, const struct io *io)
{
	int err = has_progress(io) ? 0 : socket_take_error(&self->inet.socket);

	return err ? err : -EPIPE;
}

ssize_t tcp_send(struct socket *socket, struct socket_message *message, int flags)
{
	struct tcp_socket *self = tcp_of(socket);
	struct io *io = &message->io;

	if (flags & MSG_FASTOPEN)
		return -EOPNOTSUPP;
	if (self->state == TCP_SYN_SENT)
		return -EAGAIN;
	if (self->state != TCP_ESTABLISHED && self->state != TCP_CLOSE_WAIT)
		return send_error(self, io);
	if (!io->left)
		return 0;

	ssize_t sent = self->carrier->send(self, io, flags & MSG_OOB);

	return sent == -EPIPE ? send_error(self, io) : sent;
}

static void fetch(struct tcp_socket *self, size_t wanted)
{
	if (self->received.length < wanted && self->carrier && self->carrier->fetch)
		self->carrier->fetch(self, wanted);
}

static void consume(struct tcp_socket *self, size_t length)
{
	ring_drop(&self->received, length);
	if (length > self->urgent_at)
		self->urgency = URGENT_NONE;
	if (self->urgency)
		self->urgent_at -= length;
	if (self->carrier && self->carrier->consumed)
		self->carrier->consumed(self);
}

bool tcp_at_mark(struct socket *socket)
{
	return tcp_of(socket)->urgency && !tcp_of(socket)->urgent_at;
}

/* 1 if the next byte is no part of the ordinary data. */
static size_t bytes_to_skip(struct tcp_socket *self)
{
	return tcp_at_mark(&self->inet.socket) && !socket_switch(&self->inet.socket, SO_OOBINLINE);
}

static size_t readable_bytes(struct tcp_socket *self)
{
	if (self->urgency && self->urgent_at)
		return self->urgent_at;
	return self->received.length - bytes_to_skip(self);
}

void tcp_mark_urgent(struct tcp_socket *self)
{
	if (bytes_to_skip(self))
		ring_drop(&self->received, 1);
	self->urgency = URGENT_WAITING;
	self->urgent_at = self->received.length - 1;
	if (self->inet.socket.holder.file)
		sigio_send(self->inet.socket.holder.file, SIGURG);
	tcp_wake(self, POLLPRI);
}

static ssize_t receive_urgent(struct tcp_socket *self, struct socket_message *message, int flags)
{
	if (self->urgency != URGENT_WAITING || socket_switch(&self->inet.socket, SO_OOBINLINE))
		return -EINVAL;
	if (!(flags & MSG_PEEK))
		self->urgency = URGENT_TAKEN;
	message->flags |= MSG_OOB;
	message->truncated = !message->io.left;
	return ring_peek(&self->received, &message->io, self->urgent_at, 1);
}

static int receive_nothing(struct tcp_socket *self, const struct io *io)
{
	struct socket *socket = &self->inet.socket;

	/* EPIPE is a reset that followed the end of the data, and is for writers. */
	if (socket->error && socket->error != EPIPE)
		return has_progress(io) ? 0 : socket_take_error(socket);
	if (self->reading_shut)
		return 0;
	return self->state == TCP_CLOSE ? -ENOTCONN : -EAGAIN;
}

/* How many bytes a call holds out for, while more can come. */
static size_t least_bytes(const struct tcp_socket *self, const struct io *io, int flags)
{
	if (flags & MSG_DONTWAIT || self->reading_shut || self->urgency)
		return 1;
	if (flags & MSG_WAITALL)
		return flags & MSG_PEEK ? io->left : 1;
	return min(io->left, socket_low_mark(&self->inet.socket));
}

ssize_t tcp_receive(struct socket *socket, struct socket_message *message, int flags)
{
	struct tcp_socket *self = tcp_of(socket);
	struct io *io = &message->io;

	if (flags & MSG_ERRQUEUE)
		return -EAGAIN;
	if (socket->listening)
		return -ENOTCONN;
	if (flags & MSG_OOB)
		return receive_urgent(self, message, flags);
	fetch(self, max(io->left, 1UL));

	size_t skip = bytes_to_skip(self), ready = readable_bytes(self);

	if (!ready) {
		if (skip && !(flags & MSG_PEEK))
			consume(self, skip);
		return receive_nothing(self, io);
	}
	if (ready < least_bytes(self, io, flags))
		return -EAGAIN;

	ssize_t got = (ssize_t)min(ready, io->left);

	if (flags & MSG_TRUNC)
		io_skip(io, got);
	else
		got = ring_peek(&self->received, io, skip, got);
	if (got > 0 && !(flags & MSG_PEEK))
		consume(self, skip + got);
	return got;
}

uint32_t tcp_poll(struct socket *socket)
{
	struct tcp_socket *self = tcp_of(socket);
	uint32_t events = 0;

	if (socket->listening)
		return self->pending_count ? POLLIN : 0;
	if (self->state == TCP_SYN_SENT)
		return 0;
	fetch(self, socket_low_mark(socket));
	if (self->state == TCP_CLOSE || (self->reading_shut && self->writing_shut))
		events |= POLLHUP;
	if (self->reading_shut)
		events |= POLLIN | POLLRDHUP;
	if (self->received.length - bytes_to_skip(self) >= socket_low_mark(socket))
		events |= POLLIN;
	if (self->urgency == URGENT_WAITING)
		events |= POLLPRI;
	if (self->writing_shut || !self->carrier || self->carrier->has_room(self))
		events |= POLLOUT;
	return events;
}

long tcp_queued(struct socket *socket, bool sent)
{
	struct tcp_socket *self = tcp_of(socket);

	if (socket->listening)
		return -EINVAL;
	if (sent)
		return self->carrier && self->carrier->unsent ? (long)self->carrier->unsent(self)
							      : 0;
	fetch(self, socket->receive_buffer);
	if (self->urgency && !socket_switch(socket, SO_OOBINLINE))
		return (long)self->urgent_at;
	return (long)self->received.length;
}
