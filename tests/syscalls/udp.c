/* UDP on the loopback. */
#include "tests/syscalls/inet.h"

/* It needs <time.h> first. */
#include <linux/errqueue.h>

#define HERE "127.0.0.1"

struct letter {
	char text[16];
	struct ip_address from;
	struct iovec vector;
	struct msghdr header;
	_Alignas(struct cmsghdr) char control[256];
};

static ssize_t send_ip(int fd, const char *text, const char *host, int port)
{
	struct ip_address to = ip_address(host, port);

	return sendto(fd, text, strlen(text), 0, &to.any, to.length);
}

static struct letter *receive(int fd, int flags)
{
	struct letter *letter = test_alloc(sizeof(*letter));

	letter->vector = (struct iovec){ letter->text, sizeof(letter->text) - 1 };
	letter->header = (struct msghdr){ &letter->from,
					  sizeof(letter->from.v6),
					  &letter->vector,
					  1,
					  letter->control,
					  sizeof(letter->control),
					  0 };
	ck_assert_ok(recvmsg(fd, &letter->header, flags));
	return letter;
}

static void *control_of(struct letter *letter, int level, int type)
{
	for (struct cmsghdr *entry = CMSG_FIRSTHDR(&letter->header); entry;
	     entry = CMSG_NXTHDR(&letter->header, entry)) {
		if (entry->cmsg_level == level && entry->cmsg_type == type)
			return CMSG_DATA(entry);
	}
	ck_abort_msg("no control message %d of level %d", type, level);
}

/* A port that stays this test's own, and where nobody takes datagrams from others. */
static int deaf_port(void)
{
	int fd = bound_to(HERE, SOCK_DGRAM);

	ck_assert_ok(connect_ip(fd, HERE, port_of(fd)));
	return port_of(fd);
}

TEST(datagrams_keep_their_boundaries_and_name_their_sender)
{
	int server = bound_to(HERE, SOCK_DGRAM), client = socket_for(HERE, SOCK_DGRAM);
	const char *texts[] = { "one", "", "more than fifteen bytes", "last" };
	char byte;

	for (size_t i = 0; i < 4; i++)
		ck_assert_ok(send_ip(client, texts[i], HERE, port_of(server)));
	ck_assert_str_eq(host_of(own_name(client)), "0.0.0.0");
	await(server, POLLIN);
	ck_assert_int_eq(unread_bytes(server), 3);

	struct letter *letter = receive(server, 0);

	ck_assert_str_eq(letter->text, "one");
	ck_assert_str_eq(host_of(letter->from), HERE);
	ck_assert_int_eq(ntohs(letter->from.v4.sin_port), port_of(client));
	ck_assert_int_eq(letter->header.msg_namelen, sizeof(letter->from.v4));
	ck_assert_int_eq(letter->header.msg_controllen, 0);
	ck_assert_int_eq(read(server, &byte, 1), 0);
	ck_assert_int_eq(recv(server, &byte, 1, MSG_PEEK | MSG_TRUNC), strlen(texts[2]));
	ck_assert_int_eq(receive(server, 0)->header.msg_flags, MSG_TRUNC);
	ck_assert_str_eq(get(server), "last");
}

TEST(bad_calls)
{
	int server = bound_to(HERE, SOCK_DGRAM), fd = socket_for(HERE, SOCK_DGRAM);
	char *large = test_alloc(65508);

	ck_assert_errno(write(fd, "x", 1), EDESTADDRREQ);
	ck_assert_errno(send_ip(fd, "x", HERE, 0), EINVAL);
	ck_assert_errno(send_ip(fd, "x", "::1", port_of(server)), EAFNOSUPPORT);
	ck_assert_errno(send_ip(fd, "x", "127.255.255.255", port_of(server)), EACCES);
	ck_assert_errno(listen(fd, 1), EOPNOTSUPP);
	ck_assert_errno(accept(fd, NULL, NULL), EOPNOTSUPP);
	ck_assert_ok(connect_ip(fd, HERE, port_of(server)));
	ck_assert_errno(send(fd, "x", 1, MSG_OOB), EOPNOTSUPP);
	ck_assert_errno(write(fd, test_before_bad_pointer(1), 2), EFAULT);
	ck_assert_errno(write(fd, large, 65508), EMSGSIZE);
	ck_assert_int_eq(write(fd, large, 65507), 65507);
	ck_assert_int_eq(read(server, large, 65508), 65507);
}

