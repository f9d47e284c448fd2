/* netstack/shared.h - a container's network, which it shares with sidecars and neighbours.
 *
 * Sockets stay the box's own. For each listener, and each UDP socket that is bound or has sent
 * outside, the host side holds the same port in the container's network namespace. Connections to
 * it come over the link, and datagrams cross a pair of their own; see base/container.h.
 * Runs under the kernel lock. Host syscalls: read, write, and those of base/container.c. */
#pragma once

#include "base/container.h"
#include "netstack/datagram.h"
#include "netstack/inet.h"

/* Gives the box the container's addresses. Without this, the rest does nothing. */
void shared_network_start(const struct boot_container *given);
bool network_is_shared(void);
/* Whether an allowlist holds: the box's own DNS then answers for every name server. */
bool shared_names_checked(void);

/* The socket holds its port in the box. Returns 0 or a negative errno. */
must_check int shared_port_take(struct inet_socket *self);
void shared_port_release(struct inet_socket *self);

/* Whether a datagram may leave for an address that no socket of the box takes it at. */
bool shared_carries(const struct in6_addr *destination);
must_check int shared_send(struct inet_socket *self, const struct datagram *datagram);
