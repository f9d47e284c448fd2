#include "tests/syscalls/sockets.h"

#define RIGHTS_MAX 253

struct received {
	char text[64];
	int flags;
	size_t fd_count;
	int fds[RIGHTS_MAX];
	struct ucred sender;
};

static ssize_t send_control(int fd, const char *text, int type, const void *data, size_t length)
{
	struct cmsghdr *entry = test_alloc(CMSG_SPACE(length));
	struct msghdr header = { .msg_iov = &(struct iovec){ (char *)text, strlen(text) },
				 .msg_iovlen = 1,
				 .msg_control = entry,
				 .msg_controllen = CMSG_SPACE(length) };

	*entry = (struct cmsghdr){ CMSG_LEN(length), SOL_SOCKET, type };
	memcpy(CMSG_DATA(entry), data, length);
	return sendmsg(fd, &header, 0);
}

static ssize_t send_fd(int fd, const char *text, int passed)
{
	return send_control(fd, text, SCM_RIGHTS, &passed, sizeof(passed));
}

static struct received receive_in(int fd, size_t control_space, int flags)
{
	struct received got = { 0 };
	struct msghdr header = { .msg_iov = &(struct iovec){ got.text, sizeof(got.text) - 1 },
				 .msg_iovlen = 1,
				 .msg_control = test_alloc(control_space + 1),
				 .msg_controllen = control_space };

	ck_assert_ok(recvmsg(fd, &header, flags));
	got.flags = header.msg_flags;
	for (struct cmsghdr *entry = CMSG_FIRSTHDR(&header); entry;
	     entry = CMSG_NXTHDR(&header, entry)) {
		size_t length = entry->cmsg_len - CMSG_LEN(0);
		bool rights = entry->cmsg_type == SCM_RIGHTS;

		memcpy(rights ? (void *)got.fds : &got.sender, CMSG_DATA(entry), length);
		if (rights)
			got.fd_count = length / sizeof(int);
	}
	return got;
}

static struct received receive(int fd, int flags)
{
	return receive_in(fd, 2048, flags);
}

/* Linux looks for unreachable sockets when one is closed, and in the background. */
static void await_hang_up(int fd)
{
	do
		close(make_socket(SOCK_DGRAM));
	while (!poll(&(struct pollfd){ fd, 0, 0 }, 1, 10));
}

TEST(a_passed_descriptor_shares_its_file)
{
	struct ends pair = make_pair(SOCK_DGRAM);
	int file = open_with("f", "abc", O_RDONLY);

	ck_assert_int_eq(send_fd(pair.out, "", file), 0);
	ck_assert(discard(file, 1));
	close(file);

	struct received got = receive(pair.in, MSG_CMSG_CLOEXEC);

	ck_assert_int_eq(got.fd_count, 1);
	ck_assert_int_eq(fcntl(got.fds[0], F_GETFD), FD_CLOEXEC);
	ck_assert_str_eq(get(got.fds[0]), "bc");
}

TEST(descriptors_end_a_read_of_a_stream)
{
	struct ends pair = make_pair(SOCK_STREAM);
	int file = open_with("f", "", O_PATH);

	ck_assert(put(pair.out, "a"));
	ck_assert_ok(send_fd(pair.out, "b", file));
	ck_assert_ok(send_fd(pair.out, "cd", file));
	ck_assert(put(pair.out, "e"));

	struct received peeked = receive(pair.in, MSG_PEEK), got = receive(pair.in, MSG_WAITALL);

	ck_assert_int_eq(peeked.fd_count, 1);
	ck_assert_str_eq(got.text, "ab");
	ck_assert_int_eq(got.fd_count, 1);
	ck_assert_int_ne(got.fds[0], peeked.fds[0]);
	ck_assert(discard(pair.in, 1)); /* takes the second descriptor with it */
	got = receive(pair.in, 0);
	ck_assert_str_eq(got.text, "de");
	ck_assert_int_eq(got.fd_count, 0);
}

