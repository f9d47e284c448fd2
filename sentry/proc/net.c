/* sentry/proc/net.c - the network in /proc/net, /proc/sys/net and /sys/class/net.
 * No packets are made, so all counters of traffic are 0. */
#include <inttypes.h>
#include <net/if.h>
#include <net/route.h>

#include "netstack/summary.h"
#include "netstack/unix.h"
#include "sentry/proc/files.h"

/* Linux's __SO_ACCEPTCON, SS_UNCONNECTED and SS_CONNECTED. */
enum { UNIX_ACCEPTS = 1 << 16, UNIX_UNCONNECTED = 1, UNIX_CONNECTED = 3 };
enum { SCOPE_HOST = 0x10, ADDRESS_PERMANENT = 0x80 };

/* Words in the machine's byte order, as Linux prints them. */
static void add_endpoint(struct text *out, const struct endpoint *endpoint, int family)
{
	for (int word = family == AF_INET ? 3 : 0; word < 4; word++)
		text_printf(out, "%08X", endpoint->address.s6_addr32[word]);
	text_printf(out, ":%04X ", endpoint->port);
}

static int show_sockets(const struct port_table *table, int family, struct text *out)
{
	const int width = family == AF_INET ? 13 : 37;
	int row = 0;

	text_printf(
		out,
		"  sl  %-*s %-*s st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n",
		width, "local_address", width,
		family == AF_INET ? "rem_address" : "remote_address");
	list_for_each(self, &table->sockets, struct inet_socket, link) {
		if (!inet_is_listed(self, family))
			continue;

		struct inet_summary summary = inet_summarize(self);

		text_printf(out, "%4d: ", row++);
		add_endpoint(out, &self->local, family);
		add_endpoint(out, &self->remote, family);
		text_printf(out, "%02X %08zX:%08zX 00:00000000 00000000 %5u        0 %" PRIu64,
			    summary.state, self->socket.listening ? 0 : summary.unsent,
			    summary.unread, self->owner, summary.inode);
		text_printf(out, " 1 0000000000000000 %s\n",
			    self->socket.type == SOCK_STREAM ? "100 0 0 10 0" : "0");
	}
	return 0;
}

static int show_tcp(struct task *t, const struct subject *subject, struct text *out)
{
	return show_sockets(&t->net->tcp, AF_INET, out);
}

static int show_tcp6(struct task *t, const struct subject *subject, struct text *out)
{
	return show_sockets(&t->net->tcp, AF_INET6, out);
}

static int show_udp(struct task *t, const struct subject *subject, struct text *out)
{
	return show_sockets(&t->net->udp, AF_INET, out);
}

static int show_udp6(struct task *t, const struct subject *subject, struct text *out)
{
	return show_sockets(&t->net->udp, AF_INET6, out);
}

static const struct port_table no_sockets;

static int show_raw(struct task *t, const struct subject *subject, struct text *out)
{
	return show_sockets(&no_sockets, AF_INET, out);
}

static int show_raw6(struct task *t, const struct subject *subject, struct text *out)
{
	return show_sockets(&no_sockets, AF_INET6, out);
}

static void add_unix_name(struct text *out, const struct socket_address *address)
{
	const char *path = address->local.sun_path;
	size_t length = address->length - offsetof(struct sockaddr_un, sun_path);

	text_add_string(out, " ");
	if (path[0])
		length = strnlen(path, length);
	for (size_t i = 0; i < length; i++)
		text_add(out, path[i] ? &path[i] : "@", 1);
}

static int show_unix(struct task *t, const struct subject *subject, struct text *out)
{
	text_add_string(out, "Num       RefCount Protocol Flags    Type St Inode Path\n");
	list_for_each(self, &t->net->unix_sockets, struct unix_socket, link) {
		text_printf(out, "0000000000000000: %08X 00000000 %08X %04X %02X %5" PRIu64,
			    self->refs + 1, self->socket.listening ? UNIX_ACCEPTS : 0,
			    self->socket.type, self->peer ? UNIX_CONNECTED : UNIX_UNCONNECTED,
			    socket_inode_number(&self->socket));
		if (self->name)
			add_unix_name(out, &self->name->address);
		text_add_string(out, "\n");
	}
	return 0;
}

