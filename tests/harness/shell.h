/* tests/harness/shell.h - running shell commands as a user of `turret` would.
 * A command is formatted as by printf and runs under /bin/sh in the test's current folder, which
 * is thus the workspace. It reads /dev/null and has a cleared environment: HOME, XDG_STATE_HOME
 * and XDG_CACHE_HOME are home/, state/ and cache/ in test_root(), and PATH starts with the folder
 * of the `turret` under test (TURRET_TEST_BIN, or else the test program's own). TURRET_PLATFORM is
 * passed on. A command that uses up the test's time fails it, and what it leaves running ends
 * with the test. */
#ifndef TESTS_HARNESS_SHELL_H
#define TESTS_HARNESS_SHELL_H

#include "tests/harness/test.h"

struct shell_result {
	int status; /* as in $?: 128+N for a signal */
	char *out;
	size_t out_size;
	char *err;
};

#define shell(...) shell_run(test_format(__VA_ARGS__))

/* The command must exit with 0. Gives its stdout. */
#define shell_ok(...) ({ shell_expect(__FILE__, __LINE__, 0, test_format(__VA_ARGS__)).out; })

/* The command must exit with `status`. Gives its stderr. */
#define shell_fails(status, ...) \
	({ shell_expect(__FILE__, __LINE__, status, test_format(__VA_ARGS__)).err; })

/* The command must exit with 0 and print exactly `expected`. */
#define ck_assert_output(expected, ...)                            \
	do {                                                       \
		const char *actual_output = shell_ok(__VA_ARGS__); \
		ck_assert_str_eq(actual_output, expected);         \
	} while (0)

struct shell_result shell_run(const char *command);
struct shell_result shell_expect(const char *file, int line, int status, const char *command);

/* `text` as one word of a shell command. */
char *shell_quote(const char *text);

/* The commands' environment, for a test that starts `turret` in some other way. */
char **shell_environment(void);

#endif
