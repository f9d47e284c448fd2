/* netstack/address.h - Internet addresses. One type holds both kinds: IPv4 is ::ffff:a.b.c.d. */
#pragma once

#include <netinet/in.h>

#include "base/util.h"

struct endpoint {
	struct in6_addr address;
	uint16_t port; /* in host order */
};

/* An initializer. `number` is in host order, as are all IPv4 addresses that stand alone. */
#define IP_V4(number)                          \
	{                                      \
		.s6_addr = {                   \
			[10] = 0xff,           \
			0xff,                  \
			(number) >> 24,        \
			(number) >> 16 & 0xff, \
			(number) >> 8 & 0xff,  \
			(number)&0xff          \
		}                              \
	}

static inline struct in6_addr ip_from_v4(uint32_t number)
{
	return (struct in6_addr)IP_V4(number);
}

static inline uint32_t ip_to_v4(const struct in6_addr *address)
{
	return ntohl(address->s6_addr32[3]);
}

static inline bool ip_is_v4(const struct in6_addr *address)
{
	return IN6_IS_ADDR_V4MAPPED(address);
}

static inline int ip_family(const struct in6_addr *address)
{
	return ip_is_v4(address) ? AF_INET : AF_INET6;
}

static inline bool ip_equal(const struct in6_addr *a, const struct in6_addr *b)
{
	return IN6_ARE_ADDR_EQUAL(a, b);
}

static inline bool ip_is_any(const struct in6_addr *address)
{
	return ip_is_v4(address) ? !ip_to_v4(address) : IN6_IS_ADDR_UNSPECIFIED(address);
}

static inline bool ip_is_loopback(const struct in6_addr *address)
{
	return ip_is_v4(address) ? ip_to_v4(address) >> 24 == IN_LOOPBACKNET
				 : IN6_IS_ADDR_LOOPBACK(address);
}

static inline bool ip_is_multicast(const struct in6_addr *address)
{
	return ip_is_v4(address) ? IN_MULTICAST(ip_to_v4(address)) : IN6_IS_ADDR_MULTICAST(address);
}

static inline struct in6_addr ip_any(int family)
{
	return family == AF_INET ? ip_from_v4(INADDR_ANY) : in6addr_any;
}

static inline struct in6_addr ip_loopback(int family)
{
	return family == AF_INET ? ip_from_v4(INADDR_LOOPBACK) : in6addr_loopback;
}

static inline bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
	return a->port == b->port && ip_equal(&a->address, &b->address);
}
