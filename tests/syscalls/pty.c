/* Making, opening and closing pseudoterminals, and their requests. */
#include "tests/syscalls/pty.h"
#include "tests/syscalls/privilege.h"

#include <glob.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

TEST(a_new_terminal_is_locked_and_named)
{
	int master = ck_assert_ok(open("/dev/ptmx", O_RDWR | O_NOCTTY));
	int index = pty_int(master, TIOCGPTN);
	char *name = test_format("/dev/pts/%d", index);
	struct stat st;
	glob_t found;

	ck_assert_int_eq(pty_int(master, TIOCGPTLCK), 1);
	ck_assert_errno(open(name, O_RDWR | O_NOCTTY), EIO);
	ck_assert_ok(grantpt(master));
	ck_assert_ok(unlockpt(master));

	int slave = ck_assert_ok(open(name, O_RDWR | O_NOCTTY));

	ck_assert_str_eq(ttyname(slave), name);
	ck_assert_ok(fchmod(slave, 0600));
	ck_assert_ok(stat(name, &st));
	ck_assert_int_eq(st.st_mode, S_IFCHR | 0600);
	ck_assert_int_eq(st.st_uid, geteuid());
	ck_assert_int_eq(st.st_rdev, makedev(136, index));
	ck_assert_errno(stat(test_format("/dev/pts/0%d", index), &st), ENOENT);
	ck_assert_int_eq(glob(test_format("%s*", name), 0, NULL, &found), 0);
	ck_assert_str_eq(found.gl_pathv[0], name);
	globfree(&found);
	ck_assert_ok(close(master));
	ck_assert_errno(stat(name, &st), ENOENT);
}

TEST(the_peer_opens_without_a_name)
{
	struct pty pty = pty_open();
	int peer = ck_assert_ok(ioctl(pty.master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
	int again = ck_assert_ok(open(test_format("/dev/fd/%d", peer), O_WRONLY | O_NOCTTY));

	ck_assert_int_eq(fcntl(peer, F_GETFD), FD_CLOEXEC);
	ck_assert_str_eq(ttyname(peer), ptsname(pty.master));
	pty_send(peer, "a");
	pty_send(again, "b");
	pty_expect(pty.master, "ab");
}

TEST(default_modes_and_speeds)
{
	struct pty pty = pty_open();
	struct termios modes;
	struct {
		uint32_t flags[4];
		uint8_t chars[20];
		uint32_t speeds[2];
	} termios2;

	ck_assert_ok(tcgetattr(pty.master, &modes));
	ck_assert_int_eq(modes.c_iflag, ICRNL | IXON);
	ck_assert_int_eq(modes.c_oflag, OPOST | ONLCR);
	ck_assert_int_eq(modes.c_cflag & 0xffff, 017 | CS8 | CREAD);
	ck_assert_int_eq(modes.c_lflag,
			 ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE | IEXTEN);
	ck_assert_mem_eq(modes.c_cc, "\003\034\177\025\004\0\1\0\021\023\032\0\022\017\027\026",
			 17);

	pty_change(pty.master, cfsetspeed(&m, B115200));
	ck_assert_ok(ioctl(pty.slave, _IOR('T', 0x2A, termios2), &termios2));
	ck_assert_int_eq(termios2.speeds[0], 115200);
	ck_assert_int_eq(termios2.speeds[1], 115200);
	termios2.flags[2] = CS7 | PARENB | 0010000;
	termios2.speeds[1] = 1234;
	ck_assert_ok(ioctl(pty.slave, _IOW('T', 0x2B, termios2), &termios2));
	ck_assert_ok(ioctl(pty.slave, _IOR('T', 0x2A, termios2), &termios2));
	ck_assert_int_eq(termios2.flags[2], CS8 | CREAD | 0010000);
	ck_assert_int_eq(termios2.speeds[0], 1234);
}

TEST(bad_requests)
{
	static const unsigned long with_pointer[] = {
		TCGETS,	  TCSETS,     TCSETSF,	 TCGETA,   TCSETA,   TIOCGWINSZ, TIOCSWINSZ,
		TIOCGPTN, TIOCSPTLCK, TIOCGPGRP, FIONREAD, TIOCOUTQ, TIOCPKT,	 TIOCSPGRP,
	};
	struct pty pty = pty_open();
	int value;

	for (size_t i = 0; i < sizeof(with_pointer) / sizeof(with_pointer[0]); i++)
		ck_assert_errno(ioctl(pty.master, with_pointer[i], test_bad_pointer()), EFAULT);
	ck_assert_ok(ioctl(pty.slave, TCGETS, test_before_bad_pointer(36)));
	ck_assert_errno(ioctl(pty.slave, TIOCGPTN, &value), ENOTTY);
	ck_assert_errno(ioctl(pty.slave, TIOCPKT, &value), ENOTTY);
	ck_assert_errno(ioctl(pty.slave, TIOCMGET, &value), ENOTTY);
	ck_assert_errno(ioctl(pty.slave, TIOCGPGRP, &value), ENOTTY);
	ck_assert_errno(ioctl(pty.master, TIOCGSID, &value), ENOTTY);
	ck_assert_errno(ioctl(pty.master, TIOCSIG, SIGKILL), EINVAL);
	ck_assert_errno(lseek(pty.slave, 0, SEEK_SET), ESPIPE);
	ck_assert_errno(write(pty.slave, test_bad_pointer(), 1), EFAULT);
	ck_assert_errno(write(pty.master, test_bad_pointer(), 1), EFAULT);
	pty_send(pty.master, "a\n");
	ck_assert_errno(read(pty.slave, test_bad_pointer(), 2), EFAULT);
	ck_assert_errno(read(pty.master, test_bad_pointer(), 2), EFAULT);
}

TEST_IF(exclusive_mode_keeps_others_out, geteuid() != 0)
{
	struct pty pty = pty_open();

	ck_assert_ok(ioctl(pty.slave, TIOCEXCL));
	ck_assert_int_eq(pty_int(pty.slave, TIOCGEXCL), 1);
	ck_assert_errno(open(ptsname(pty.master), O_RDWR | O_NOCTTY), EBUSY);
	ck_assert_ok(ioctl(pty.slave, TIOCNXCL));
	ck_assert_ok(open(ptsname(pty.master), O_RDWR | O_NOCTTY));
}

TEST(closing_the_slave)
{
	struct pty pty = pty_open();
	char byte;

	pty_send(pty.slave, "last");
	ck_assert_ok(close(pty.slave));
	pty_expect(pty.master, "last");
	ck_assert_int_eq(pty_events(pty.master, POLLIN, 0), POLLHUP);
	ck_assert_errno(read(pty.master, &byte, 1), EIO);
	ck_assert_ok(open(ptsname(pty.master), O_RDWR | O_NOCTTY));
	ck_assert_int_eq(pty_events(pty.master, POLLIN | POLLOUT, 0), POLLOUT);
}

TEST(closing_the_master)
{
	struct pty pty = pty_open();
	struct termios modes;
	char byte;

	pty_send(pty.master, "unread\n");
	ck_assert_ok(close(pty.master));
	ck_assert_int_eq(pty_events(pty.slave, POLLIN, 0), POLLIN | POLLERR | POLLHUP);
	ck_assert_int_eq(read(pty.slave, &byte, 1), 0);
	ck_assert_errno(write(pty.slave, "x", 1), EIO);
	ck_assert_errno(tcgetattr(pty.slave, &modes), EIO);
}

TEST(epoll_sees_each_line)
{
	struct pty pty = pty_open();
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = ck_assert_ok(epoll_create1(0));

	ck_assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, pty.slave, &event));
	for (int i = 0; i < 2; i++) {
		pty_send(pty.master, "a");
		ck_assert_int_eq(epoll_wait(epoll, &event, 1, 10), 0);
		pty_send(pty.master, "\n");
		ck_assert_int_eq(epoll_wait(epoll, &event, 1, PTY_WAIT_MS), 1);
		pty_expect_line(pty.slave, "a\n");
	}
}

