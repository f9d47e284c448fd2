#include "host/oci/hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/oci/log.h"
#include "host/run/spawn.h"
#include "host/run/status.h"

#define OUTPUT_SHOWN_BYTES 400

static const char *const stages[] = {
	"prestart", "createRuntime", "createContainer", "poststart", "poststop",
};

static json_t *array_of(const char *const *strings, size_t most)
{
	json_t *array = json_array();

	for (size_t i = 0; i < most && strings[i]; i++)
		json_array_append_new(array, json_string(strings[i]));
	return array;
}

json_t *hook_names(void)
{
	return array_of(stages, ARRAY_SIZE(stages));
}

static json_t *read_hook(struct place hook)
{
	const char *path = take_required_string(hook, "path");
	const char *const *args = (const char *const *)take_strings(hook, "args");
	const char *const *env = (const char *const *)take_strings(hook, "env");

	if (path[0] != '/')
		die("%s.path must be absolute, not '%s'", hook.name, shown(path));
	return json_pack("{ss so so sI}", "path", path, "args",
			 args[0] ? array_of(args, SIZE_MAX) : array_of(&path, 1), "env",
			 array_of(env, SIZE_MAX), "timeout",
			 (json_int_t)take_number(hook, "timeout", 1, INT32_MAX / 1000, 0));
}

json_t *hooks_read(struct place config)
{
	const struct place from = take_object(config, "hooks");
	json_t *hooks = json_object();

	if (place_size(take_array(from, "startContainer")))
		die("hooks.startContainer is not supported; put its work in the command");
	for (size_t stage = 0; stage < ARRAY_SIZE(stages); stage++) {
		const struct place list = take_array(from, stages[stage]);
		json_t *read = json_array();

		for (size_t i = 0; i < place_size(list); i++)
			json_array_append_new(read, read_hook(object_at(list, i)));
		json_object_set_new(hooks, stages[stage], read);
	}
	return hooks;
}

bool hooks_exist(const json_t *hooks, const char *stage)
{
	return json_array_size(json_object_get(hooks, stage));
}

static char **strings_at(const json_t *hook, const char *key)
{
	const json_t *array = json_object_get(hook, key);
	char **strings = alloc_zeroed((json_array_size(array) + 1) * sizeof(*strings));

	for (size_t i = 0; i < json_array_size(array); i++)
		strings[i] = (char *)json_string_value(json_array_get(array, i));
	return strings;
}

/* Returns an errno. */
static int spawn(pid_t *pid, const json_t *hook, const char *path, int input_fd, int output_fd)
{
	scoped_free char **argv = strings_at(hook, "args"), **envp = strings_at(hook, "env");
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);

	int error = posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);

	error = error ?: posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
	error = error ?: posix_spawn_file_actions_adddup2(&actions, output_fd, STDERR_FILENO);
	error = error ?: helper_spawn(pid, path, &actions, argv, envp);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static bool ends_within(pid_t pid, int seconds)
{
	scoped_fd int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	return fd < 0 || poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, seconds * 1000);
}

/* NULL, or what went wrong. */
static char *run_hook(const json_t *hook, const char *path, const json_t *state)
{
	const int seconds = (int)json_integer_value(json_object_get(hook, "timeout"));
	scoped_fd int input_fd = memfd_create("state", MFD_CLOEXEC);
	scoped_fd int output_fd = memfd_create("output", MFD_CLOEXEC);
	char output[OUTPUT_SHOWN_BYTES + 1] = "";
	int status = 0;
	pid_t pid;

	json_dumpfd(state, input_fd, JSON_COMPACT);
	lseek(input_fd, 0, SEEK_SET);

	const int error = spawn(&pid, hook, path, input_fd, output_fd);

	if (error)
		return string_format("could not be run: %s", strerror(error));

	const bool late = seconds && !ends_within(pid, seconds);

	if (late)
		kill(-pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (late)
		return string_format("did not end within %d s", seconds);
	if (!status)
		return NULL;

	const ssize_t length = pread(output_fd, output, OUTPUT_SHOWN_BYTES, 0);

	if (length > 0 && output[length - 1] == '\n')
		output[length - 1] = '\0';
	return string_format("ended with status %d%s%s", status_of_exit(status),
			     *output ? ": " : "", shown(output));
}

void hooks_run(const json_t *hooks, const char *stage, const json_t *state, bool fatal)
{
	json_t *hook;
	size_t index;

	json_array_foreach(json_object_get(hooks, stage), index, hook) {
		const char *path = json_string_value(json_object_get(hook, "path")) ?: "";
		scoped_free char *failure = run_hook(hook, path, state);

		if (failure)
			(fatal ? die : warn_of)("the %s hook %s %s", stage, shown(path), failure);
	}
}
