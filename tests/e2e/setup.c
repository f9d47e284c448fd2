/* tests/e2e/setup.c - `turret run --setup`. */
#include "tests/e2e/gateway/fixture.h"
#include "tests/e2e/review.h"

#define RUNNING "running the set-up"
#define KEYED	"turret run --setup setup.sh --cache-key lock "

static void write_script(void)
{
	test_write_file("lock", "1\n");
	test_write_file("setup.sh", "echo preparing; mkdir modules; cp lock modules/version\n"
				    "touch modules/of-$(cat lock) lock; cp lock ~/tool\n");
}

static bool prepares(const char *command)
{
	return strstr(shell_fails(0, "%s", command), "preparing\n");
}

TEST(it_runs_once_until_something_that_it_depends_on_changes)
{
	write_script();

	const struct shell_result first = shell("echo typed | " KEYED "--rm cat - ~/tool");

	ck_assert_str_eq(first.out, "typed\n1\n");
	ck_assert_contains(first.err, "preparing\n");
	ck_assert_str_eq(shell_fails(0, KEYED "--rm test -e modules/of-1"), "");
	ck_assert(!prepares("touch lock setup.sh; " KEYED "--rm true"));
	ck_assert(prepares("echo 2 >lock; " KEYED "--rm grep -x 2 modules/version"));
	ck_assert(!prepares("echo 1 >lock; " KEYED "--rm grep -x 1 modules/version"));
	ck_assert(prepares(KEYED "--rm --env MODE=secret-value true"));
	ck_assert(prepares("echo : >>setup.sh; " KEYED "--rm true"));
	ck_assert_output("lock\nsetup.sh\n", "ls; ! grep -r secret-value ../state");

	shell_ok("turret prune --older-than 1h");
	ck_assert(!prepares(KEYED "--rm true"));
	ck_assert_output("", "turret prune >/dev/null; ls ../state/turret/frozen");
	ck_assert(prepares(KEYED "--rm true"));
}

TEST(only_the_set_up_reaches_its_hosts)
{
	servers_start();
	test_write_file("../www/package", "fetched\n");

	const char *said = net_expect(
		0, "fetched\nclosed\nopen\n",
		"box --setup 'curl -sSf a.test/package >~/got; ! curl -sf b.test/package' "
		"--setup-allow a.test --allow b.test -- sh -c 'cat ~/got; curl -sf a.test/package || "
		"echo closed; curl -sf b.test/package >/dev/null && echo open'");

	ck_assert_contains(said, "--setup-allow b.test would open it");
	ck_assert_contains(said, "--allow a.test would open it");
}

TEST(the_set_up_has_no_secret)
{
	ck_assert_output("none\nset\n",
			 "KEY=0123456789abcdefghij turret run --rm --secret KEY@a.test --setup "
			 "'echo ${KEY-none} >~/saw' -- sh -c 'cat ~/saw; echo ${KEY+set}'");
}

TEST(runs_that_come_together_prepare_once)
{
	ck_assert_output(
		"1\n1\n",
		"for i in 1 2 3 4; do turret run --rm --setup %s -- cat /tmp/id >../out$i "
		"2>../err$i & done; wait; test -s ../out4 && cat ../out? | sort -u | wc -l; "
		"cat ../err? | grep -c '" RUNNING "'",
		shell_quote("sleep 0.3; od -An -N8 /dev/urandom >/tmp/id"));
}

TEST(a_failure_caches_nothing_and_runs_nothing)
{
	test_write_file("setup.sh", "touch made\ntest -e ready\necho done\n");

	const struct shell_result failed = shell("turret run --setup setup.sh echo ran");

	ck_assert_int_eq(failed.status, 125);
	ck_assert_str_eq(failed.out, "");
	ck_assert_contains(failed.err, "the set-up ended with status 1");
	ck_assert_refused("turret run --timeout 0.1s --setup 'sleep 30' true", "status 124");
	ck_assert_output("", "turret ls; find ../state/turret/scratch ../state/turret/setups/* "
			     "-mindepth 1 2>/dev/null; test ! -e ../state/turret/frozen");
	ck_assert_output("made\n", "touch ready; turret run --setup setup.sh ls made");
}

