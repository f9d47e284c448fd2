/* tests/e2e/endurance.h - runs of test-load, and the host's processes that make them up. */
#pragma once

#include "tests/e2e/load/load.h"
#include "tests/harness/shell.h"

#define FAMILY_MAX 256

/* True in the one pass of `./dev test --full` that uses the large sizes. */
bool endurance_is_long(void);

/* test-load, beside this program. */
char *load_program(void);
/* A shell command that runs test-load in the default box. */
char *load_command(const char *options, const char *arguments);

struct started {
	pid_t turret;
	int input, output; /* pipes; standard error goes to ../stderr */
};

struct started command_start(const char *command);
struct started load_start(const char *options, const char *arguments);

struct relative {
	pid_t pid;
	char name[16]; /* "guest" for any child of a sentry */
};

/* The living descendants of this process. Those that outlive their parents are among them. */
size_t family_list(struct relative family[FAMILY_MAX]);
