#include "host/network/publish.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/alloc.h"

/* Returns the socket, or a negative errno. */
static int listen_at(int listeners, const char *loopback, const struct published_port *port)
{
	struct in6_addr address;
	union socket_address at;

	address_parse(loopback, &address);

	socklen_t length = address_to_socket(&address, port->host, &at);
	scoped_fd int fd = socket(at.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct epoll_event event = { EPOLLIN, { .u64 = (uint64_t)fd << 16 | port->box } };

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, &at.any, length) || listen(fd, SOMAXCONN) ||
	    epoll_ctl(listeners, EPOLL_CTL_ADD, fd, &event))
		return -errno;
	return take_fd(&fd);
}

int publish_listen(int *listeners, const struct published_port *port)
{
	if (*listeners < 0)
		*listeners = epoll_create1(EPOLL_CLOEXEC);

	scoped_fd int four = *listeners < 0 ? -errno : listen_at(*listeners, "127.0.0.1", port);

	if (four < 0)
		return four;
	/* Many machines lack ::1. But if another program has it, "localhost" leads there. */
	if (listen_at(*listeners, "::1", port) == -EADDRINUSE)
		return -EADDRINUSE;
	take_fd(&four);
	return 0;
}

int publish_share(int *listeners, int fd)
{
	struct epoll_event event = { EPOLLIN, { .u64 = (uint64_t)fd << 16 } };

	if (*listeners < 0)
		*listeners = epoll_create1(EPOLL_CLOEXEC);
	return *listeners < 0 || epoll_ctl(*listeners, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static void name_ends(int fd, const union socket_address *peer, struct link_message *client)
{
	union socket_address own = { 0 };

	getsockname(fd, &own.any, &(socklen_t){ sizeof(own) });
	client->to.address = address_of_socket(&own.any);
	client->to.port = ntohs(own.ipv4.sin_port);
	client->peer = address_of_socket(&peer->any);
	client->peer_port = ntohs(peer->ipv4.sin_port);
}

int publish_accept(int listeners, struct link_message *client)
{
	union socket_address peer = { 0 };
	struct epoll_event event;

	if (epoll_wait(listeners, &event, 1, 0) != 1)
		return -EAGAIN;

	int fd = accept4((int)(event.data.u64 >> 16), &peer.any, &(socklen_t){ sizeof(peer) },
			 SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return -errno;
	client->to.port = (uint16_t)event.data.u64;
	if (client->to.port)
		address_parse("127.0.0.1", &client->to.address);
	else
		name_ends(fd, &peer, client);
	return fd;
}
