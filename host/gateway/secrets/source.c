#include "host/gateway/secrets/source.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"

#define UTF8_MARK "\xef\xbb\xbf"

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

const char *secret_tidy(const char *bytes, size_t length, char **value)
{
	if (memchr(bytes, '\0', length))
		return "has a NUL byte; if it is UTF-16, save it as UTF-8";
	if (!strncmp(bytes, UTF8_MARK, strlen(UTF8_MARK)))
		bytes += strlen(UTF8_MARK);
	*value = string_copy(bytes);

	char *end = strchr(*value, '\0');

	while (length <= SECRET_READ_MAX && end > *value && (end[-1] == '\n' || end[-1] == '\r'))
		*--end = '\0';
	return secret_value_objection(*value);
}

static char *tidy(const char *name, const char *origin, const char *bytes, size_t length)
{
	char *value = NULL;
	const char *objection = secret_tidy(bytes, length, &value);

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
	int error = fd < 0 ? -errno : read_some(fd, SECRET_READ_MAX, &content);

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
	int status = program_output(argv, environ, SECRET_READ_MAX, &output);

	if (status < 0)
		die("--secret-command: cannot run /bin/sh: %s", strerror(-status));
	if (status && output.length <= SECRET_READ_MAX)
		die("--secret-command: the command for %s %s %d", name,
		    WIFSIGNALED(status) ? "was killed by signal" : "ended with status",
		    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	return tidy(name, "--secret-command", text_string(&output), output.length);
}

/* Returns an errno. */
static int spawn_into(int input_fd, int output_fd, char *const argv[], char *const envp[],
		      pid_t *pid)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);

	int error = posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);

	error = error ?: posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
	error = error ?: posix_spawn(pid, argv[0], &actions, NULL, argv, envp);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static int run_for_output(int input_fd, char *const argv[], char *const envp[], size_t limit,
			  struct text *output)
{
	int ends[2], status = 0;
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;

	/* While SIGCHLD is ignored, a child's status is lost. */
	sighandler_t before = signal(SIGCHLD, SIG_DFL);
	int error = -spawn_into(input_fd, ends[1], argv, envp, &pid);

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

int program_output(char *const argv[], char *const envp[], size_t limit, struct text *output)
{
	scoped_fd int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	return nothing < 0 ? -errno : run_for_output(nothing, argv, envp, limit, output);
}

char *secret_from_helper(const char *name, char *const argv[], const struct network *network)
{
	scoped_fd int input = network_encode(network);
	scoped_text struct text output = { 0 };
	int status =
		input < 0 ? input : run_for_output(input, argv, environ, SECRET_READ_MAX, &output);

	if (status > 0 && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_TURRET)
		exit(EXIT_TURRET); /* it has said why */
	if (status)
		die("cannot get %s: %s", name,
		    status < 0 ? strerror(-status) : "its helper failed");
	return tidy(name, "--subscription", text_string(&output), output.length);
}
