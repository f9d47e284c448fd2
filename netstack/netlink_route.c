/* netstack/netlink_route.c - links, addresses and routes, after rtnetlink(7). */
#include <linux/if.h>
#include <linux/rtnetlink.h>
#include <string.h>

#include "netstack/interface.h"
#include "netstack/netlink.h"

#define FOREVER UINT32_MAX
/* Message types come in fours: new, delete, get and set. */
#define IS_GET(type) ((type) % 4 == RTM_GETLINK % 4)

struct route {
	struct subnet to;
	const struct interface *interface;
	int table, type, scope;
	bool by_router;
};

static void put_string(struct netlink_call *call, int type, const char *string)
{
	netlink_put(call, type, string, strlen(string) + 1);
}

static void put_address(struct netlink_call *call, int type, struct in6_addr address)
{
	size_t start = ip_is_v4(&address) ? sizeof(address) - sizeof(struct in_addr) : 0;

	netlink_put(call, type, address.s6_addr + start, sizeof(address) - start);
}

static void put_link(struct netlink_call *call, const struct interface *interface)
{
	const struct ifinfomsg header = { .ifi_type = interface->hardware_type,
					  .ifi_index = interface->index,
					  .ifi_flags = interface->flags | IFF_LOWER_UP };
	const uint8_t state = interface->flags & IFF_LOOPBACK ? IF_OPER_UNKNOWN : IF_OPER_UP;

	netlink_begin(call, RTM_NEWLINK, &header, sizeof(header));
	put_string(call, IFLA_IFNAME, interface->name);
	netlink_put_number(call, IFLA_TXQLEN, INTERFACE_QUEUE_LENGTH);
	netlink_put(call, IFLA_OPERSTATE, &state, sizeof(state));
	netlink_put_number(call, IFLA_MTU, interface->mtu);
	netlink_put_number(call, IFLA_GROUP, 0);
	put_string(call, IFLA_QDISC, "noqueue");
	netlink_put(call, IFLA_ADDRESS, interface->hardware, ETH_ALEN);
	netlink_put(call, IFLA_BROADCAST, interface->hardware_broadcast, ETH_ALEN);
	netlink_put(call, IFLA_STATS, &(struct rtnl_link_stats){ 0 },
		    sizeof(struct rtnl_link_stats));
}

static int get_links(struct netlink_call *call)
{
	char name[IFNAMSIZ + 1] = "";
	struct ifinfomsg asked;

	if (call->dump) {
		for (size_t i = 0; i < INTERFACE_COUNT; i++)
			put_link(call, &interfaces[i]);
		return 0;
	}
	netlink_header(call, &asked, sizeof(asked));
	if (asked.ifi_index <= 0 &&
	    !netlink_attribute(call, sizeof(asked), IFLA_IFNAME, name, IFNAMSIZ))
		return -EINVAL;

	const struct interface *interface =
		asked.ifi_index > 0 ? interface_by_index(asked.ifi_index) : interface_by_name(name);

	if (!interface)
		return -ENODEV;
	put_link(call, interface);
	return 0;
}

static void put_own_address(struct netlink_call *call, const struct interface *interface,
			    int family)
{
	const struct subnet *own = interface_subnet(interface, family);
	const struct ifaddrmsg header = { family, own->prefix, IFA_F_PERMANENT,
					  interface->flags & IFF_LOOPBACK ? RT_SCOPE_HOST
									  : RT_SCOPE_UNIVERSE,
					  interface->index };
	const struct ifa_cacheinfo lifetime = { .ifa_prefered = FOREVER, .ifa_valid = FOREVER };

	netlink_begin(call, RTM_NEWADDR, &header, sizeof(header));
	put_address(call, IFA_ADDRESS, own->address);
	if (family == AF_INET) {
		put_address(call, IFA_LOCAL, own->address);
		if (interface->flags & IFF_BROADCAST)
			put_address(call, IFA_BROADCAST,
				    ip_from_v4(interface_broadcast(interface)));
		put_string(call, IFA_LABEL, interface->name);
	}
	netlink_put_number(call, IFA_FLAGS, IFA_F_PERMANENT);
	netlink_put(call, IFA_CACHEINFO, &lifetime, sizeof(lifetime));
}

