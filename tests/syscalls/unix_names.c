#include <sys/stat.h>

#include "tests/syscalls/sockets.h"

static struct address name_of(int fd, bool peer)
{
	struct address address = { .length = sizeof(address.un) };

	ck_assert_ok(peer ? getpeername(fd, &address.un, &address.length)
			  : getsockname(fd, &address.un, &address.length));
	return address;
}

TEST(creation)
{
	int fd = make_socket(SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC),
	    next = lowest_free_fd();
	struct stat status;

	ck_assert_int_eq(fcntl(fd, F_GETFL), O_RDWR | O_NONBLOCK);
	ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
	ck_assert_ok(fstat(fd, &status));
	ck_assert_int_eq(status.st_mode, S_IFSOCK | 0777);
	ck_assert_errno(lseek(fd, 0, SEEK_CUR), ESPIPE);
	ck_assert_errno(socket(AF_UNSPEC, SOCK_STREAM, 0), EAFNOSUPPORT);
	ck_assert_errno(socket(-1, SOCK_STREAM, 0), EAFNOSUPPORT);
	ck_assert_errno(socket(AF_UNIX, SOCK_RDM, 0), ESOCKTNOSUPPORT);
	ck_assert_errno(socket(AF_UNIX, 15, 0), EINVAL);
	ck_assert_errno(socket(AF_UNIX, SOCK_STREAM | 0x100, 0), EINVAL);
	ck_assert_errno(socket(AF_UNIX, SOCK_STREAM, 6), EPROTONOSUPPORT);
	ck_assert_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, test_bad_pointer()), EFAULT);
	ck_assert_int_eq(lowest_free_fd(), next);
}

TEST(other_files_are_no_sockets)
{
	int fd = make_pipe(0).out;

	ck_assert_errno(bind_to(fd, "s"), ENOTSOCK);
	ck_assert_errno(connect_to(fd, "s"), ENOTSOCK);
	ck_assert_errno(listen(fd, 1), ENOTSOCK);
	ck_assert_errno(accept(fd, NULL, NULL), ENOTSOCK);
	ck_assert_errno(send(fd, "x", 1, 0), ENOTSOCK);
	ck_assert_errno(shutdown(fd, SHUT_RD), ENOTSOCK);
	ck_assert_errno(shutdown(NO_FD, SHUT_RD), EBADF);
}

TEST(a_path_is_a_node_that_outlives_its_socket)
{
	int listener = make_listener(SOCK_STREAM, "s", 5), fd = make_socket(SOCK_STREAM);
	struct stat status;

	ck_assert_ok(stat("s", &status));
	ck_assert_int_eq(status.st_mode, S_IFSOCK | 0755);
	ck_assert_errno(open("s", O_RDWR), ENXIO);
	ck_assert_errno(bind_to(listener, "other"), EINVAL);
	ck_assert_errno(access("other", F_OK), ENOENT);
	ck_assert_errno(bind_to(listener, "s"), EADDRINUSE);
	close(listener);
	ck_assert_errno(connect_to(fd, "s"), ECONNREFUSED);
	ck_assert_errno(bind_to(fd, "s"), EADDRINUSE);
	ck_assert_ok(unlink("s"));
	ck_assert_errno(connect_to(fd, "s"), ENOENT);
	ck_assert_ok(bind_to(fd, "s"));
}

TEST(a_socket_is_found_by_its_node)
{
	int listener = make_listener(SOCK_STREAM, "s", 5), client = make_socket(SOCK_STREAM);

	ck_assert_ok(rename("s", "moved"));
	ck_assert_ok(symlink("moved", "link"));
	ck_assert_ok(connect_to(client, "link"));

	int server = ck_assert_ok(accept(listener, NULL, NULL));

	ck_assert_str_eq(name_of(client, true).un.sun_path, "s");
	ck_assert_int_eq(name_of(server, false).length, PATH_OFFSET + 2);
	ck_assert_int_eq(name_of(server, true).length, PATH_OFFSET);
}

TEST(bad_addresses)
{
	int fd = make_socket(SOCK_STREAM);
	struct sockaddr_storage large = { .ss_family = AF_UNIX };
	struct sockaddr_un wrong = { AF_INET, "s" };

	ck_assert_errno(bind(fd, &wrong, sizeof(wrong)), EINVAL);
	ck_assert_errno(bind(fd, (struct sockaddr *)&large, 1), EINVAL);
	ck_assert_errno(bind(fd, (struct sockaddr *)&large, sizeof(large)), EINVAL);
	ck_assert_errno(syscall(SYS_bind, fd, &large, -1), EINVAL);
	ck_assert_errno(syscall(SYS_bind, fd, test_bad_pointer(), 8), EFAULT);
	ck_assert_errno(bind_to(fd, "missing/s"), ENOENT);
	ck_assert_errno(connect_to(fd, ""), EINVAL);
	ck_assert_errno(connect_to(fd, "."), ECONNREFUSED);
	bound_socket(SOCK_DGRAM, "datagram");
	ck_assert_errno(connect_to(fd, "datagram"), EPROTOTYPE);
	bound_socket(SOCK_STREAM, "deaf");
	ck_assert_errno(connect_to(fd, "deaf"), ECONNREFUSED);
	ck_assert_errno(getpeername(fd, &wrong, &(socklen_t){ 8 }), ENOTCONN);
	ck_assert_errno(getsockname(fd, &wrong, &(socklen_t){ -1 }), EINVAL);
	ck_assert_errno(getsockname(fd, &wrong, test_bad_pointer()), EFAULT);
}

