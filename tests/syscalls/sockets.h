/* tests/syscalls/sockets.h - helpers for tests of Unix sockets. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "tests/syscalls/streams.h"

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)

struct address {
	struct sockaddr_un un;
	socklen_t length;
};

static inline struct ends make_pair(int type)
{
	int fds[2];

	ck_assert_ok(socketpair(AF_UNIX, type, 0, fds));
	return (struct ends){ fds[0], fds[1] };
}

static inline int make_socket(int type)
{
	return ck_assert_ok(socket(AF_UNIX, type, 0));
}

/* A name that starts with '@' is abstract. */
static inline struct address address_of(const char *name)
{
	struct address address = { { .sun_family = AF_UNIX }, PATH_OFFSET + strlen(name) };

	memcpy(address.un.sun_path, name, strlen(name));
	if (name[0] == '@')
		address.un.sun_path[0] = '\0';
	return address;
}

static inline int bind_to(int fd, const char *name)
{
	struct address address = address_of(name);

	return bind(fd, &address.un, address.length);
}

static inline int connect_to(int fd, const char *name)
{
	struct address address = address_of(name);

	return connect(fd, &address.un, address.length);
}

static inline ssize_t send_to(int fd, const char *text, const char *name)
{
	struct address address = address_of(name);

	return sendto(fd, text, strlen(text), 0, &address.un, address.length);
}

static inline int bound_socket(int type, const char *name)
{
	int fd = make_socket(type);

	ck_assert_ok(bind_to(fd, name));
	return fd;
}

static inline int make_listener(int type, const char *name, int backlog)
{
	int fd = bound_socket(type, name);

	ck_assert_ok(listen(fd, backlog));
	return fd;
}

static inline int get_option(int fd, int option)
{
	int value = -1;

	ck_assert_ok(getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){ sizeof(value) }));
	return value;
}

static inline int set_option(int fd, int option, int value)
{
	return setsockopt(fd, SOL_SOCKET, option, &value, sizeof(value));
}
