/* Each test is a subreaper, so whatever Turret leaves behind becomes its child. The lane is off, as
 * the rewriter outlives a run by design. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "tests/e2e/hog.h"

/* Guests that have left the command's process group, ignore signals, or never make a call. */
#define CROWD "setsid sleep 100 & (trap '' TERM HUP; sleep 100) & (while :; do :; done) & "

struct run {
	pid_t turret, sentry;
};

/* The script must print one line when it is ready. Nobody reads the rest. */
static struct run start(const char *options, const char *script)
{
	char *command = test_format("exec turret run --lane off %s sh -c %s </dev/null 2>../stderr",
				    options, shell_quote(script));
	char **environment = shell_environment();
	int ends[2];
	char line[16];

	ck_assert_ok(prctl(PR_SET_CHILD_SUBREAPER, 1));
	ck_assert_ok(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
	ck_assert_ok(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){ 4096 }, sizeof(int)));

	pid_t pid = ck_assert_ok(fork());

	if (!pid) {
		for (int number = 1; number < NSIG; number++)
			signal(number, SIG_DFL);
		dup2(ends[1], STDOUT_FILENO);
		execle("/bin/sh", "sh", "-c", command, NULL, environment);
		_exit(1);
	}
	close(ends[1]);
	ck_assert_msg(read(ends[0], line, sizeof(line)) > 0, "%s", test_read_file("../stderr"));

	/* A kept box has its keeper in between. */
	const char *found = shell_ok("pgrep -P %d,$(pgrep -P %d) -x turret-sentry", pid, pid);
	pid_t sentry = (pid_t)strtol(found, NULL, 10);

	ck_assert_int_gt(sentry, 0);
	return (struct run){ pid, sentry };
}

static void assert_nothing_left(struct run run)
{
	ck_assert_errno(kill(-run.sentry, 0), ESRCH);
	ck_assert_errno(waitpid(-1, NULL, WNOHANG | __WALL), ECHILD);
}

static void reap_orphans(void)
{
	while (waitpid(-1, NULL, __WALL) > 0)
		;
}

TEST(all_ends_with_the_command)
{
	struct run run = start("", CROWD "trap 'exit 3' USR1; echo; wait");

	ck_assert_ok(kill(run.turret, SIGUSR1));
	ck_assert_exits(run.turret, 3);
	assert_nothing_left(run);
}

TEST(background_output_does_not_hold_a_pipe_open)
{
	ck_assert_output("done\n", "turret run sh -c 'sleep 1000 & echo done' | cat");
}

TEST(signals_reach_the_command)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };

	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++) {
		struct run run = start("--rm", "echo; exec sleep 100");

		ck_assert_ok(kill(run.turret, signals[i]));
		ck_assert_exits(run.turret, 128 + signals[i]);
		assert_nothing_left(run);
	}
	ck_assert_output("", "find \"$XDG_STATE_HOME\"/turret -mindepth 2");
}

TEST(ignored_signals_stay_ignored)
{
	ck_assert_output("alive\n", "nohup turret run sh -c 'kill -HUP $$; echo alive'");
	shell_fails(7, "env --ignore-signal=CHLD turret run sh -c 'exit 7'");
}

TEST(a_limit_that_is_too_low_is_named)
{
	ck_assert_contains(shell_fails(125, "ulimit -n 256; turret run true"), "ulimit -Hn");
	if (sentry_is_small())
		ck_assert_contains(shell_fails(125, "ulimit -d 200000; turret run true"),
				   "ulimit -d");
}

TEST(a_refused_run_leaves_no_process)
{
	ck_assert_ok(prctl(PR_SET_CHILD_SUBREAPER, 1));
	ck_assert_contains(shell_fails(125, "turret run --rm --lane off --ro ../absent true"),
			   "absent");
	ck_assert_errno(waitpid(-1, NULL, WNOHANG | __WALL), ECHILD);
}

TEST(closed_streams_are_fine)
{
	shell_fails(7, "turret run sh -c 'exit 7' <&- >&- 2>&-");
}

TEST(a_busy_box_cannot_be_removed)
{
	struct run run = start("", "touch f; echo; sleep 100");

	ck_assert_contains(shell_fails(125, "turret discard"), "turret stop");
	ck_assert_contains(shell_fails(125, "turret rm"), "busy");
	ck_assert_contains(shell_ok("turret ls"), "busy");
	shell_ok("turret run --box other true && turret run --rm true");
	ck_assert_ok(kill(run.turret, SIGTERM));
	ck_assert_exits(run.turret, 128 + SIGTERM);
	shell_ok("turret run test -e f");
}

TEST(killing_the_sentry)
{
	struct run run = start("", CROWD "echo kept >f; sync f; echo; wait");

	ck_assert_ok(kill(run.sentry, SIGKILL));
	ck_assert_exits(run.turret, 125);
	assert_nothing_left(run);
	ck_assert_contains(test_read_file("../stderr"), "killed by signal 9");
	ck_assert_output("kept\n", "turret run cat f");
}

TEST(killing_the_host_side)
{
	struct run run = start("", CROWD "echo kept >f; sync f; echo; wait");

	ck_assert_ok(kill(run.turret, SIGKILL));
	ck_assert_output("kept\n", "turret run --lane off cat f");
	reap_orphans();
	assert_nothing_left(run);
}

