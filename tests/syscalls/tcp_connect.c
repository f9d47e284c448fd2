/* Making, binding and connecting TCP sockets. */
#include "tests/syscalls/inet.h"

#define HERE "127.0.0.1"

static int tcp_socket(void)
{
	return socket_for(HERE, SOCK_STREAM);
}

static int start_connecting(int port)
{
	int fd = socket_for(HERE, SOCK_STREAM | SOCK_NONBLOCK);

	ck_assert_errno(connect_ip(fd, HERE, port), EINPROGRESS);
	return fd;
}

static int sharing(int option, int port)
{
	int fd = tcp_socket();

	ck_assert_ok(set_option(fd, option, 1));
	ck_assert_ok(bind_ip(fd, HERE, port));
	return fd;
}

TEST(creation)
{
	int fd = tcp_socket(), fds[2];

	ck_assert_int_eq(get_option(fd, SO_DOMAIN), AF_INET);
	ck_assert_int_eq(get_option(fd, SO_PROTOCOL), IPPROTO_TCP);
	ck_assert_str_eq(host_of(own_name(fd)), "0.0.0.0");
	ck_assert_int_eq(port_of(fd), 0);
	ck_assert_errno(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP), EPROTONOSUPPORT);
	ck_assert_errno(socket(AF_INET, SOCK_STREAM, -1), EINVAL);
	ck_assert_errno(socket(AF_INET, SOCK_RDM, 0), ESOCKTNOSUPPORT);
	ck_assert_errno(socketpair(AF_INET, SOCK_STREAM, 0, fds), EOPNOTSUPP);
}

TEST(calls_in_the_wrong_state)
{
	int fresh = tcp_socket(), listener = listening_on(HERE, 1);
	struct ends ends = tcp_pair();
	struct ip_address address = { .length = sizeof(address.v6) };
	char byte;

	ck_assert_int_eq(events_of(fresh), POLLOUT | POLLHUP);
	ck_assert_errno(read(fresh, &byte, 1), ENOTCONN);
	ck_assert_errno(send(fresh, "x", 1, MSG_NOSIGNAL), EPIPE);
	ck_assert_errno(getpeername(fresh, &address.any, &address.length), ENOTCONN);
	ck_assert_errno(accept(fresh, NULL, NULL), EINVAL);
	ck_assert_errno(shutdown(fresh, SHUT_RDWR), ENOTCONN);

	ck_assert_int_eq(events_of(listener), 0);
	ck_assert_errno(read(listener, &byte, 1), ENOTCONN);
	ck_assert_errno(connect_ip(listener, HERE, port_of(listener)), EISCONN);
	ck_assert_errno(bind_ip(listener, HERE, 0), EINVAL);

	ck_assert_errno(connect_ip(ends.out, HERE, port_of(listener)), EISCONN);
	ck_assert_errno(listen(ends.out, 1), EINVAL);
	ck_assert_errno(bind_ip(ends.in, HERE, 0), EINVAL);
}

TEST(bad_addresses)
{
	int fd = tcp_socket();
	struct ip_address address = ip_address(HERE, 0);

	ck_assert_errno(bind(fd, &address.any, address.length - 1), EINVAL);
	ck_assert_errno(connect(fd, &address.any, address.length - 1), EINVAL);
	ck_assert_errno(bind(fd, test_bad_pointer(), address.length), EFAULT);
	ck_assert_errno(bind_ip(fd, "::1", 0), EAFNOSUPPORT);
	ck_assert_errno(connect_ip(fd, "::1", 0), EAFNOSUPPORT);
	ck_assert_errno(bind_ip(fd, "203.0.113.77", 0), EADDRNOTAVAIL);
	ck_assert_ok(bind_ip(fd, "127.9.8.7", 0));
}

TEST(both_ends_are_named)
{
	int listener = listening_on("127.0.0.2", 1), port = port_of(listener);
	int client = connected_to("127.0.0.2", port, SOCK_STREAM);
	struct ip_address caller = { .length = sizeof(caller.v6) };
	int server = ck_assert_ok(accept4(listener, &caller.any, &caller.length, SOCK_NONBLOCK));

	ck_assert_int_eq(caller.length, sizeof(caller.v4));
	ck_assert_str_eq(host_of(caller), HERE);
	ck_assert_int_eq(ntohs(caller.v4.sin_port), port_of(client));
	ck_assert_int_ne(port_of(client), port);
	ck_assert_str_eq(host_of(own_name(server)), "127.0.0.2");
	ck_assert_int_eq(port_of(server), port);
	ck_assert_int_eq(ntohs(peer_name(client).v4.sin_port), port);
	ck_assert(fcntl(server, F_GETFL) & O_NONBLOCK);
}

