/* netstack/udp.h - UDP within the box, after udp(7). No datagram leaves it.
 * A send delivers at once, or drops, so it never waits. Runs under the kernel lock.
 * Host syscalls: none. */
#pragma once

#include "netstack/datagram.h"
#include "netstack/inet.h"

struct udp_socket {
	struct inet_socket inet;
	struct datagram_queue received;
	struct datagram_queue bounced; /* its own that found nobody, under IP_RECVERR */
	bool reading_shut, writing_shut;
};

static inline struct udp_socket *udp_of(struct socket *socket)
{
	return container_of(socket, struct udp_socket, inet.socket);
}

struct socket *udp_new(struct net_stack *stack, int family, uid_t owner);
/* Takes the datagram over. */
void udp_enqueue(struct inet_socket *receiver, struct datagram *datagram);
/* What a "port unreachable" does. */
void udp_bounce(struct inet_socket *self, const struct datagram *datagram);
/* Hands a datagram to the socket at its `to`, and takes it over. False, and it does not, if there
 * is none. */
bool udp_deliver(struct net_stack *stack, struct datagram *datagram);

/* udp_control.c: ancillary data. */

/* Applies a send's to the datagram. */
must_check int udp_control_apply(const struct socket_message *message, struct datagram *datagram);
/* Adds what the socket has asked to be told of a datagram. */
void udp_control_describe(const struct inet_socket *self, const struct datagram *datagram,
			  struct socket_message *message);
/* Adds the ICMP error that a bounced one would have met. */
void udp_control_describe_error(const struct inet_socket *self, const struct datagram *datagram,
				struct socket_message *message);
