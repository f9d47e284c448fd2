/* netstack/unix.c - making, connecting and closing Unix sockets. */
#include "netstack/unix.h"

#include "base/alloc.h"
#include "base/limits.h"
#include "netstack/stack.h"

/* Counts connections that wait to be accepted too, which have no file. */
#define SOCKETS_MAX bounded(1 << 19, 1024)

#define ANY_CHANGE (POLLIN | POLLOUT | POLLHUP | POLLRDHUP | POLLERR)

static const struct socket_ops unix_ops;
static size_t socket_count;

static struct unix_socket *unix_new(struct net_stack *stack, int type)
{
	if (socket_count >= SOCKETS_MAX)
		return NULL;

	struct unix_socket *self = alloc(struct unix_socket);

	socket_count++;
	socket_init(&self->socket, &unix_ops, AF_UNIX, type);
	self->stack = stack;
	self->refs = 1;
	list_append(&stack->unix_sockets, &self->link);
	return self;
}

static void unix_put(struct unix_socket *self)
{
	if (!self || --self->refs)
		return;
	unix_name_put(self->name);
	free(self);
	socket_count--;
}

int unix_create(struct task *t, int type, int protocol, struct socket **made)
{
	if (protocol && protocol != PF_UNIX)
		return -EPROTONOSUPPORT;
	if (type == SOCK_RAW)
		type = SOCK_DGRAM;
	if (type != SOCK_STREAM && type != SOCK_DGRAM && type != SOCK_SEQPACKET)
		return -ESOCKTNOSUPPORT;

	struct unix_socket *self = unix_new(task_net(t), type);

	if (!self)
		return -ENFILE;
	*made = &self->socket;
	return 0;
}

static struct ucred effective_identity(struct task *t)
{
	const struct creds *creds = task_creds(t);

	return (struct ucred){ task_pid(t), creds->uid.effective, creds->gid.effective };
}

static void set_peer(struct unix_socket *self, struct unix_socket *peer)
{
	if (peer)
		peer->refs++;
	waiter_remove(&self->room_relay);
	unix_put(self->peer);
	self->peer = peer;
}

static void unix_pair(struct task *t, struct socket *first, struct socket *second)
{
	set_peer(unix_of(first), unix_of(second));
	set_peer(unix_of(second), unix_of(first));
	first->peer = second->peer = effective_identity(t);
}

void unix_repoint(struct unix_socket *self, struct unix_socket *peer)
{
	struct unix_socket *old = self->peer;

	if (old == peer)
		return;
	if (old && old != self && old->peer == self && self->packet_count) {
		old->socket.error = ECONNRESET;
		wake_up(&old->socket.waiters, POLLERR);
	}
	set_peer(self, peer);
	wake_up(&self->socket.waiters, POLLOUT);
	if (old)
		unix_purge(self);
}

static int connect_datagram(struct unix_socket *self, struct unix_socket *target)
{
	if (target->peer && target->peer != self)
		return -EPERM;
	unix_repoint(self, target);
	return 0;
}

static int connect_to_listener(struct task *t, struct unix_socket *self,
			       struct unix_socket *listener)
{
	if (!listener->socket.listening || listener->reading_shut)
		return -ECONNREFUSED;
	if (listener->pending_count > listener->backlog) {
		task_wait_on(t, &listener->room, POLLOUT);
		return -EAGAIN;
	}
	if (self->peer || self->socket.listening)
		return self->peer ? -EISCONN : -EINVAL;

	struct unix_socket *server = unix_new(self->stack, self->socket.type);

	if (!server)
		return -ENFILE;
	unix_pair(t, &self->socket, &server->socket);
	self->socket.peer = listener->socket.peer;
	server->socket.switches = listener->socket.switches & 1ULL << SO_PASSCRED;
	server->name = unix_name_get(listener->name);
	server->listener = listener;
	list_append(&listener->pending, &server->pending_link);
	listener->pending_count++;
	wake_up(&listener->socket.waiters, POLLIN);
	return 0;
}

