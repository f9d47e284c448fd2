#include "host/gateway/secrets/source.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "host/gateway/secrets/rules.h"

#define UTF8_MARK  "\xef\xbb\xbf"
#define READ_LIMIT (2 * SECRET_VALUE_MAX)

/* Stops at the end, or once it has more than `limit`. Returns 0 or a negative errno. */
static int read_some(int fd, size_t limit, struct text *content)
{
	char piece[4 * KIB];

	while (content->length <= limit) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, piece, sizeof(piece)));

		if (got <= 0)
			return got ? -errno : 0;
		text_add(content, piece, got);
	}
	return 0;
}

static char *tidy(const char *name, const char *origin, const char *bytes, size_t length)
{
	if (memchr(bytes, '\0', length))
		die("%s: the value of %s has a NUL byte; if it is UTF-16, save it as UTF-8", origin,
		    name);
	if (!strncmp(bytes, UTF8_MARK, strlen(UTF8_MARK)))
		bytes += strlen(UTF8_MARK);

	char *value = string_copy(bytes), *end = strchr(value, '\0');

	while (length <= READ_LIMIT && end > value && (end[-1] == '\n' || end[-1] == '\r'))
		*--end = '\0';

	const char *objection = secret_value_objection(value);

	if (objection)
		die("%s: the value of %s %s", origin, name, objection);
	return value;
}

char *secret_from_variable(const char *name, const char *value)
{
	return tidy(name, "--secret", value, strlen(value));
}

/* The box would read such a file from its start, however much was read here. */
static bool is_standard_input(int fd)
{
	struct stat file, input;

	return !fstat(fd, &file) && !fstat(STDIN_FILENO, &input) && S_ISREG(file.st_mode) &&
	       file.st_dev == input.st_dev && file.st_ino == input.st_ino;
}

char *secret_from_file(const char *name, const char *path)
{
	scoped_fd int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	scoped_text struct text content = { 0 };
	int error = fd < 0 ? -errno : read_some(fd, READ_LIMIT, &content);

	/* Without the path, which may be the value, typed there by mistake. */
	if (error)
		die("--secret-file: cannot read the file for %s: %s", name, strerror(-error));
	if (is_standard_input(fd))
		die("--secret-file: the file for %s is also the box's standard input; name it by "
		    "its path, or pipe it in",
		    name);
	return tidy(name, "--secret-file", text_string(&content), content.length);
}

char *secret_from_command(const char *name, const char *command)
{
	char *const argv[] = { "/bin/sh", "-c", (char *)command, NULL };
	scoped_text struct text output = { 0 };
	int status = program_output(argv, environ, READ_LIMIT, &output);

	if (status < 0)
		die("--secret-command: cannot run /bin/sh: %s", strerror(-status));
	if (status && output.length <= READ_LIMIT)
		die("--secret-command: the command for %s %s %d", name,
		    WIFSIGNALED(status) ? "was killed by signal" : "ended with status",
		    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	return tidy(name, "--secret-command", text_string(&output), output.length);
}

/* Returns an errno. */
static int spawn_into(int output_fd, char *const argv[], char *const envp[], pid_t *pid)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);

	int error = posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);

	error = error
			?: posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
							    O_RDONLY, 0);
	error = error ?: posix_spawn(pid, argv[0], &actions, NULL, argv, envp);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

int program_output(char *const argv[], char *const envp[], size_t limit, struct text *output)
{
	int ends[2], status = 0;
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;

	/* While SIGCHLD is ignored, a child's status is lost. */
	sighandler_t before = signal(SIGCHLD, SIG_DFL);
	int error = -spawn_into(ends[1], argv, envp, &pid);

	close(ends[1]);
	if (!error) {
		error = read_some(ends[0], limit, output);
		if (error || output->length > limit)
			kill(pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	}
	close(ends[0]);
	signal(SIGCHLD, before);
	return error ?: status;
}
