/* Controlling terminals and job control. Each test runs in the leader of a new session. */
#include <sys/wait.h>

#include "tests/syscalls/pty.h"

#define SESSION_TEST(name)                     \
	static void name##_leader(struct pty); \
	TEST(name)                             \
	{                                      \
		lead_session(name##_leader);   \
	}                                      \
	static void name##_leader(struct pty pty)

/* The signals stay blocked, for expect_signal() to take. */
static void lead_session(void (*body)(struct pty))
{
	pid_t leader = ck_assert_ok(fork());
	sigset_t set;

	if (leader) {
		ck_assert_exits(leader, 0);
		return;
	}
	alarm(TEST_DEFAULT_SECONDS / 2);
	signal(SIGALRM, SIG_DFL);
	signal(SIGTTIN, SIG_DFL);
	signal(SIGTTOU, SIG_DFL);
	sigfillset(&set);
	sigdelset(&set, SIGALRM);
	sigdelset(&set, SIGTTIN);
	sigdelset(&set, SIGTTOU);
	ck_assert_ok(sigprocmask(SIG_SETMASK, &set, NULL));
	ck_assert_ok(setsid());

	struct pty pty = pty_open();

	ck_assert_errno(open("/dev/tty", O_RDWR), ENXIO);
	ck_assert_ok(ioctl(pty.slave, TIOCSCTTY, 0));
	body(pty);
	_exit(0);
}

static bool signal_comes(int signal, int wait_ms)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	return sigtimedwait(&set, NULL, &(struct timespec){ wait_ms / 1000, 0 }) == signal;
}

#define expect_signal(signal) ck_assert(signal_comes(signal, PTY_WAIT_MS))

/* As fork(), with the child in a background group of its own. */
static pid_t fork_job(void)
{
	pid_t child = ck_assert_ok(fork());

	if (!child)
		alarm(TEST_DEFAULT_SECONDS / 2);
	ck_assert_ok(setpgid(child, child));
	return child;
}

static int stop_signal(pid_t child)
{
	int status;

	ck_assert_int_eq(waitpid(child, &status, WUNTRACED), child);
	ck_assert(WIFSTOPPED(status));
	return WSTOPSIG(status);
}

SESSION_TEST(the_controlling_terminal)
{
	ck_assert_int_eq(tcgetpgrp(pty.slave), getpid());
	ck_assert_int_eq(tcgetpgrp(pty.master), getpid());
	ck_assert_int_eq(tcgetsid(pty.slave), getpid());
	pty_send(ck_assert_ok(open("/dev/tty", O_WRONLY)), "mine");
	pty_expect(pty.master, "mine");
	ck_assert_ok(ioctl(pty.slave, TIOCSCTTY, 0));
	ck_assert_errno(ioctl(pty_open().slave, TIOCSCTTY, 0), EPERM);
	ck_assert_errno(tcsetpgrp(pty.slave, -1), EINVAL);
	ck_assert_errno(tcsetpgrp(pty.slave, 0x3fffffff), ESRCH);
	ck_assert_errno(tcsetpgrp(pty.slave, getpgid(getppid())), EPERM);
}

SESSION_TEST(giving_up_and_taking_by_open)
{
	pid_t child = ck_assert_ok(fork());

	if (!child) {
		ck_assert_ok(ioctl(pty.slave, TIOCNOTTY));
		ck_assert_errno(open("/dev/tty", O_RDWR), ENXIO);
		ck_assert_errno(ioctl(pty.slave, TIOCSCTTY, 0), EPERM);
		ck_assert_ok(setsid());
		ck_assert_errno(ioctl(pty.slave, TIOCSCTTY, 0), EPERM);
		_exit(0);
	}
	ck_assert_exits(child, 0);
	ck_assert_ok(ioctl(pty.slave, TIOCNOTTY));
	expect_signal(SIGHUP);
	ck_assert_errno(ioctl(pty.slave, TIOCNOTTY), ENOTTY);
	ck_assert_ok(open(ptsname(pty.master), O_WRONLY));
	ck_assert_errno(tcgetpgrp(pty.slave), ENOTTY);
	ck_assert_ok(open(ptsname(pty.master), O_RDWR));
	ck_assert_int_eq(tcgetpgrp(pty.slave), getpid());
}

