#include "netstack/interface.h"

#include <net/if.h>
#include <net/if_arp.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/box_network.h"

/* A unique local address, after RFC 4193. */
#define BOX_V6(host)                                                             \
	{                                                                        \
		.s6_addr = { 0xfd, 0x74, 0x75, 0x72, 0x72, 0x74, [15] = (host) } \
	}

struct interface interfaces[INTERFACE_COUNT] = {
	{
		.index = INTERFACE_LOOPBACK,
		.name = "lo",
		.flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING,
		.mtu = 65536,
		.hardware_type = ARPHRD_LOOPBACK,
		.v4 = { IP_V4(INADDR_LOOPBACK), 8 },
		.v6 = { IN6ADDR_LOOPBACK_INIT, 128 },
	},
	{
		.index = INTERFACE_OUTWARD,
		.name = "eth0",
		.flags = IFF_UP | IFF_BROADCAST | IFF_RUNNING | IFF_MULTICAST,
		.mtu = ETH_DATA_LEN,
		.hardware_type = ARPHRD_ETHER,
		.hardware = { 0x02, 0x00, 0xc0, 0x00, 0x00, 0x02 },
		.hardware_broadcast = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff },
		.v4 = { IP_V4(BOX_ADDRESS), BOX_NETWORK_PREFIX },
		.v6 = { BOX_V6(2), 64 },
	},
};

void interface_set_address(const struct subnet *subnet)
{
	struct interface *outward = &interfaces[INTERFACE_OUTWARD - 1];

	*(ip_is_v4(&subnet->address) ? &outward->v4 : &outward->v6) = *subnet;
}

const struct interface *interface_by_index(int index)
{
	return index >= 1 && index <= INTERFACE_COUNT ? &interfaces[index - 1] : NULL;
}

const struct interface *interface_by_name(const char *name)
{
	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		if (!strcmp(interfaces[i].name, name))
			return &interfaces[i];
	}
	return NULL;
}

uint32_t interface_netmask(const struct interface *interface)
{
	return ~0U << (32 - interface->v4.prefix);
}

uint32_t interface_broadcast(const struct interface *interface)
{
	/* Such a subnet has no address to spare for it. */
	if (interface->v4.prefix >= 31)
		return INADDR_BROADCAST;
	return ip_to_v4(&interface->v4.address) | ~interface_netmask(interface);
}

struct in6_addr subnet_base(const struct subnet *subnet)
{
	struct in6_addr base = subnet->address;

	for (unsigned bit = subnet->prefix + (ip_is_v4(&base) ? 96 : 0); bit < 128; bit++)
		base.s6_addr[bit / 8] &= ~(0x80 >> bit % 8);
	return base;
}

bool subnet_contains(const struct subnet *subnet, const struct in6_addr *address)
{
	struct in6_addr own = subnet_base(subnet);
	struct in6_addr other = subnet_base(&(struct subnet){ *address, subnet->prefix });

	return ip_equal(&own, &other);
}

bool route_is_broadcast(const struct in6_addr *address)
{
	uint32_t number = ip_to_v4(address);

	return ip_is_v4(address) && (number == INADDR_BROADCAST ||
				     number == interface_broadcast(route_interface(address)));
}

const struct interface *route_interface(const struct in6_addr *destination)
{
	return interface_by_index(ip_is_loopback(destination) ? INTERFACE_LOOPBACK
							      : INTERFACE_OUTWARD);
}

struct in6_addr route_source(const struct in6_addr *destination)
{
	return interface_subnet(route_interface(destination), ip_family(destination))->address;
}

bool route_is_local(const struct in6_addr *address)
{
	struct in6_addr own = route_source(address);

	return ip_is_loopback(address) ? !route_is_broadcast(address) : ip_equal(address, &own);
}

struct in6_addr route_router(int family)
{
	return family == AF_INET ? ip_from_v4(BOX_ROUTER) : (struct in6_addr)BOX_V6(1);
}

static void set_address(struct ifreq *request, uint32_t number)
{
	const struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(number) } };

	memcpy(&request->ifr_addr, &address, sizeof(address));
}

