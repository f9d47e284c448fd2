/* tests/harness/shell.c - see shell.h.
 * Output goes to files rather than pipes, so a background process cannot hold up the result. */
#include "tests/harness/shell.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Left of a test's time for reporting which command hung. */
#define REPORT_SECONDS 3

static const char *turret_dir(void)
{
	const char *dir = getenv("TURRET_TEST_BIN");

	if (dir)
		return dir;
	char *self = test_alloc(PATH_MAX);
	ck_assert_ok(readlink("/proc/self/exe", self, PATH_MAX - 1));
	return dirname(self);
}

static char *folder_variable(const char *variable, const char *name)
{
	const char *path = test_format("%s/%s", test_root(), name);

	ck_assert_msg(mkdir(path, 0700) == 0 || errno == EEXIST, "cannot make %s: %m", path);
	return test_format("%s=%s", variable, path);
}

char **shell_environment(void)
{
	char *variables[] = {
		test_format("PATH=%s:/usr/bin:/bin", turret_dir()),
		folder_variable("HOME", "home"),
		folder_variable("XDG_STATE_HOME", "state"),
		folder_variable("XDG_CACHE_HOME", "cache"),
		"LANG=C.UTF-8",
		"TERM=dumb",
		test_format("TURRET_PLATFORM=%s", getenv("TURRET_PLATFORM") ?: "auto"),
		NULL,
	};

	return memcpy(test_alloc(sizeof(variables)), variables, sizeof(variables));
}

char *shell_quote(const char *text)
{
	char *word = test_alloc(4 * strlen(text) + 3), *end = word;

	*end++ = '\'';
	for (; *text; text++) {
		if (*text == '\'')
			end = stpcpy(end, "'\\''");
		else
			*end++ = *text;
	}
	*end = '\'';
	return word;
}

static int open_capture(void)
{
	char *path = test_format("%s/output-XXXXXX", test_root());
	int fd = ck_assert_ok(mkostemp(path, O_APPEND | O_CLOEXEC));

	ck_assert_ok(unlink(path));
	return fd;
}

static char *close_capture(int fd, size_t *size)
{
	ck_assert_ok(lseek(fd, 0, SEEK_SET));
	char *text = test_read_fd(fd, size);
	ck_assert_ok(close(fd));
	return text;
}

static pid_t spawn(const char *command, int out, int err)
{
	char *argv[] = { "sh", "-c", (char *)command, NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	int error = posix_spawn(&pid, "/bin/sh", &actions, NULL, argv, shell_environment());
	posix_spawn_file_actions_destroy(&actions);
	ck_assert_msg(!error, "cannot start /bin/sh: %s", strerror(error));
	return pid;
}

static bool ends_in_time(pid_t pid)
{
	int fd = (int)ck_assert_ok(syscall(SYS_pidfd_open, pid, 0));
	struct pollfd ended = { .fd = fd, .events = POLLIN };
	int seconds = test_seconds_left() - REPORT_SECONDS;
	long ready = TEMP_FAILURE_RETRY(poll(&ended, 1, (seconds > 1 ? seconds : 1) * 1000));

	ck_assert_ok(close(fd));
	return ready == 1;
}

struct shell_result shell_run(const char *command)
{
	int out = open_capture(), err = open_capture();
	pid_t pid = spawn(command, out, err);
	bool ended = ends_in_time(pid);
	struct shell_result result;

	result.out = close_capture(out, &result.out_size);
	result.err = close_capture(err, NULL);
	if (!ended)
		ck_abort_msg("out of time: %.1500s\nstderr: %.3000s\nstdout: %.3000s", command,
			     result.err, result.out);

	int status = test_wait(pid);
	result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return result;
}

struct shell_result shell_expect(const char *file, int line, int status, const char *command)
{
	struct shell_result result = shell_run(command);

	if (result.status != status)
		_ck_assert_failed(
			file, line, command,
			"status %d, expected %d: %.1500s\nstderr: %.3000s\nstdout: %.3000s",
			result.status, status, command, result.err, result.out);
	return result;
}