SESSION_TEST(keys_and_resizing_make_signals)
{
	struct winsize size = { 24, 80, 1, 2 }, seen;

	pty_change(pty.slave, m.c_lflag |= NOFLSH);
	pty_send(pty.master, "\003\034\032");
	expect_signal(SIGINT);
	expect_signal(SIGQUIT);
	expect_signal(SIGTSTP);
	pty_expect(pty.master, "^C^\\^Z");
	ck_assert_ok(ioctl(pty.master, TIOCSIG, SIGINT));
	expect_signal(SIGINT);

	ck_assert_ok(ioctl(pty.master, TIOCSWINSZ, &size));
	expect_signal(SIGWINCH);
	ck_assert_ok(ioctl(pty.slave, TIOCGWINSZ, &seen));
	ck_assert_mem_eq(&seen, &size, sizeof(size));
	ck_assert_ok(ioctl(pty.master, TIOCSWINSZ, &size));
	ck_assert(!signal_comes(SIGWINCH, 0));
}

SESSION_TEST(a_background_read_stops_until_fg)
{
	pid_t job = fork_job();
	char byte;

	if (!job)
		_exit(read(pty.slave, &byte, 1) != 1);
	ck_assert_int_eq(stop_signal(job), SIGTTIN);
	ck_assert_ok(tcsetpgrp(pty.slave, job));
	ck_assert_ok(kill(job, SIGCONT));
	pty_send(pty.master, "\n");
	ck_assert_exits(job, 0);
}

SESSION_TEST(background_changes_and_writes)
{
	pid_t job = fork_job();

	if (!job) {
		pty_send(pty.slave, "a");
		pty_change(pty.slave, m.c_lflag |= TOSTOP);
		_exit(0);
	}
	ck_assert_int_eq(stop_signal(job), SIGTTOU);
	ck_assert_ok(kill(job, SIGKILL));
	ck_assert_killed(job, SIGKILL);

	pty_change(pty.slave, m.c_lflag |= TOSTOP);
	job = fork_job();
	if (!job)
		_exit(write(pty.slave, "b", 1) != 1);
	ck_assert_int_eq(stop_signal(job), SIGTTOU);
	pty_expect(pty.master, "a");
	pty_change(pty.slave, m.c_lflag &= ~TOSTOP);
	ck_assert_ok(kill(job, SIGCONT));
	ck_assert_exits(job, 0);
	pty_expect(pty.master, "b");
}

SESSION_TEST(ignoring_the_stop_signals)
{
	pid_t job = fork_job();
	char byte;

	if (!job) {
		signal(SIGTTIN, SIG_IGN);
		signal(SIGTTOU, SIG_IGN);
		ck_assert_errno(read(pty.slave, &byte, 1), EIO);
		ck_assert_ok(tcsetpgrp(pty.slave, getpid()));
		_exit(0);
	}
	ck_assert_exits(job, 0);
	ck_assert_int_eq(tcgetpgrp(pty.slave), job);

	/* The leader's group is now in the background, and an orphan. */
	ck_assert_errno(read(pty.slave, &byte, 1), EIO);
	ck_assert_errno(tcflush(pty.slave, TCIFLUSH), EIO);
	ck_assert_errno(tcsetpgrp(pty.slave, getpid()), ENOTTY);
}

SESSION_TEST(hanging_up_tells_the_leader)
{
	ck_assert_ok(close(pty.master));
	expect_signal(SIGHUP);
	expect_signal(SIGCONT);
	ck_assert_errno(open("/dev/tty", O_RDWR), ENXIO);
	ck_assert_ok(ioctl(pty_open().slave, TIOCSCTTY, 0));
}

SESSION_TEST(the_leaders_exit_tells_the_foreground)
{
	struct pty inner = pty_open();
	pid_t leader = ck_assert_ok(fork());

	if (!leader) {
		ck_assert_ok(setsid());
		ck_assert_ok(ioctl(inner.slave, TIOCSCTTY, 0));

		pid_t job = fork_job();

		if (job)
			_exit(tcsetpgrp(inner.slave, job));
		expect_signal(SIGHUP);
		pty_send(inner.slave, "hup");
		_exit(0);
	}
	ck_assert_exits(leader, 0);
	pty_expect(inner.master, "hup");
	ck_assert_errno(tcgetsid(inner.master), ENOTTY);
}