TEST(a_killed_set_up_lets_the_next_one_in)
{
	test_write_file("setup.sh", "echo begun; test -e ready || sleep 50\n");
	ck_assert_output("ran\n",
			 "mkfifo ../said; turret run --rm --setup setup.sh true 2>../said & "
			 "exec 3<../said; grep -q begun <&3; kill -9 $!; touch ready; "
			 "turret run --rm --setup setup.sh echo ran");
}

TEST(a_kept_box_keeps_its_own_changes_over_a_new_set_up)
{
	write_script();
	shell_ok("echo old | tee edited removed moved");
	in_box("echo new >edited; rm removed; mv moved there; seq 30000 >large; ln large twin");
	ck_assert(prepares(KEYED "-- sh -c 'echo mine >modules/own; echo note >~/note'"));
	shell_ok("turret apply edited; echo 2 >lock");
	ck_assert_output("2\n2\nmine\nnote\nnew\nold\n30000\n2\nof-2\nown\nversion\n", KEYED
			 "-- sh -ec 'cat modules/version ~/tool modules/own ~/note edited "
			 "there; wc -l <large; stat -c %%h twin; ls modules; test ! -e removed'");
	ck_assert_output("large\nlock\nmodules\nsetup.sh\nthere\ntwin\n",
			 "turret apply && rm edited && ls");
}

TEST(so_it_keeps_modes_and_the_hosts_files)
{
	write_script();
	shell_ok("echo 2 >lock; " KEYED "--rm true; echo 1 >lock; " KEYED "--apply true");
	shell_ok("touch modules/hosts; turret run chmod 750 modules; echo 2 >lock");
	ck_assert_output("750\nhosts\nof-1\nof-2\nversion\n",
			 KEYED "-- sh -c 'stat -c %%a modules; ls modules'");
}

TEST(it_lies_over_a_snapshot_from_another_workspace)
{
	in_box("echo base >file");
	shell_ok("turret snapshot base; mkdir ../other");
	ck_assert_output("base\nmore\nown\n",
			 "cd ../other; turret run --from base -- sh -c 'echo own >own'; "
			 "turret run --from base --setup 'echo more >>file' cat file own");
}

TEST(it_can_stand_on_a_snapshot_and_start_a_box)
{
	in_box("echo base >~/file");
	shell_ok("turret snapshot base; turret run --box b --from base touch own");
	ck_assert_refused("turret run --box b --setup 'echo alone' true", "name that with --from");
	shell_ok("turret start --box b --lifetime 60s --from base --setup 'echo more >>~/file'");
	ck_assert_output("base\nmore\n",
			 "turret run --box b --from base --setup 'echo more >>~/file' "
			 "cat own ~/file");
	ck_assert_refused("turret run --box b --from base --setup 'echo other' true",
			  "turret stop");
	shell_ok("turret stop --box b");
}

TEST(a_script_may_lie_outside_and_name_its_interpreter)
{
	test_write_file("../outside", "#!/usr/bin/env bash\necho ${BASH_VERSION:+bash} >/tmp/by\n");
	ck_assert_output("bash\n", "turret run --rm --setup ../outside cat /tmp/by");
	ck_assert_refused("ln -s ../outside link; turret run --setup link true", "leads out");
	ck_assert_refused("turret run --setup missing.sh true", "'missing.sh': No such file");
	ck_assert_refused("turret run --setup . true", "Is a directory");
	ck_assert_refused("turret run --setup true --cache-key none true", "'none': No such file");
	ck_assert_refused("turret run --setup true --setup-allow 'a b' true", "--setup-allow");
	ck_assert_refused("turret run --cache-key link true", "need --setup");
	ck_assert_output("", "turret ls");
}

/* Or `apply` would take the set-up's masked copy for the whole file. */
TEST(a_box_that_was_shown_more_takes_no_set_up)
{
	test_write_file(".npmrc", "//a.test/:_authToken=made-up\n");
	shell_ok("turret run --show .npmrc touch own");
	ck_assert_contains(shell_fails(125, "turret run --setup 'echo a=b >>.npmrc' true"),
			   "--show");
	shell_ok("turret run --show .npmrc --setup 'echo a=b >>.npmrc' grep made-up .npmrc");
}
