#include "netstack/inet.h"

#include <string.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "netstack/shared.h"
#include "netstack/tcp.h"
#include "netstack/udp.h"

/* Counts connections that wait to be accepted too, which have no file. */
#define SOCKETS_MAX bounded(1 << 18, 2048)
/* RFC 2133's sockaddr_in6 had no scope. */
#define SHORTEST_V6 offsetof(struct sockaddr_in6, sin6_scope_id)

static size_t socket_count;

bool inet_exhausted(void)
{
	return socket_count >= SOCKETS_MAX;
}

int inet_create(struct task *t, int family, int type, int protocol, struct socket **made)
{
	uid_t owner = task_creds(t)->uid.fs;

	if (protocol < 0 || protocol >= IPPROTO_MAX)
		return -EINVAL;
	if (type == SOCK_RAW)
		return protocol ? -EPERM : -EPROTONOSUPPORT;
	if (type != SOCK_STREAM && type != SOCK_DGRAM)
		return -ESOCKTNOSUPPORT;
	/* As when net.ipv4.ping_group_range admits nobody. */
	if (type == SOCK_DGRAM && protocol == (family == AF_INET ? IPPROTO_ICMP : IPPROTO_ICMPV6))
		return -EACCES;
	if (protocol && protocol != (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP))
		return -EPROTONOSUPPORT;
	if (inet_exhausted())
		return -ENFILE;
	*made = type == SOCK_STREAM ? &tcp_new(task_net(t), family, owner)->inet.socket
				    : udp_new(task_net(t), family, owner);
	return 0;
}

void inet_init(struct inet_socket *self, struct net_stack *stack, uid_t owner)
{
	static uint64_t last_serial;
	bool stream = self->socket.type == SOCK_STREAM;

	self->socket.protocol = stream ? IPPROTO_TCP : IPPROTO_UDP;
	self->stack = stack;
	self->table = stream ? &stack->tcp : &stack->udp;
	self->serial = ++last_serial;
	self->owner = owner;
	self->local.address = self->remote.address = ip_any(self->socket.family);
	inet_reset_settings(self);
	list_append(&self->table->sockets, &self->link);
	socket_count++;
}

void inet_destroy(struct inet_socket *self)
{
	port_release(self);
	list_remove(&self->link);
	free(self->groups);
	socket_count--;
}

int inet_import(const struct inet_socket *self, const struct socket_address *address, bool lenient,
		struct endpoint *endpoint)
{
	bool v4 = self->socket.family == AF_INET || (lenient && address->family == AF_INET);

	if (address->length < (v4 ? sizeof(address->v4) : SHORTEST_V6))
		return -EINVAL;
	if (address->family != (v4 ? AF_INET : AF_INET6))
		return -EAFNOSUPPORT;
	endpoint->address =
		v4 ? ip_from_v4(ntohl(address->v4.sin_addr.s_addr)) : address->v6.sin6_addr;
	endpoint->port = ntohs(address->v4.sin_port);
	return 0;
}

void inet_export(const struct inet_socket *self, const struct endpoint *endpoint,
		 struct socket_address *address)
{
	uint16_t port = htons(endpoint->port);

	if (self->socket.family == AF_INET) {
		address->length = sizeof(address->v4);
		address->v4 =
			(struct sockaddr_in){ AF_INET, port,
					      .sin_addr = { endpoint->address.s6_addr32[3] } };
	} else {
		address->length = sizeof(address->v6);
		address->v6 =
			(struct sockaddr_in6){ AF_INET6, port, .sin6_addr = endpoint->address };
	}
}

static int check_bindable(const struct inet_socket *self, const struct in6_addr *address)
{
	if (ip_is_v4(address) && self->settings[SETTING_V6_ONLY])
		return -EINVAL;
	if (ip_is_multicast(address))
		return self->socket.type == SOCK_STREAM && !ip_is_v4(address) ? -EINVAL : 0;
	if (ip_is_any(address) || route_is_local(address) || route_is_broadcast(address))
		return 0;
	return self->settings[SETTING_FREEBIND] ? 0 : -EADDRNOTAVAIL;
}

int inet_bind(struct task *t, struct socket *socket, const struct socket_address *address)
{
	struct inet_socket *self = inet_of(socket);
	struct socket_address given = *address;
	struct endpoint wanted;

	/* Old programs leave the family out of a wildcard. */
	if (socket->family == AF_INET && given.family == AF_UNSPEC && !given.v4.sin_addr.s_addr)
		given.family = AF_INET;

	int err = inet_import(self, &given, false, &wanted);

	if (!err)
		err = check_bindable(self, &wanted.address);
	if (err)
		return err;
	if (wanted.port && wanted.port < IPPORT_RESERVED &&
	    !creds_capable(task_creds(t), CAP_NET_BIND_SERVICE))
		return -EACCES;
	if (self->holds_port || self->has_remote)
		return -EINVAL;
	self->local.address = wanted.address;
	err = port_take(self, wanted.port);
	self->address_chosen = !ip_is_any(&wanted.address);
	self->port_chosen = wanted.port;
	if (!err && socket->type == SOCK_DGRAM)
		err = shared_port_take(self);
	if (err) {
		self->address_chosen = self->port_chosen = false;
		self->local.port = 0;
		inet_disconnect(self);
	}
	return err;
}

int inet_name(struct socket *socket, enum socket_end end, struct socket_address *address)
{
	const struct inet_socket *self = inet_of(socket);

	if (end == END_PEER && !self->remote.port)
		return -ENOTCONN;
	inet_export(self, end == END_OWN ? &self->local : &self->remote, address);
	return 0;
}

int inet_route(const struct inet_socket *self, struct in6_addr *destination,
	       struct in6_addr *source)
{
	const struct in6_addr *local = &self->local.address;
	bool bound = route_is_local(local);

	if (ip_is_any(destination) && ip_is_v4(local))
		*destination = bound ? *local : ip_loopback(AF_INET);
	else if (ip_is_any(destination))
		*destination = ip_loopback(ip_family(destination));
	if (ip_is_v4(destination) && self->settings[SETTING_V6_ONLY])
		return -ENETUNREACH;
	if (!IN6_IS_ADDR_UNSPECIFIED(local) && ip_is_v4(local) != ip_is_v4(destination))
		return ip_is_v4(local) ? -EAFNOSUPPORT : -ENETUNREACH;
	*source = bound ? *local : route_source(destination);
	if (ip_is_loopback(source) && !route_is_local(destination) &&
	    !ip_is_multicast(destination) && !route_is_broadcast(destination))
		return ip_is_v4(source) ? -EINVAL : -ENETUNREACH;
	return 0;
}

void inet_disconnect(struct inet_socket *self)
{
	self->has_remote = false;
	self->remote = (struct endpoint){ .address = ip_any(self->socket.family) };
	if (!self->address_chosen)
		self->local.address = ip_any(self->socket.family);
	if (!self->port_chosen)
		port_release(self);
}
