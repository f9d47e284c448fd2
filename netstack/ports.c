/* netstack/ports.c - who holds which port, and who gets what is sent there.
 * Connections are joined by pointers, so only listeners are ever looked up, and the table has no
 * accepted connections in it. A search costs as much as the sockets bound to that one port. */
#include <sys/random.h>

#include "netstack/inet.h"
#include "netstack/shared.h"

#define EPHEMERAL_COUNT (EPHEMERAL_LAST - EPHEMERAL_FIRST + 1)

static bool covers(const struct inet_socket *self, const struct in6_addr *address)
{
	const struct in6_addr *local = &self->local.address;

	if (!ip_is_any(local))
		return ip_equal(local, address);
	if (ip_is_v4(local))
		return ip_is_v4(address);
	return !ip_is_v4(address) || !self->settings[SETTING_V6_ONLY];
}

static bool both_switch(const struct inet_socket *a, const struct inet_socket *b, int option)
{
	return socket_switch(&a->socket, option) && socket_switch(&b->socket, option);
}

static bool excludes(const struct inet_socket *holder, const struct inet_socket *self)
{
	if (both_switch(holder, self, SO_REUSEADDR) && !holder->socket.listening)
		return false;
	if (both_switch(holder, self, SO_REUSEPORT) && holder->owner == self->owner)
		return false;
	return covers(holder, &self->local.address) || covers(self, &holder->local.address);
}

bool port_contested(const struct inet_socket *self, uint16_t port)
{
	port_for_each(holder, self->table, port) {
		if (holder != self && excludes(holder, self))
			return true;
	}
	return false;
}

/* In turn, so that a port stays unused for as long as can be after its release. */
uint16_t port_next_ephemeral(struct port_table *table)
{
	uint16_t *last = &table->last_ephemeral;

	if (!*last && getrandom(last, sizeof(*last), GRND_NONBLOCK) < 0)
		*last = 0;
	*last = *last % EPHEMERAL_COUNT + 1;
	return EPHEMERAL_FIRST + *last - 1;
}

static uint16_t free_port(struct net_stack *stack, struct port_table *table)
{
	for (int i = 0; i < EPHEMERAL_COUNT; i++) {
		uint16_t port = port_next_ephemeral(table);

		if (!map_match(&table->bound, NULL, hash_number(port)) &&
		    !uplink_has_host_port(&stack->uplink, port))
			return port;
	}
	return 0;
}

int port_take(struct inet_socket *self, uint16_t port)
{
	if (port ? port_contested(self, port) : !(port = free_port(self->stack, self->table)))
		return -EADDRINUSE;
	self->local.port = port;
	self->holds_port = true;
	map_insert(&self->table->bound, &self->port_link, hash_number(port));
	return 0;
}

void port_release(struct inet_socket *self)
{
	shared_port_release(self);
	if (self->holds_port)
		map_remove(&self->table->bound, &self->port_link);
	self->holds_port = false;
}

bool port_accepts(const struct inet_socket *self, const struct endpoint *from,
		  const struct endpoint *to)
{
	if (!covers(self, &to->address))
		return false;
	if (self->socket.type == SOCK_STREAM)
		return self->socket.listening;
	return !self->has_remote || (ip_equal(&self->remote.address, &from->address) &&
				     (!self->remote.port || self->remote.port == from->port));
}

/* The closest match wins. Among equals it is the newest, or under SO_REUSEPORT one that depends on
 * the source alone. */
static uint64_t rank(const struct inet_socket *self, const struct endpoint *from)
{
	uint64_t closeness = self->has_remote << 2 | !ip_is_any(&self->local.address) << 1 |
			     (self->socket.family == AF_INET);
	uint64_t order = self->serial;

	if (socket_switch(&self->socket, SO_REUSEPORT))
		order = hash_bytes(&from->address, sizeof(from->address), order << 16 | from->port);
	return closeness << 61 | (order & (UINT64_MAX >> 3));
}

struct inet_socket *port_lookup(const struct port_table *table, const struct endpoint *from,
				const struct endpoint *to)
{
	struct inet_socket *best = NULL;

	port_for_each(holder, table, to->port) {
		if (port_accepts(holder, from, to) &&
		    (!best || rank(holder, from) > rank(best, from)))
			best = holder;
	}
	return best;
}
