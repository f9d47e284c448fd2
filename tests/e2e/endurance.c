#include "tests/e2e/endurance.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/prctl.h>

bool endurance_is_long(void)
{
	return getenv("TURRET_TEST_ENDURANCE");
}

char *load_program(void)
{
	static char *path;
	char self[PATH_MAX] = "";

	if (!path) {
		ck_assert_ok(readlink("/proc/self/exe", self, sizeof(self) - 1));
		path = shell_quote(test_format("%s/test-load", dirname(self)));
	}
	return path;
}

char *load_command(const char *options, const char *arguments)
{
	return test_format("turret run --ro %s %s -- %s %s", load_program(), options,
			   load_program(), arguments);
}

struct started command_start(const char *command)
{
	char *line = test_format("exec %s 2>../stderr", command);
	char **environment = shell_environment();
	int input[2], output[2];

	ck_assert_ok(prctl(PR_SET_CHILD_SUBREAPER, 1));
	ck_assert_ok(pipe2(input, O_CLOEXEC) | pipe2(output, O_CLOEXEC));

	pid_t pid = ck_assert_ok(fork());

	if (!pid) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		execle("/bin/sh", "sh", "-c", line, NULL, environment);
		_exit(1);
	}
	close(input[0]);
	close(output[1]);
	return (struct started){ pid, input[1], output[0] };
}

struct started load_start(const char *options, const char *arguments)
{
	return command_start(load_command(options, arguments));
}

/* Empty if the process has gone meanwhile. */
static void read_of_process(pid_t pid, const char *file, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, pid, file);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = read(fd, text, size - 1);

	text[max(length, 0L)] = '\0';
	close(fd);
}

static size_t add_children(struct relative *family, size_t count, pid_t parent, bool are_guests)
{
	char pids[4 * KIB], stat[128];

	read_of_process(parent, "children", pids, sizeof(pids));
	for (char *at = pids; *at && count < FAMILY_MAX; at++) {
		struct relative child = { .pid = (pid_t)strtol(at, &at, 10) };
		char state;

		read_of_process(child.pid, "stat", stat, sizeof(stat));
		if (sscanf(stat, "%*s (%15[^)]) %c", child.name, &state) != 2 || state == 'Z')
			continue;
		if (are_guests)
			snprintf(child.name, sizeof(child.name), "guest");
		family[count++] = child;
	}
	return count;
}

size_t family_list(struct relative family[FAMILY_MAX])
{
	size_t count = add_children(family, 0, getpid(), false);

	for (size_t i = 0; i < count; i++)
		count = add_children(family, count, family[i].pid,
				     !strcmp(family[i].name, "turret-sentry"));
	return count;
}