TEST(a_send_that_waits_passes_its_descriptors_once)
{
	const size_t length = 1000000;
	struct ends pair = make_pair(SOCK_STREAM);
	char *text = memset(test_alloc(length + 1), 'x', length);
	pid_t child = in_child(send_fd(pair.out, text, make_pipe(0).in) == (ssize_t)length);
	struct msghdr header = { .msg_iov = &(struct iovec){ text, length }, .msg_iovlen = 1 };
	int truncations = 0;

	close(pair.out);
	while (ck_assert_ok(recvmsg(pair.in, &header, 0)))
		truncations += header.msg_flags == MSG_CTRUNC;
	ck_assert_int_eq(truncations, 1);
	ck_assert_exits(child, 0);
}

TEST(descriptors_that_do_not_fit_are_closed)
{
	struct ends pair = make_pair(SOCK_SEQPACKET), kept = make_pipe(0), lost = make_pipe(0);
	int fds[] = { kept.out, lost.out };

	ck_assert_ok(send_control(pair.out, "x", SCM_RIGHTS, fds, sizeof(fds)));
	close(kept.out);
	close(lost.out);

	struct received got = receive_in(pair.in, CMSG_LEN(sizeof(int)), 0);

	ck_assert_int_eq(got.fd_count, 1);
	ck_assert_int_eq(got.flags, MSG_CTRUNC);
	ck_assert_int_eq(events_of(kept.in), 0);
	ck_assert_int_eq(events_of(lost.in), POLLHUP);

	ck_assert_ok(send_fd(pair.out, "y", kept.in));
	limit_resource(RLIMIT_NOFILE, lowest_free_fd());
	got = receive(pair.in, 0);
	ck_assert_int_eq(got.fd_count, 0);
	ck_assert_int_eq(got.flags, MSG_CTRUNC);
}

TEST(bad_control_data)
{
	struct ends pair = make_pair(SOCK_STREAM);
	struct cmsghdr entry = { 0, SOL_SOCKET, SCM_RIGHTS };
	struct msghdr header = { .msg_control = &entry, .msg_controllen = sizeof(entry) };
	int fds[RIGHTS_MAX + 1];

	for (int i = 0; i <= RIGHTS_MAX; i++)
		fds[i] = pair.out;
	ck_assert_errno(send_control(pair.out, "x", SCM_RIGHTS, fds, sizeof(fds)), EINVAL);
	ck_assert_errno(send_fd(pair.out, "x", NO_FD), EBADF);
	ck_assert_errno(send_fd(pair.out, "x", -1), EBADF);
	ck_assert_errno(send_control(pair.out, "x", 99, fds, 4), EINVAL);
	ck_assert_errno(send_control(pair.out, "x", SCM_CREDENTIALS, fds, 4), EINVAL);
	ck_assert_errno(sendmsg(pair.out, &header, 0), EINVAL);
	entry.cmsg_len = SIZE_MAX;
	ck_assert_errno(sendmsg(pair.out, &header, 0), EINVAL);
	header.msg_control = test_bad_pointer();
	ck_assert_errno(sendmsg(pair.out, &header, 0), EFAULT);
	header.msg_controllen = SIZE_MAX;
	ck_assert_errno(sendmsg(pair.out, &header, 0), ENOBUFS);
	ck_assert_ok(send_control(pair.out, "x", SCM_RIGHTS, fds, RIGHTS_MAX * sizeof(int)));
	ck_assert_int_eq(receive(pair.in, 0).fd_count, RIGHTS_MAX);
}

TEST_IF(descriptors_in_flight_are_limited, geteuid() != 0)
{
	struct ends pair = make_pair(SOCK_STREAM), pipe = make_pipe(0);
	int sent = 0;

	limit_resource(RLIMIT_NOFILE, 50);
	while (sent < 100 && send_fd(pair.out, "x", pipe.in) == 1)
		sent++;
	ck_assert_int_eq(errno, ETOOMANYREFS);
	ck_assert_int_le(sent, 51);
}

/* Puts a pipe's only writer in flight through `fd`. The reader hangs up when that is released. */
static int send_witness(int fd)
{
	struct ends pipe = make_pipe(0);

	ck_assert_ok(send_fd(fd, "w", pipe.out));
	close(pipe.out);
	return pipe.in;
}

