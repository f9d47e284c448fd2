/* netstack/inet_options.c - the options of ip(7), ipv6(7) and tcp(7). */
#include <limits.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/alloc.h"
#include "netstack/inet.h"

/* Linux's net.ipv4.igmp_max_memberships. */
#define GROUPS_MAX 20

enum setting_kind {
	SWITCH,	    /* anything but 0 is 1 */
	RANGE,	    /* from `least` to `most` */
	RESETTABLE, /* the same, and -1 brings back the first value */
	BYTE,	    /* the rest is dropped */
};

static const struct setting {
	int level, option;
	enum setting_kind kind;
	int initial, least, most;
} settings[] = {
	/* clang-format off */
	[SETTING_V6_ONLY]		= { SOL_IPV6, IPV6_V6ONLY, SWITCH, 0, 0, 1 },
	[SETTING_FREEBIND]		= { SOL_IP, IP_FREEBIND, SWITCH, 0, 0, 1 },
	[SETTING_TOS]			= { SOL_IP, IP_TOS, BYTE, 0, 0, 255 },
	[SETTING_CLASS]			= { SOL_IPV6, IPV6_TCLASS, RESETTABLE, 0, 0, 255 },
	[SETTING_REPORT_ERRORS]		= { SOL_IP, IP_RECVERR, SWITCH, 0, 0, 1 },
	[SETTING_REPORT_ERRORS_V6]	= { SOL_IPV6, IPV6_RECVERR, SWITCH, 0, 0, 1 },
	[SETTING_REPORT_DESTINATION]	= { SOL_IP, IP_PKTINFO, SWITCH, 0, 0, 1 },
	[SETTING_REPORT_DESTINATION_V6]	= { SOL_IPV6, IPV6_RECVPKTINFO, SWITCH, 0, 0, 1 },
	[SETTING_REPORT_HOPS]		= { SOL_IP, IP_RECVTTL, SWITCH, 0, 0, 1 },
	[SETTING_REPORT_HOPS_V6]	= { SOL_IPV6, IPV6_RECVHOPLIMIT, SWITCH, 0, 0, 1 },
	[SETTING_REPORT_TOS]		= { SOL_IP, IP_RECVTOS, SWITCH, 0, 0, 1 },
	[SETTING_REPORT_CLASS]		= { SOL_IPV6, IPV6_RECVTCLASS, SWITCH, 0, 0, 1 },
	[SETTING_HOPS]			= { SOL_IP, IP_TTL, RESETTABLE, DEFAULT_HOPS, 1, 255 },
	[SETTING_HOPS_V6]		= { SOL_IPV6, IPV6_UNICAST_HOPS, RESETTABLE, DEFAULT_HOPS, 0, 255 },
	[SETTING_MULTICAST_LOOP]	= { SOL_IP, IP_MULTICAST_LOOP, SWITCH, 1, 0, 1 },
	[SETTING_MULTICAST_LOOP_V6]	= { SOL_IPV6, IPV6_MULTICAST_LOOP, RANGE, 1, 0, 1 },

	{ SOL_IP, IP_BIND_ADDRESS_NO_PORT, SWITCH, 0, 0, 1 },
	{ SOL_IP, IP_MTU_DISCOVER, RANGE, IP_PMTUDISC_WANT, 0, IP_PMTUDISC_OMIT },
	{ SOL_IP, IP_MULTICAST_ALL, RANGE, 1, 0, 1 },
	{ SOL_IP, IP_MULTICAST_IF, RANGE, 0, INT_MIN, INT_MAX },
	{ SOL_IP, IP_MULTICAST_TTL, RESETTABLE, 1, 0, 255 },
	{ SOL_IPV6, IPV6_DONTFRAG, SWITCH, 0, 0, 1 },
	{ SOL_IPV6, IPV6_MTU_DISCOVER, RANGE, IPV6_PMTUDISC_WANT, 0, IPV6_PMTUDISC_OMIT },
	{ SOL_IPV6, IPV6_MULTICAST_HOPS, RESETTABLE, 1, 0, 255 },
	{ SOL_IPV6, IPV6_MULTICAST_IF, RANGE, 0, 0, INTERFACE_COUNT },
	{ SOL_TCP, TCP_CORK, SWITCH, 0, 0, 1 },
	{ SOL_TCP, TCP_DEFER_ACCEPT, RANGE, 0, INT_MIN, INT_MAX },
	{ SOL_TCP, TCP_FASTOPEN, RANGE, 0, 0, INT_MAX },
	{ SOL_TCP, TCP_KEEPCNT, RANGE, 9, 1, 127 },
	{ SOL_TCP, TCP_KEEPIDLE, RANGE, 7200, 1, 32767 },
	{ SOL_TCP, TCP_KEEPINTVL, RANGE, 75, 1, 32767 },
	{ SOL_TCP, TCP_LINGER2, RANGE, 60, INT_MIN, INT_MAX },
	{ SOL_TCP, TCP_MAXSEG, RANGE, 32768, 0, 32767 },
	{ SOL_TCP, TCP_NODELAY, SWITCH, 0, 0, 1 },
	{ SOL_TCP, TCP_NOTSENT_LOWAT, RANGE, 0, INT_MIN, INT_MAX },
	{ SOL_TCP, TCP_QUICKACK, SWITCH, 1, 0, 1 },
	{ SOL_TCP, TCP_SYNCNT, RANGE, 6, 1, 127 },
	{ SOL_TCP, TCP_THIN_LINEAR_TIMEOUTS, RANGE, 0, 0, 1 },
	{ SOL_TCP, TCP_USER_TIMEOUT, RANGE, 0, 0, INT_MAX },
	{ SOL_TCP, TCP_WINDOW_CLAMP, RANGE, 0, 0, INT_MAX },
	/* clang-format on */
};
_Static_assert(ARRAY_SIZE(settings) == SETTING_COUNT, "a socket has room for each");