TEST(a_name_is_cut_to_its_buffer)
{
	int fd = bound_to(HERE, SOCK_STREAM);
	struct sockaddr *tight = test_before_bad_pointer(4);
	socklen_t length = 4;

	ck_assert_ok(getsockname(fd, tight, &length));
	ck_assert_int_eq(length, sizeof(struct sockaddr_in));
	ck_assert_errno(getsockname(fd, tight, &length), EFAULT);
	ck_assert_errno(getsockname(fd, tight, test_bad_pointer()), EFAULT);
	ck_assert_errno(getsockname(fd, tight, &(socklen_t){ -1 }), EINVAL);
}

TEST(the_wildcard_as_a_destination_is_this_machine)
{
	int listener = listening_on(HERE, 1);

	ck_assert_str_eq(
		host_of(peer_name(connected_to("0.0.0.0", port_of(listener), SOCK_STREAM))), HERE);
}

TEST(a_refused_socket_can_try_again)
{
	int server = bound_to(HERE, SOCK_STREAM), fd = tcp_socket();

	ck_assert_errno(connect_ip(fd, HERE, port_of(server)), ECONNREFUSED);
	ck_assert_int_eq(get_option(fd, SO_ERROR), 0);
	ck_assert_ok(listen(server, 1));
	ck_assert_ok(connect_ip(fd, HERE, port_of(server)));
}

TEST(a_non_blocking_connect_reports_later)
{
	int server = bound_to(HERE, SOCK_STREAM), port = port_of(server);
	int first = start_connecting(port), second = start_connecting(port);

	ck_assert_int_eq(await(first, POLLOUT), POLLIN | POLLOUT | POLLERR | POLLHUP | POLLRDHUP);
	ck_assert_int_eq(get_option(first, SO_ERROR), ECONNREFUSED);
	ck_assert_int_eq(get_option(first, SO_ERROR), 0);
	ck_assert_errno(connect_ip(first, HERE, port), ECONNABORTED);
	await(second, POLLOUT);
	ck_assert_errno(connect_ip(second, HERE, port), ECONNREFUSED);

	ck_assert_ok(listen(server, 1));
	ck_assert_errno(connect_ip(first, HERE, port), EINPROGRESS);
	ck_assert_int_eq(await(first, POLLOUT), POLLOUT);
	ck_assert_ok(connect_ip(first, HERE, port));
	ck_assert_errno(connect_ip(first, HERE, port), EISCONN);
}

TEST(a_full_backlog_makes_callers_wait)
{
	int listener = listening_on(HERE, 0), port = port_of(listener), timed = tcp_socket();

	connected_to(HERE, port, SOCK_STREAM);
	await(listener, POLLIN);
	set_timeout(timed, SO_SNDTIMEO);
	ck_assert_errno(connect_ip(timed, HERE, port), EINPROGRESS);
	close(timed);

	int late = start_connecting(port);

	ck_assert_int_eq(events_of(late), 0);
	ck_assert_errno(connect_ip(late, HERE, port), EALREADY);
	ck_assert_errno(write(late, "x", 1), EAGAIN);
	ck_assert_ok(accept(listener, NULL, NULL));
	ck_assert_int_eq(await(late, POLLOUT), POLLOUT);
}

TEST(closing_a_listener_resets_its_queue_and_refuses_the_rest)
{
	int listener = listening_on(HERE, 0), port = port_of(listener);
	int queued = connected_to(HERE, port, SOCK_STREAM);

	await(listener, POLLIN);

	int late = start_connecting(port);

	/* Linux learns of the refusal only a second later. */
	close(listener);
	await(queued, POLLERR);
	ck_assert_int_eq(get_option(queued, SO_ERROR), ECONNRESET);
	if (test_is_full()) {
		await(late, POLLERR);
		ck_assert_int_eq(get_option(late, SO_ERROR), ECONNREFUSED);
	}
}

