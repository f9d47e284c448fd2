/* netstack/inet.h - what TCP and UDP sockets share: addresses, ports and options, after ip(7) and
 * ipv6(7). Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "netstack/interface.h"
#include "netstack/socket.h"
#include "netstack/stack.h"

/* Linux's net.ipv4.ip_local_port_range. */
#define EPHEMERAL_FIRST 32768
#define EPHEMERAL_LAST	60999
#define DEFAULT_HOPS	64

/* Options that are one number. Those with a name here have an effect; the rest of the table in
 * inet_options.c tune packets, of which there are none. */
enum inet_setting {
	SETTING_V6_ONLY,
	SETTING_FREEBIND,
	SETTING_TOS,
	SETTING_CLASS,
	SETTING_REPORT_ERRORS,
	SETTING_REPORT_ERRORS_V6,
	SETTING_REPORT_DESTINATION,
	SETTING_REPORT_DESTINATION_V6,
	SETTING_REPORT_HOPS,
	SETTING_REPORT_HOPS_V6,
	SETTING_REPORT_TOS,
	SETTING_REPORT_CLASS,
	SETTING_HOPS,
	SETTING_HOPS_V6,
	SETTING_MULTICAST_LOOP,
	SETTING_MULTICAST_LOOP_V6,
	SETTING_NAMED,
	SETTING_COUNT = SETTING_NAMED + 24,
};

/* Part of a protocol's own struct. */
struct inet_socket {
	struct socket socket;
	struct net_stack *stack;
	struct port_table *table;
	struct list link;	   /* in table->sockets */
	struct map_link port_link; /* in table->bound, while `holds_port` */
	uint64_t serial;
	uid_t owner;

	struct endpoint local, remote;
	bool holds_port;		  /* an accepted connection does not */
	bool address_chosen, port_chosen; /* by bind, so they outlast a connection */
	bool has_remote;
	bool port_shared; /* see netstack/shared.h */
	struct map_link shared_link;

	int settings[SETTING_COUNT];
	struct in6_addr *groups; /* the multicast groups that it has joined */
	size_t group_count;
};

static inline struct inet_socket *inet_of(struct socket *socket)
{
	return container_of(socket, struct inet_socket, socket);
}

/* inet.c */

must_check int inet_create(struct task *t, int family, int type, int protocol,
			   struct socket **made);
bool inet_exhausted(void);
/* `self` must be zeroed but for its `socket`. */
void inet_init(struct inet_socket *self, struct net_stack *stack, uid_t owner);
void inet_destroy(struct inet_socket *self);

/* Reads a guest's address. With `lenient`, an IPv6 socket takes an IPv4 one too. */
must_check int inet_import(const struct inet_socket *self, const struct socket_address *address,
			   bool lenient, struct endpoint *endpoint);
void inet_export(const struct inet_socket *self, const struct endpoint *endpoint,
		 struct socket_address *address);
must_check int inet_bind(struct task *t, struct socket *socket,
			 const struct socket_address *address);
int inet_name(struct socket *socket, enum socket_end end, struct socket_address *address);
/* Finds the source for traffic to `destination`, and makes a wildcard there this machine. */
must_check int inet_route(const struct inet_socket *self, struct in6_addr *destination,
			  struct in6_addr *source);
/* Forgets the peer, and what connecting to it had picked. */
void inet_disconnect(struct inet_socket *self);

/* ports.c */

/* Takes `port`, or a free one for 0, at the socket's local address. 0 or -EADDRINUSE. */
must_check int port_take(struct inet_socket *self, uint16_t port);
void port_release(struct inet_socket *self);
/* Whether another socket has a claim to the port that excludes this one's. */
bool port_contested(const struct inet_socket *self, uint16_t port);
/* A number from the ephemeral range, which may be in use. */
uint16_t port_next_ephemeral(struct port_table *table);
/* Whether a socket takes a connection or a datagram between these two. */
bool port_accepts(const struct inet_socket *self, const struct endpoint *from,
		  const struct endpoint *to);
/* Of those that do, the one that gets it, or NULL. */
struct inet_socket *port_lookup(const struct port_table *table, const struct endpoint *from,
				const struct endpoint *to);

#define port_for_each(item, table, port) \
	map_for_each_match(item, &(table)->bound, hash_number(port), struct inet_socket, port_link)

/* inet_options.c */

void inet_reset_settings(struct inet_socket *self);
bool inet_in_group(const struct inet_socket *self, const struct in6_addr *group);
must_check int inet_get_option(struct socket *socket, int level, int option,
			       struct option_value *value);
must_check int inet_set_option(struct socket *socket, int level, int option,
			       const struct option_value *value);
