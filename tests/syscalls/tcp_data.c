/* Sending and receiving on TCP connections, and their ends. */
#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>

#include "tests/syscalls/inet.h"

#define LARGE (12 << 20)

static char *receive(int fd, size_t length, int flags)
{
	char *text = test_alloc(length + 1);

	ck_assert_ok(recv(fd, text, length, flags));
	return text;
}

static int edges(int epoll, int timeout)
{
	struct epoll_event event = { 0 };

	ck_assert_ok(epoll_wait(epoll, &event, 1, timeout));
	return (int)event.events;
}

static int watch_edges(int fd, uint32_t events)
{
	int epoll = ck_assert_ok(epoll_create1(0));

	ck_assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, fd,
			       &(struct epoll_event){ .events = events | EPOLLET }));
	return epoll;
}

TEST(bytes_can_be_peeked_at_and_thrown_away)
{
	struct ends ends = tcp_pair();
	struct ip_address from = { .length = sizeof(from.v6) };
	char byte;

	ck_assert_errno(recv(ends.in, &byte, 1, MSG_DONTWAIT), EAGAIN);
	ck_assert_int_eq(write(ends.out, "", 0), 0);
	ck_assert(put(ends.out, "abcdef"));
	ck_assert_str_eq(receive(ends.in, 3, MSG_PEEK), "abc");
	ck_assert_int_eq(unread_bytes(ends.in), 6);
	ck_assert_int_eq(recv(ends.in, NULL, 2, MSG_TRUNC), 2);
	ck_assert_int_eq(recvfrom(ends.in, &byte, 1, 0, &from.any, &from.length), 1);
	ck_assert_int_eq(from.length, 0);
	ck_assert_errno(read(ends.in, test_bad_pointer(), 3), EFAULT);
	ck_assert_errno(write(ends.out, test_bad_pointer(), 3), EFAULT);
	ck_assert_str_eq(get(ends.in), "def");
}

TEST(a_large_send_meets_a_receive_that_waits_for_all)
{
	struct ends ends = tcp_pair();
	const char *bytes = pattern(LARGE);
	pid_t child = in_child(write(ends.out, bytes, LARGE) == LARGE);

	ck_assert(!memcmp(receive(ends.in, LARGE, MSG_WAITALL), bytes, LARGE));
	ck_assert_exits(child, 0);
}

TEST(a_peek_can_wait_for_all)
{
	struct ends ends = tcp_pair();

	ck_assert(put(ends.out, "ab"));

	pid_t child = in_child_soon(put(ends.out, "cd"));

	ck_assert_str_eq(receive(ends.in, 4, MSG_PEEK | MSG_WAITALL), "abcd");
	ck_assert_exits(child, 0);
}

TEST(a_low_mark_holds_a_reader_back)
{
	struct ends ends = tcp_pair();

	ck_assert_ok(set_option(ends.in, SO_RCVLOWAT, 4));
	ck_assert(put(ends.out, "ab"));
	ck_assert_int_eq(events_of(ends.in), POLLOUT);
	ck_assert(put(ends.out, "cd"));
	await(ends.in, POLLIN);
	ck_assert_str_eq(get(ends.in), "abcd");
}

TEST(a_slow_reader_holds_the_sender_back)
{
	struct ends ends = tcp_pair();
	size_t taken = fill(ends.out);
	int unsent = 0, epoll = watch_edges(ends.out, EPOLLOUT);

	ck_assert_uint_lt(taken, 64 << 20);
	ck_assert_ok(ioctl(ends.out, SIOCOUTQ, &unsent));
	ck_assert_int_gt(unsent, 0);
	ck_assert(discard(ends.in, taken));
	ck_assert_int_eq(edges(epoll, EVENT_PATIENCE_MS), EPOLLOUT);
}

TEST(each_arrival_is_an_edge)
{
	struct ends ends = tcp_pair();
	int epoll = watch_edges(ends.in, EPOLLIN | EPOLLRDHUP);

	for (int i = 0; i < 2; i++) {
		ck_assert_int_eq(edges(epoll, 0), 0);
		ck_assert(put(ends.out, "x"));
		ck_assert_int_eq(edges(epoll, EVENT_PATIENCE_MS), EPOLLIN);
	}
	ck_assert_ok(shutdown(ends.out, SHUT_WR));
	ck_assert_int_eq(edges(epoll, EVENT_PATIENCE_MS), EPOLLIN | EPOLLRDHUP);
}

TEST(timeouts)
{
	struct ends ends = tcp_pair();
	char *bytes = test_alloc(LARGE);
	ssize_t sent;

	set_timeout(ends.in, SO_RCVTIMEO);
	set_timeout(ends.out, SO_SNDTIMEO);
	ck_assert_errno(read(ends.in, bytes, 1), EAGAIN);
	ck_assert(put(ends.out, "ab"));
	await(ends.in, POLLIN);
	ck_assert_int_eq(recv(ends.in, bytes, 9, MSG_WAITALL), 2);
	while ((sent = write(ends.out, bytes, LARGE)) == LARGE)
		;
	ck_assert(sent > 0 || errno == EAGAIN);
}

TEST(shutdown_closes_one_direction_at_a_time)
{
	struct ends ends = tcp_pair();

	block_signal(SIGPIPE);
	ck_assert(put(ends.out, "question"));
	ck_assert_ok(shutdown(ends.out, SHUT_WR));
	ck_assert_errno(write(ends.out, "x", 1), EPIPE);
	ck_assert(signal_is_pending(SIGPIPE));
	ck_assert_int_eq(await(ends.in, POLLRDHUP), POLLIN | POLLOUT | POLLRDHUP);
	ck_assert_str_eq(test_read_fd(ends.in, NULL), "question");
	ck_assert(put(ends.in, "answer"));
	ck_assert_ok(shutdown(ends.in, SHUT_WR));
	ck_assert_int_eq(await(ends.out, POLLHUP), POLLIN | POLLOUT | POLLRDHUP | POLLHUP);
	ck_assert_str_eq(test_read_fd(ends.out, NULL), "answer");
	ck_assert_errno(shutdown(ends.out, SHUT_RDWR), ENOTCONN);
}

