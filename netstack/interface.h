/* netstack/interface.h - a box's two interfaces and its routes, which never change.
 * No packet crosses eth0. It is there because resolvers and runtimes take a machine with only a
 * loopback for one that is offline. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <net/ethernet.h>

#include "base/caller.h"
#include "netstack/address.h"

enum { INTERFACE_LOOPBACK = 1, INTERFACE_OUTWARD, INTERFACE_COUNT = 2 };

#define INTERFACE_QUEUE_LENGTH 1000

struct subnet {
	struct in6_addr address; /* the interface's own */
	uint8_t prefix;		 /* in bits of the address's own family */
};

struct interface {
	int index;
	const char *name;
	unsigned flags, mtu;
	uint16_t hardware_type;
	uint8_t hardware[ETH_ALEN], hardware_broadcast[ETH_ALEN];
	struct subnet v4, v6;
};

extern struct interface interfaces[INTERFACE_COUNT];

/* For a container, before any guest runs: gives eth0 another address of that family. */
void interface_set_address(const struct subnet *subnet);

/* NULL if there is none. */
const struct interface *interface_by_index(int index);
const struct interface *interface_by_name(const char *name);

static inline const struct subnet *interface_subnet(const struct interface *interface, int family)
{
	return family == AF_INET ? &interface->v4 : &interface->v6;
}

uint32_t interface_netmask(const struct interface *interface);
uint32_t interface_broadcast(const struct interface *interface);
/* The address with its host part cleared. */
struct in6_addr subnet_base(const struct subnet *subnet);
bool subnet_contains(const struct subnet *subnet, const struct in6_addr *address);

/* Whether the box itself has this address. */
bool route_is_local(const struct in6_addr *address);
bool route_is_broadcast(const struct in6_addr *address);
/* The interface whose address is the source of traffic to `destination`. */
const struct interface *route_interface(const struct in6_addr *destination);
struct in6_addr route_source(const struct in6_addr *destination);
/* Where the default route leads. */
struct in6_addr route_router(int family);

/* The requests of netdevice(7), which any socket takes. -ENOTTY for others. */
long interface_ioctl(struct task *t, unsigned request, guest_addr argument);