TEST(killing_both)
{
	struct run run = start("", CROWD "echo kept >f; sync f; echo; wait");

	ck_assert_ok(kill(run.turret, SIGSTOP));
	ck_assert_ok(kill(run.sentry, SIGKILL));
	ck_assert_ok(kill(run.turret, SIGKILL));
	reap_orphans();
	assert_nothing_left(run);
	ck_assert_output("kept\n", "turret run cat f");
}

TEST(a_killed_throwaway_box_is_swept_later)
{
	struct run run = start("--rm", "seq 200000 >big; sync big; echo; sleep 100");

	ck_assert_ok(kill(run.turret, SIGKILL));
	reap_orphans();
	ck_assert_output("", "turret run --rm true && find \"$XDG_STATE_HOME\"/turret -mindepth 2");
}

#define SPARE "$XDG_STATE_HOME/turret/spare"

/* The descriptor keeps a new folder from getting the old one's number. */
static bool spare_outlasts(const char *command)
{
	return *shell_ok("exec 3<" SPARE " && %s && if [ /dev/fd/3 -ef " SPARE
			 " ]; then echo same; fi",
			 command);
}

TEST(throwaways_share_a_folder_only_while_they_write_little)
{
	shell_ok("turret run --rm true; turret run --rm true");
	ck_assert(spare_outlasts("turret run --rm true && turret prune >/dev/null"));
	ck_assert(spare_outlasts("turret run --rm sh -c 'echo >/tmp/small'"));
	ck_assert_output("", "ls -A " SPARE " && turret run --rm test ! -e /tmp/small");
	ck_assert(!spare_outlasts("turret run --rm sh -c 'seq 200000 >/tmp/big; sync /tmp/big'"));
	ck_assert_output(
		"",
		"turret run --rm test ! -e /tmp/big && find $XDG_STATE_HOME/turret -mindepth 2");

	test_write_file(shell_ok("printf %%s " SPARE "/journal"), "from a crash");
	ck_assert(!spare_outlasts("turret run --rm true"));
}

TEST(a_throwaway_leaves_a_folder_alone_that_has_replaced_its_own)
{
	shell_ok("turret run --rm true");

	struct run run = start("--rm", "echo; sleep 100");

	shell_ok(
		"rmdir " SPARE " && mkdir " SPARE " && exec 3<" SPARE " && flock 3 && "
		"kill %d && while kill -0 %d && ! grep -q ') Z' /proc/%d/stat; do sleep 0.02; done && "
		"[ /dev/fd/3 -ef " SPARE " ]",
		run.turret, run.turret, run.turret);
}

TEST_IF(no_throwaway_gets_a_folder_of_another_users, geteuid() == 0)
{
	shell_ok("turret run --rm true; turret run --rm true; chown 77 " SPARE);
	ck_assert(!spare_outlasts("turret run --rm sh -c 'echo >/tmp/small'"));
}

/* Its sentry might still be there, with the right to read and write in it. */
TEST(no_throwaway_gets_the_folder_of_a_killed_one)
{
	shell_ok("turret run --rm true");

	struct run run = start("--rm", "echo; sleep 100");

	ck_assert(spare_outlasts("turret run --rm sh -c 'seq 200000 >/tmp/big; sync /tmp/big'"));
	ck_assert_output("", "ls -A " SPARE);
	ck_assert_ok(kill(run.turret, SIGKILL));
	reap_orphans();
	ck_assert(!spare_outlasts("turret run --rm true"));
}

/* As when a container is paused, or the machine sleeps. */
TEST(a_busy_box_can_be_stopped_and_continued)
{
	struct run run =
		start("--rm", "cp /bin/true /tmp/true; echo;"
			      "for i in $(seq 300); do /tmp/true && (/tmp/true) || exit; done");
	int status;

	while (!waitpid(run.turret, &status, WNOHANG)) {
		kill(-run.sentry, SIGSTOP);
		usleep(200);
		kill(-run.sentry, SIGCONT);
		usleep(1000);
	}
	ck_assert_int_eq(status, 0);
}

TEST(a_stuck_sentry_does_not_hold_up_the_host_side)
{
	struct run run = start("", "echo; sleep 100");

	ck_assert_ok(kill(run.sentry, SIGSTOP));
	for (int i = 0; i < 2000; i++) {
		ck_assert_ok(kill(run.turret, SIGUSR1));
		usleep(50);
	}
	ck_assert_ok(kill(run.sentry, SIGKILL));
	ck_assert_exits(run.turret, 125);
	assert_nothing_left(run);
}

TEST(unread_output_does_not_make_turret_deaf)
{
	/* More than the test's socket holds, and less than the relay's pipe does. */
	struct run run =
		start("", "trap 'head -c 40000 /dev/zero; exit' USR1; sleep 100 & echo; wait");

	ck_assert_ok(kill(run.turret, SIGUSR1));
	while (!kill(run.sentry, 0))
		usleep(1000);

	int status = 0;

	while (!waitpid(run.turret, &status, WNOHANG)) {
		ck_assert_ok(kill(run.turret, SIGTERM));
		usleep(1000);
	}
	ck_assert_int_eq(status, SIGTERM);
}

TEST(the_sentry_gets_no_environment_and_no_stray_descriptor)
{
	test_write_file("../stray", "");

	struct run run = start("7<../stray", "echo; sleep 100");
	const char *held =
		shell("ls -l /proc/%d/fd; cat /proc/%d/environ", run.sentry, run.sentry).out;

	ck_assert_ptr_null(strstr(held, "stray"));
	ck_assert_ptr_null(strstr(held, "HOME="));
	ck_assert_ok(kill(run.turret, SIGTERM));
	ck_assert_exits(run.turret, 128 + SIGTERM);
}
