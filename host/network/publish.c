#include "host/network/publish.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/alloc.h"

/* Returns 0 or an errno. */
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
		return errno;
	take_fd(&fd);
	return 0;
}

int publish_listen(const struct network *network)
{
	if (!network->published_count)
		return -1;

	int listeners = epoll_create1(EPOLL_CLOEXEC);

	if (listeners < 0)
		die("cannot publish ports: %m");
	for (size_t i = 0; i < network->published_count; i++) {
		const struct published_port *port = &network->published[i];
		int error = listen_at(listeners, "127.0.0.1", port);

		/* Many machines lack ::1. But if another program has it, "localhost" leads there. */
		if (!error && listen_at(listeners, "::1", port) == EADDRINUSE)
			error = EADDRINUSE;
		errno = error;
		if (error)
			die("--publish %u:%u: cannot listen on the host's port %u: %m", port->host,
			    port->box, port->host);
	}
	return listeners;
}

int publish_accept(int listeners, uint16_t *box_port)
{
	struct epoll_event event;

	if (epoll_wait(listeners, &event, 1, 0) != 1)
		return -EAGAIN;
	*box_port = (uint16_t)event.data.u64;

	int fd = accept4((int)(event.data.u64 >> 16), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	return fd < 0 ? -errno : fd;
}