static int show_devices(struct task *t, const struct subject *subject, struct text *out)
{
	text_add_string(
		out,
		"Inter-|   Receive                                                |  Transmit\n"
		" face |bytes    packets errs drop fifo frame compressed multicast|"
		"bytes    packets errs drop fifo colls carrier compressed\n");
	for (size_t i = 0; i < INTERFACE_COUNT; i++)
		text_printf(out,
			    "%6s:       0       0    0    0    0     0          0         0"
			    "        0       0    0    0    0     0       0          0\n",
			    interfaces[i].name);
	return 0;
}

static void add_route(struct text *out, struct in6_addr to, struct in6_addr router, uint32_t mask)
{
	text_printf(out, "%s\t%08X\t%08X\t%04X\t0\t0\t0\t%08X\t0\t0\t0\n",
		    interface_by_index(INTERFACE_OUTWARD)->name, to.s6_addr32[3],
		    router.s6_addr32[3], RTF_UP | (mask ? 0 : RTF_GATEWAY), htonl(mask));
}

static int show_routes(struct task *t, const struct subject *subject, struct text *out)
{
	const struct interface *outward = interface_by_index(INTERFACE_OUTWARD);

	text_add_string(out, "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU"
			     "\tWindow\tIRTT\n");
	add_route(out, ip_any(AF_INET), route_router(AF_INET), 0);
	add_route(out, subnet_base(&outward->v4), ip_any(AF_INET), interface_netmask(outward));
	return 0;
}

static void add_v6(struct text *out, struct in6_addr address, unsigned then)
{
	for (size_t i = 0; i < sizeof(address); i++)
		text_printf(out, "%02x", address.s6_addr[i]);
	text_printf(out, " %02x ", then);
}

static int show_v6_addresses(struct task *t, const struct subject *subject, struct text *out)
{
	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		const struct subnet *own = &interfaces[i].v6;

		add_v6(out, own->address, interfaces[i].index);
		text_printf(out, "%02x %02x %02x %8s\n", own->prefix,
			    ip_is_loopback(&own->address) ? SCOPE_HOST : 0, ADDRESS_PERMANENT,
			    interfaces[i].name);
	}
	return 0;
}

static void add_v6_route(struct text *out, const struct subnet *to, struct in6_addr router)
{
	add_v6(out, subnet_base(to), to->prefix);
	add_v6(out, in6addr_any, 0);
	for (size_t i = 0; i < sizeof(router); i++)
		text_printf(out, "%02x", router.s6_addr[i]);
	text_printf(out, " 00000000 00000001 00000000 %08x %8s\n",
		    RTF_UP | (to->prefix ? 0 : RTF_GATEWAY), route_interface(&to->address)->name);
}

static int show_v6_routes(struct task *t, const struct subject *subject, struct text *out)
{
	for (size_t i = 0; i < INTERFACE_COUNT; i++)
		add_v6_route(out, &interfaces[i].v6, in6addr_any);
	add_v6_route(out, &(struct subnet){ in6addr_any, 0 }, route_router(AF_INET6));
	return 0;
}

const struct tree_entry proc_net[] = {
	TREE_TEXT(
		"arp",
		"IP address       HW type     Flags       HW address            Mask     Device\n"),
	TREE_FILE("dev", show_devices),
	TREE_FILE("if_inet6", show_v6_addresses),
	TREE_FILE("ipv6_route", show_v6_routes),
	TREE_FILE("raw", show_raw),
	TREE_FILE("raw6", show_raw6),
	TREE_FILE("route", show_routes),
	TREE_FILE("tcp", show_tcp),
	TREE_FILE("tcp6", show_tcp6),
	TREE_FILE("udp", show_udp),
	TREE_FILE("udp6", show_udp6),
	TREE_FILE("unix", show_unix),
	TREE_END,
};

