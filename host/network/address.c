#include "host/network/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LABEL_MAX_BYTES 63
#define NAME_MAX_BYTES	253
#define IPV4_AT		12

/* clang-format off */
#define V4(a, b, c, d, bits)	{ { .s6_addr = { [10] = 0xff, 0xff, a, b, c, d } }, 96 + (bits) }
#define V6(bits, ...)		{ { .s6_addr = { __VA_ARGS__ } }, bits }

/* After IANA's special-purpose registries. The first match counts. */
static const struct {
	struct range range;
	const char *kind;
} kinds[] = {
	{ V4(0, 0, 0, 0, 8),		"unspecified" },
	{ V4(10, 0, 0, 0, 8),		"private" },
	{ V4(100, 100, 100, 200, 32),	"metadata" },		/* Alibaba Cloud */
	{ V4(100, 64, 0, 0, 10),	"private" },		/* carrier NAT, and many VPNs */
	{ V4(127, 0, 0, 0, 8),		"loopback" },
	{ V4(168, 63, 129, 16, 32),	"metadata" },		/* Azure */
	{ V4(169, 254, 0, 0, 16),	"link-local" },
	{ V4(172, 16, 0, 0, 12),	"private" },
	{ V4(192, 0, 0, 0, 24),		"reserved" },
	{ V4(192, 0, 2, 0, 24),		"reserved" },
	{ V4(192, 88, 99, 0, 24),	"reserved" },
	{ V4(192, 168, 0, 0, 16),	"private" },
	{ V4(198, 18, 0, 0, 15),	"private" },
	{ V4(198, 51, 100, 0, 24),	"reserved" },
	{ V4(203, 0, 113, 0, 24),	"reserved" },
	{ V4(224, 0, 0, 0, 4),		"multicast" },
	{ V4(240, 0, 0, 0, 4),		"reserved" },
	{ V4(0, 0, 0, 0, 0),		NULL },

	{ V6(128, 0),			"unspecified" },
	{ V6(128, [15] = 1),		"loopback" },
	{ V6(128, 0xfd, 0, 0x0e, 0xc2, [14] = 2, 0x54), "metadata" },	/* AWS */
	{ V6(128, 0xfd, 0x20, 0, 0xce, [14] = 2, 0x54), "metadata" },	/* Google Cloud */
	{ V6(7, 0xfc),			"private" },
	{ V6(10, 0xfe, 0x80),		"link-local" },
	{ V6(10, 0xfe, 0xc0),		"private" },
	{ V6(8, 0xff),			"multicast" },
	{ V6(23, 0x20, 0x01),		"reserved" },		/* Teredo among others */
	{ V6(32, 0x20, 0x01, 0x0d, 0xb8), "reserved" },
	{ V6(20, 0x3f, 0xff),		"reserved" },
	{ V6(3, 0x20),			NULL },
};

static const struct range nat64 = V6(96, 0, 0x64, 0xff, 0x9b), six_to_four = V6(16, 0x20, 0x02);
/* clang-format on */

static struct in6_addr from_ipv4(const void *bytes)
{
	struct in6_addr address = { .s6_addr = { [10] = 0xff, 0xff } };

	memcpy(address.s6_addr + IPV4_AT, bytes, sizeof(struct in_addr));
	return address;
}

static bool copy_part(char part[LINK_NAME_BYTES], const char *text, size_t length)
{
	if (length >= LINK_NAME_BYTES)
		return false;
	memcpy(part, text, length);
	part[length] = '\0';
	return true;
}