static int unix_connect(struct task *t, struct socket *socket, const struct socket_address *address)
{
	struct unix_socket *self = unix_of(socket), *target;
	bool datagram = socket->type == SOCK_DGRAM;

	if (datagram && address->length >= sizeof(sa_family_t) && address->family == AF_UNSPEC) {
		unix_repoint(self, NULL);
		return 0;
	}

	int err = unix_autobind_if_due(self);

	if (!err)
		err = unix_find(t, self, address, &target);
	if (err)
		return err;
	return datagram ? connect_datagram(self, target) : connect_to_listener(t, self, target);
}

static int unix_listen(struct task *t, struct socket *socket, unsigned backlog)
{
	struct unix_socket *self = unix_of(socket);

	if (socket->type == SOCK_DGRAM)
		return -EOPNOTSUPP;
	if (!self->name || self->peer)
		return -EINVAL;
	socket->listening = true;
	socket->peer = effective_identity(t); /* what clients will see */
	self->backlog = backlog;
	wake_up(&self->room, POLLOUT);
	return 0;
}

static struct unix_socket *take_pending(struct unix_socket *self)
{
	struct unix_socket *server = list_first(&self->pending, struct unix_socket, pending_link);

	if (server) {
		list_remove(&server->pending_link);
		self->pending_count--;
		server->listener = NULL;
		unix_adopt_rights(server);
	}
	return server;
}

static int unix_accept(struct socket *socket, int flags, struct socket **accepted)
{
	struct unix_socket *self = unix_of(socket);

	if (!socket->listening)
		return socket->type == SOCK_DGRAM ? -EOPNOTSUPP : -EINVAL;

	struct unix_socket *server = take_pending(self);

	if (!server)
		return self->reading_shut && !(flags & MSG_DONTWAIT) ? -EINVAL : -EAGAIN;
	wake_up(&self->room, POLLOUT);
	*accepted = &server->socket;
	return 0;
}

static int unix_get_name(struct socket *socket, enum socket_end end, struct socket_address *address)
{
	const struct unix_socket *named = end == END_OWN ? unix_of(socket) : unix_of(socket)->peer;

	if (!named)
		return -ENOTCONN;
	if (named->name)
		*address = named->name->address;
	else
		*address = (struct socket_address){ sizeof(sa_family_t), .family = AF_UNIX };
	return 0;
}

static void shut(struct unix_socket *self, bool reading, bool writing)
{
	self->reading_shut |= reading;
	self->writing_shut |= writing;
	wake_up(&self->socket.waiters, ANY_CHANGE);
	wake_up(&self->room, POLLOUT);
}

static int unix_shutdown(struct socket *socket, bool reading, bool writing)
{
	struct unix_socket *self = unix_of(socket);

	shut(self, reading, writing);
	if (self->peer && socket->type != SOCK_DGRAM)
		shut(self->peer, writing, reading);
	return 0;
}

static uint32_t unix_poll(struct socket *socket)
{
	struct unix_socket *self = unix_of(socket);
	uint32_t events = 0;

	if (self->packet_count || self->pending_count)
		events |= POLLIN;
	if (self->reading_shut)
		events |= POLLIN | POLLRDHUP | (self->writing_shut ? POLLHUP : 0);
	if (socket->listening)
		return events;
	if (!self->peer && socket->type != SOCK_DGRAM)
		events |= POLLHUP;
	return unix_watch_room(self) ? events | POLLOUT | POLLWRBAND : events;
}

/* `reset` tells the peer that what it sent was lost. */
static void close_one(struct unix_socket *self, bool reset)
{
	if (self->peer && self->socket.type != SOCK_DGRAM) {
		if (reset)
			self->peer->socket.error = ECONNRESET;
		shut(self->peer, true, true);
	}
	self->closed = true;
	list_remove(&self->link);
	set_peer(self, NULL);
	unix_unbind(self);
	unix_purge(self);
	wait_queue_destroy(&self->room);
	unix_put(self);
}

static void unix_close(struct socket *socket)
{
	struct unix_socket *self = unix_of(socket), *server;

	while ((server = take_pending(self)))
		close_one(server, true);
	close_one(self, self->packet_count);
}

static const struct socket_ops unix_ops = {
	.bind = unix_bind,
	.connect = unix_connect,
	.listen = unix_listen,
	.accept = unix_accept,
	.name = unix_get_name,
	.shutdown = unix_shutdown,
	.send = unix_send,
	.receive = unix_receive,
	.poll = unix_poll,
	.queued = unix_queued,
	.pair = unix_pair,
	.close = unix_close,
};
