#include "host/oci/ports.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/epoll.h>
#include <time.h>

#include <linux/errqueue.h>

#include "base/alloc.h"
#include "base/map.h"
#include "host/network/broker.h"

#define PORTS_MAX	  4096
#define DATAGRAMS_A_ROUND 64
#define PAIR_BUFFER_BYTES (1024 * 1024)

struct port {
	struct map_link by_id;
	uint64_t id;
	int fd, family;
	bool takes_datagrams;
};

static const struct network *policy;
static struct map ports;
static int ready_fd, sentry_fd;

static struct {
	struct datagram_header header;
	char bytes[DATAGRAM_MAX_BYTES];
} packet;

/* Starting */

static uint8_t prefix_of(const struct sockaddr *netmask)
{
	const struct in6_addr mask = address_of_socket(netmask);
	uint8_t bits = 0;

	for (int word = netmask->sa_family == AF_INET ? 3 : 0; word < 4; word++)
		bits += __builtin_popcount(mask.s6_addr32[word]);
	return bits;
}

static void note_address(const struct ifaddrs *own, struct boot_container *container)
{
	const int family = own->ifa_addr && own->ifa_netmask ? own->ifa_addr->sa_family : AF_UNSPEC;

	if ((family != AF_INET && family != AF_INET6) ||
	    (own->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
		return;

	struct container_address *place = family == AF_INET ? &container->v4 : &container->v6;
	const struct in6_addr address = address_of_socket(own->ifa_addr);

	if (!place->prefix && !IN6_IS_ADDR_LINKLOCAL(&address))
		*place = (struct container_address){ address, prefix_of(own->ifa_netmask) };
}

int ports_start(const struct network *network, struct boot_container *container)
{
	struct ifaddrs *addresses;
	int ends[2];

	policy = network;
	ready_fd = epoll_create1(EPOLL_CLOEXEC);
	if (ready_fd < 0 || getifaddrs(&addresses) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) ||
	    epoll_ctl(ready_fd, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){ .events = EPOLLIN }))
		die("cannot set up the container's network: %m");
	for (const struct ifaddrs *own = addresses; own; own = own->ifa_next)
		note_address(own, container);
	freeifaddrs(addresses);
	for (int i = 0; i < 2; i++)
		setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &(int){ PAIR_BUFFER_BYTES },
			   sizeof(int));
	sentry_fd = ends[0];
	container->datagram_fd = ends[1];
	return ready_fd;
}

/* Ports */

static struct port *find_port(uint64_t id)
{
	return map_find(&ports, hash_number(id), struct port, by_id);
}

static int set_switch(int fd, int level, int option, bool on)
{
	return setsockopt(fd, level, option, &(int){ on }, sizeof(int));
}