static bool number_parse(const char *text, unsigned long most, unsigned long *number)
{
	char *end;

	*number = strtoul(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end && *number <= most;
}

bool address_parse(const char *text, struct in6_addr *address)
{
	size_t length = strlen(text);
	char inner[LINK_NAME_BYTES];
	struct in_addr ipv4;

	if (text[0] == '[' && text[length - 1] == ']')
		return copy_part(inner, text + 1, length - 2) &&
		       inet_pton(AF_INET6, inner, address);
	if (!inet_pton(AF_INET, text, &ipv4))
		return inet_pton(AF_INET6, text, address);
	*address = from_ipv4(&ipv4);
	return true;
}

bool range_parse(const char *text, struct range *range)
{
	size_t length = strcspn(text, "/");
	unsigned long most = strchr(text, ':') ? 128 : 32, bits = most;
	char base[LINK_NAME_BYTES];

	if (text[length] && !number_parse(text + length + 1, most, &bits))
		return false;
	range->bits = 128 - most + bits;
	return copy_part(base, text, length) && address_parse(base, &range->base);
}

bool range_holds(const struct range *range, const struct in6_addr *address)
{
	unsigned whole = range->bits / 8, rest = range->bits % 8;

	/* ::/0 is all of IPv6, and none of IPv4. */
	if (IN6_IS_ADDR_V4MAPPED(address) && range->bits < IPV4_AT * 8)
		return false;
	return !memcmp(&range->base, address, whole) &&
	       (!rest || !((range->base.s6_addr[whole] ^ address->s6_addr[whole]) >> (8 - rest)));
}

socklen_t address_to_socket(const struct in6_addr *address, uint16_t port,
			    union socket_address *result)
{
	if (!IN6_IS_ADDR_V4MAPPED(address)) {
		result->ipv6 =
			(struct sockaddr_in6){ AF_INET6, htons(port), .sin6_addr = *address };
		return sizeof(result->ipv6);
	}
	result->ipv4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	memcpy(&result->ipv4.sin_addr, address->s6_addr + IPV4_AT, sizeof(struct in_addr));
	return sizeof(result->ipv4);
}

struct in6_addr address_of_socket(const struct sockaddr *socket)
{
	if (socket->sa_family == AF_INET)
		return from_ipv4(&((const struct sockaddr_in *)socket)->sin_addr);
	return ((const struct sockaddr_in6 *)socket)->sin6_addr;
}

bool address_is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[IPV4_AT] == IN_LOOPBACKNET);
}

struct in6_addr address_unwrap(const struct in6_addr *address)
{
	if (range_holds(&nat64, address))
		return from_ipv4(address->s6_addr + IPV4_AT);
	if (range_holds(&six_to_four, address))
		return from_ipv4(address->s6_addr + 2);
	return *address;
}

const char *address_kind(const struct in6_addr *address)
{
	struct in6_addr inner = address_unwrap(address);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (range_holds(&kinds[i].range, &inner))
			return kinds[i].kind;
	}
	return "reserved";
}

bool name_normalize(const char *text, char name[LINK_NAME_BYTES])
{
	size_t length = strlen(text), label = 0;
	struct in_addr number;

	if (length && text[length - 1] == '.')
		length--;
	if (length > NAME_MAX_BYTES)
		return false;
	for (size_t i = 0; i < length; i++) {
		int letter = tolower((unsigned char)text[i]);

		if (letter == '.' ? !label : !isalnum(letter) && letter != '-' && letter != '_')
			return false;
		label = letter == '.' ? 0 : label + 1;
		if (label > LABEL_MAX_BYTES)
			return false;
		name[i] = (char)letter;
	}
	memset(name + length, 0, LINK_NAME_BYTES - length);
	return label && !inet_aton(name, &number);
}

bool name_is_under(const char *name, const char *domain)
{
	size_t length = strlen(name), suffix = strlen(domain);

	return length > suffix && name[length - suffix - 1] == '.' &&
	       !strcmp(name + length - suffix, domain);
}

bool port_parse(const char *text, uint16_t *port)
{
	unsigned long number;

	if (!number_parse(text, UINT16_MAX, &number) || !number)
		return false;
	*port = number;
	return true;
}

bool target_parse(const char *text, struct target *target)
{
	const char *colon = strrchr(text, ':');
	char host[LINK_NAME_BYTES];

	memset(target, 0, sizeof(*target));
	if (address_parse(text, &target->address))
		return true;
	if (colon && !port_parse(colon + 1, &target->port))
		return false;
	if (!copy_part(host, text, colon ? (size_t)(colon - text) : strlen(text)))
		return false;
	if (host[0] != '[' && strchr(host, ':'))
		return false;
	return address_parse(host, &target->address) || name_normalize(host, target->name);
}

bool target_same_host(const struct target *a, const struct target *b)
{
	return !strcmp(a->name, b->name) &&
	       (a->name[0] || IN6_ARE_ADDR_EQUAL(&a->address, &b->address));
}

struct target_text address_format(const struct in6_addr *address)
{
	struct target_text result;

	if (IN6_IS_ADDR_V4MAPPED(address))
		inet_ntop(AF_INET, address->s6_addr + IPV4_AT, result.text, sizeof(result.text));
	else
		inet_ntop(AF_INET6, address, result.text, sizeof(result.text));
	return result;
}

struct target_text target_format(const struct target *target)
{
	struct target_text result, address = address_format(&target->address);
	bool bracket = !target->name[0] && !IN6_IS_ADDR_V4MAPPED(&target->address);
	int length = snprintf(result.text, sizeof(result.text), bracket ? "[%.255s]" : "%.255s",
			      target->name[0] ? target->name : address.text);

	if (target->port)
		snprintf(result.text + length, sizeof(result.text) - length, ":%u", target->port);
	return result;
}
