/* netstack/stack.h - what the sockets of one network share.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "base/map.h"

/* Lives as long as the box. */
struct net_stack {
	struct map unix_names; /* the abstract ones */
	unsigned next_autobind;
};

struct net_stack *net_stack_new(void);