static int list_addresses(struct task *t, guest_addr argument)
{
	struct ifreq entries[INTERFACE_COUNT] = { 0 };
	struct ifconf list;

	if (copy_from_guest(t, &list, argument, sizeof(list)))
		return -EFAULT;
	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		memcpy(entries[i].ifr_name, interfaces[i].name, strlen(interfaces[i].name));
		set_address(&entries[i], ip_to_v4(&interfaces[i].v4.address));
	}

	guest_addr buffer = guest_addr_of((uintptr_t)list.ifc_buf);
	size_t room = buffer.raw ? max(list.ifc_len, 0) / sizeof(*entries) : INTERFACE_COUNT;

	list.ifc_len = (int)(min(room, ARRAY_SIZE(entries)) * sizeof(*entries));
	if (buffer.raw && list.ifc_len && copy_to_guest(t, buffer, entries, list.ifc_len))
		return -EFAULT;
	return copy_to_guest(t, argument, &list.ifc_len, sizeof(list.ifc_len));
}

static void describe(const struct interface *interface, unsigned command, struct ifreq *request)
{
	switch (command) {
	case SIOCGIFNAME:
		strncpy(request->ifr_name, interface->name, IFNAMSIZ - 1);
		break;
	case SIOCGIFINDEX:
		request->ifr_ifindex = interface->index;
		break;
	case SIOCGIFFLAGS:
		request->ifr_flags = (short)interface->flags;
		break;
	case SIOCGIFMTU:
		request->ifr_mtu = (int)interface->mtu;
		break;
	case SIOCGIFTXQLEN:
		request->ifr_qlen = INTERFACE_QUEUE_LENGTH;
		break;
	case SIOCGIFHWADDR:
		request->ifr_hwaddr = (struct sockaddr){ .sa_family = interface->hardware_type };
		memcpy(request->ifr_hwaddr.sa_data, interface->hardware, ETH_ALEN);
		break;
	case SIOCGIFADDR:
	case SIOCGIFDSTADDR:
		set_address(request, ip_to_v4(&interface->v4.address));
		break;
	case SIOCGIFNETMASK:
		set_address(request, interface_netmask(interface));
		break;
	case SIOCGIFBRDADDR:
		set_address(request,
			    interface->flags & IFF_BROADCAST ? interface_broadcast(interface) : 0);
		break;
	default: /* no metric, and no device behind it */
		memset(&request->ifr_ifru, 0, sizeof(request->ifr_ifru));
	}
}

static int answer(struct task *t, unsigned command, guest_addr argument)
{
	struct ifreq request;

	if (copy_from_guest(t, &request, argument, sizeof(request)))
		return -EFAULT;
	request.ifr_name[IFNAMSIZ - 1] = '\0';

	const struct interface *interface = command == SIOCGIFNAME
						    ? interface_by_index(request.ifr_ifindex)
						    : interface_by_name(request.ifr_name);

	if (!interface)
		return -ENODEV;
	describe(interface, command, &request);
	return copy_to_guest(t, argument, &request, sizeof(request));
}

long interface_ioctl(struct task *t, unsigned request, guest_addr argument)
{
	switch (request) {
	case SIOCGIFCONF:
		return list_addresses(t, argument);
	case SIOCGIFADDR:
	case SIOCGIFBRDADDR:
	case SIOCGIFDSTADDR:
	case SIOCGIFFLAGS:
	case SIOCGIFHWADDR:
	case SIOCGIFINDEX:
	case SIOCGIFMAP:
	case SIOCGIFMETRIC:
	case SIOCGIFMTU:
	case SIOCGIFNAME:
	case SIOCGIFNETMASK:
	case SIOCGIFTXQLEN:
		return answer(t, request, argument);
	case SIOCADDRT:
	case SIOCDELRT:
	case SIOCSIFADDR:
	case SIOCSIFBRDADDR:
	case SIOCSIFDSTADDR:
	case SIOCSIFFLAGS:
	case SIOCSIFHWADDR:
	case SIOCSIFMTU:
	case SIOCSIFNAME:
	case SIOCSIFNETMASK:
	case SIOCSIFTXQLEN:
		return -EPERM;
	default:
		return -ENOTTY;
	}
}