TEST(a_cycle_is_released_once_nothing_reaches_it)
{
	struct ends cycle = make_pair(SOCK_STREAM), anchor = make_pair(SOCK_STREAM);

	ck_assert_ok(send_fd(cycle.out, "x", cycle.out));
	ck_assert_ok(send_fd(cycle.in, "x", cycle.in));
	ck_assert_ok(send_fd(anchor.out, "x", cycle.in));

	int witness = send_witness(cycle.in);

	close(cycle.in);
	close(cycle.out);
	pause_briefly();
	ck_assert_int_eq(events_of(witness), 0);
	close(anchor.in);
	await_hang_up(witness);
}

TEST(a_socket_in_flight_keeps_what_it_holds)
{
	struct ends inner = make_pair(SOCK_DGRAM), outer = make_pair(SOCK_DGRAM);
	int witness = send_witness(inner.out);

	ck_assert_ok(send_fd(inner.out, "x", inner.in));
	ck_assert_ok(send_fd(outer.out, "x", inner.in));
	close(inner.in);
	pause_briefly();
	ck_assert(put(receive(receive(outer.in, 0).fds[0], 0).fds[0], "alive"));
	ck_assert_str_eq(get(witness), "alive");
}

TEST(a_listener_held_by_its_own_backlog_is_released)
{
	int listener = make_listener(SOCK_STREAM, "s", 5), client = make_socket(SOCK_STREAM);

	ck_assert_ok(connect_to(client, "s"));
	ck_assert_ok(send_fd(client, "x", listener));

	int witness = send_witness(client);

	close(listener);
	await_hang_up(witness);
}

TEST(a_long_chain_is_released)
{
	struct ends pair = make_pair(SOCK_STREAM);
	int witness = send_witness(pair.out);

	for (int i = 0; i < 900; i++) {
		struct ends next = make_pair(SOCK_STREAM);

		ck_assert_ok(send_fd(next.out, "x", pair.in));
		close(pair.in);
		close(pair.out);
		pair = next;
	}
	ck_assert_int_eq(events_of(witness), 0);
	close(pair.in);
	await_hang_up(witness);
}

TEST(credentials_come_when_asked_for_and_keep_senders_apart)
{
	struct ends pair = make_pair(SOCK_STREAM);

	ck_assert(put(pair.out, "plain"));
	ck_assert_int_eq(receive(pair.in, 0).sender.pid, 0);
	ck_assert_ok(set_option(pair.in, SO_PASSCRED, 1));

	pid_t child = in_child(put(pair.out, "child"));

	ck_assert_exits(child, 0);
	ck_assert(put(pair.out, "parent"));

	struct received got = receive(pair.in, 0);

	ck_assert_str_eq(got.text, "child");
	ck_assert(got.sender.pid == child && got.sender.uid == getuid() &&
		  got.sender.gid == getgid());
	ck_assert_int_eq(receive_in(pair.in, 0, MSG_PEEK).flags, MSG_CTRUNC);
	ck_assert_int_eq(receive(pair.in, 0).sender.pid, getpid());
}

TEST(only_root_claims_another_identity)
{
	struct ends pair = make_pair(SOCK_DGRAM);
	struct ucred claim = { getpid(), getuid(), getgid() };

	ck_assert_ok(set_option(pair.in, SO_PASSCRED, 1));
	ck_assert_ok(send_control(pair.out, "x", SCM_CREDENTIALS, &claim, sizeof(claim)));
	ck_assert_int_eq(receive(pair.in, 0).sender.uid, getuid());
	claim.uid = 4242;
	if (geteuid()) {
		ck_assert_errno(send_control(pair.out, "x", SCM_CREDENTIALS, &claim, sizeof(claim)),
				EPERM);
		return;
	}
	ck_assert_ok(send_control(pair.out, "x", SCM_CREDENTIALS, &claim, sizeof(claim)));
	ck_assert_int_eq(receive(pair.in, 0).sender.uid, 4242);
}
