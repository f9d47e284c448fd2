#include <limits.h>
#include <sys/epoll.h>

#include "tests/syscalls/sockets.h"

#define BULK 3000000

static char *receive(int fd, size_t length, int flags)
{
	char *text = test_alloc(length + 1);

	ck_assert_ok(recv(fd, text, length, flags));
	return text;
}

TEST(a_stream_has_no_boundaries_and_goes_both_ways)
{
	struct ends pair = make_pair(SOCK_STREAM);

	ck_assert_int_eq(events_of(pair.in), POLLOUT);
	ck_assert_int_eq(write(pair.out, "", 0), 0);
	ck_assert_errno(recv(pair.in, test_alloc(1), 1, MSG_DONTWAIT), EAGAIN);
	ck_assert(put(pair.out, "one") && put(pair.out, "two") && put(pair.in, "back"));
	ck_assert_int_eq(unread_bytes(pair.in), 6);
	ck_assert_str_eq(receive(pair.in, 5, MSG_PEEK), "onetw");
	ck_assert_str_eq(receive(pair.in, 2, 0), "on");
	ck_assert_errno(read(pair.in, test_bad_pointer(), 2), EFAULT);
	ck_assert_errno(write(pair.out, test_bad_pointer(), 2), EFAULT);
	ck_assert_str_eq(get(pair.in), "etwo");
	ck_assert_str_eq(get(pair.out), "back");
}

TEST(a_large_send_meets_a_receive_that_waits_for_all)
{
	struct ends pair = make_pair(SOCK_STREAM);
	char *sent = pattern(BULK), *received = test_alloc(BULK);
	pid_t child = in_child(send(pair.out, sent, BULK, 0) == BULK && put(pair.out, "end"));

	close(pair.out);
	ck_assert_int_eq(recv(pair.in, received, BULK, MSG_WAITALL), BULK);
	ck_assert(memcmp(sent, received, BULK) == 0);
	ck_assert_str_eq(receive(pair.in, 100, MSG_WAITALL), "end");
	ck_assert_exits(child, 0);
}

TEST(shutdown_closes_one_direction)
{
	struct ends pair = make_pair(SOCK_STREAM);

	block_signal(SIGPIPE);
	ck_assert(put(pair.out, "last"));
	ck_assert_ok(shutdown(pair.out, SHUT_WR));
	ck_assert_int_eq(events_of(pair.in), POLLIN | POLLOUT | POLLRDHUP);
	ck_assert_str_eq(test_read_fd(pair.in, NULL), "last");
	ck_assert(put(pair.in, "reply"));
	ck_assert_errno(send(pair.out, "x", 1, MSG_NOSIGNAL), EPIPE);
	ck_assert(!signal_is_pending(SIGPIPE));
	ck_assert_ok(shutdown(pair.out, SHUT_RD));
	ck_assert_int_eq(events_of(pair.in), POLLIN | POLLOUT | POLLRDHUP | POLLHUP);
	ck_assert_errno(write(pair.in, "x", 1), EPIPE);
	ck_assert(signal_is_pending(SIGPIPE));
	ck_assert_str_eq(get(pair.out), "reply");
	ck_assert_errno(shutdown(pair.in, 3), EINVAL);
}

TEST(closing_with_unread_bytes_resets_the_peer)
{
	struct ends pair = make_pair(SOCK_STREAM);

	ck_assert(put(pair.in, "unread") && put(pair.out, "bye"));
	close(pair.out);
	ck_assert(events_of(pair.in) & POLLERR);
	ck_assert_str_eq(get(pair.in), "bye");
	ck_assert_int_eq(get_option(pair.in, SO_ERROR), ECONNRESET);
	ck_assert_int_eq(get_option(pair.in, SO_ERROR), 0);
	ck_assert_str_eq(get(pair.in), "");
}

TEST(a_blocked_sender_learns_that_the_peer_left)
{
	struct ends pair = make_pair(SOCK_STREAM);
	pid_t child = in_child_soon(discard(pair.in, 1));

	close(pair.in);
	ck_assert_int_lt(ck_assert_ok(send(pair.out, pattern(BULK), BULK, MSG_NOSIGNAL)), BULK);
	ck_assert_exits(child, 0);
}

TEST(room_after_a_short_write_is_an_edge)
{
	struct ends pair = make_pair(SOCK_STREAM | SOCK_NONBLOCK);
	struct epoll_event event = { .events = EPOLLOUT | EPOLLET };
	int epoll = epoll_create1(0);

	ck_assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, pair.out, &event));
	ck_assert_int_eq(epoll_wait(epoll, &event, 1, 0), 1);

	ssize_t written = ck_assert_ok(write(pair.out, pattern(BULK), BULK));

	ck_assert_int_lt(written, BULK);
	ck_assert_int_eq(epoll_wait(epoll, &event, 1, 0), 0);
	ck_assert(discard(pair.in, written));
	ck_assert_int_eq(epoll_wait(epoll, &event, 1, 0), 1);
}

