#include "host/run/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/handover.h"
#include "base/landlock.h"
#include "base/processor.h"
#include "host/box/folders.h"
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

static sigset_t taken, blocked_before;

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
	sigprocmask(SIG_BLOCK, &set, &blocked_before);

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

void signals_give_back(int signal_fd)
{
	close(signal_fd);
	sigemptyset(&taken);
	sigprocmask(SIG_SETMASK, &blocked_before, NULL);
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

/* One that waits for its boot. */
static struct {
	pid_t pid, parent;
	int socket, diagnostics_fd;
	bool spread;
} loading;

/* Runs in the parent's memory. Returns an errno. */
static int become_sentry(const char *program, int socket, int diagnostics_fd, uint64_t ignored)
{
	char *const argv[] = { "turret-sentry", NULL };
	char *const envp[] = { NULL };
	sigset_t none;

	/* A sentry that was stopped when Turret died has to run, to end its box. */
	if (setsid() < 0 || dup2(socket, BOOT_FD) < 0 || dup2(socket, STDOUT_FILENO) < 0 ||
	    dup2(diagnostics_fd, STDERR_FILENO) < 0 || prctl(PR_SET_PDEATHSIG, SIGCONT))
		return errno;
	for (size_t i = 0; i < ARRAY_SIZE(ignorable_signals); i++) {
		if (ignored >> (ignorable_signals[i] - 1) & 1)
			signal(ignorable_signals[i], SIG_DFL);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execve(program, argv, envp);
	return errno;
}

static pid_t execute_sentry(int socket, int diagnostics_fd)
{
	scoped_free char *program = helper_require("turret-sentry");
	const uint64_t ignored = signals_ignored();
	static volatile int error;
	sigset_t all, before;

	/* No handler of this program's may run in the child. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	pid_t pid = vfork();

	if (!pid) {
		/* NOLINTNEXTLINE(clang-analyzer-unix.Vfork): it makes only system calls */
		error = become_sentry(program, socket, diagnostics_fd, ignored);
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

/* A child of this process's has only a copy of `loading`. */
static bool is_loading(void)
{
	return loading.pid && loading.parent == getpid();
}

void sentry_unload(void)
{
	if (!is_loading())
		return;
	sentry_destroy(loading.pid);
	loading.pid = 0;
	close(loading.socket);
	close(loading.diagnostics_fd);
}

static void load(void)
{
	int sockets[2], diagnostics[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) ||
	    pipe2(diagnostics, O_CLOEXEC))
		die("cannot make a socket pair and a pipe: %m");
	loading.pid = execute_sentry(sockets[1], diagnostics[1]);
	/* A service manager's filter may kill for sched_setaffinity. */
	loading.spread = !prctl(PR_GET_SECCOMP) && processors_suffice();
	if (loading.spread)
		start_elsewhere(loading.pid);
	loading.parent = getpid();
	loading.socket = sockets[0];
	loading.diagnostics_fd = diagnostics[0];
	close(sockets[1]);
	close(diagnostics[1]);
}

void sentry_load(void)
{
	load();
	atexit(sentry_unload);
	before_dying = sentry_unload;
}

pid_t sentry_spawn(struct boot *boot, int *diagnostics_fd)
{
	if (!is_loading())
		load();
	/* What Turret's own parent left open must not reach a box's helpers. */
	close_all_on_exec();
	if (!limits_enter(loading.pid))
		die("cannot put the box's sentry under its limits: %m");
	/* The stub has to inherit a limit's processors, also where those are all for now. */
	boot->spread = loading.spread && boot->limits[LIMIT_CPUS] == UNLIMITED;

	const int error = handover_send(loading.socket, boot);
	const pid_t pid = loading.pid;

	/* The run finds out how a sentry has died that is dead already. */
	if (error && error != -EPIPE && error != -ECONNRESET)
		die("cannot describe the box to its sentry: %s", strerror(-error));
	close(loading.socket);
	*diagnostics_fd = loading.diagnostics_fd;
	loading.pid = 0;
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
