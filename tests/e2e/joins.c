/* Commands that join a running box. */
#include "tests/e2e/sessions.h"

TEST_STARTED(commands_share_processes_files_and_loopback, "")
{
	in_box("echo served >/tmp/page; cd /tmp; python3 -m http.server 8000 >/dev/null 2>&1 &");
	ck_assert_output("served\n", "turret run sh -c '" UNTIL("curl -s localhost:8000/page") "'");
	shell_ok("turret run pkill python3");
}

TEST_STARTED(a_join_has_its_own_streams_status_and_setting, "--env BASE=1")
{
	struct shell_result result =
		shell("seq 100000 | turret run sh -c 'wc -l; echo e >&2; exit 9'");

	ck_assert_int_eq(result.status, 9);
	ck_assert_str_eq(result.out, "100000\n");
	ck_assert_str_eq(result.err, "e\n");
	ck_assert_output("1 2 sub 0077\n",
			 "mkdir sub; cd sub; umask 77; turret run --workspace .. "
			 "--env OWN=2 sh -c 'echo $BASE $OWN ${PWD##*/} $(umask)'");
	ck_assert_output("\n", "OWN=3 turret run sh -c 'echo $OWN'");
	ck_assert_output("b\n", "printf 'a\\nb\\n' >../in; (read a; turret run cat) <../in");
	ck_assert_contains(shell_fails(127, "turret run no-such-program"), "no-such-program");
	shell_fails(126, "turret run /etc/passwd");
	shell_fails(128 + 9, "turret run sh -c 'kill -9 $$'");
	shell_fails(7, "turret run sh -c 'exit 7' <&- >&- 2>&-");
	ck_assert_output("y\n", "turret run yes | head -1");
}

TEST_STARTED(background_output_does_not_hold_a_pipe_open, "")
{
	ck_assert_output("done\n", "turret run sh -c 'sleep 100 & echo done' | cat");
	shell_ok("turret run pgrep -x sleep");
}

TEST_STARTED(a_time_limit_ends_only_its_command, "--timeout 200ms")
{
	shell_ok("turret run --timeout 1m --detach sleep 61");
	ck_assert_contains(shell_fails(124, "turret run sh -c 'sleep 62 & sleep 63'"), "--timeout");
	shell_ok(UNTIL("[ $(turret ps | grep -c 'sleep 6') = 1 ]"));
	ck_assert_contains(shell_ok("turret ps"), "sleep 61");
}

TEST(stop_ends_any_command_with_the_children_that_ignore_it)
{
	test_write_file("stubborn", "(trap '' TERM; echo $$; exec sleep 64) & wait\n");
	shell_ok("mkfifo ../out; exec 3<>../out; turret run sh stubborn >&3 & read first <&3;"
		 "turret run --detach sleep 65; turret run sh stubborn >&3 & read second <&3;"
		 "turret stop $first $second || exit;" UNTIL("! turret ps | grep -q 'sleep 64'"));
	ck_assert_contains(shell_ok("turret ps; turret stop"), "sleep 65");
}

TEST(the_first_commands_time_limit_ends_its_children_and_no_other_command)
{
	shell_fails(124,
		    "mkfifo ../out; turret run --timeout 2s sh -c '(trap \"\" TERM; sleep 62) &"
		    "echo; wait' >../out & read x <../out; turret run --detach sleep 61; wait $!");
	shell_ok(UNTIL("! turret ps | grep -q 'sleep 62'"));
	ck_assert_contains(shell_ok("turret ps; turret stop"), "sleep 61");
}

TEST_STARTED(signals_reach_the_command_and_it_dies_with_its_client, "")
{
	shell_fails(3,
		    "mkfifo ../out; turret run sh -c 'trap \"exit 3\" TERM; echo; sleep 50 & wait'"
		    " >../out & read x <../out; kill $!; wait $!");
	shell_ok("turret run sh -c 'echo; sleep 51' >../out & read x <../out; kill -9 $!;" UNTIL(
		"! turret ps | grep -q 'sleep 51'"));
}