TEST_IF(connecting_needs_write_permission, geteuid() != 0)
{
	make_listener(SOCK_STREAM, "s", 5);
	ck_assert_ok(chmod("s", 0500));
	ck_assert_errno(connect_to(make_socket(SOCK_STREAM), "s"), EACCES);
}

TEST(a_path_may_fill_the_address)
{
	char *name = memset(test_alloc(109), 'n', 108);
	int listener = make_listener(SOCK_STREAM, name, 5);
	struct address cut = { .length = PATH_OFFSET + 3 };

	ck_assert_ok(access(name, F_OK));
	ck_assert_ok(connect_to(make_socket(SOCK_STREAM), name));
	ck_assert_ok(getsockname(listener, &cut.un, &cut.length));
	ck_assert_int_eq(cut.length, PATH_OFFSET + 109);
	ck_assert_str_eq(cut.un.sun_path, "nnn");
}

TEST(an_abstract_name_goes_with_its_socket)
{
	char *name = test_format("@turret-test-%d", getpid());
	int listener = make_listener(SOCK_STREAM, name, 5), fd = make_socket(SOCK_STREAM);

	ck_assert_int_eq(name_of(listener, false).length, address_of(name).length);
	ck_assert_errno(bind_to(fd, name), EADDRINUSE);
	ck_assert_errno(connect_to(make_socket(SOCK_DGRAM), name), ECONNREFUSED);
	bound_socket(SOCK_DGRAM, name);
	ck_assert_ok(connect_to(make_socket(SOCK_STREAM), name));
	close(listener);
	ck_assert_errno(connect_to(fd, name), ECONNREFUSED);
	ck_assert_ok(bind_to(fd, name));
}

TEST(an_empty_address_asks_for_a_name)
{
	struct address first = name_of(bound_socket(SOCK_DGRAM, ""), false);
	struct address second = name_of(bound_socket(SOCK_DGRAM, ""), false);

	ck_assert_int_eq(first.length, PATH_OFFSET + 6);
	ck_assert_int_eq(first.un.sun_path[0], '\0');
	ck_assert_int_eq(strspn(first.un.sun_path + 1, "0123456789abcdef"), 5);
	ck_assert_str_ne(first.un.sun_path + 1, second.un.sun_path + 1);
}

TEST(accept_waits_and_names_the_client)
{
	int listener = make_listener(SOCK_SEQPACKET, "s", 5);
	int client = bound_socket(SOCK_SEQPACKET, "client");
	pid_t child = in_child_soon(!connect_to(client, "s") && put(client, "hello"));
	struct address from = { .length = sizeof(from.un) };
	int server = ck_assert_ok(accept4(listener, &from.un, &from.length, SOCK_CLOEXEC));
	struct ucred peer;

	ck_assert_str_eq(from.un.sun_path, "client");
	ck_assert_int_eq(fcntl(server, F_GETFD), FD_CLOEXEC);
	ck_assert_str_eq(get(server), "hello");
	ck_assert_exits(child, 0);
	ck_assert_ok(getsockopt(server, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ 12 }));
	ck_assert(peer.pid == child && peer.uid == geteuid() && peer.gid == getegid());
	ck_assert_ok(getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ 12 }));
	ck_assert_int_eq(peer.pid, getpid());
}

TEST(the_backlog)
{
	int listener = make_listener(SOCK_STREAM, "s", 1);

	ck_assert_int_eq(events_of(listener), 0);
	for (int i = 0; i < 2; i++)
		ck_assert_ok(connect_to(make_socket(SOCK_STREAM | SOCK_NONBLOCK), "s"));
	ck_assert_errno(connect_to(make_socket(SOCK_STREAM | SOCK_NONBLOCK), "s"), EAGAIN);
	ck_assert_int_eq(events_of(listener), POLLIN);

	pid_t child = in_child_soon(accept(listener, NULL, NULL) >= 0);

	ck_assert_ok(connect_to(make_socket(SOCK_STREAM), "s"));
	ck_assert_exits(child, 0);
	child = in_child_soon(true);
	close(listener);
	ck_assert_errno(connect_to(make_socket(SOCK_STREAM), "s"), ECONNREFUSED);
	ck_assert_exits(child, 0);
}

