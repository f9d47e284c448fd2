#include "host/session/stand_in.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/alloc.h"

/* From the child, in place of a status. */
#define SUSPEND (-1)

static pid_t stand_in;
static bool released;

static void tell(pid_t pid, int value)
{
	sigqueue(pid, STAND_IN_SIGNAL, (union sigval){ .sival_int = value });
}

static sigset_t only(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

/* What Turret opens closes on exec, and what it has inherited does not. */
static void close_descriptors(bool own)
{
	DIR *folder = opendir("/proc/self/fd");

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO && fd != dirfd(folder) && fcntl(fd, F_GETFD) == own)
			close(fd);
	}
	if (folder)
		closedir(folder);
}

/* The parent */

static void suffer(int number)
{
	const sigset_t set = only(number);

	raise(number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

static void follow_if_dead(pid_t child)
{
	int status;

	if (waitpid(child, &status, WNOHANG) != child)
		return;
	if (WIFEXITED(status))
		_exit(WEXITSTATUS(status));
	signal(WTERMSIG(status), SIG_DFL);
	suffer(WTERMSIG(status));
	_exit(EXIT_TURRET);
}

/* Returns the status that it is released with. */
static int attend(pid_t child, const sigset_t *taken)
{
	for (siginfo_t info;;) {
		int number = sigwaitinfo(taken, &info);

		if (number == SIGCHLD) {
			follow_if_dead(child);
		} else if (number == STAND_IN_SIGNAL && info.si_pid == child) {
			if (info.si_int != SUSPEND)
				return info.si_int;
			suffer(SIGTSTP); /* stops here, unless no shell could continue it */
			tell(child, SIGCONT);
		} else if (number > 0) {
			tell(child, number);
		}
	}
}

/* The child */

/* For the times when no box runs. */
static void on_forwarded(int number, siginfo_t *info, void *context)
{
	if (info->si_code != SI_QUEUE || info->si_pid != stand_in)
		return;
	if (info->si_int == SIGTSTP)
		tell(stand_in, SUSPEND);
	else if (info->si_int != STAND_IN_SIGNAL)
		raise(info->si_int);
}

static void become_child(pid_t parent, sigset_t mask)
{
	const struct sigaction action = { .sa_sigaction = on_forwarded,
					  .sa_flags = SA_SIGINFO | SA_RESTART };

	stand_in = parent;
	stand_in_outlive(false);
	if (!stand_in_present())
		_exit(EXIT_TURRET);
	close_descriptors(false);
	sigaction(STAND_IN_SIGNAL, &action, NULL);
	sigaddset(&mask, SIGTSTP);
	sigdelset(&mask, STAND_IN_SIGNAL);
	sigprocmask(SIG_SETMASK, &mask, NULL);
}

bool stand_in_start(bool goes_on)
{
	const pid_t parent = getpid();
	sigset_t taken, before;

	sigfillset(&taken);
	sigdelset(&taken, SIGTTIN);
	sigdelset(&taken, SIGTTOU);
	sigprocmask(SIG_BLOCK, &taken, &before);

	const sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	const pid_t child = prctl(PR_SET_DUMPABLE, 0) ? -1 : fork();

	if (child < 0)
		die("cannot start the box's keeper: %m");
	if (!child) {
		signal(SIGCHLD, on_child);
		become_child(parent, before);
		return true;
	}
	close_descriptors(true);
	/* So that the other end of a pipe notices when the command closes it. */
	if (!goes_on)
		close_range(STDIN_FILENO, STDERR_FILENO, 0);

	const int status = attend(child, &taken);

	if (status || !goes_on)
		_exit(status);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return false;
}

bool stand_in_present(void)
{
	return stand_in && getppid() == stand_in;
}

bool stand_in_waits(void)
{
	return stand_in && !released;
}

int stand_in_signal(const struct signalfd_siginfo *info)
{
	if ((int)info->ssi_signo != STAND_IN_SIGNAL)
		return stand_in_waits() ? 0 : (int)info->ssi_signo;
	if (stand_in_waits() && info->ssi_code == SI_QUEUE && (pid_t)info->ssi_pid == stand_in)
		return info->ssi_int;
	return 0;
}

void stand_in_suspend(void)
{
	if (stand_in_waits())
		tell(stand_in, SUSPEND);
}

void stand_in_outlive(bool outlives)
{
	if (stand_in_waits())
		prctl(PR_SET_PDEATHSIG, outlives ? STAND_IN_SIGNAL : SIGKILL);
}

void stand_in_release(int status)
{
	if (!stand_in_waits())
		return;

	scoped_fd int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	stand_in_outlive(true);
	released = true;
	setsid();
	for (int fd = 0; fd <= STDERR_FILENO && null >= 0; fd++)
		dup2(null, fd);
	if (stand_in_present())
		tell(stand_in, status);
}