/* Leaves $client waiting for the answer of a $keeper that is stopped. */
#define UNANSWERED(command)                                                    \
	"keeper=" LISTED("keeper") "; kill -STOP $keeper; turret run " command \
				   " & client=$!;" UNTIL(                      \
					   "grep -q '(turret) S' /proc/$client/stat") ";"

TEST_STARTED(a_signal_reaches_a_command_whose_client_has_not_heard_that_it_runs, "")
{
	shell_fails(
		3,
		UNANSWERED("sh -c 'trap \"exit 3\" TERM; : >/tmp/up; sleep 50 & wait'") "kill -STOP $client; kill -CONT $keeper;" UNTIL(
			"turret run test -e /tmp/up") "; kill $client; kill -CONT $client; wait $client");
}

TEST_STARTED(a_signal_calls_off_a_command_that_its_keeper_has_not_accepted, "")
{
	ck_assert_output(
		"143\n",
		UNANSWERED("true") "kill $client; wait $client; echo $?; kill -CONT $keeper");
}

TEST(a_box_that_run_began_lives_until_its_last_command_ends)
{
	ck_assert_output(
		"first 4\nbusy\nstill\nsecond 5\nidle\n",
		"mkfifo ../a ../b ../up; state() { turret ls | awk 'NR > 1 { print $2 }'; };"
		"turret run sh -c 'echo; read x; exit 4' <../a >../up & first=$!;"
		"exec 3>../a; read x <../up;"
		"turret run sh -c 'touch /tmp/in; read x; echo still; exit 5' <../b 3>&- &"
		"exec 4>../b; " UNTIL(
			"turret run test -e /tmp/in") ";"
						      "echo >&3; wait $first; echo first $?; state;"
						      "echo >&4; wait $!; echo second $?; state");
}

TEST_STARTED(a_join_never_widens_the_policy, "--allow a.test --memory 1G")
{
	const char *said = shell_fails(125, "turret run --allow b.test --ro /var touch ran");

	ck_assert_contains(said, "--allow b.test: to grant it, turret allow --box");
	ck_assert_contains(said, "--ro /var");
	ck_assert_contains(said, "turret stop");
	ck_assert_contains(shell_fails(125, "turret run --memory 2G touch ran"), "--memory");
	ck_assert_contains(shell_fails(125, "turret run --allow-all touch ran"), "--allow-all");
	ck_assert_contains(shell_fails(125, "turret run --user 77 touch ran"), "--user");
	ck_assert_contains(shell_fails(125, "turret run --show .env touch ran"), "--show");
	ck_assert_contains(shell_fails(125, "turret run --live touch ran"), "--live");
	shell_ok("turret run --allow a.test:443 --memory 1G test ! -e ran");
}

TEST(a_join_cannot_put_a_secret_in)
{
	shell_ok("KEY=made-up " START "--secret KEY@a.test");
	ck_assert_lacks(shell_ok("KEY=made-up turret run --secret KEY@a.test env"), "made-up");
	ck_assert_contains(shell_fails(125, "KEY=made-up turret run --env KEY env"), "secret");
	ck_assert_lacks(shell_fails(125, "KEY=made-up turret run --secret KEY@b.test env"),
			"made-up");
	shell_ok("turret stop");
}

/* Some begin the box, some join it, and some come just as it ends. Each runs exactly once. */
TEST(racing_runs_all_run_once)
{
	shell_ok(
		"for i in $(seq 8); do (for j in $(seq 10); do turret run sh -c \"echo $i.$j >>log\""
		" || echo $? >>../failed; done) & done; wait; test ! -e ../failed");
	ck_assert_output("80\n80\n", "turret run sh -c 'wc -l <log; sort -u log | wc -l'");
	ck_assert_contains(shell_ok("turret ls"), "idle");
}

