/* A host process that is killed as it is born, before anyone has told the sentry of it.
 * The test traces its parent, to hold that inside the clone. A process has only one tracer, so
 * this takes the seccomp platform; the code under test is common to both. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "tests/e2e/endurance.h"

enum parent { TEMPLATE, SHELL };

/* The template is the sentry's first child, and the shell its second. */
static pid_t find_parent(enum parent wanted)
{
	struct relative family[FAMILY_MAX];
	size_t count = family_list(family), seen = 0;

	for (size_t i = 0; i < count; i++) {
		if (!strcmp(family[i].name, "guest") && seen++ == wanted)
			return family[i].pid;
	}
	ck_abort_msg("the sentry has only %zu children", seen);
}

/* Gives the child. Both are left stopped. */
static pid_t await_fork(pid_t parent)
{
	unsigned long child;
	int status;

	for (;;) {
		ck_assert_ok(waitpid(parent, &status, __WALL));
		ck_assert(WIFSTOPPED(status));
		if (status >> 16 == PTRACE_EVENT_FORK)
			break;
		ck_assert_ok(ptrace(PTRACE_CONT, parent, 0L, (long)WSTOPSIG(status)));
	}
	ck_assert_ok(ptrace(PTRACE_GETEVENTMSG, parent, 0L, &child));
	return (pid_t)child;
}

/* The sentry can reap it only once its tracer has. */
static void kill_until_reaped(pid_t child)
{
	int status;

	ck_assert_ok(kill(child, SIGKILL));
	do
		ck_assert_ok(waitpid(child, &status, __WALL));
	while (WIFSTOPPED(status));
	while (!kill(child, 0))
		usleep(200);
}

/* The next child of `which` is to run `victim`. The box must then go on, and end. */
static void assert_death_is_noticed(enum parent which, const char *victim)
{
	struct started run = command_start(test_format(
		"turret run --rm --platform seccomp sh -c 'echo; read x; %s; echo $?; %s; echo $?'",
		victim, victim));
	char line;

	ck_assert_int_eq(read(run.output, &line, 1), 1);

	pid_t parent = find_parent(which);

	ck_assert_ok(ptrace(PTRACE_SEIZE, parent, 0L, (long)PTRACE_O_TRACEFORK));
	ck_assert_ok(close(run.input));
	kill_until_reaped(await_fork(parent));
	ck_assert_ok(ptrace(PTRACE_DETACH, parent, 0L, 0L));
	ck_assert_str_eq(test_read_fd(run.output, NULL), "137\n0\n");
	ck_assert_exits(run.turret, 0);
}

TEST(a_guests_child_killed_at_birth_is_reported_to_it)
{
	assert_death_is_noticed(SHELL, "(:)");
}

TEST(a_new_programs_space_killed_at_birth_ends_its_process)
{
	assert_death_is_noticed(TEMPLATE, "/bin/true");
}
