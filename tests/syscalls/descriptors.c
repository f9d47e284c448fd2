#include <linux/close_range.h>
#include <pthread.h>
#include <sys/socket.h>

#include "tests/syscalls/streams.h"

TEST(the_lowest_free_number_is_used)
{
	int fd = open_with("f", "", O_RDONLY), copies[200];

	for (int i = 0; i < 200; i++)
		copies[i] = ck_assert_ok(dup(fd));
	close(copies[150]);
	close(copies[63]);
	ck_assert_int_eq(dup(fd), copies[63]);
	ck_assert_int_eq(dup(fd), copies[150]);
	ck_assert_int_eq(dup(fd), copies[199] + 1);
	ck_assert_int_eq(fcntl(fd, F_DUPFD, 500), 500);
	ck_assert_int_eq(fcntl(fd, F_DUPFD, 500), 501);
}

TEST(copies_share_position_and_status_but_not_close_on_exec)
{
	int fd = open_with("f", "abcdef", O_RDWR | O_CLOEXEC), copy = ck_assert_ok(dup(fd));

	ck_assert_int_eq(lseek(fd, 4, SEEK_SET), 4);
	ck_assert_str_eq(get(copy), "ef");
	ck_assert_ok(fcntl(fd, F_SETFL, O_APPEND));
	ck_assert(fcntl(copy, F_GETFL) & O_APPEND);
	ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
	ck_assert_int_eq(fcntl(copy, F_GETFD), 0);
	ck_assert_int_eq(fcntl(fcntl(copy, F_DUPFD_CLOEXEC, 0), F_GETFD), FD_CLOEXEC);
}

TEST(dup2_and_dup3)
{
	int fd = open_with("f", "text", O_RDONLY | O_CLOEXEC);
	struct ends pipe = make_pipe(O_CLOEXEC);

	ck_assert_int_eq(dup2(fd, fd), fd);
	ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
	ck_assert_errno(dup2(NO_FD, pipe.out), EBADF);
	ck_assert_int_eq(events_of(pipe.in), 0);
	ck_assert_int_eq(dup2(fd, pipe.out), pipe.out);
	ck_assert_int_eq(events_of(pipe.in), POLLHUP);
	ck_assert_int_eq(fcntl(pipe.out, F_GETFD), 0);
	ck_assert_int_eq(dup3(fd, 300, O_CLOEXEC), 300);
	ck_assert_int_eq(fcntl(300, F_GETFD), FD_CLOEXEC);
	ck_assert_errno(dup2(NO_FD, NO_FD), EBADF);
	ck_assert_errno(dup2(fd, -1), EBADF);
	ck_assert_errno(dup2(fd, 0x7fffffff), EBADF);
	ck_assert_errno(dup3(fd, fd, 0), EINVAL);
	ck_assert_errno(dup3(fd, 301, O_NONBLOCK), EINVAL);
}

TEST(bad_descriptors)
{
	const int bad[] = { -1, NO_FD, 0x7fffffff, -0x7fffffff - 1 };

	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++) {
		ck_assert_errno(close(bad[i]), EBADF);
		ck_assert_errno(dup(bad[i]), EBADF);
		ck_assert_errno(fcntl(bad[i], F_GETFD), EBADF);
		ck_assert_errno(ioctl(bad[i], FIOCLEX), EBADF);
		ck_assert_errno(lseek(bad[i], 0, SEEK_SET), EBADF);
	}
}

TEST(the_limit_on_descriptors)
{
	int fd = open_with("f", "", O_RDONLY), fds[2];

	limit_resource(RLIMIT_NOFILE, 100);
	ck_assert_errno(dup2(fd, 100), EBADF);
	ck_assert_errno(fcntl(fd, F_DUPFD, 100), EINVAL);
	ck_assert_errno(fcntl(fd, F_DUPFD, -1), EINVAL);
	while (dup(fd) >= 0)
		continue;
	ck_assert_int_eq(errno, EMFILE);
	ck_assert_errno(open("new", O_CREAT | O_WRONLY, 0600), EMFILE);
	ck_assert_errno(access("new", F_OK), ENOENT);
	ck_assert_ok(close(99));
	ck_assert_errno(pipe(fds), EMFILE);
	ck_assert_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), EMFILE);
	ck_assert_int_eq(dup(fd), 99);
}

TEST(fork_copies_the_table_and_shares_the_files)
{
	int fd = open_with("f", "abc", O_RDONLY);

	ck_assert_int_eq(dup3(fd, 700, O_CLOEXEC), 700);
	ck_assert_exits(in_child(fcntl(700, F_GETFD) == FD_CLOEXEC && discard(700, 1) &&
				 !close(fd) && dup(700) == fd),
			0);
	ck_assert_str_eq(get(fd), "bc");
}

TEST(exec_closes_the_marked_descriptors)
{
	int fd = open_with("f", "", O_RDONLY);

	ck_assert_ok(dup3(fd, 100, O_CLOEXEC));
	ck_assert_ok(dup3(fd, 101, 0));
	ck_assert_exits(
		in_child(!execl("/bin/sh", "sh", "-c",
				"test ! -e /proc/self/fd/100 && test -e /proc/self/fd/101", NULL)),
		0);
}