TEST_STARTED(every_command_may_come_at_once, "")
{
	shell_ok(
		"again() { for i in $(seq 10); do \"$@\" >/dev/null || echo \"$*\" >>../failed; done; };"
		"for n in 1 2 3; do again turret run sh -c \"echo $n >>f$n\" & done;"
		"again turret diff & again turret apply & again turret apply & again turret ps &"
		"again turret ls & again turret log & again turret extend 3m &"
		"wait; turret apply; ! cat ../failed >&2");
	ck_assert_output("30\n", "cat f1 f2 f3 | wc -l");
}

TEST_STARTED(the_record_has_each_command_and_order, "")
{
	shell_fails(3, "turret run sh -c 'touch made; exit 3'");
	shell_ok("turret pause && turret resume && turret allow a.test && turret stop");

	const char *log = shell_ok("turret log"), *lines = shell_ok("turret log --json");

	ck_assert_contains(log, "(kept running)");
	ck_assert_contains(log, "sh -c 'touch made; exit 3'  [status 3");
	ck_assert_contains(log, "Orders from outside\n    pause\n    resume\n    allow a.test\n");
	ck_assert_contains(lines, "\"pid\":2,\"args\":[\"sh\",\"-c\",");
	ck_assert_contains(lines, "\"pid\":2,\"status\":3,");
}

TEST_STARTED(a_detached_command_can_be_attached_to, "")
{
	const char *pid =
		shell_ok("printf %%s $(turret run --detach sh -c 'echo out; echo err >&2;" UNTIL(
			"test -e /tmp/go") "; echo late; exit 6')");

	ck_assert_contains(shell_ok("turret ps"), "detached");
	ck_assert_output("out\n",
			 "mkfifo ../out; turret attach >../out & head -1 <../out; kill $!");
	shell_ok("turret run touch /tmp/go");
	for (int i = 0; i < 2; i++) {
		struct shell_result result = shell("turret attach %s", pid);

		ck_assert_int_eq(result.status, 6);
		ck_assert_str_eq(result.out, "out\nlate\n");
		ck_assert_str_eq(result.err, "err\n");
	}
	ck_assert_contains(shell_ok("turret ps --json"),
			   "\"state\":\"ended\",\"kind\":\"detached\",\"status\":6");
	ck_assert_contains(shell_fails(125, "turret attach 999"), "turret ps");
	ck_assert_contains(shell_fails(127, "turret run --detach no-such-program"), "no-such");
}

TEST_STARTED(attach_means_the_latest_even_if_that_has_ended, "")
{
	shell_ok("turret run --detach sleep 60; turret run --detach echo new;" UNTIL(
		"turret ps | grep -q ended"));
	ck_assert_output("new\n", "turret attach");
}

TEST_STARTED(detached_output_is_bounded, "")
{
	shell_ok("turret run --detach seq 1000000;" UNTIL("turret ps | grep -q ended"));

	struct shell_result result = shell("turret attach");

	ck_assert_uint_le(result.out_size, 256UL * 1024);
	ck_assert_contains(result.out, "\n1000000\n");
	ck_assert_contains(result.err, "output is missing");
}

TEST(a_detached_command_keeps_its_box_running)
{
	ck_assert_contains(shell_ok("turret run --detach --json sleep 50"), "\"pid\":2}");
	ck_assert_contains(shell_ok("turret ls"), "busy");
	shell_ok("turret stop 2;" UNTIL("turret ls | grep -q idle"));
}

TEST_STARTED(ps_shows_a_guests_text_as_text, "")
{
	shell_ok("turret run --detach sh -c 'sleep 50; :' \"$(printf 'a\\033[2J\\n\\377')\"");
	shell_ok(UNTIL("turret ps | grep -q 'child .* sleep 50$'"));
	ck_assert_lacks(shell_ok("turret ps"), "\033");
	shell_ok("turret ps --json | python3 -m json.tool");
}