TEST(timeouts)
{
	struct ends pair = make_pair(SOCK_STREAM);
	struct timeval brief = { 0, 20000 }, wrong = { 0, 1000000 }, shown;
	long start = now_ms();
	char byte;

	ck_assert_ok(setsockopt(pair.in, SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof(brief)));
	ck_assert_ok(setsockopt(pair.out, SOL_SOCKET, SO_SNDTIMEO, &brief, sizeof(brief)));
	ck_assert_errno(read(pair.in, &byte, 1), EAGAIN);
	ck_assert(put(pair.out, "ab"));
	ck_assert_str_eq(receive(pair.in, 9, MSG_WAITALL), "ab");
	fill(pair.out);
	ck_assert_errno(send(pair.out, "x", 1, 0), EAGAIN);
	ck_assert_int_ge(now_ms() - start, 45);
	ck_assert_ok(getsockopt(pair.in, SOL_SOCKET, SO_RCVTIMEO, &shown, &(socklen_t){ 16 }));
	ck_assert_int_eq(shown.tv_usec, 20000);
	ck_assert_errno(setsockopt(pair.in, SOL_SOCKET, SO_RCVTIMEO, &wrong, sizeof(wrong)), EDOM);
	ck_assert_errno(setsockopt(pair.in, SOL_SOCKET, SO_RCVTIMEO, &brief, 8), EINVAL);
}

TEST(a_wait_with_a_timeout_does_not_restart)
{
	struct ends pair = make_pair(SOCK_DGRAM);
	struct timeval patient = { 100, 0 };
	char byte;

	ck_assert_ok(setsockopt(pair.in, SOL_SOCKET, SO_RCVTIMEO, &patient, sizeof(patient)));
	start_interrupts(SA_RESTART);
	ck_assert_errno(read(pair.in, &byte, 1), EINTR);
}

static void check_boundaries(int type)
{
	struct ends pair = make_pair(type | SOCK_NONBLOCK);
	char text[4] = "";
	struct msghdr header = { .msg_iov = &(struct iovec){ text, 3 }, .msg_iovlen = 1 };

	ck_assert(put(pair.out, "first") && put(pair.out, "") && put(pair.out, "third"));
	ck_assert_int_eq(unread_bytes(pair.in), type == SOCK_DGRAM ? 5 : 10);
	ck_assert_int_eq(recv(pair.in, NULL, 0, MSG_PEEK | MSG_TRUNC), 5);
	ck_assert_int_eq(recvmsg(pair.in, &header, 0), 3);
	ck_assert_int_eq(header.msg_flags, MSG_TRUNC);
	ck_assert_int_eq(recvmsg(pair.in, &header, 0), 0);
	ck_assert_int_eq(header.msg_flags, 0);
	ck_assert_str_eq(receive(pair.in, 99, MSG_WAITALL), "third");
	ck_assert_errno(write(pair.out, test_before_bad_pointer(2), 4), EFAULT);
	ck_assert_errno(read(pair.in, text, 1), EAGAIN);
	ck_assert_errno(write(pair.out, pattern(BULK), get_option(pair.out, SO_SNDBUF)), EMSGSIZE);
}

TEST(datagrams_keep_their_boundaries)
{
	check_boundaries(SOCK_DGRAM);
}

TEST(sequenced_packets_keep_their_boundaries)
{
	check_boundaries(SOCK_SEQPACKET);
}

TEST(sequenced_packets_end_and_datagrams_are_refused)
{
	struct ends packets = make_pair(SOCK_SEQPACKET), datagrams = make_pair(SOCK_DGRAM);

	close(packets.out);
	ck_assert_str_eq(get(packets.in), "");
	ck_assert_errno(send(packets.in, "x", 1, MSG_NOSIGNAL), EPIPE);
	close(datagrams.out);
	ck_assert_int_eq(events_of(datagrams.in), POLLOUT);
	ck_assert_errno(write(datagrams.in, "x", 1), ECONNREFUSED);
	ck_assert_errno(write(datagrams.in, "x", 1), ENOTCONN);
}

TEST(a_datagram_names_its_sender)
{
	int server = bound_socket(SOCK_DGRAM, "server"),
	    client = bound_socket(SOCK_DGRAM, "client");
	struct address from = { .length = sizeof(from.un) };
	char byte;

	ck_assert_int_eq(send_to(client, "a", "server"), 1);
	ck_assert_int_eq(send_to(make_socket(SOCK_DGRAM), "b", "server"), 1);
	close(client);
	ck_assert_int_eq(recvfrom(server, &byte, 1, 0, &from.un, &from.length), 1);
	ck_assert_str_eq(from.un.sun_path, "client");
	ck_assert_int_eq(recvfrom(server, &byte, 1, 0, &from.un, &from.length), 1);
	ck_assert_int_eq(from.length, 0);
	ck_assert_errno(send_to(server, "c", "client"), ECONNREFUSED);
}