static void put_route(struct netlink_call *call, const struct route *route)
{
	const int family = ip_family(&route->to.address);
	const struct rtmsg header = {
		.rtm_family = family,
		.rtm_dst_len = route->to.prefix,
		.rtm_table = route->table,
		.rtm_protocol = !call->dump	   ? RTPROT_UNSPEC
				: route->by_router ? RTPROT_BOOT
						   : RTPROT_KERNEL,
		.rtm_scope = family == AF_INET ? route->scope : RT_SCOPE_UNIVERSE,
		.rtm_type = route->type,
		.rtm_flags = call->dump ? 0 : RTM_F_CLONED,
	};

	netlink_begin(call, RTM_NEWROUTE, &header, sizeof(header));
	netlink_put_number(call, RTA_TABLE, route->table);
	if (route->to.prefix) {
		put_address(call, RTA_DST, subnet_base(&route->to));
		put_address(call, RTA_PREFSRC, interface_subnet(route->interface, family)->address);
	}
	if (route->by_router)
		put_address(call, RTA_GATEWAY, route_router(family));
	netlink_put_number(call, RTA_OIF, route->interface->index);
}

static uint8_t address_bits(int family)
{
	return family == AF_INET ? 32 : 128;
}

static void put_routes(struct netlink_call *call, const struct interface *interface, int family)
{
	struct subnet own = *interface_subnet(interface, family);

	if (!(interface->flags & IFF_LOOPBACK)) {
		put_route(call, &(struct route){ { ip_any(family), 0 },
						 interface,
						 RT_TABLE_MAIN,
						 RTN_UNICAST,
						 RT_SCOPE_UNIVERSE,
						 true });
		put_route(call, &(struct route){ own, interface, RT_TABLE_MAIN, RTN_UNICAST,
						 RT_SCOPE_LINK, false });
		own.prefix = address_bits(family);
	}
	put_route(call, &(struct route){ own, interface, RT_TABLE_LOCAL, RTN_LOCAL, RT_SCOPE_HOST,
					 false });
}

static int find_route(struct netlink_call *call)
{
	struct rtmsg asked;

	netlink_header(call, &asked, sizeof(asked));
	if (asked.rtm_family != AF_INET && asked.rtm_family != AF_INET6)
		return -EOPNOTSUPP;

	struct subnet to = { ip_any(asked.rtm_family), address_bits(asked.rtm_family) };
	size_t size = to.prefix / 8;

	netlink_attribute(call, sizeof(asked), RTA_DST,
			  to.address.s6_addr + sizeof(to.address) - size, size);
	if (ip_family(&to.address) != asked.rtm_family)
		return -ENETUNREACH;

	const struct interface *interface = route_interface(&to.address);
	bool near = subnet_contains(interface_subnet(interface, asked.rtm_family), &to.address);

	put_route(call, &(struct route){ to, interface, RT_TABLE_MAIN,
					 route_is_local(&to.address) ? RTN_LOCAL : RTN_UNICAST,
					 RT_SCOPE_UNIVERSE, !near });
	return 0;
}

/* A family that has no table of its own gets those of all. */
static int dump(struct netlink_call *call,
		void (*put)(struct netlink_call *, const struct interface *, int family))
{
	struct rtgenmsg asked;

	netlink_header(call, &asked, sizeof(asked));
	for (size_t i = 0; i < INTERFACE_COUNT && asked.rtgen_family != AF_INET6; i++)
		put(call, &interfaces[i], AF_INET);
	for (size_t i = 0; i < INTERFACE_COUNT && asked.rtgen_family != AF_INET; i++)
		put(call, &interfaces[i], AF_INET6);
	return 0;
}

int netlink_route(struct netlink_call *call)
{
	int type = call->request.nlmsg_type;

	if (type == RTM_GETLINK)
		return get_links(call);
	if (type == RTM_GETADDR && call->dump)
		return dump(call, put_own_address);
	if (type == RTM_GETROUTE)
		return call->dump ? dump(call, put_routes) : find_route(call);
	if (type == RTM_GETNEIGH && call->dump)
		return 0;
	return type > RTM_MAX || IS_GET(type) ? -EOPNOTSUPP : -EPERM;
}
