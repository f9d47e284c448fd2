#include "base/processor.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/harness/test.h"

static pid_t start_spinning(void)
{
	const pid_t child = ck_assert_ok(fork());

	if (!child) {
		alarm(TEST_DEFAULT_SECONDS);
		for (;;)
			sched_yield();
	}
	return child;
}

static void end(pid_t child)
{
	ck_assert_ok(kill(child, SIGKILL));
	ck_assert_ok(waitpid(child, NULL, 0));
}

/* Gives up one processor after another, down to the last. */
TEST(a_child_started_elsewhere_has_just_the_callers_processors)
{
	cpu_set_t own, childs;

	ck_assert_ok(sched_getaffinity(0, sizeof(own), &own));
	for (int cpu = 0; CPU_COUNT(&own); cpu++) {
		ck_assert_ok(sched_setaffinity(0, sizeof(own), &own));

		const pid_t child = start_spinning();

		start_elsewhere(child);
		ck_assert_ok(sched_getaffinity(child, sizeof(childs), &childs));
		end(child);
		ck_assert(CPU_EQUAL(&childs, &own));
		CPU_CLR(cpu, &own);
	}
}

TEST(one_processor_does_not_suffice_for_two)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(ck_assert_ok(sched_getcpu()), &one);
	ck_assert_ok(sched_setaffinity(0, sizeof(one), &one));

	const pid_t child = start_spinning();
	const bool suffice = processors_suffice();

	end(child);
	ck_assert(!suffice);
}