TEST(bytes_still_come_after_a_shutdown_for_reading)
{
	struct ends ends = tcp_pair();

	ck_assert_ok(shutdown(ends.in, SHUT_RD));
	ck_assert_str_eq(get(ends.in), "");
	ck_assert(put(ends.out, "late"));
	while (!unread_bytes(ends.in))
		pause_briefly();
	ck_assert_str_eq(get(ends.in), "late");
}

TEST(one_send_to_a_closed_peer_succeeds)
{
	struct ends ends = tcp_pair();

	close(ends.in);
	ck_assert_int_eq(await(ends.out, POLLRDHUP), POLLIN | POLLOUT | POLLRDHUP);
	ck_assert(put(ends.out, "lost"));
	await(ends.out, POLLERR);
	ck_assert_str_eq(get(ends.out), "");
	ck_assert_errno(send(ends.out, "x", 1, MSG_NOSIGNAL), EPIPE);
}

TEST(closing_with_unread_bytes_resets_the_peer)
{
	struct ends ends = tcp_pair();
	char byte;

	ck_assert(put(ends.out, "unread") && put(ends.in, "last words"));
	await(ends.in, POLLIN);
	close(ends.in);
	ck_assert_int_eq(await(ends.out, POLLERR),
			 POLLIN | POLLOUT | POLLERR | POLLHUP | POLLRDHUP);
	ck_assert_str_eq(get(ends.out), "last words");
	ck_assert_errno(read(ends.out, &byte, 1), ECONNRESET);
	ck_assert_str_eq(get(ends.out), "");
	ck_assert_errno(send(ends.out, "x", 1, MSG_NOSIGNAL), EPIPE);
}

TEST(a_reset_reaches_a_writer_without_a_signal)
{
	struct ends ends = tcp_pair();

	close_with_reset(ends.in);
	await(ends.out, POLLERR);
	ck_assert_errno(write(ends.out, "x", 1), ECONNRESET);
}

TEST(a_short_count_leaves_the_reset_to_the_next_call)
{
	struct ends ends = tcp_pair();
	char byte;

	ck_assert(put(ends.out, "ab"));
	close_with_reset(ends.out);
	ck_assert_str_eq(receive(ends.in, 9, MSG_WAITALL), "ab");
	ck_assert_errno(read(ends.in, &byte, 1), ECONNRESET);
}

TEST(what_was_sent_outlives_its_sender)
{
	struct ends ends = tcp_pair();
	size_t taken = fill(ends.out), size;

	close(ends.out);
	test_read_fd(ends.in, &size);
	ck_assert_uint_eq(size, taken);
}

TEST(an_urgent_byte_comes_apart)
{
	struct ends ends = tcp_pair();
	char byte;

	block_signal(SIGURG);
	ck_assert_ok(fcntl(ends.in, F_SETOWN, getpid()));
	ck_assert_errno(recv(ends.in, &byte, 1, MSG_OOB), EINVAL);
	ck_assert_int_eq(send(ends.out, "ab!", 3, MSG_OOB), 3);
	ck_assert(put(ends.out, "cd"));
	await(ends.in, POLLPRI);
	ck_assert(signal_is_pending(SIGURG));
	ck_assert_int_eq(sockatmark(ends.in), 0);
	ck_assert_int_eq(unread_bytes(ends.in), 2);
	ck_assert_str_eq(get(ends.in), "ab");
	ck_assert_int_eq(sockatmark(ends.in), 1);
	ck_assert_str_eq(receive(ends.in, 9, MSG_OOB), "!");
	ck_assert_errno(recv(ends.in, &byte, 1, MSG_OOB), EINVAL);
	ck_assert_str_eq(get(ends.in), "cd");
	ck_assert_int_eq(sockatmark(ends.in), 0);
}

TEST(an_urgent_byte_can_stay_in_line)
{
	struct ends ends = tcp_pair();

	ck_assert_ok(set_option(ends.in, SO_OOBINLINE, 1));
	ck_assert_int_eq(send(ends.out, "a!", 2, MSG_OOB), 2);
	ck_assert_ok(shutdown(ends.out, SHUT_WR));
	await(ends.in, POLLRDHUP);
	ck_assert_str_eq(get(ends.in), "a");
	ck_assert_str_eq(get(ends.in), "!");
}

TEST(sendfile_fills_a_connection)
{
	struct ends ends = tcp_pair();
	off_t offset = 0;

	test_write_bytes("file", pattern(LARGE), LARGE);

	int file = ck_assert_ok(open("file", O_RDONLY));
	pid_t child =
		in_child(sendfile(ends.out, file, &offset, LARGE) == LARGE && offset == LARGE);

	close(ends.out);
	ck_assert(yields_pattern(ends.in, LARGE));
	ck_assert_exits(child, 0);
}

TEST(splice_goes_both_ways)
{
	struct ends ends = tcp_pair(), pipe = make_pipe(0);

	ck_assert(put(ends.out, "echo"));
	ck_assert_int_eq(splice(ends.in, NULL, pipe.out, NULL, 99, 0), 4);
	ck_assert_int_eq(splice(pipe.in, NULL, ends.in, NULL, 99, 0), 4);
	ck_assert_str_eq(get(ends.out), "echo");
}
