#include "netstack/shared.h"

#include <string.h>

#include "base/alloc.h"
#include "netstack/udp.h"

static const struct boot_container *container;
static struct map holders; /* by serial */
static struct host_watch datagrams;

/* Guarded by the kernel lock. */
static struct {
	struct datagram_header header;
	char bytes[DATAGRAM_MAX_BYTES];
} packet;

bool network_is_shared(void)
{
	return container;
}

bool shared_names_checked(void)
{
	return container && container->names_checked;
}

int shared_port_take(struct inet_socket *self)
{
	if (!container || self->port_shared)
		return 0;

	const bool is_udp = self->socket.type == SOCK_DGRAM;
	const struct container_request request = {
		.type = ASK_PORT,
		.flags = (is_udp ? PORT_DATAGRAMS : 0) |
			 (is_udp && !self->port_chosen ? PORT_ANY_WILL_DO : 0) |
			 (self->settings[SETTING_V6_ONLY] ? PORT_V6_ONLY : 0) |
			 (socket_switch(&self->socket, SO_REUSEPORT) ||
					  (is_udp && socket_switch(&self->socket, SO_REUSEADDR))
				  ? PORT_SHARED
				  : 0),
		.id = self->serial,
		.address = self->address_chosen ? self->local.address : ip_any(self->socket.family),
		.port = self->local.port,
	};
	const int error = container_ask(&request);

	/* An address that only the box has: nothing outside could reach it. */
	if (error)
		return error == -EADDRNOTAVAIL || error == -EAFNOSUPPORT ? 0 : error;
	self->port_shared = true;
	map_insert(&holders, &self->shared_link, hash_number(self->serial));
	return 0;
}

void shared_port_release(struct inet_socket *self)
{
	if (!self->port_shared)
		return;
	self->port_shared = false;
	map_remove(&holders, &self->shared_link);
	container_ask(&(struct container_request){ .type = ASK_RELEASE_PORT, .id = self->serial });
}

bool shared_carries(const struct in6_addr *destination)
{
	return container && (!container->names_checked || ip_is_loopback(destination));
}

int shared_send(struct inet_socket *self, const struct datagram *datagram)
{
	const int error = shared_port_take(self);

	if (error || !self->port_shared)
		return error ?: -ENETUNREACH;
	packet.header = (struct datagram_header){ .id = self->serial,
						  .peer = datagram->to.address,
						  .peer_port = datagram->to.port };
	memcpy(packet.bytes, datagram->bytes, datagram->length);
	if (write(datagrams.fd, &packet, sizeof(packet.header) + datagram->length) < 0 &&
	    errno != EAGAIN)
		return -ENETDOWN;
	return 0;
}

static void deliver(size_t length)
{
	struct inet_socket *receiver =
		map_find(&holders, hash_number(packet.header.id), struct inet_socket, shared_link);

	if (!receiver || receiver->socket.type != SOCK_DGRAM)
		return;

	const struct endpoint from = { packet.header.peer, packet.header.peer_port };
	struct endpoint to = receiver->local;

	if (ip_is_any(&to.address))
		to.address = route_source(&from.address);

	scoped_free struct datagram *datagram = datagram_new(length);

	datagram->from = packet.header.refused ? to : from;
	datagram->to = packet.header.refused ? from : to;
	datagram->hops = DEFAULT_HOPS;
	memcpy(datagram->bytes, packet.bytes, length);
	if (packet.header.refused)
		udp_bounce(receiver, datagram);
	else if (port_accepts(receiver, &from, &to))
		udp_enqueue(receiver, take(datagram));
}

static void on_datagrams(struct host_watch *watch, uint32_t events)
{
	for (ssize_t got;
	     (got = read(watch->fd, &packet, sizeof(packet))) >= (ssize_t)sizeof(packet.header);)
		deliver(got - sizeof(packet.header));
}

void shared_network_start(const struct boot_container *given)
{
	container = given;
	if (given->v4.prefix)
		interface_set_address(&(struct subnet){ given->v4.address, given->v4.prefix });
	if (given->v6.prefix)
		interface_set_address(&(struct subnet){ given->v6.address, given->v6.prefix });
	datagrams = (struct host_watch){ given->datagram_fd, on_datagrams };
	if (host_watch_start(&datagrams, POLLIN))
		die("cannot listen to the container's network");
}
