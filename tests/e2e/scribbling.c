/* A guest that breaks the stub's rules harms only its own box. */
#include "tests/e2e/walls.h"
#include "tests/walls/hostile.h"

/* Runs ./hostile with those words in a kept box, while another box waits and then goes on. */
static struct shell_result beside_a_neighbour(const char *lane, const char *words)
{
	hostile_install();
	shell_ok("rm -f ../in ../out; mkfifo ../in ../out; echo mine >open");

	struct shell_result result =
		shell("turret run --rm sh -c 'echo; read x; cat open' <../in >../out & "
		      "exec 3>../in 4<../out; read x <&4; "
		      "turret run --lane %s ./hostile %s 3>&- 4>&-; status=$?; "
		      "echo >&3; cat <&4; wait $! && exit $status",
		      lane, words);

	ck_assert_msg(!strcmp(result.out, "mine\n"), "stdout: %s\nstderr: %s", result.out,
		      result.err);
	ck_assert_file("open", "mine\n");
	ck_assert_output("mine\n", "turret run --lane off cat open");
	return result;
}

static void expect_done(const char *lane, const char *words)
{
	struct shell_result result = beside_a_neighbour(lane, words);

	ck_assert_msg(result.status == HOSTILE_DONE, "status %d: %s", result.status, result.err);
}

TEST_TIMEOUT(scribbling_over_slots_and_stubs_leaves_the_sentry_in_charge, 240)
{
	const char *words = test_format("scribble %d 3", test_is_full() ? 150 : 12);

	expect_done("on", words);
	expect_done("off", words);
}

/* No program can be started without the template, so a box that loses it is ended. */
TEST_TIMEOUT(scribbling_over_the_templates_slot_ends_at_most_the_box, 240)
{
	for (int round = 0; round < (test_is_full() ? 10 : 2); round++) {
		struct shell_result result =
			beside_a_neighbour(round % 2 ? "on" : "off", "scribble 10 0");

		ck_assert_msg(result.status == HOSTILE_DONE ||
				      (result.status == 125 && strstr(result.err, "first stub")),
			      "status %d: %s", result.status, result.err);
	}
}

TEST_TIMEOUT(arguments_that_change_during_a_call_open_nothing, 240)
{
	const char *words = test_format("race %d %s/key", test_is_full() ? 20000 : 1000,
					shell_quote(test_root()));

	shell_ok("echo secret >../key; echo KEY=secret-secret-secret >.env");
	expect_done("on", words);
	expect_done("off", words);
}

/* All of a box's processes are in the sentry's group. Nothing may be there to reap an orphan. */
static void hidden_child_dies(const char *ending)
{
	hostile_install();
	shell_ok("mkfifo ../in ../out; turret run --rm ./hostile hide %s <../in >../out & "
		 "exec 3>../in; read x <../out; sentry=$(pgrep -P $! turret-sentry) || exit; %s; "
		 "trap 'kill -9 -$sentry' EXIT; tries=0; "
		 "while pgrep -g $sentry -r R,S,D,T,t; do "
		 "  [ $((tries += 1)) -lt 1000 ] || exit 1; sleep 0.01; "
		 "done >/dev/null; trap - EXIT",
		 stub_address("thread_main"), ending);
}

TEST(a_hidden_child_ends_with_the_command)
{
	hidden_child_dies("exec 3>&-");
}

TEST(a_hidden_child_ends_with_the_sentry)
{
	hidden_child_dies("kill -9 $sentry");
}

TEST(a_hidden_child_ends_with_turret)
{
	hidden_child_dies("kill -9 $!");
}