TEST(a_connected_socket_hears_only_its_peer)
{
	int peer = bound_to(HERE, SOCK_DGRAM), stranger = bound_to(HERE, SOCK_DGRAM);
	int fd = connected_to(HERE, port_of(peer), SOCK_DGRAM);

	ck_assert_str_eq(host_of(own_name(fd)), HERE);
	ck_assert_ok(send_ip(stranger, "no", HERE, port_of(fd)));
	ck_assert_ok(send_ip(peer, "yes", HERE, port_of(fd)));
	ck_assert_str_eq(get(fd), "yes");
	ck_assert_ok(disconnect(fd));
	ck_assert_str_eq(host_of(own_name(fd)), "0.0.0.0");
	ck_assert_int_eq(port_of(fd), 0);
}

TEST(only_a_connected_socket_learns_of_a_refusal)
{
	int port = deaf_port(), loose = socket_for(HERE, SOCK_DGRAM);
	int fd = connected_to(HERE, port, SOCK_DGRAM);
	char byte;

	ck_assert_ok(send_ip(loose, "x", HERE, port));
	ck_assert(put(fd, "x"));
	ck_assert_errno(read(fd, &byte, 1), ECONNREFUSED);
	ck_assert(put(fd, "x"));
	ck_assert_int_eq(await(fd, POLLERR), POLLOUT | POLLERR);
	ck_assert_errno(write(fd, "x", 1), ECONNREFUSED);
	ck_assert_int_eq(events_of(loose), POLLOUT);
}

TEST(refusals_queue_up_when_asked_for)
{
	int port = deaf_port(), fd = socket_for(HERE, SOCK_DGRAM);
	char byte;

	ck_assert_ok(set_at(fd, SOL_IP, IP_RECVERR, 1));
	ck_assert_ok(send_ip(fd, "lost", HERE, port));
	await(fd, POLLERR);

	struct letter *letter = receive(fd, MSG_ERRQUEUE);
	const struct sock_extended_err *error = control_of(letter, SOL_IP, IP_RECVERR);

	ck_assert_str_eq(letter->text, "lost");
	ck_assert_int_eq(ntohs(letter->from.v4.sin_port), port);
	ck_assert_int_eq(letter->header.msg_flags, MSG_ERRQUEUE);
	ck_assert_int_eq(error->ee_errno, ECONNREFUSED);
	ck_assert_int_eq(error->ee_origin, SO_EE_ORIGIN_ICMP);
	ck_assert_int_eq(events_of(fd), POLLOUT);
	ck_assert_errno(recv(fd, &byte, 1, MSG_ERRQUEUE), EAGAIN);
}

TEST(a_full_receiver_drops_the_rest)
{
	int server = bound_to(HERE, SOCK_DGRAM | SOCK_NONBLOCK), kept = 0;
	int client = connected_to(HERE, port_of(server), SOCK_DGRAM);
	char block[1000] = "";

	ck_assert_ok(set_option(server, SO_RCVBUF, 8192));
	for (int i = 0; i < 100; i++)
		ck_assert_int_eq(write(client, block, sizeof(block)), sizeof(block));
	await(server, POLLIN);
	while (read(server, block, sizeof(block)) > 0)
		kept++;
	ck_assert_int_lt(kept, 50);
}

TEST(batches)
{
	int server = bound_to(HERE, SOCK_DGRAM);
	int client = connected_to(HERE, port_of(server), SOCK_DGRAM);
	char texts[2][4] = { "ab", "c" };
	struct iovec vectors[2] = { { texts[0], 2 }, { texts[1], 1 } };
	struct mmsghdr batch[2] = { { .msg_hdr = { .msg_iov = &vectors[0], .msg_iovlen = 1 } },
				    { .msg_hdr = { .msg_iov = &vectors[1], .msg_iovlen = 1 } } };

	ck_assert_int_eq(sendmmsg(client, batch, 2, 0), 2);
	memset(texts, 0, sizeof(texts));
	ck_assert_int_eq(recvmmsg(server, batch, 2, 0, NULL), 2);
	ck_assert_str_eq(texts[0], "ab");
	ck_assert_str_eq(texts[1], "c");
}

