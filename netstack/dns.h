/* netstack/dns.h - the box's name server, on port 53 of its router's address.
 * It resolves nothing. It asks the host side whether a name is allowed, and answers with an address
 * from netstack/names.h. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "netstack/datagram.h"
#include "netstack/stack.h"

bool dns_is_server(const struct endpoint *endpoint);
void dns_serve_datagram(struct net_stack *stack, const struct datagram *datagram);
/* Takes over the server's end of a connection. */
void dns_serve_stream(struct net_stack *stack, struct socket *socket);
