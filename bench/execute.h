/* bench/execute.h - runs commands, and times them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define MAX_WORDS 40

struct command {
	const char *argv[MAX_WORDS + 1];
	int words;
	const char *folder;
	int seconds; /* after which it is killed; 0 for ten minutes */
};

struct outcome {
	double milliseconds;	       /* until the last copy has exited */
	double processor_milliseconds; /* of every process, and of those left in the background */
	int status;		       /* the first that is not 0 */
	bool timed_out;
	char *out, *err; /* of each copy in turn */
};

void command_add_all(struct command *command, const char *const words[]);
#define command_add(command, ...) command_add_all(command, (const char *[]){ __VA_ARGS__, NULL })

/* Starts it in a process group of its own, with these as its standard descriptors. */
pid_t command_start(const struct command *command, int in, int out, int errors);
/* Runs the commands at the same time, and then waits for all that they left in the background. */
struct outcome execute(const struct command commands[], int count);
void execute_or_exit(const struct command *command);
void outcome_free(struct outcome *outcome);
/* A string that is never freed. */
__attribute__((format(printf, 1, 2))) const char *format(const char *pattern, ...);