TEST(a_shutdown_that_fails_still_wakes_a_reader)
{
	int fd = bound_to(HERE, SOCK_DGRAM);
	pid_t child = in_child_soon(shutdown(fd, SHUT_RDWR) && errno == ENOTCONN);

	ck_assert_str_eq(get(fd), "");
	ck_assert_exits(child, 0);
}

TEST(the_closest_match_gets_a_datagram)
{
	int exact = bound_to(HERE, SOCK_DGRAM), port = port_of(exact);
	int wild = socket_for(HERE, SOCK_DGRAM), client = socket_for(HERE, SOCK_DGRAM);

	ck_assert_ok(set_option(wild, SO_REUSEADDR, 1));
	ck_assert_errno(bind_ip(wild, "0.0.0.0", port), EADDRINUSE);
	ck_assert_ok(set_option(exact, SO_REUSEADDR, 1));
	ck_assert_ok(bind_ip(wild, "0.0.0.0", port));
	ck_assert_ok(send_ip(client, "exact", HERE, port));
	ck_assert_ok(send_ip(client, "wild", "127.0.0.2", port));
	ck_assert_str_eq(get(exact), "exact");
	ck_assert_str_eq(get(wild), "wild");
	ck_assert_ok(set_option(client, SO_BROADCAST, 1));
	ck_assert_ok(send_ip(client, "all", "127.255.255.255", port));
	ck_assert_str_eq(get(wild), "all");
}

TEST(a_reply_can_come_from_the_address_that_was_asked)
{
	int server = bound_to("0.0.0.0", SOCK_DGRAM), client = socket_for(HERE, SOCK_DGRAM);

	ck_assert_ok(set_at(server, SOL_IP, IP_PKTINFO, 1));
	ck_assert_ok(set_at(server, SOL_IP, IP_RECVTTL, 1));
	ck_assert_ok(set_at(client, SOL_IP, IP_TTL, 7));
	ck_assert_ok(send_ip(client, "ping", "127.0.0.5", port_of(server)));

	struct letter *letter = receive(server, 0);
	const struct in_pktinfo *info = control_of(letter, SOL_IP, IP_PKTINFO);

	ck_assert_str_eq(inet_ntoa(info->ipi_addr), "127.0.0.5");
	ck_assert_int_eq(info->ipi_ifindex, 1);
	ck_assert_int_eq(*(int *)control_of(letter, SOL_IP, IP_TTL), 7);
	ck_assert_ok(sendmsg(server, &letter->header, 0));
	ck_assert_str_eq(host_of(receive(client, 0)->from), "127.0.0.5");
	CMSG_FIRSTHDR(&letter->header)->cmsg_type = 9999;
	ck_assert_errno(sendmsg(server, &letter->header, 0), EINVAL);
}

TEST_IF(a_dual_stack_socket_hears_both_families, has_ipv6())
{
	int server = socket_for("::", SOCK_DGRAM), four = socket_for(HERE, SOCK_DGRAM);

	ck_assert_ok(set_at(server, SOL_IPV6, IPV6_V6ONLY, 0));
	ck_assert_ok(set_at(server, SOL_IPV6, IPV6_RECVPKTINFO, 1));
	ck_assert_ok(bind_ip(server, "::", 0));
	ck_assert_ok(send_ip(four, "four", HERE, port_of(server)));
	ck_assert_str_eq(host_of(receive(server, 0)->from), "::ffff:127.0.0.1");
	ck_assert_ok(send_ip(server, "back", HERE, port_of(four)));
	ck_assert_str_eq(get(four), "back");
	ck_assert(put(connected_to("::1", port_of(server), SOCK_DGRAM), "six"));

	const struct in6_pktinfo *info = control_of(receive(server, 0), SOL_IPV6, IPV6_PKTINFO);

	ck_assert(IN6_IS_ADDR_LOOPBACK(&info->ipi6_addr));
}