static int packet_status(int master)
{
	ck_assert_int_eq(pty_events(master, POLLPRI, PTY_WAIT_MS), POLLPRI);
	return *pty_read(master, 8);
}

TEST(packet_mode)
{
	struct pty pty = pty_open();
	char bytes[8];

	ck_assert_ok(ioctl(pty.master, TIOCPKT, &(int){ 1 }));
	ck_assert_int_eq(pty_int(pty.master, TIOCGPKT), 1);
	pty_send(pty.slave, "ab");
	ck_assert_int_eq(read(pty.master, bytes, sizeof(bytes)), 3);
	ck_assert_mem_eq(bytes, "\0ab", 3);
	ck_assert_ok(tcflush(pty.slave, TCIOFLUSH));
	ck_assert_int_eq(packet_status(pty.master), TIOCPKT_FLUSHREAD | TIOCPKT_FLUSHWRITE);
	ck_assert_ok(tcflow(pty.slave, TCOOFF));
	ck_assert_int_eq(packet_status(pty.master), TIOCPKT_STOP);
	ck_assert_ok(tcflow(pty.slave, TCOON));
	ck_assert_int_eq(packet_status(pty.master), TIOCPKT_START);
	pty_change(pty.slave, m.c_iflag &= ~IXON);
	ck_assert_int_eq(packet_status(pty.master), TIOCPKT_NOSTOP);
}

TEST(soft_carrier_and_locked_modes)
{
	int fd = ck_assert_ok(open("/dev/ptmx", O_RDWR | O_NOCTTY)), on = 1;
	struct termios modes = { .c_lflag = ECHO };

	ck_assert_ok(ioctl(fd, TIOCSSOFTCAR, &on));

	bool locked = !ioctl(fd, TIOCSLCKTRMIOS, &modes);

	ck_assert(locked || errno == EPERM);
	ck_assert(locked || !(own_caps().effective & CAP_BIT(CAP_SYS_ADMIN)));
	ck_assert_ok(ioctl(fd, TIOCGLCKTRMIOS, &modes));
	ck_assert_int_eq(modes.c_lflag, locked ? ECHO : 0);
	ck_assert_ok(ioctl(fd, TCGETS, &modes));
	ck_assert(modes.c_cflag & CLOCAL);
	modes.c_lflag = 0;
	ck_assert_ok(ioctl(fd, TCSETS, &modes));
	ck_assert_ok(ioctl(fd, TCGETS, &modes));
	ck_assert_int_eq(modes.c_lflag, locked ? ECHO : 0);
}
