/* netstack/unix_queue.c - sending and receiving on Unix sockets. */
#include "base/alloc.h"
#include "base/limits.h"
#include "netstack/unix.h"

/* What a packet counts for beside its bytes; about what Linux charges. */
#define PACKET_COST 768
/* In the whole box. */
#define PACKETS_MAX bounded(1 << 21, 128)
/* A datagram must be this much smaller than SO_SNDBUF. */
#define DATAGRAM_MARGIN 32

struct packet {
	struct list link;
	size_t length; /* not yet read */
	struct ucred sender;
	struct unix_name *name;
	struct rights *rights;
};

static size_t all_packets;

static struct packet *first_packet(const struct unix_socket *self)
{
	return list_first(&self->packets, struct packet, link);
}

static size_t queue_cost(const struct unix_socket *self)
{
	return self->bytes.length + self->packet_count * PACKET_COST;
}

static size_t room_at(const struct unix_socket *target, const struct unix_socket *sender)
{
	size_t limit = sender->socket.send_buffer;

	return limit - min(queue_cost(target), limit);
}

/* As on Linux, only once three quarters are free, so that writers move much at a time. */
static bool worth_writing(const struct unix_socket *sender)
{
	return queue_cost(sender->peer) <= (size_t)sender->socket.send_buffer / 4;
}

static void relay_room(struct waiter *waiter, uint32_t events)
{
	struct unix_socket *self = container_of(waiter, struct unix_socket, room_relay);

	if (!worth_writing(self))
		return;
	waiter_remove(waiter);
	wake_up(&self->socket.waiters, POLLOUT);
}

static void await_room(struct unix_socket *self)
{
	waiter_remove(&self->room_relay);
	self->room_relay = (struct waiter){ .events = POLLOUT, .wake = relay_room };
	wait_queue_add(&self->peer->room, &self->room_relay);
}

bool unix_watch_room(struct unix_socket *self)
{
	if (!self->peer || worth_writing(self))
		return true;
	await_room(self);
	return false;
}

static bool same_sender(struct ucred a, struct ucred b)
{
	return a.pid == b.pid && a.uid == b.uid && a.gid == b.gid;
}

static struct ucred sender_of(const struct socket_message *message)
{
	struct task *t = message->io.task;

	if (message->has_sender)
		return message->sender;
	return (struct ucred){ task_pid(t), task_creds(t)->uid.real, task_creds(t)->gid.real };
}

/* Records the `length` bytes that were just written to the target's ring. */
static void add_packet(struct unix_socket *self, struct unix_socket *target,
		       struct socket_message *message, size_t length)
{
	struct packet *packet = list_last(&target->packets, struct packet, link);
	struct unix_socket *holder = target->listener ? target->listener : target;
	struct ucred sender = sender_of(message);

	if (self->socket.type != SOCK_STREAM || !packet || packet->rights || message->rights ||
	    !same_sender(packet->sender, sender)) {
		packet = alloc(struct packet);
		packet->sender = sender;
		packet->name = unix_name_get(self->name);
		packet->rights = take(message->rights);
		if (packet->rights)
			rights_move(packet->rights, &holder->socket.holder);
		list_append(&target->packets, &packet->link);
		target->packet_count++;
		all_packets++;
	}
	packet->length += length;
	wake_up(&target->socket.waiters, POLLIN);
}

static ssize_t deliver(struct unix_socket *self, struct unix_socket *target,
		       struct socket_message *message)
{
	bool stream = self->socket.type == SOCK_STREAM;
	size_t room = room_at(target, self), length = message->io.left;

	if (!room) {
		if (target == self->peer)
			await_room(self);
		if (!stream)
			task_wait_on(message->io.task, &target->room, POLLOUT);
		return -EAGAIN;
	}
	if (all_packets >= PACKETS_MAX)
		return -ENOBUFS;

	ssize_t written = ring_write(&target->bytes, &message->io, stream ? room : length);

	if (written < 0)
		return written == -ENOMEM ? -ENOBUFS : written;
	if (!stream && (size_t)written < length) {
		ring_unwrite(&target->bytes, written);
		return -EFAULT;
	}
	add_packet(self, target, message, written);
	/* An edge-triggered writer takes a short write for a full socket, and waits. */
	if ((size_t)written < length)
		await_room(self);
	return written;
}

static ssize_t send_stream(struct unix_socket *self, struct socket_message *message)
{
	if (message->address.length)
		return self->peer ? -EISCONN : -EOPNOTSUPP;
	if (!self->peer)
		return -ENOTCONN;
	if (self->writing_shut || self->peer->reading_shut)
		return -EPIPE;
	return message->io.left ? deliver(self, self->peer, message) : 0;
}

static int datagram_target(struct unix_socket *self, const struct socket_message *message,
			   struct unix_socket **target)
{
	if (!self->peer && self->socket.type == SOCK_SEQPACKET)
		return -ENOTCONN;

	int err = socket_take_error(&self->socket);

	if (!err)
		err = unix_autobind_if_due(self);
	if (err)
		return err;
	if (message->io.left > (size_t)self->socket.send_buffer - DATAGRAM_MARGIN)
		return -EMSGSIZE;
	if (self->writing_shut)
		return -EPIPE;
	if (message->address.length && self->socket.type == SOCK_DGRAM)
		return unix_find(message->io.task, self, &message->address, target);
	*target = self->peer;
	return *target ? 0 : -ENOTCONN;
}