TEST(closing_a_listener_resets_those_who_wait)
{
	int listener = make_listener(SOCK_STREAM, "s", 5), client = make_socket(SOCK_STREAM);
	char byte;

	ck_assert_ok(connect_to(client, "s"));
	close(listener);
	ck_assert_errno(read(client, &byte, 1), ECONNRESET);
	ck_assert_int_eq(read(client, &byte, 1), 0);
}

TEST(a_connection_waits_for_a_free_descriptor_and_outlives_its_client)
{
	int listener = make_listener(SOCK_STREAM, "s", 5), client = make_socket(SOCK_STREAM);

	ck_assert_ok(connect_to(client, "s"));
	ck_assert(put(client, "early"));
	limit_resource(RLIMIT_NOFILE, lowest_free_fd());
	ck_assert_errno(accept(listener, NULL, NULL), EMFILE);
	close(client);
	ck_assert_str_eq(test_read_fd(ck_assert_ok(accept(listener, NULL, NULL)), NULL), "early");
}

TEST(calls_in_the_wrong_state)
{
	int fd = make_socket(SOCK_STREAM), datagram = bound_socket(SOCK_DGRAM, "d");
	int listener = make_listener(SOCK_STREAM | SOCK_NONBLOCK, "s", -1);
	char byte;

	ck_assert_int_eq(events_of(fd), POLLOUT | POLLHUP);
	ck_assert_errno(listen(fd, 1), EINVAL);
	ck_assert_errno(accept(fd, NULL, NULL), EINVAL);
	ck_assert_errno(write(fd, "x", 1), ENOTCONN);
	ck_assert_errno(read(fd, &byte, 1), EINVAL);
	ck_assert_errno(read(make_socket(SOCK_SEQPACKET), &byte, 1), ENOTCONN);
	ck_assert_errno(send_to(fd, "x", "s"), EOPNOTSUPP);
	ck_assert_errno(listen(datagram, 1), EOPNOTSUPP);
	ck_assert_errno(accept(datagram, NULL, NULL), EOPNOTSUPP);
	ck_assert_errno(accept(listener, NULL, NULL), EAGAIN);
	ck_assert_errno(accept4(listener, NULL, NULL, 1), EINVAL);
	ck_assert_errno(connect_to(listener, "s"), EINVAL);
	ck_assert_ok(connect_to(fd, "s"));
	ck_assert_errno(connect_to(fd, "s"), EISCONN);
	ck_assert_errno(send_to(fd, "x", "s"), EISCONN);
}

TEST(shutdown_ends_a_blocked_accept)
{
	int listener = make_listener(SOCK_STREAM, "s", 5);
	pid_t child = in_child_soon(!shutdown(listener, SHUT_RDWR));

	ck_assert_errno(accept(listener, NULL, NULL), EINVAL);
	ck_assert_errno(connect_to(make_socket(SOCK_STREAM), "s"), ECONNREFUSED);
	ck_assert_exits(child, 0);
}

TEST(options)
{
	int fd = make_listener(SOCK_STREAM, "s", 5), value = 0;
	struct linger linger = { 1, 7 };
	socklen_t length = 2;

	ck_assert_int_eq(get_option(fd, SO_DOMAIN), AF_UNIX);
	ck_assert_int_eq(get_option(fd, SO_TYPE), SOCK_STREAM);
	ck_assert_int_eq(get_option(fd, SO_PROTOCOL), 0);
	ck_assert_int_eq(get_option(fd, SO_ACCEPTCONN), 1);
	ck_assert_int_eq(get_option(fd, SO_REUSEADDR), 0);
	ck_assert_ok(set_option(fd, SO_REUSEADDR, 5));
	ck_assert_int_eq(get_option(fd, SO_REUSEADDR), 1);
	ck_assert_ok(set_option(fd, SO_SNDBUF, 10000));
	ck_assert_int_eq(get_option(fd, SO_SNDBUF), 20000);
	ck_assert_ok(set_option(fd, SO_RCVBUF, 0));
	ck_assert_int_gt(get_option(fd, SO_RCVBUF), 2048);
	ck_assert_ok(setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
	linger.l_linger = 0;
	ck_assert_ok(getsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, &(socklen_t){ 8 }));
	ck_assert_int_eq(linger.l_linger, 7);
	ck_assert_ok(getsockopt(fd, SOL_SOCKET, SO_TYPE, &value, &length));
	ck_assert_int_eq(length, 2);
	ck_assert_errno(set_option(fd, SO_TYPE, 1), ENOPROTOOPT);
	ck_assert_errno(set_option(fd, 9999, 1), ENOPROTOOPT);
	ck_assert_errno(setsockopt(fd, 6, 1, &value, sizeof(value)), EOPNOTSUPP);
	ck_assert_errno(setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &value, 2), EINVAL);
	ck_assert_errno(setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, test_bad_pointer(), 4), EFAULT);
	ck_assert_errno(getsockopt(fd, SOL_SOCKET, SO_TYPE, &value, &(socklen_t){ -1 }), EINVAL);
	ck_assert_errno(getsockopt(fd, SOL_SOCKET, SO_TYPE, test_bad_pointer(), &length), EFAULT);
}
