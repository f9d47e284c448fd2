#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/e2e/load/load.h"

void spawn_and_wait(void)
{
	char *argv[] = { "test-load", "mix", NULL };
	pid_t pid;

	/* The child may be the one that is killed. */
	if (!posix_spawn(&pid, "/proc/self/exe", NULL, NULL, argv, environ))
		must(waitpid(pid, NULL, 0));
}

static long number(const char *text)
{
	return text ? strtol(text, NULL, 10) : 0;
}

static void mix_in_turns(char **counts)
{
	for (; *counts; counts++) {
		load_mix(number(*counts));
		must(write(STDOUT_FILENO, "\n", 1));
		must(read(STDIN_FILENO, &(char){ 0 }, 1));
	}
}

int main(int argc, char **argv)
{
	const char *job = argc > 1 ? argv[1] : "";

	if (!strcmp(job, "write") && argc > 2)
		load_write(argv[2], (int)number(argv[3]));
	else if (!strcmp(job, "fill") && argc > 3)
		load_fill(argv[2], number(argv[3]));
	else if (!strcmp(job, "check"))
		load_check();
	else if (!strcmp(job, "mix"))
		mix_in_turns(argv + 2);
	else
		errx(2, "tests/e2e/load/load.h has the usage");
	return 0;
}