ssize_t unix_send(struct socket *socket, struct socket_message *message, int flags)
{
	struct unix_socket *self = unix_of(socket), *target;

	if (flags & MSG_OOB)
		return -EOPNOTSUPP;
	if (socket->type == SOCK_STREAM)
		return send_stream(self, message);

	int err = datagram_target(self, message, &target);

	if (err)
		return err;
	if (target->closed) {
		unix_repoint(self, NULL);
		return -ECONNREFUSED;
	}
	if (target->peer && target->peer != self)
		return -EPERM;
	return target->reading_shut ? -EPIPE : deliver(self, target, message);
}

/* Returns its rights. */
static struct rights *remove_packet(struct unix_socket *self, struct packet *packet)
{
	struct rights *rights = packet->rights;

	list_remove(&packet->link);
	self->packet_count--;
	all_packets--;
	unix_name_put(packet->name);
	free(packet);
	return rights;
}

static void describe(const struct unix_socket *self, const struct packet *packet,
		     struct socket_message *message)
{
	if (packet->name)
		message->address = packet->name->address;
	message->sender = packet->sender;
	message->has_sender = socket_switch(&self->socket, SO_PASSCRED);
}

static void hand_over_rights(struct packet *packet, struct socket_message *message, bool peek)
{
	if (!packet->rights)
		return;
	message->rights = peek ? rights_copy(packet->rights) : take(packet->rights);
	rights_move(message->rights, NULL);
}

/* One read ends with the packet that has rights, and does not mix the senders that it reports. */
static size_t readable_at_once(const struct unix_socket *self, const struct socket_message *message)
{
	size_t length = 0;

	list_for_each(packet, &self->packets, struct packet, link) {
		if (message->has_sender && !same_sender(packet->sender, message->sender))
			break;
		length += packet->length;
		if (packet->rights || length >= message->io.left)
			break;
	}
	return length;
}

static ssize_t receive_stream(struct unix_socket *self, struct socket_message *message, bool peek)
{
	if (!message->has_sender)
		describe(self, first_packet(self), message);

	ssize_t got = ring_peek(&self->bytes, &message->io, 0, readable_at_once(self, message));

	if (got <= 0)
		return got;

	size_t left = got;

	list_for_each(packet, &self->packets, struct packet, link) {
		size_t part = min(left, packet->length);

		hand_over_rights(packet, message, peek);
		if (!peek) {
			packet->length -= part;
			if (!packet->length)
				remove_packet(self, packet);
		}
		left -= part;
		if (!left)
			break;
	}
	if (!peek)
		ring_drop(&self->bytes, got);
	return got;
}

/* A datagram that cannot be copied is lost, as on Linux. */
static ssize_t receive_datagram(struct unix_socket *self, struct socket_message *message, int flags)
{
	struct packet *packet = first_packet(self);
	size_t length = packet->length, wanted = min(length, message->io.left);
	ssize_t got = ring_peek(&self->bytes, &message->io, 0, wanted);

	describe(self, packet, message);
	hand_over_rights(packet, message, flags & MSG_PEEK);
	message->truncated = wanted < length;
	if (!(flags & MSG_PEEK)) {
		remove_packet(self, packet);
		ring_drop(&self->bytes, length);
	}
	if (got != (ssize_t)wanted)
		return -EFAULT;
	return flags & MSG_TRUNC ? (ssize_t)length : got;
}

ssize_t unix_receive(struct socket *socket, struct socket_message *message, int flags)
{
	struct unix_socket *self = unix_of(socket);
	bool stream = socket->type == SOCK_STREAM, datagram = socket->type == SOCK_DGRAM;

	if (!self->peer && !datagram)
		return stream ? -EINVAL : -ENOTCONN;
	if (flags & MSG_OOB)
		return -EOPNOTSUPP;
	if (socket->error && !(stream && self->packet_count))
		return socket_take_error(socket);
	if (!self->packet_count)
		return self->reading_shut && !(datagram && flags & MSG_DONTWAIT) ? 0 : -EAGAIN;

	ssize_t got = stream ? receive_stream(self, message, flags & MSG_PEEK)
			     : receive_datagram(self, message, flags);

	wake_up(&self->room, POLLOUT);
	return got;
}

long unix_queued(struct socket *socket, bool sent)
{
	const struct unix_socket *self = unix_of(socket);

	if (sent)
		return self->peer ? (long)queue_cost(self->peer) : 0;
	if (socket->listening)
		return -EINVAL;
	if (socket->type == SOCK_DGRAM && self->packet_count)
		return (long)first_packet(self)->length;
	return (long)self->bytes.length;
}

void unix_adopt_rights(struct unix_socket *self)
{
	list_for_each(packet, &self->packets, struct packet, link) {
		if (packet->rights)
			rights_move(packet->rights, &self->socket.holder);
	}
}

void unix_purge(struct unix_socket *self)
{
	ring_free(&self->bytes);
	list_for_each(packet, &self->packets, struct packet, link)
		rights_free(remove_packet(self, packet));
	wake_up(&self->room, POLLOUT);
}
