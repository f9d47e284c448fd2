/* netstack/summary.h - what /proc/net and sock_diag(7) tell of a socket.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "netstack/inet.h"

struct inet_summary {
	int state;	       /* TCP_*, for UDP too */
	size_t unread, unsent; /* of a listener: its queue, and the limit of that */
	uint64_t inode;
};

struct inet_summary inet_summarize(struct inet_socket *self);
/* Whether it belongs in the table of that family. */
bool inet_is_listed(struct inet_socket *self, int family);
