/* host/terminal/raw.c - raw mode, and the three ways back from it: exit() and die(), a handler
 * for fatal signals, and for SIGKILL a watcher process that waits for this one's pipe to close.
 * None of them is set up before the terminal first goes raw. */
#include "host/terminal/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>

#include "base/alloc.h"

/* Shared with the watcher. */
static struct raw_state {
	volatile sig_atomic_t active;
	struct termios saved, raw;
} * state;

static int terminal_fd = -1;
static pid_t owner, watcher;

bool terminal_in_foreground(int fd)
{
	pid_t foreground = tcgetpgrp(fd);

	return foreground < 0 || foreground == getpgrp();
}

bool raw_active(void)
{
	return state && state->active;
}

/* False once somebody else, such as the user's shell, has set modes of their own. */
static bool still_raw(int fd)
{
	struct termios now;

	return !tcgetattr(fd, &now) && now.c_iflag == state->raw.c_iflag &&
	       now.c_oflag == state->raw.c_oflag && now.c_lflag == state->raw.c_lflag;
}

static void restore(int fd)
{
	sigset_t stop, old;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTTOU);
	sigprocmask(SIG_BLOCK, &stop, &old);
	if (state->active && still_raw(fd))
		tcsetattr(fd, TCSANOW, &state->saved);
	state->active = false;
	sigprocmask(SIG_SETMASK, &old, NULL);
}

void raw_leave(void)
{
	if (raw_active() && getpid() == owner)
		restore(terminal_fd);
}

static void leave_and_die(int signal)
{
	raw_leave();
	raise(signal);
}

static void catch_fatal_signals(void)
{
	static const int harmless[] = { SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN,
					SIGTTOU, SIGURG,  SIGWINCH };
	const struct sigaction action = { .sa_handler = leave_and_die, .sa_flags = SA_RESETHAND };
	sigset_t fatal;

	sigfillset(&fatal);
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		sigdelset(&fatal, harmless[i]);
	for (int signal = 1; signal < NSIG; signal++) {
		struct sigaction old;

		if (sigismember(&fatal, signal) == 1 && !sigaction(signal, NULL, &old) &&
		    old.sa_handler == SIG_DFL)
			sigaction(signal, &action, NULL);
	}
}

static no_return void watch(int lifeline)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setpgid(0, 0); /* so as to outlive a kill of the whole job */
	prctl(PR_SET_NAME, "turret-terminal");
	dup2(lifeline, 0);
	dup2(terminal_fd, 1);
	closefrom(2);
	while (read(0, &byte, 1) < 0 && errno == EINTR)
		;
	restore(1);
	_exit(0);
}

/* It has no exit signal, so a plain wait() does not see it. Failure only costs this last resort. */
static void start_watcher(void)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return;
	watcher = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
	if (!watcher)
		watch(ends[0]);
	close(ends[0]);
}

static void leave_at_exit(void)
{
	raw_leave();
	if (watcher > 0 && getpid() == owner) {
		kill(watcher, SIGKILL);
		waitpid(watcher, NULL, __WALL);
	}
}

static bool guard(int fd)
{
	void *page = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			  -1, 0);

	if (page == MAP_FAILED)
		return false;
	state = page;
	terminal_fd = fd;
	owner = getpid();
	atexit(leave_at_exit);
	before_dying = raw_leave;
	catch_fatal_signals();
	start_watcher();
	return true;
}

bool raw_enter(int fd)
{
	if (!state && !guard(fd))
		return false;
	if (!state->active && tcgetattr(fd, &state->saved))
		return false;

	state->raw = state->saved;
	cfmakeraw(&state->raw);
	state->raw.c_cflag = state->saved.c_cflag; /* a serial line keeps its framing */
	state->active = true;
	if (tcsetattr(fd, TCSANOW, &state->raw))
		state->active = false;
	return state->active;
}