/* Returns the socket, or a negative errno. */
static int bind_at(const struct in6_addr *address, uint16_t number, unsigned flags, int *family)
{
	const int type = flags & PORT_DATAGRAMS ? SOCK_DGRAM : SOCK_STREAM;
	union socket_address at;
	const socklen_t length = address_to_socket(address, number, &at);
	scoped_fd int fd = socket(at.any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	*family = at.any.sa_family;
	if (fd < 0 || set_switch(fd, SOL_SOCKET, SO_REUSEADDR, type == SOCK_STREAM) ||
	    set_switch(fd, SOL_SOCKET, SO_REUSEPORT, flags & PORT_SHARED) ||
	    (*family == AF_INET6 && set_switch(fd, SOL_IPV6, IPV6_V6ONLY, flags & PORT_V6_ONLY)) ||
	    bind(fd, &at.any, length) || (type == SOCK_STREAM && listen(fd, SOMAXCONN)))
		return -errno;
	return take_fd(&fd);
}

static int open_socket(const struct container_request *request, int *family)
{
	struct in6_addr address = request->address;
	int fd = bind_at(&address, request->port, request->flags, family);

	if (fd == -EAFNOSUPPORT && IN6_IS_ADDR_UNSPECIFIED(&address) &&
	    !(request->flags & PORT_V6_ONLY)) {
		address_parse("0.0.0.0", &address);
		fd = bind_at(&address, request->port, request->flags, family);
	}
	if (fd == -EADDRINUSE && request->flags & PORT_ANY_WILL_DO)
		fd = bind_at(&address, 0, request->flags, family);
	return fd;
}

static int watch_port(struct port *port)
{
	struct epoll_event event = { EPOLLIN, { .ptr = port } };

	if (!port->takes_datagrams)
		return broker_share(port->fd);
	set_switch(port->fd, SOL_IP, IP_RECVERR, true);
	if (port->family == AF_INET6)
		set_switch(port->fd, SOL_IPV6, IPV6_RECVERR, true);
	return epoll_ctl(ready_fd, EPOLL_CTL_ADD, port->fd, &event) ? -errno : 0;
}

static void release(struct port *port)
{
	map_remove(&ports, &port->by_id);
	/* A child that has just been forked may hold it open a little longer. */
	epoll_ctl(ready_fd, EPOLL_CTL_DEL, port->fd, NULL);
	close_scoped(&port->fd);
	free(port);
}

int ports_take_request(const struct container_request *request)
{
	struct port *port = find_port(request->id);

	if (port)
		release(port);
	if (request->type == ASK_RELEASE_PORT)
		return 0;
	if (ports.count >= PORTS_MAX)
		return -ENOBUFS;
	port = alloc(struct port);
	port->id = request->id;
	port->takes_datagrams = request->flags & PORT_DATAGRAMS;
	port->fd = open_socket(request, &port->family);
	map_insert(&ports, &port->by_id, hash_number(port->id));

	const int error = port->fd < 0 ? port->fd : watch_port(port);

	if (error)
		release(port);
	return error;
}

/* Datagrams */

static void send_out(size_t length)
{
	const struct port *port = find_port(packet.header.id);
	const struct target to = { .address = packet.header.peer, .port = packet.header.peer_port };
	union socket_address at = { .ipv6 = { AF_INET6, htons(to.port), .sin6_addr = to.address } };

	if (!port || !port->takes_datagrams || !network_passes(policy, &to))
		return;

	const socklen_t size = port->family == AF_INET6
				       ? sizeof(at.ipv6)
				       : address_to_socket(&to.address, to.port, &at);

	/* The first try may only fetch the error of an earlier datagram. */
	if (sendto(port->fd, packet.bytes, length, 0, &at.any, size) < 0)
		sendto(port->fd, packet.bytes, length, 0, &at.any, size);
}

static void serve_sentry(void)
{
	const ssize_t got = read(sentry_fd, &packet, sizeof(packet));

	if (got >= (ssize_t)sizeof(packet.header))
		send_out(got - sizeof(packet.header));
	else if (!got)
		epoll_ctl(ready_fd, EPOLL_CTL_DEL, sentry_fd, NULL);
}

static void serve_port(const struct port *port, bool has_error)
{
	struct {
		struct cmsghdr header;
		struct sock_extended_err error;
		union socket_address sender;
	} report = { 0 };
	union socket_address from = { 0 };
	struct msghdr message = {
		.msg_name = &from,
		.msg_namelen = sizeof(from),
		.msg_iov = &(struct iovec){ packet.bytes, sizeof(packet.bytes) },
		.msg_iovlen = 1,
		.msg_control = &report,
		.msg_controllen = sizeof(report),
	};
	const ssize_t got = recvmsg(port->fd, &message, has_error ? MSG_ERRQUEUE : 0);

	/* An error that found no room in the queue. */
	if (got < 0 && has_error)
		getsockopt(port->fd, SOL_SOCKET, SO_ERROR, &(int){ 0 },
			   &(socklen_t){ sizeof(int) });
	if (got < 0 || (has_error && report.error.ee_errno != ECONNREFUSED))
		return;
	packet.header = (struct datagram_header){ .id = port->id,
						  .peer = address_of_socket(&from.any),
						  .peer_port = ntohs(from.ipv4.sin_port),
						  .refused = has_error };
	send(sentry_fd, &packet, sizeof(packet.header) + got, MSG_NOSIGNAL);
}

void ports_serve(void)
{
	struct epoll_event event;

	for (int i = 0; i < DATAGRAMS_A_ROUND && epoll_wait(ready_fd, &event, 1, 0) == 1; i++) {
		if (event.data.ptr)
			serve_port(event.data.ptr, event.events & EPOLLERR);
		else
			serve_sentry();
	}
}
