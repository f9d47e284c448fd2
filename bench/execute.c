/* The benchmark is a subreaper, so every process that a command leaves is its to wait for. */
#include "bench/execute.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct copy {
	pid_t pid;
	int out, errors;
};

static struct copy *copies;
static volatile sig_atomic_t copy_count, alarm_rang;

const char *format(const char *pattern, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, pattern);
	if (vasprintf(&text, pattern, arguments) < 0)
		err(1, "cannot make a string");
	va_end(arguments);
	return text;
}

void command_add_all(struct command *command, const char *const words[])
{
	for (; *words; words++) {
		if (command->words == MAX_WORDS)
			errx(1, "%s has too many arguments", command->argv[0]);
		command->argv[command->words++] = *words;
	}
}

pid_t command_start(const struct command *command, int in, int out, int errors)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t pid;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	posix_spawn_file_actions_addchdir_np(&actions, command->folder);
	errno = posix_spawn(&pid, command->argv[0], &actions, &attributes,
			    (char *const *)command->argv, environ);
	if (errno)
		err(1, "cannot run %s", command->argv[0]);
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

static double now_in_milliseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static double processor_milliseconds_so_far(void)
{
	struct rusage used;

	getrusage(RUSAGE_CHILDREN, &used);
	return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1e3 +
	       (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e3;
}

static int new_output(void)
{
	int fd = open(".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		err(1, "cannot make a file for a job's output");
	return fd;
}

static void append_and_close(char **text, int fd)
{
	size_t length = *text ? strlen(*text) : 0;
	struct stat file;

	if (fstat(fd, &file) || !(*text = realloc(*text, length + file.st_size + 1)) ||
	    pread(fd, *text + length, file.st_size, 0) != file.st_size)
		err(1, "cannot read a job's output");
	(*text)[length + file.st_size] = '\0';
	close(fd);
}

static void kill_copies(int number)
{
	for (int i = 0; i < copy_count; i++)
		kill(-copies[i].pid, SIGKILL);
	if (number != SIGALRM)
		_exit(128 + number);
	alarm_rang = true;
}

static void limit_time(int seconds)
{
	struct sigaction action = { .sa_handler = kill_copies, .sa_flags = SA_RESTART };

	sigaction(SIGALRM, &action, NULL);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	alarm_rang = false;
	alarm(seconds ?: 600);
}

struct outcome execute(const struct command commands[], int count)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	struct outcome outcome = { .processor_milliseconds = -processor_milliseconds_so_far() };

	if (!(copies = calloc(count, sizeof(*copies))))
		err(1, "cannot start a job");
	for (int i = 0; i < count; i++)
		copies[i] = (struct copy){ .out = new_output(), .errors = new_output() };
	limit_time(commands->seconds);

	double start = now_in_milliseconds();

	for (int i = 0; i < count; i++, copy_count++)
		copies[i].pid =
			command_start(&commands[i], nothing, copies[i].out, copies[i].errors);
	for (int i = 0, status; i < count; i++) {
		if (waitpid(copies[i].pid, &status, 0) < 0)
			err(1, "cannot wait for %s", commands[i].argv[0]);
		outcome.status = outcome.status ?: status;
	}
	outcome.milliseconds = now_in_milliseconds() - start;

	/* What is left in the background, such as the rewriter, must not slow the next run. */
	while (wait(NULL) > 0)
		continue;
	alarm(0);
	copy_count = 0;
	outcome.timed_out = alarm_rang;
	outcome.processor_milliseconds += processor_milliseconds_so_far();
	for (int i = 0; i < count; i++) {
		append_and_close(&outcome.out, copies[i].out);
		append_and_close(&outcome.err, copies[i].errors);
	}
	free(copies);
	close(nothing);
	return outcome;
}

void outcome_free(struct outcome *outcome)
{
	free(outcome->out);
	free(outcome->err);
}

void execute_or_exit(const struct command *command)
{
	struct outcome outcome = execute(command, 1);

	if (outcome.status)
		errx(1, "%s fails:\n%s", command->argv[0], outcome.err);
	outcome_free(&outcome);
}
