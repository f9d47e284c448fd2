/* tests/syscalls/pty.h - what the pseudoterminal tests share.
 * Linux moves bytes between the two ends in the background, so these wait for what should come. */
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "tests/harness/test.h"

#define PTY_WAIT_MS 10000

struct pty {
	int master, slave;
};

static inline struct pty pty_open(void)
{
	struct pty pty = { .master = ck_assert_ok(posix_openpt(O_RDWR | O_NOCTTY)) };

	ck_assert_ok(unlockpt(pty.master));
	pty.slave = ck_assert_ok(open(ptsname(pty.master), O_RDWR | O_NOCTTY));
	return pty;
}

/* Runs the statement on `m`, the modes of `fd`, and sets them. */
#define pty_change(fd, ...)                               \
	do {                                              \
		struct termios m;                         \
		ck_assert_ok(tcgetattr(fd, &m));          \
		__VA_ARGS__;                              \
		ck_assert_ok(tcsetattr(fd, TCSANOW, &m)); \
	} while (0)

static inline void pty_send(int fd, const char *text)
{
	ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
}

static inline int pty_events(int fd, short events, int wait_ms)
{
	struct pollfd probe = { .fd = fd, .events = events };

	ck_assert_ok(poll(&probe, 1, wait_ms));
	return probe.revents;
}

/* What one read of at most `size` bytes gives. */
static inline char *pty_read(int fd, size_t size)
{
	char *text = test_alloc(size + 1);

	ck_assert_int_ne(pty_events(fd, POLLIN, PTY_WAIT_MS), 0);
	ck_assert_ok(read(fd, text, size));
	return text;
}

/* At least `length` bytes, unless they do not come, and whatever else is there. */
static inline char *pty_gather(int fd, size_t length)
{
	char *text = "";

	while (pty_events(fd, POLLIN, strlen(text) < length ? PTY_WAIT_MS : 0) & POLLIN)
		text = test_format("%s%s", text, pty_read(fd, 4096));
	return text;
}

#define pty_expect(fd, text)	  ck_assert_str_eq(pty_gather(fd, strlen(text)), text)
#define pty_expect_line(fd, text) ck_assert_str_eq(pty_read(fd, 8192), text)

static inline int pty_int(int fd, unsigned long request)
{
	int value = -1;

	ck_assert_ok(ioctl(fd, request, &value));
	return value;
}
