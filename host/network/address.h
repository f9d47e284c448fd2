/* host/network/address.h - IP addresses, ranges and host names, as pure functions.
 * Every address is an in6_addr, with IPv4 as ::ffff:a.b.c.d. */
#pragma once

#include "base/link.h"

struct range {
	struct in6_addr base;
	unsigned bits; /* of all 128 */
};

/* "192.0.2.1", "2001:db8::1" or "[2001:db8::1]". */
bool address_parse(const char *text, struct in6_addr *address);
/* An address, or one with "/BITS". */
bool range_parse(const char *text, struct range *range);
bool range_holds(const struct range *range, const struct in6_addr *address);

union socket_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

/* Returns the length of `result`. */
socklen_t address_to_socket(const struct in6_addr *address, uint16_t port,
			    union socket_address *result);
struct in6_addr address_of_socket(const struct sockaddr *socket);

bool address_is_loopback(const struct in6_addr *address);
/* The IPv4 address that a NAT64 or 6to4 one leads to; any other as it is. */
struct in6_addr address_unwrap(const struct in6_addr *address);
/* NULL for a public address, else a word for what it is, such as "private". */
const char *address_kind(const struct in6_addr *address);

/* Lowers the case and drops a final dot. False unless it is a host name, and no address in any
 * spelling that a resolver takes. */
bool name_normalize(const char *text, char name[LINK_NAME_BYTES]);
/* Whether `name` is something.`domain`. */
bool name_is_under(const char *name, const char *domain);
/* 1 to 65535 in decimal. */
bool port_parse(const char *text, uint16_t *port);

/* HOST[:PORT], where HOST is a name or an address. The name is normalized; no port gives 0. */
bool target_parse(const char *text, struct target *target);
/* Whether both have the same name, or no name and the same address. */
bool target_same_host(const struct target *a, const struct target *b);

struct target_text {
	char text[LINK_NAME_BYTES + sizeof("[]:65535")];
};

/* What target_parse() reads. A port of 0 is left out. */
struct target_text target_format(const struct target *target);
struct target_text address_format(const struct in6_addr *address);
