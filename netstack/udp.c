#include "netstack/udp.h"

#include "base/alloc.h"
#include "netstack/dns.h"
#include "netstack/shared.h"

#define LONGEST_V4 65507
#define LONGEST_V6 65527

static const struct socket_ops udp_ops;

struct socket *udp_new(struct net_stack *stack, int family, uid_t owner)
{
	struct udp_socket *self = alloc(struct udp_socket);

	socket_init(&self->inet.socket, &udp_ops, family, SOCK_DGRAM);
	inet_init(&self->inet, stack, owner);
	return &self->inet.socket;
}

static int route(struct inet_socket *self, struct in6_addr *destination, struct in6_addr *source)
{
	int err = inet_route(self, destination, source);

	if (err)
		return err;
	if (route_is_broadcast(destination) && !socket_switch(&self->socket, SO_BROADCAST))
		return -EACCES;
	return self->holds_port || !port_take(self, 0) ? 0 : -EADDRNOTAVAIL;
}

/* Succeeds for any address, since getaddrinfo(3) sorts its results by what this picks. */
static int udp_connect(struct task *t, struct socket *socket, const struct socket_address *address)
{
	struct inet_socket *self = inet_of(socket);
	struct in6_addr source;
	struct endpoint to;

	if (address->length >= sizeof(address->family) && address->family == AF_UNSPEC) {
		inet_disconnect(self);
		if (!self->holds_port)
			self->local.port = 0;
		return 0;
	}

	int err = inet_import(self, address, true, &to);

	if (!err)
		err = route(self, &to.address, &source);
	if (err)
		return err;
	if (ip_is_any(&self->local.address))
		self->local.address = source;
	self->remote = to;
	self->has_remote = true;
	return 0;
}

void udp_enqueue(struct inet_socket *receiver, struct datagram *datagram)
{
	struct socket *socket = &receiver->socket;

	if (datagram_enqueue(&udp_of(socket)->received, datagram, socket->receive_buffer))
		wake_up(&socket->waiters, POLLIN);
}

bool udp_deliver(struct net_stack *stack, struct datagram *datagram)
{
	struct inet_socket *receiver = port_lookup(&stack->udp, &datagram->from, &datagram->to);

	if (receiver)
		udp_enqueue(receiver, datagram);
	return receiver;
}

/* Of an option that IPv6 has a twin of, which follows it. */
static int setting_for(const struct inet_socket *self, enum inet_setting v4,
		       const struct endpoint *to)
{
	return self->settings[v4 + !ip_is_v4(&to->address)];
}

static void spread(struct inet_socket *self, const struct datagram *datagram)
{
	const struct endpoint *to = &datagram->to;
	bool multicast = ip_is_multicast(&to->address);

	if (multicast && !setting_for(self, SETTING_MULTICAST_LOOP, to))
		return;
	port_for_each(receiver, self->table, to->port) {
		if (port_accepts(receiver, &datagram->from, to) &&
		    (!multicast || inet_in_group(receiver, &to->address)))
			udp_enqueue(receiver, datagram_copy(datagram));
	}
}

void udp_bounce(struct inet_socket *self, const struct datagram *datagram)
{
	struct socket *socket = &self->socket;

	if (setting_for(self, SETTING_REPORT_ERRORS, &datagram->to))
		datagram_enqueue(&udp_of(socket)->bounced, datagram_copy(datagram),
				 socket->receive_buffer);
	else if (!self->has_remote || !endpoint_equal(&self->remote, &datagram->to))
		return;
	socket->error = ECONNREFUSED;
	wake_up(&socket->waiters, POLLERR);
}

static int refuse(struct net_stack *stack, const struct endpoint *to)
{
	struct target target;

	if (!names_target(&stack->names, &to->address, to->port, &target))
		uplink_report_datagram(&stack->uplink, &target);
	return -EACCES;
}

/* May take the datagram. */
static int transmit(struct inet_socket *self, struct datagram **datagram)
{
	const struct endpoint *to = &(*datagram)->to;

	if (dns_is_server(to))
		dns_serve_datagram(self->stack, *datagram);
	else if (ip_is_multicast(&to->address) || route_is_broadcast(&to->address))
		spread(self, *datagram);
	else if (route_is_local(&to->address) && udp_deliver(self->stack, *datagram))
		*datagram = NULL;
	else if (shared_carries(&to->address))
		return shared_send(self, *datagram);
	else if (!route_is_local(&to->address))
		return refuse(self->stack, to);
	else
		udp_bounce(self, *datagram);
	return 0;
}

