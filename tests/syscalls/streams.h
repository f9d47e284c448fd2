/* tests/syscalls/streams.h - helpers for tests of descriptors that can block. */
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#include "tests/harness/test.h"

/* Long enough that the other side is usually waiting. No test fails if it is not. */
#define PAUSE_MS 40
#define NO_FD	 999

struct ends {
	int in, out; /* to read from, and to write to */
};

static inline struct ends make_pipe(int flags)
{
	int fds[2];

	ck_assert_ok(pipe2(fds, flags));
	return (struct ends){ fds[0], fds[1] };
}

static inline void pause_briefly(void)
{
	usleep(PAUSE_MS * 1000);
}

/* Forks a child that exits with 0 if `condition` holds, and gives its pid. */
#define in_child(condition)                             \
	({                                              \
		pid_t child_pid = ck_assert_ok(fork()); \
		if (!child_pid)                         \
			_exit(!(condition));            \
		child_pid;                              \
	})
#define in_child_soon(condition) in_child((pause_briefly(), (condition)))

static inline void do_nothing(int signal)
{
}

/* SIGALRM comes again and again, so that one is sure to meet the wait. */
static inline void start_interrupts(int flags)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = flags };
	struct timeval period = { 0, PAUSE_MS * 1000 / 4 };

	ck_assert_ok(sigaction(SIGALRM, &action, NULL));
	ck_assert_ok(setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL));
}

static inline void block_signal(int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	ck_assert_ok(sigprocmask(SIG_BLOCK, &set, NULL));
}

static inline bool signal_is_pending(int signal)
{
	sigset_t set;

	ck_assert_ok(sigpending(&set));
	return sigismember(&set, signal);
}

static inline int events_of(int fd)
{
	struct pollfd entry = { fd, POLLIN | POLLOUT | POLLRDHUP, 0 };

	ck_assert_ok(poll(&entry, 1, 0));
	return entry.revents;
}

static inline int unread_bytes(int fd)
{
	int count = -1;

	ck_assert_ok(ioctl(fd, FIONREAD, &count));
	return count;
}

static inline bool put(int fd, const char *text)
{
	return write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}

/* What one read gives. */
static inline char *get(int fd)
{
	char *text = test_alloc(256);

	ck_assert_ok(read(fd, text, 255));
	return text;
}

/* Writes until that would block, and returns how many bytes it took. */
static inline size_t fill(int fd)
{
	static const char block[4096];
	int flags = fcntl(fd, F_GETFL);
	size_t total = 0;
	ssize_t written;

	ck_assert_ok(fcntl(fd, F_SETFL, flags | O_NONBLOCK));
	while ((written = write(fd, block, sizeof(block))) > 0)
		total += written;
	ck_assert_int_eq(errno, EAGAIN);
	ck_assert_ok(fcntl(fd, F_SETFL, flags));
	return total;
}

static inline bool discard(int fd, size_t length)
{
	char block[4096];

	while (length) {
		ssize_t got = read(fd, block, length < sizeof(block) ? length : sizeof(block));

		if (got <= 0)
			return false;
		length -= got;
	}
	return true;
}

/* Bytes whose period divides no buffer's size. */
static inline char *pattern(size_t length)
{
	char *bytes = test_alloc(length);

	for (size_t i = 0; i < length; i++)
		bytes[i] = (char)(i % 251);
	return bytes;
}

/* Whether all that is left to read is the pattern of that length. */
static inline bool yields_pattern(int fd, size_t length)
{
	size_t size;
	const char *bytes = test_read_fd(fd, &size);

	return size == length && memcmp(bytes, pattern(length), length) == 0;
}

static inline int open_with(const char *path, const char *text, int flags)
{
	test_write_file(path, text);
	return ck_assert_ok(open(path, flags));
}

static inline long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Lowers the soft limit only. */
static inline void limit_resource(int resource, rlim_t value)
{
	struct rlimit limit;

	ck_assert_ok(getrlimit(resource, &limit));
	limit.rlim_cur = value;
	ck_assert_ok(setrlimit(resource, &limit));
}

static inline int lowest_free_fd(void)
{
	int fd = ck_assert_ok(open(".", O_PATH));

	close(fd);
	return fd;
}
