#include "netstack/stack.h"

#include "base/alloc.h"
#include "netstack/tcp.h"

struct net_stack *net_stack_new(const uint16_t *host_ports, size_t host_port_count,
				void (*want_link)(void))
{
	struct net_stack *stack = alloc(struct net_stack);

	stack->uplink = (struct uplink){
		.link.fd = -1,
		.want = want_link,
		.incoming = tcp_uplink_incoming,
		.host_ports = host_ports,
		.host_port_count = host_port_count,
	};
	return stack;
}
