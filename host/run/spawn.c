#include "host/run/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/landlock.h"
#include "host/cli/report.h"
#include "host/limits/limits.h"
#include "host/session/stand_in.h"

static const int handled_signals[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD, SIGWINCH, SIGCONT, SIGTSTP,
};

/* Those that nohup, shells and language runtimes leave ignored. Each costs a call to find out. */
static const int ignorable_signals[] = {
	SIGHUP,	 SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
	SIGPIPE, SIGXFSZ, SIGCHLD, SIGTSTP, SIGTTIN, SIGTTOU,
};

static sigset_t taken;

static bool is_ignored(const struct boot *boot, int number)
{
	return boot->ignored_signals >> (number - 1) & 1;
}

uint64_t signals_ignored(void)
{
	static uint64_t ignored;
	static bool known;

	for (size_t i = 0; !known && i < ARRAY_SIZE(ignorable_signals); i++) {
		struct sigaction action;

		if (!sigaction(ignorable_signals[i], NULL, &action) && action.sa_handler == SIG_IGN)
			ignored |= 1ULL << (ignorable_signals[i] - 1);
	}
	known = true;
	return ignored;
}

int signals_take(struct boot *boot)
{
	sigset_t set;

	boot->ignored_signals = signals_ignored();
	if (is_ignored(boot, SIGCHLD))
		signal(SIGCHLD, SIG_DFL);

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(handled_signals); i++)
		sigaddset(&set, handled_signals[i]);
	if (is_ignored(boot, SIGTSTP))
		sigdelset(&set, SIGTSTP);
	if (stand_in_waits())
		sigaddset(&set, STAND_IN_SIGNAL);
	taken = set;
	sigprocmask(SIG_BLOCK, &set, NULL);

	int fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);

	if (fd < 0)
		die("cannot watch for signals: %m");
	return fd;
}

bool signal_is_taken(int number)
{
	return sigismember(&taken, number) == 1;
}

bool signal_ends_turret(int number)
{
	return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

void signals_release(int signal_fd)
{
	struct signalfd_siginfo pending[ARRAY_SIZE(handled_signals)];
	sigset_t set;

	sigemptyset(&set);
	for (int number = 1; number <= STAND_IN_SIGNAL; number++) {
		if (signal_ends_turret(number) || number == STAND_IN_SIGNAL)
			sigaddset(&set, number);
	}
	while (read(signal_fd, pending, sizeof(pending)) == sizeof(pending))
		;
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void pass_on(int fd)
{
	if (fd > STDERR_FILENO)
		fcntl(fd, F_SETFD, 0);
}

/* Runs in the parent's memory. Returns an errno. */
static int become_sentry(const char *program, const struct boot *boot, int boot_fd,
			 int diagnostics_fd)
{
	const int named[] = {
		boot->channel_fd,	  boot->reply_fd,    boot->stub_fd,
		boot->store_fd,		  boot->lock_fd,     boot->live_fd,
		boot->lane_cache_fd,	  boot->trail_fd,    boot->stdio[0].fd,
		boot->stdio[1].fd,	  boot->stdio[2].fd, boot->terminal.input_fd,
		boot->terminal.output_fd,
	};
	char *const argv[] = { "turret-sentry", NULL };
	char *const envp[] = { NULL };
	sigset_t none;

	if (setsid() < 0 || dup2(boot_fd, BOOT_FD) < 0 || dup2(diagnostics_fd, STDERR_FILENO) < 0)
		return errno;
	if (!limits_enter())
		return errno;
	close(STDOUT_FILENO);
	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		pass_on(named[i]);
	pass_on(boot->base_fd);
	pass_on(boot->container.request_fd);
	pass_on(boot->container.datagram_fd);
	for (size_t i = 0; i < boot->view_count; i++)
		pass_on(boot->view[i].fd);
	for (size_t i = 0; i < ARRAY_SIZE(ignorable_signals); i++) {
		if (is_ignored(boot, ignorable_signals[i]))
			signal(ignorable_signals[i], SIG_DFL);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execve(program, argv, envp);
	return errno;
}

pid_t sentry_spawn(const char *program, const struct boot *boot, int diagnostics_fd)
{
	scoped_fd int boot_fd = boot_encode(boot);
	static volatile int error;
	sigset_t all, before;

	if (boot_fd < 0)
		die("cannot describe the box to its sentry: %s", strerror(-boot_fd));
	/* What Turret's own parent left open must not reach a box. */
	close_all_on_exec();

	/* No handler of this program's may run in the child. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	pid_t pid = vfork();

	if (!pid) {
		/* NOLINTNEXTLINE(clang-analyzer-unix.Vfork): it makes only system calls */
		error = become_sentry(program, boot, boot_fd, diagnostics_fd);
		_exit(EXIT_TURRET);
	}
	if (pid < 0)
		error = errno;
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (error && pid > 0)
		waitpid(pid, NULL, 0);
	if (error)
		die("cannot start %s: %s", shown(program), strerror(error));
	return pid;
}

bool sentry_has_died(pid_t sentry)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, sentry, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

int sentry_destroy(pid_t sentry)
{
	int status = 0;

	/* The group's number is ours for as long as its leader is not reaped. The guests have come
	 * to this process, their subreaper, by the time that it can be. */
	kill(-sentry, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(sentry, &status, 0));
	while (waitpid(-sentry, NULL, __WALL) > 0 || errno == EINTR)
		;
	return status;
}

int helper_spawn(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,
		 char *const argv[], char *const envp[])
{
	posix_spawnattr_t attributes;
	sigset_t none, all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);

	int error = posix_spawn(pid, program, actions, &attributes, argv, envp);

	posix_spawnattr_destroy(&attributes);
	return error;
}