static int find_destination(const struct inet_socket *self, struct socket_address *address,
			    struct endpoint *to)
{
	if (address->length && address->family == AF_UNSPEC && self->socket.family == AF_INET)
		address->family = AF_INET;
	if (!address->length || address->family == AF_UNSPEC) {
		*to = self->remote;
		return self->has_remote ? 0 : -EDESTADDRREQ;
	}

	int err = inet_import(self, address, true, to);

	return err || to->port ? err : -EINVAL;
}

static ssize_t udp_send(struct socket *socket, struct socket_message *message, int flags)
{
	struct inet_socket *self = inet_of(socket);
	size_t length = message->io.left;
	struct endpoint from, to;

	if (flags & MSG_OOB)
		return -EOPNOTSUPP;

	int err = find_destination(self, &message->address, &to);

	if (!err)
		err = route(self, &to.address, &from.address);
	if (!err && length > (ip_is_v4(&to.address) ? LONGEST_V4 : LONGEST_V6))
		err = -EMSGSIZE;
	if (!err)
		err = socket_take_error(socket);
	if (err || udp_of(socket)->writing_shut)
		return err ? err : -EPIPE;

	scoped_free struct datagram *datagram = datagram_new(length);

	from.port = self->local.port;
	datagram->from = from;
	datagram->to = to;
	datagram->hops = setting_for(self, SETTING_HOPS, &to);
	datagram->class = setting_for(self, SETTING_TOS, &to);
	err = udp_control_apply(message, datagram);
	if (!err && io_copy_in(&message->io, datagram->bytes, length) != (ssize_t)length)
		err = -EFAULT;
	if (!err)
		err = transmit(self, &datagram);
	return err ? err : (ssize_t)length;
}

static ssize_t receive_error(struct udp_socket *self, struct socket_message *message)
{
	const struct datagram *datagram = datagram_first(&self->bounced);

	if (!datagram)
		return -EAGAIN;
	inet_export(&self->inet, &datagram->to, &message->address);
	udp_control_describe_error(&self->inet, datagram, message);
	message->flags |= MSG_ERRQUEUE;

	ssize_t got = datagram_receive(&self->bounced, message, 0);

	self->inet.socket.error = datagram_first(&self->bounced) ? ECONNREFUSED : 0;
	return got;
}

static ssize_t udp_receive(struct socket *socket, struct socket_message *message, int flags)
{
	struct udp_socket *self = udp_of(socket);
	const struct datagram *datagram = datagram_first(&self->received);

	if (flags & MSG_ERRQUEUE)
		return receive_error(self, message);
	if (socket->error)
		return socket_take_error(socket);
	if (!datagram)
		return self->reading_shut && !(flags & MSG_DONTWAIT) ? 0 : -EAGAIN;
	inet_export(&self->inet, &datagram->from, &message->address);
	udp_control_describe(&self->inet, datagram, message);
	return datagram_receive(&self->received, message, flags);
}

/* It takes effect, and wakes readers, even when it fails. */
static int udp_shutdown(struct socket *socket, bool reading, bool writing)
{
	struct udp_socket *self = udp_of(socket);

	self->reading_shut |= reading;
	self->writing_shut |= writing;
	wake_up(&socket->waiters, WAKE_ANY);
	return self->inet.has_remote ? 0 : -ENOTCONN;
}

static uint32_t udp_poll(struct socket *socket)
{
	const struct udp_socket *self = udp_of(socket);
	uint32_t events = POLLOUT | POLLWRBAND;

	if (datagram_first(&self->received))
		events |= POLLIN;
	if (datagram_first(&self->bounced))
		events |= POLLERR;
	if (self->reading_shut)
		events |= POLLIN | POLLRDHUP | (self->writing_shut ? POLLHUP : 0);
	return events;
}

static long udp_queued(struct socket *socket, bool sent)
{
	const struct datagram *first = datagram_first(&udp_of(socket)->received);

	return first && !sent ? (long)first->length : 0;
}

static void udp_close(struct socket *socket)
{
	struct udp_socket *self = udp_of(socket);

	datagram_purge(&self->received);
	datagram_purge(&self->bounced);
	inet_destroy(&self->inet);
	free(self);
}

static const struct socket_ops udp_ops = {
	.bind = inet_bind,
	.connect = udp_connect,
	.listen = socket_no_listen,
	.accept = socket_no_accept,
	.name = inet_name,
	.shutdown = udp_shutdown,
	.send = udp_send,
	.receive = udp_receive,
	.poll = udp_poll,
	.queued = udp_queued,
	.get_option = inet_get_option,
	.set_option = inet_set_option,
	.close = udp_close,
};
