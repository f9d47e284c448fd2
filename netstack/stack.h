/* netstack/stack.h - what the sockets of one network share.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "netstack/names.h"
#include "netstack/uplink.h"

/* The sockets of one protocol of the Internet families. */
struct port_table {
	struct map bound;    /* by port */
	struct list sockets; /* all of them */
	uint16_t last_ephemeral;
};

/* Lives as long as the box. */
struct net_stack {
	struct list unix_sockets; /* that are open */
	struct map unix_names;	  /* the abstract ones */
	unsigned next_autobind;
	struct port_table tcp, udp;
	struct map netlink_ports;
	uint32_t spare_netlink_ports; /* handed out so far */
	struct name_table names;
	size_t lookups; /* DNS questions that wait for the host side */
	struct uplink uplink;
};

/* `host_ports` must outlive the stack. `want_link` is called at most once, and is answered with
 * uplink_attach(). */
struct net_stack *net_stack_new(const uint16_t *host_ports, size_t host_port_count,
				void (*want_link)(void));
