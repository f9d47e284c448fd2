/* tests/syscalls/kernel.h - for the few results that have changed between versions of Linux. */
#pragma once

#include <sys/utsname.h>

#include "tests/harness/test.h"

/* Never in a box, which gives the newer result whatever version it names. */
static inline bool linux_before(long major, long minor)
{
	struct utsname names;
	char *rest;

	ck_assert_ok(uname(&names));

	long own = strtol(names.release, &rest, 10);

	return !strstr(names.release, "-turret") &&
	       (own < major || (own == major && strtol(rest + 1, NULL, 10) < minor));
}