static int show_port_range(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%d\t%d\n", EPHEMERAL_FIRST, EPHEMERAL_LAST);
	return 0;
}

static const struct tree_entry core_entries[] = {
	TREE_TEXT("rmem_default", "212992\n"), TREE_TEXT("rmem_max", "4194304\n"),
	TREE_TEXT("somaxconn", "4096\n"),      TREE_TEXT("wmem_default", "212992\n"),
	TREE_TEXT("wmem_max", "4194304\n"),    TREE_END,
};

static const struct tree_entry ipv4_entries[] = {
	TREE_TEXT("ip_forward", "0\n"),
	TREE_FILE("ip_local_port_range", show_port_range),
	TREE_TEXT("ip_unprivileged_port_start", "1024\n"),
	TREE_TEXT("tcp_fastopen", "0\n"),
	TREE_END,
};

static const struct tree_entry ipv6_interface_entries[] = {
	TREE_TEXT("disable_ipv6", "0\n"),
	TREE_END,
};

static const struct tree_entry ipv6_conf_entries[] = {
	TREE_FOLDER("all", ipv6_interface_entries),
	TREE_FOLDER("eth0", ipv6_interface_entries),
	TREE_FOLDER("lo", ipv6_interface_entries),
	TREE_END,
};

static const struct tree_entry ipv6_entries[] = {
	TREE_TEXT("bindv6only", "0\n"),
	TREE_FOLDER("conf", ipv6_conf_entries),
	TREE_END,
};

const struct tree_entry proc_sysctl_net[] = {
	TREE_FOLDER("core", core_entries),
	TREE_FOLDER("ipv4", ipv4_entries),
	TREE_FOLDER("ipv6", ipv6_entries),
	TREE_END,
};

static int show_hardware(struct task *t, const struct subject *subject, struct text *out)
{
	const uint8_t *bytes = interface_by_index(subject->number)->hardware;

	for (size_t i = 0; i < ETH_ALEN; i++)
		text_printf(out, "%02x%c", bytes[i], i == ETH_ALEN - 1 ? '\n' : ':');
	return 0;
}

static int show_flags(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%#x\n", interface_by_index(subject->number)->flags & ~IFF_RUNNING);
	return 0;
}

static int show_index(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%d\n", subject->number);
	return 0;
}

static int show_mtu(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%u\n", interface_by_index(subject->number)->mtu);
	return 0;
}

static int show_state(struct task *t, const struct subject *subject, struct text *out)
{
	text_add_string(out, subject->number == INTERFACE_LOOPBACK ? "unknown\n" : "up\n");
	return 0;
}

static int show_type(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%u\n", interface_by_index(subject->number)->hardware_type);
	return 0;
}

static const struct tree_entry statistics_entries[] = {
	TREE_TEXT("rx_bytes", "0\n"),
	TREE_TEXT("rx_packets", "0\n"),
	TREE_TEXT("tx_bytes", "0\n"),
	TREE_TEXT("tx_packets", "0\n"),
	TREE_END,
};

static const struct tree_entry interface_entries[] = {
	TREE_FILE("address", show_hardware), TREE_TEXT("carrier", "1\n"),
	TREE_FILE("flags", show_flags),	     TREE_FILE("ifindex", show_index),
	TREE_FILE("iflink", show_index),     TREE_FILE("mtu", show_mtu),
	TREE_FILE("operstate", show_state),  TREE_FOLDER("statistics", statistics_entries),
	TREE_FILE("type", show_type),	     TREE_END,
};

const struct tree_entry sys_class_net[] = {
	{ "eth0", S_IFDIR | 0555, .number = INTERFACE_OUTWARD, .children = interface_entries },
	{ "lo", S_IFDIR | 0555, .number = INTERFACE_LOOPBACK, .children = interface_entries },
	TREE_END,
};