TEST(a_connected_datagram_socket_hears_only_its_peer)
{
	int self = bound_socket(SOCK_DGRAM, "self"), peer = bound_socket(SOCK_DGRAM, "peer");
	int stranger = make_socket(SOCK_DGRAM);

	ck_assert_ok(connect_to(self, "peer"));
	ck_assert(put(self, "hello"));
	ck_assert_str_eq(get(peer), "hello");
	ck_assert_errno(send_to(stranger, "x", "self"), EPERM);
	ck_assert_errno(connect_to(stranger, "self"), EPERM);
	ck_assert_int_eq(send_to(peer, "dropped", "self"), 7);
	ck_assert_ok(connect(self, &(struct sockaddr){ .sa_family = AF_UNSPEC }, 2));
	ck_assert_int_eq(send_to(stranger, "x", "self"), 1);
	ck_assert_str_eq(get(self), "x");
}

static bool read_until(int fd, const char *last)
{
	while (strcmp(get(fd), last) != 0)
		continue;
	return true;
}

TEST(a_full_receiver_holds_senders_back)
{
	int server = bound_socket(SOCK_DGRAM, "server"), client = make_socket(SOCK_DGRAM);

	ck_assert_ok(connect_to(client, "server"));
	fill(client);
	ck_assert_int_eq(events_of(client), 0);

	pid_t child = in_child_soon(read_until(server, "last"));

	ck_assert_int_eq(send_to(make_socket(SOCK_DGRAM), "last", "server"), 4);
	ck_assert_int_eq(poll(&(struct pollfd){ client, POLLOUT, 0 }, 1, -1), 1);
	ck_assert_exits(child, 0);
}

static struct mmsghdr *make_batch(size_t count, size_t size)
{
	struct mmsghdr *batch = test_alloc(count * sizeof(*batch));
	struct iovec *vectors = test_alloc(count * sizeof(*vectors));

	for (size_t i = 0; i < count; i++) {
		vectors[i] = (struct iovec){ memset(test_alloc(size), 'a' + (int)i, size), size };
		batch[i].msg_hdr = (struct msghdr){ .msg_iov = &vectors[i], .msg_iovlen = 1 };
	}
	return batch;
}

TEST(batches)
{
	struct ends pair = make_pair(SOCK_DGRAM);
	struct mmsghdr *out = make_batch(3, 2), *in = make_batch(5, 9);

	out[2].msg_hdr.msg_iov = test_bad_pointer();
	ck_assert_int_eq(sendmmsg(pair.out, out, 3, 0), 2);
	ck_assert_int_eq(out[1].msg_len, 2);
	ck_assert_errno(sendmmsg(pair.out, out + 2, 1, 0), EFAULT);
	ck_assert_int_eq(recvmmsg(pair.in, in, 5, MSG_WAITFORONE, NULL), 2);
	ck_assert_int_eq(in[1].msg_len, 2);
	ck_assert_errno(recvmmsg(pair.in, in, 5, MSG_DONTWAIT, NULL), EAGAIN);
	ck_assert_errno(recvmmsg(pair.in, in, 5, 0, &(struct timespec){ 0, -1 }), EINVAL);
	ck_assert_int_eq(sendmmsg(pair.out, out, 2, 0), 2);
	ck_assert_int_eq(recvmmsg(pair.in, in, 5, 0, &(struct timespec){ 0 }), 1);
}

TEST(batches_go_on_where_they_waited)
{
	const size_t count = 20, size = 100000;
	struct ends pair = make_pair(SOCK_STREAM);
	struct mmsghdr *out = make_batch(count, size), *in = make_batch(count, size);
	pid_t child = in_child(sendmmsg(pair.out, out, count, 0) == (int)count);

	for (size_t i = 0; i < count; i++)
		memset(in[i].msg_hdr.msg_iov->iov_base, 0, size);
	ck_assert_int_eq(recvmmsg(pair.in, in, count, MSG_WAITALL, NULL), count);
	for (size_t i = 0; i < count; i++)
		ck_assert(!memcmp(in[i].msg_hdr.msg_iov->iov_base, out[i].msg_hdr.msg_iov->iov_base,
				  size));
	ck_assert_exits(child, 0);
}

TEST(bad_headers)
{
	struct ends pair = make_pair(SOCK_DGRAM | SOCK_NONBLOCK);
	struct msghdr long_vector = { .msg_iovlen = IOV_MAX + 1 };
	struct msghdr negative_name = { .msg_name = test_alloc(8), .msg_namelen = -1 };
	struct msghdr bad_name = { .msg_name = test_bad_pointer(), .msg_namelen = 8 };

	ck_assert_errno(sendmsg(pair.out, test_bad_pointer(), 0), EFAULT);
	ck_assert_errno(recvmsg(pair.in, test_bad_pointer(), 0), EFAULT);
	ck_assert_errno(sendmsg(pair.out, &long_vector, 0), EMSGSIZE);
	ck_assert_errno(recvmsg(pair.in, &negative_name, 0), EINVAL);
	ck_assert_errno(sendmsg(pair.out, &bad_name, 0), EFAULT);
	ck_assert_errno(send(pair.out, "x", 1, MSG_OOB), EOPNOTSUPP);
}
