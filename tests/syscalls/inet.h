/* tests/syscalls/inet.h - helpers for tests of TCP and UDP. They use the loopback alone, and only
 * ports that a bind to 0 gave. */
#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "tests/syscalls/sockets.h"

#define EVENT_PATIENCE_MS 20000

struct ip_address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	};
	socklen_t length;
};

static inline struct ip_address ip_address(const char *text, int port)
{
	struct ip_address address = { .v6 = { AF_INET6, htons(port) }, sizeof(address.v6) };

	if (inet_pton(AF_INET6, text, &address.v6.sin6_addr) != 1) {
		address.v4.sin_family = AF_INET;
		address.length = sizeof(address.v4);
		inet_pton(AF_INET, text, &address.v4.sin_addr);
	}
	return address;
}

static inline char *host_of(struct ip_address address)
{
	char *text = test_alloc(INET6_ADDRSTRLEN);
	int family = address.any.sa_family;

	inet_ntop(family, family == AF_INET ? (void *)&address.v4.sin_addr : &address.v6.sin6_addr,
		  text, INET6_ADDRSTRLEN);
	return text;
}

static inline struct ip_address own_name(int fd)
{
	struct ip_address address = { .length = sizeof(address.v6) };

	ck_assert_ok(getsockname(fd, &address.any, &address.length));
	return address;
}

static inline struct ip_address peer_name(int fd)
{
	struct ip_address address = { .length = sizeof(address.v6) };

	ck_assert_ok(getpeername(fd, &address.any, &address.length));
	return address;
}

static inline int port_of(int fd)
{
	return ntohs(own_name(fd).v4.sin_port);
}

static inline int bind_ip(int fd, const char *host, int port)
{
	struct ip_address address = ip_address(host, port);

	return bind(fd, &address.any, address.length);
}

static inline int connect_ip(int fd, const char *host, int port)
{
	struct ip_address address = ip_address(host, port);

	return connect(fd, &address.any, address.length);
}

static inline int disconnect(int fd)
{
	return connect(fd, &(struct sockaddr){ .sa_family = AF_UNSPEC }, sizeof(struct sockaddr));
}

static inline bool has_ipv6(void)
{
	int fd = socket(AF_INET6, SOCK_DGRAM, 0);
	bool works = fd >= 0 && !bind_ip(fd, "::1", 0);

	if (fd >= 0)
		close(fd);
	return works;
}

/* Of the family that `host` is written in. */
static inline int socket_for(const char *host, int type)
{
	return ck_assert_ok(socket(ip_address(host, 0).any.sa_family, type, 0));
}

static inline int bound_to(const char *host, int type)
{
	int fd = socket_for(host, type);

	ck_assert_ok(bind_ip(fd, host, 0));
	return fd;
}

static inline int listening_on(const char *host, int backlog)
{
	int fd = bound_to(host, SOCK_STREAM);

	ck_assert_ok(listen(fd, backlog));
	return fd;
}

static inline int connected_to(const char *host, int port, int type)
{
	int fd = socket_for(host, type);

	ck_assert_ok(connect_ip(fd, host, port));
	return fd;
}

/* `in` is the accepted end. */
static inline struct ends tcp_pair(void)
{
	int listener = listening_on("127.0.0.1", 1);
	int client = connected_to("127.0.0.1", port_of(listener), SOCK_STREAM);
	struct ends ends = { ck_assert_ok(accept(listener, NULL, NULL)), client };

	close(listener);
	return ends;
}

/* Linux may deliver on its loopback a moment after the call that sent. Gives all events. */
static inline int await(int fd, int event)
{
	struct pollfd entry = { fd, (short)event, 0 };

	for (int tries = 0; !(entry.revents & event); tries++) {
		ck_assert_int_lt(tries, EVENT_PATIENCE_MS);
		usleep(tries ? 1000 : 0);
		ck_assert_int_eq(poll(&entry, 1, EVENT_PATIENCE_MS), 1);
	}
	return events_of(fd);
}

static inline int get_at(int fd, int level, int option)
{
	int value = -1;

	ck_assert_ok(getsockopt(fd, level, option, &value, &(socklen_t){ sizeof(value) }));
	return value;
}

static inline int set_at(int fd, int level, int option, int value)
{
	return setsockopt(fd, level, option, &value, sizeof(value));
}

static inline void set_timeout(int fd, int option)
{
	const struct timeval brief = { 0, PAUSE_MS * 1000 };

	ck_assert_ok(setsockopt(fd, SOL_SOCKET, option, &brief, sizeof(brief)));
}

static inline void close_with_reset(int fd)
{
	const struct linger at_once = { 1, 0 };

	ck_assert_ok(setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once)));
	close(fd);
}
