/* host/doctor/trial.c - starts a real box, and looks at its processes from outside.
 * The box is a throwaway without a workspace. The user's policy stays out of it, as that may run
 * commands to fetch secrets. */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/doctor/doctor.h"
#include "host/doctor/filter.h"

#define PATIENCE_MILLISECONDS 30000
#define PROC_FILE_MAX_BYTES   (64 * KIB)

static no_return void become_run(const char *turret, const char *platform, int talk, int errors)
{
	const char *const argv[] = { "turret", "run",	  "--rm", "--lane",	     "off",
				     "--",     "/bin/sh", "-c",	  "echo; read line", NULL };

	if (dup2(talk, STDIN_FILENO) >= 0 && dup2(talk, STDOUT_FILENO) >= 0 &&
	    dup2(errors, STDERR_FILENO) >= 0 && !chdir("/") &&
	    !setenv("TURRET_PLATFORM", platform, 1) &&
	    !setenv("XDG_CONFIG_HOME", "/nonexistent", 1))
		execvp(turret, (char *const *)argv);
	die("cannot start turret: %m");
}

/* The number after `label` in a process's status, in that base, or -1. */
static long status_field(pid_t pid, const char *label, int base)
{
	scoped_free char *path = string_format("/proc/%d/status", pid);
	scoped_free char *start = string_format("\n%s:", label);
	scoped_text struct text status = { 0 };
	const char *line = file_read_whole(AT_FDCWD, path, PROC_FILE_MAX_BYTES, &status)
				   ? NULL
				   : strstr(text_string(&status), start);

	return line ? strtol(line + strlen(start), NULL, base) : -1;
}

/* Linux counts a process's filters since 5.9. Before, it tells only whether there is one. */
static bool has_filters(pid_t pid, const char *platform, enum side side)
{
	long inherited = status_field(getpid(), "Seccomp_filters", 10), expected = 0;

	for_each_filter(filter, platform)
		expected += filter->side == side;
	if (inherited < 0)
		return status_field(pid, "Seccomp", 10) == 2;
	return expected && status_field(pid, "Seccomp_filters", 10) >= inherited + expected;
}

static bool is_unprivileged(pid_t pid)
{
	return status_field(pid, "CapPrm", 16) == 0 && status_field(pid, "NoNewPrivs", 10) == 1;
}

/* 0 once there are no more. */
static pid_t next_child(DIR *proc, pid_t parent)
{
	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && status_field(pid, "PPid", 10) == parent)
			return pid;
	}
	return 0;
}

/* Such a run has no child but its sentry, and all of the sentry's are behind a wall. */
static void inspect(struct trial *trial, pid_t run, const char *platform)
{
	DIR *proc = opendir("/proc");
	pid_t sentry = next_child(proc, run);
	bool any_guest = false, any_loose = false;

	if (sentry) {
		trial->sentry_filtered = has_filters(sentry, platform, SIDE_SENTRY);
		trial->unprivileged = is_unprivileged(sentry);
		rewinddir(proc);
	}
	for (pid_t child; sentry && (child = next_child(proc, sentry));) {
		bool guest = has_filters(child, platform, SIDE_GUEST);

		any_guest |= guest;
		any_loose |= !guest && !has_filters(child, platform, SIDE_LENDER);
		trial->unprivileged &= is_unprivileged(child);
	}
	trial->guests_filtered = any_guest && !any_loose;
	if (proc)
		closedir(proc);
}

static char *last_line(int fd)
{
	char said[4 * KIB];
	ssize_t length = max(recv(fd, said, sizeof(said) - 1, MSG_DONTWAIT), 0L);

	while (length && said[length - 1] == '\n')
		length--;
	said[length] = '\0';

	const char *newline = strrchr(said, '\n'), *line = newline ? newline + 1 : said;

	if (strncmp(line, "turret: ", strlen("turret: ")) == 0)
		line += strlen("turret: ");
	return string_visible(*line ? line : "the box gave no answer");
}

struct trial trial_run(const char *platform)
{
	scoped_free char *turret = turret_find();
	struct trial trial = { 0 };
	int talk[2], errors[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, talk) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, errors))
		die("cannot make a socket pair: %m");

	pid_t run = fork();

	if (!run)
		become_run(turret, platform, talk[1], errors[1]);
	if (run < 0)
		die("cannot start a trial box: %m");
	close(talk[1]);
	close(errors[1]);

	if (poll(&(struct pollfd){ talk[0], POLLIN, 0 }, 1, PATIENCE_MILLISECONDS) != 1)
		kill(run, SIGKILL);
	else
		trial.started = read(talk[0], &byte, 1) == 1;
	if (trial.started)
		inspect(&trial, run, platform);
	close(talk[0]);
	waitpid(run, NULL, 0);
	if (!trial.started)
		trial.failure = last_line(errors[0]);
	close(errors[0]);
	return trial;
}