void inet_reset_settings(struct inet_socket *self)
{
	for (size_t i = 0; i < SETTING_COUNT; i++)
		self->settings[i] = settings[i].initial;
}

static bool has_level(const struct socket *socket, int level)
{
	return level == SOL_IP || level == socket->protocol ||
	       (level == SOL_IPV6 && socket->family == AF_INET6);
}

/* The index in both tables, or -ENOPROTOOPT. */
static int find_setting(int level, int option)
{
	for (int i = 0; i < SETTING_COUNT; i++) {
		if (settings[i].level == level && settings[i].option == option)
			return i;
	}
	return -ENOPROTOOPT;
}

int inet_get_option(struct socket *socket, int level, int option, struct option_value *value)
{
	const struct inet_socket *self = inet_of(socket);

	if (!has_level(socket, level))
		return socket->family == AF_INET ? -EOPNOTSUPP : -ENOPROTOOPT;
	/* sshd asks, to refuse source routing. */
	if (level == SOL_IP && option == IP_OPTIONS)
		return 0;
	value->length = sizeof(value->number);
	if ((level == SOL_IP && option == IP_MTU) || (level == SOL_IPV6 && option == IPV6_MTU)) {
		value->number = (int)route_interface(&self->remote.address)->mtu;
		if (level == SOL_IP)
			value->number = min(value->number, UINT16_MAX);
		return self->has_remote ? 0 : -ENOTCONN;
	}

	int index = find_setting(level, option);

	if (index < 0)
		return index;
	value->number = self->settings[index];
	return 0;
}

static struct in6_addr *find_group(const struct inet_socket *self, const struct in6_addr *group)
{
	for (size_t i = 0; i < self->group_count; i++) {
		if (ip_equal(&self->groups[i], group))
			return &self->groups[i];
	}
	return NULL;
}

bool inet_in_group(const struct inet_socket *self, const struct in6_addr *group)
{
	return find_group(self, group);
}

/* The interface is not looked at, so a program that joins on each in turn holds one entry each. */
static int set_membership(struct inet_socket *self, int level, bool join,
			  const struct option_value *value)
{
	struct in6_addr group = ip_from_v4(ntohl(value->number));

	if (value->length < (level == SOL_IP ? sizeof(struct ip_mreq) : sizeof(struct ipv6_mreq)))
		return -EINVAL;
	if (self->socket.type == SOCK_STREAM)
		return -EPROTO;
	if (level == SOL_IPV6)
		memcpy(&group, value->bytes, sizeof(group));
	if (!join) {
		struct in6_addr *joined = find_group(self, &group);

		if (!joined)
			return -EADDRNOTAVAIL;
		*joined = self->groups[--self->group_count];
		return 0;
	}
	if (!ip_is_multicast(&group))
		return -EINVAL;
	if (self->group_count == GROUPS_MAX)
		return -ENOBUFS;
	self->groups = alloc_array(self->groups, self->group_count + 1, sizeof(group));
	self->groups[self->group_count++] = group;
	return 0;
}

static int set_number(int *place, const struct setting *setting, int number)
{
	if (setting->kind == SWITCH)
		number = number != 0;
	else if (setting->kind == BYTE)
		number &= 0xff;
	else if (setting->kind == RESETTABLE && number == -1)
		number = setting->initial;
	if (number < setting->least || number > setting->most)
		return -EINVAL;
	*place = number;
	return 0;
}

int inet_set_option(struct socket *socket, int level, int option, const struct option_value *value)
{
	struct inet_socket *self = inet_of(socket);

	if (!has_level(socket, level))
		return -ENOPROTOOPT;
	if (level == SOL_IP && (option == IP_ADD_MEMBERSHIP || option == IP_DROP_MEMBERSHIP))
		return set_membership(self, level, option == IP_ADD_MEMBERSHIP, value);
	if (level == SOL_IPV6 && (option == IPV6_JOIN_GROUP || option == IPV6_LEAVE_GROUP))
		return set_membership(self, level, option == IPV6_JOIN_GROUP, value);

	int index = find_setting(level, option);
	bool whole = value->length >= sizeof(value->number);

	if (index < 0)
		return index;
	/* IP's options may be given as one byte. */
	if ((!whole && level != SOL_IP) || (index == SETTING_V6_ONLY && self->holds_port))
		return -EINVAL;
	return set_number(&self->settings[index], &settings[index],
			  whole ? value->number : (uint8_t)value->bytes[0]);
}