TEST(a_connection_outlives_its_client_in_the_queue)
{
	int listener = listening_on(HERE, 2), port = port_of(listener);
	int polite = connected_to(HERE, port, SOCK_STREAM);
	struct ip_address caller = { .length = sizeof(caller.v6) };
	char byte;

	ck_assert(put(polite, "bye"));
	close(polite);
	close_with_reset(connected_to(HERE, port, SOCK_STREAM));
	ck_assert_str_eq(test_read_fd(ck_assert_ok(accept(listener, NULL, NULL)), NULL), "bye");

	int reset = ck_assert_ok(accept(listener, &caller.any, &caller.length));

	ck_assert_str_eq(host_of(caller), HERE);
	ck_assert_errno(read(reset, &byte, 1), ECONNRESET);
}

TEST(accept_waits_times_out_and_ends_with_a_shutdown)
{
	int listener = listening_on(HERE, 1), port = port_of(listener), fd = tcp_socket();
	pid_t child = in_child_soon(!connect_ip(fd, HERE, port));

	ck_assert_ok(accept(listener, NULL, NULL));
	ck_assert_exits(child, 0);
	child = in_child_soon(!shutdown(listener, SHUT_RD));
	ck_assert_errno(accept(listener, NULL, NULL), EINVAL);
	ck_assert_exits(child, 0);
	ck_assert_ok(listen(listener, 1));
	set_timeout(listener, SO_RCVTIMEO);
	ck_assert_errno(accept(listener, NULL, NULL), EAGAIN);
}

TEST(disconnecting_resets_the_peer_and_frees_the_socket)
{
	struct ends ends = tcp_pair();
	int listener = listening_on(HERE, 1);
	char byte;

	ck_assert_ok(disconnect(ends.out));
	ck_assert_errno(read(ends.in, &byte, 1), ECONNRESET);
	ck_assert_ok(connect_ip(ends.out, HERE, port_of(listener)));
	ck_assert(put(ends.out, "again"));
	ck_assert_str_eq(get(ck_assert_ok(accept(listener, NULL, NULL))), "again");
}

TEST(a_port_is_held_for_each_address)
{
	int holder = bound_to(HERE, SOCK_STREAM), port = port_of(holder), fd = tcp_socket();

	ck_assert_errno(bind_ip(fd, HERE, port), EADDRINUSE);
	ck_assert_errno(bind_ip(fd, "0.0.0.0", port), EADDRINUSE);
	ck_assert_ok(bind_ip(tcp_socket(), "127.0.0.2", port));
	close(holder);
	ck_assert_ok(bind_ip(fd, HERE, port));
}

TEST(a_reused_address_has_one_listener)
{
	int first = sharing(SO_REUSEADDR, 0), port = port_of(first);
	int second = sharing(SO_REUSEADDR, port), third = tcp_socket();

	ck_assert_errno(bind_ip(third, HERE, port), EADDRINUSE);
	ck_assert_ok(listen(first, 1));
	ck_assert_errno(listen(second, 1), EADDRINUSE);
	ck_assert_ok(set_option(third, SO_REUSEADDR, 1));
	ck_assert_errno(bind_ip(third, HERE, port), EADDRINUSE);

	/* A server that restarts while its old connections live on. */
	connected_to(HERE, port, SOCK_STREAM);
	ck_assert_ok(accept(first, NULL, NULL));
	close(first);
	ck_assert_ok(listen(second, 1));
}

TEST(a_reused_port_spreads_connections)
{
	int first = sharing(SO_REUSEPORT, 0), port = port_of(first);
	int second = sharing(SO_REUSEPORT, port);

	ck_assert_ok(listen(first, 64));
	ck_assert_ok(listen(second, 64));
	ck_assert_errno(bind_ip(tcp_socket(), HERE, port), EADDRINUSE);
	for (int i = 0; i < 50; i++)
		connected_to(HERE, port, SOCK_STREAM);
	await(first, POLLIN);
	await(second, POLLIN);
}

TEST(a_connection_inherits_options)
{
	int listener = listening_on(HERE, 1);

	ck_assert_ok(set_at(listener, SOL_TCP, TCP_NODELAY, 1));
	ck_assert_ok(set_option(listener, SO_KEEPALIVE, 1));
	connected_to(HERE, port_of(listener), SOCK_STREAM);

	int server = ck_assert_ok(accept(listener, NULL, NULL));

	ck_assert_int_eq(get_at(server, SOL_TCP, TCP_NODELAY), 1);
	ck_assert_int_eq(get_option(server, SO_KEEPALIVE), 1);
	ck_assert_int_eq(get_option(server, SO_ACCEPTCONN), 0);
}

