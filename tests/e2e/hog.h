/* tests/e2e/hog.h - for the tests that run test-hog in a box. */
#pragma once

#include "tests/e2e/walls.h"

/* As "./hog", in the workspace. */
static inline void install_hog(void)
{
	shell_ok("cp %s/test-hog hog", shell_quote(plain_folder()));
}

/* A sanitized sentry takes more memory than the small limits in these tests. tests/run keeps that
 * build in a folder of this name. */
static inline bool sentry_is_small(void)
{
	return strcmp(basename(getenv("TURRET_TEST_BIN") ?: ""), "asan") != 0;
}

/* Follows "turret run ... &". Waits until the box has printed to the file `out`, and sets $sentry. */
#define AWAIT_SENTRY                                                 \
	"turret=$!; until [ -s out ]; do sleep 0.02; done; "         \
	"for pid in $(cat /proc/$turret/task/$turret/children); do " \
	"	grep -qs sentry /proc/$pid/comm && sentry=$pid; done; "
