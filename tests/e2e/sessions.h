/* tests/e2e/sessions.h - for the tests of boxes that run in the background. */
#pragma once

#include "tests/e2e/review.h"

/* A keeper leaves the test's process group, so after a failure only its lifetime ends it. */
#define START "turret start --lifetime 3m "

/* A shell command that waits for `condition`, which is one too. */
#define UNTIL(condition) "until " condition "; do sleep 0.02; done"

/* A field of the first box in `turret ls --json`, as a shell word. */
#define LISTED(field) "$(turret ls --json | grep -o '\"" field "\":[^,}]*' | sed 's/.*://; q')"

/* A test during which the default box runs, started with `options`. */
#define TEST_STARTED(name, options)      \
	static void name(void);          \
	TEST(name)                       \
	{                                \
		shell_ok(START options); \
		name();                  \
		shell_ok("turret stop"); \
	}                                \
	static void name(void)
