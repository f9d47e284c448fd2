#include "netstack/stack.h"

#include "base/alloc.h"

struct net_stack *net_stack_new(void)
{
	return alloc(struct net_stack);
}