TEST(close_range_closes_or_marks)
{
	int fd = open_with("f", "", O_RDONLY);

	for (int i = 100; i < 105; i++)
		ck_assert_ok(dup2(fd, i));
	ck_assert_ok(close_range(101, 102, 0));
	ck_assert_ok(close_range(104, ~0U, CLOSE_RANGE_CLOEXEC));
	ck_assert_ok(close_range(~0U, ~0U, 0));
	ck_assert_int_eq(fcntl(100, F_GETFD), 0);
	ck_assert_errno(fcntl(101, F_GETFD), EBADF);
	ck_assert_errno(fcntl(102, F_GETFD), EBADF);
	ck_assert_int_eq(fcntl(103, F_GETFD), 0);
	ck_assert_int_eq(fcntl(104, F_GETFD), FD_CLOEXEC);
	ck_assert_errno(close_range(101, 100, 0), EINVAL);
	ck_assert_errno(close_range(100, 101, 1), EINVAL);
}

static void *close_privately(void *unused)
{
	return !close_range(100, 100, CLOSE_RANGE_UNSHARE) && fcntl(100, F_GETFD) < 0 ? "closed"
										      : "";
}

TEST(close_range_can_unshare_the_table)
{
	pthread_t thread;
	void *result;

	ck_assert_ok(dup2(open_with("f", "", O_RDONLY), 100));
	ck_assert_int_eq(pthread_create(&thread, NULL, close_privately, NULL), 0);
	ck_assert_int_eq(pthread_join(thread, &result), 0);
	ck_assert_str_eq(result, "closed");
	ck_assert_ok(fcntl(100, F_GETFD));
}

TEST(status_flags)
{
	const int large_file = 0x8000;
	int fd = ck_assert_ok(open("f", O_CREAT | O_EXCL | O_TRUNC | O_CLOEXEC | O_WRONLY, 0600));

	ck_assert_int_eq(fcntl(fd, F_GETFL), O_WRONLY | large_file);
	ck_assert_ok(fcntl(fd, F_SETFL, O_RDWR | O_NONBLOCK | O_APPEND | O_SYNC | O_TRUNC));
	ck_assert_int_eq(fcntl(fd, F_GETFL), O_WRONLY | large_file | O_NONBLOCK | O_APPEND);
	ck_assert_ok(ioctl(fd, FIONBIO, &(int){ 0 }));
	ck_assert_int_eq(fcntl(fd, F_GETFL), O_WRONLY | large_file | O_APPEND);
	ck_assert_errno(fcntl(fd, 12345), EINVAL);
	ck_assert_errno(fcntl(fd, F_GETPIPE_SZ), EBADF);
}

TEST(generic_ioctls)
{
	int fd = open_with("f", "abcdef", O_RDONLY);
	struct winsize size;

	ck_assert_ok(ioctl(fd, FIOCLEX));
	ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
	ck_assert_ok(ioctl(fd, FIONCLEX));
	ck_assert_int_eq(fcntl(fd, F_GETFD), 0);
	ck_assert(discard(fd, 2));
	ck_assert_int_eq(unread_bytes(fd), 4);
	ck_assert_errno(ioctl(fd, FIONREAD, test_bad_pointer()), EFAULT);
	ck_assert_errno(ioctl(fd, FIONBIO, test_bad_pointer()), EFAULT);
	ck_assert_errno(ioctl(fd, TIOCGWINSZ, &size), ENOTTY);
	ck_assert_errno(ioctl(make_pipe(0).in, TIOCGWINSZ, &size), ENOTTY);
}

TEST(a_path_descriptor_allows_little)
{
	int fd = open_with("f", "text", O_PATH);
	char byte;

	ck_assert_int_eq(fcntl(fd, F_GETFL), O_PATH);
	ck_assert_ok(fcntl(fd, F_SETFD, FD_CLOEXEC));
	ck_assert_ok(close(ck_assert_ok(dup(fd))));
	ck_assert_errno(read(fd, &byte, 1), EBADF);
	ck_assert_errno(lseek(fd, 0, SEEK_SET), EBADF);
	ck_assert_errno(fcntl(fd, F_SETFL, O_NONBLOCK), EBADF);
	ck_assert_errno(ioctl(fd, FIOCLEX), EBADF);
	ck_assert_int_eq(events_of(fd), POLLNVAL);
}

TEST(an_asynchronous_file_signals_its_owner)
{
	struct ends pipe = make_pipe(0);

	block_signal(SIGIO);
	ck_assert_int_eq(fcntl(pipe.in, F_GETOWN), 0);
	ck_assert_ok(fcntl(pipe.in, F_SETOWN, getpid()));
	ck_assert_int_eq(fcntl(pipe.in, F_GETOWN), getpid());
	ck_assert(put(pipe.out, "quiet"));
	ck_assert(!signal_is_pending(SIGIO));
	ck_assert_ok(ioctl(pipe.in, FIOASYNC, &(int){ 1 }));
	ck_assert(fcntl(pipe.in, F_GETFL) & O_ASYNC);
	ck_assert(put(pipe.out, "loud"));
	ck_assert(signal_is_pending(SIGIO));
}
