/* tests/syscalls/waiting.h - for tests of calls that wait. */
#pragma once

#include <signal.h>
#include <sys/time.h>

#include "tests/harness/test.h"

/* The test's time limit ends it if the condition never holds. */
#define wait_until(condition) \
	while (!(condition))  \
	usleep(500)

/* Runs the statement in a child, which exits with 0 unless the statement ends it. */
#define in_child(...)                                   \
	({                                              \
		pid_t child_pid = ck_assert_ok(fork()); \
		if (!child_pid) {                       \
			__VA_ARGS__;                    \
			_exit(0);                       \
		}                                       \
		child_pid;                              \
	})

static inline bool is_asleep(pid_t tid)
{
	return strstr(test_read_file(test_format("/proc/%d/stat", tid)), ") S ");
}

static inline void ignore_in_handler(int signal)
{
}

/* A handler with SA_RESTART runs every few milliseconds from now on. */
static inline void keep_interrupting(void)
{
	const struct sigaction action = { .sa_handler = ignore_in_handler, .sa_flags = SA_RESTART };
	const struct itimerval often = { { 0, 5000 }, { 0, 5000 } };

	ck_assert_ok(sigaction(SIGALRM, &action, NULL));
	ck_assert_ok(setitimer(ITIMER_REAL, &often, NULL));
}