TEST(options)
{
	int fd = tcp_pair().out;
	struct tcp_info info;
	socklen_t length = sizeof(info);

	ck_assert_int_eq(get_at(fd, SOL_TCP, TCP_NODELAY), 0);
	ck_assert_ok(set_at(fd, SOL_TCP, TCP_KEEPIDLE, 30));
	ck_assert_int_eq(get_at(fd, SOL_TCP, TCP_KEEPIDLE), 30);
	ck_assert_errno(set_at(fd, SOL_TCP, TCP_KEEPIDLE, 0), EINVAL);
	ck_assert_errno(set_at(fd, SOL_TCP, TCP_KEEPCNT, 128), EINVAL);
	ck_assert_errno(setsockopt(fd, SOL_TCP, TCP_NODELAY, "\1", 1), EINVAL);
	ck_assert_errno(setsockopt(fd, SOL_TCP, TCP_NODELAY, test_bad_pointer(), 4), EFAULT);
	ck_assert_errno(set_at(fd, SOL_TCP, 9999, 1), ENOPROTOOPT);
	ck_assert_errno(set_at(fd, SOL_IPV6, IPV6_V6ONLY, 1), ENOPROTOOPT);
	ck_assert_ok(setsockopt(fd, SOL_IP, IP_TOS, "\x10", 1));
	ck_assert_int_eq(get_at(fd, SOL_IP, IP_TOS), 0x10);
	ck_assert_errno(set_at(fd, SOL_IP, IP_TTL, 256), EINVAL);
	ck_assert_ok(getsockopt(fd, SOL_TCP, TCP_INFO, &info, &length));
	ck_assert_int_eq(info.tcpi_state, TCP_ESTABLISHED);
	ck_assert_ok(getsockopt(fd, SOL_IP, IP_OPTIONS, &info, &length));
	ck_assert_int_eq(length, 0);
}

TEST_IF(ipv6_is_a_loopback_of_its_own, has_ipv6())
{
	int listener = listening_on("::1", 1), port = port_of(listener);
	int client = connected_to("::1", port, SOCK_STREAM);

	ck_assert_str_eq(host_of(own_name(client)), "::1");
	ck_assert_int_eq(own_name(client).length, sizeof(struct sockaddr_in6));
	ck_assert(put(client, "six"));
	ck_assert_str_eq(get(ck_assert_ok(accept(listener, NULL, NULL))), "six");
	ck_assert_errno(bind_ip(socket_for("::", SOCK_STREAM), HERE, 0), EINVAL);
}

TEST_IF(a_dual_stack_socket_takes_both_families, has_ipv6())
{
	int listener = socket_for("::", SOCK_STREAM);

	ck_assert_ok(set_at(listener, SOL_IPV6, IPV6_V6ONLY, 0));
	ck_assert_ok(listen(listener, 4));

	int port = port_of(listener);

	ck_assert_errno(set_at(listener, SOL_IPV6, IPV6_V6ONLY, 1), EINVAL);
	ck_assert_errno(bind_ip(tcp_socket(), HERE, port), EADDRINUSE);
	connected_to(HERE, port, SOCK_STREAM);
	ck_assert_str_eq(host_of(peer_name(accept(listener, NULL, NULL))), "::ffff:127.0.0.1");
	connected_to("::1", port, SOCK_STREAM);
	ck_assert_str_eq(host_of(peer_name(accept(listener, NULL, NULL))), "::1");
}

TEST_IF(a_v6_only_socket_leaves_ipv4_alone, has_ipv6())
{
	int four = listening_on(HERE, 1), port = port_of(four), six = socket_for("::", SOCK_STREAM);

	ck_assert_ok(set_at(six, SOL_IPV6, IPV6_V6ONLY, 1));
	ck_assert_errno(connect_ip(six, "::ffff:127.0.0.1", port), ENETUNREACH);
	ck_assert_errno(bind_ip(six, "::ffff:127.0.0.1", 0), EINVAL);
	ck_assert_ok(bind_ip(six, "::", port));
	ck_assert_ok(listen(six, 1));
	connected_to("::ffff:127.0.0.1", port, SOCK_STREAM);
	ck_assert_str_eq(host_of(peer_name(accept(four, NULL, NULL))), HERE);
	ck_assert_int_eq(events_of(six), 0);
}
