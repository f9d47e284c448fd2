/* tests/e2e/undo.c - `turret undo`. apply_random.c has it with kills. */
#include "tests/e2e/review.h"

/* The apply, and the script on the host after it, must leave something to take back whole. */
static void check_round_trip(const char *script, const char *meanwhile)
{
	char *before = host_tree();

	in_box(script);

	char *view = box_tree();

	shell_ok("turret apply && %s", meanwhile);
	ck_assert_contains(shell_fails(0, "turret undo"), "took back");
	ck_assert_str_eq(host_tree(), before);
	ck_assert_contains(shell_fails(0, "turret undo"), "nothing to undo");
	ck_assert_lacks(said_around("true"), "host");
	ck_assert_str_eq(box_tree(), view);
	shell_ok("turret apply");
	ck_assert_str_eq(host_tree(), view);
}

TEST(has_nothing_to_do_without_an_apply)
{
	ck_assert_contains(shell_fails(0, "turret undo"), "nothing to undo");
	in_box("touch a");
	ck_assert_contains(shell_fails(0, "turret undo"), "nothing to undo");
}

TEST(takes_back_every_kind_of_change)
{
	shell_ok("mkdir -p d/sub e ro; echo 1 | tee d/sub/f e/f ro/f edited gone to-folder mode; "
		 "ln -s edited link; ln gone twin; mkfifo fifo; seq 99999 > big; chmod 555 ro");
	check_round_trip("mv d moved; rm -r e gone twin to-folder fifo; echo 2 | tee e edited big; "
			 "mkdir -p to-folder/x; ln -sf big link; chmod 700 mode ro .; rm ro/f",
			 "turret apply");
	shell_ok("turret undo && test gone -ef twin");
}

TEST(takes_back_a_commit_after_git_status)
{
	shell_ok("echo 1 > a; " GIT_INIT);
	in_box("echo 2 > a; git commit -qam box");
	ck_assert_output("first\n",
			 "turret apply && git status -s && turret undo && git status -s && "
			 "git fsck 2>&1 && git log --format=%%s");
	ck_assert_str_eq(in_box("git status -s; git log --format=%s"), "box\nfirst\n");
	ck_assert_output("box\nfirst\n", "turret apply && git status -s && git log --format=%%s");
}

TEST(takes_back_a_commit_made_on_a_detour)
{
	shell_ok("echo 1 > a; " GIT_INIT);
	in_box("git checkout -qb side; echo 2 > a; git commit -qam box; git checkout -q main; "
	       "git merge -q side; git gc -q");
	ck_assert_output("first\n", "turret apply && git status -s && turret undo && "
				    "git status -s && git fsck 2>&1 && git log --all --format=%%s");
}

TEST(leaves_a_commit_that_the_user_has_built_on)
{
	shell_ok("echo 1 > a; " GIT_INIT);
	in_box("git commit -q --allow-empty -m box");
	shell_fails(1, "turret apply && git branch mine && turret undo");
	ck_assert_output("box\nfirst\n", "git fsck 2>&1; git log --format=%%s mine");
}

TEST(never_overwrites_what_the_user_changed_since)
{
	shell_ok("echo old | tee edited plain removed");
	in_box("mkdir d; echo box | tee edited plain d/f; rm removed");
	shell_ok("turret apply; echo host | tee edited removed d/mine");
	ck_assert_contains(shell_fails(1, "turret undo"),
			   "not undone: edited: it has changed since");
	ck_assert_output("d/mine:host\nedited:host\nplain:old\nremoved:host\n", "grep -r . | sort");
	ck_assert_str_eq(in_box("cat plain d/*"), "box\nbox\nhost\n");
}

TEST(keeps_what_the_box_has_done_since)
{
	shell_ok("echo old | tee a b c");
	in_box("echo one | tee a b c");
	shell_ok("turret apply");
	in_box("echo two > a; mv b moved; chmod +x c");

	char *view = box_tree();

	ck_assert_output("old\nold\nold\n", "turret undo && cat *");
	ck_assert_str_eq(box_tree(), view);
	shell_ok("turret apply");
	ck_assert_str_eq(host_tree(), view);
}

TEST(takes_back_an_apply_that_ran_out_of_room)
{
	shell_ok("echo 1 > a; echo 1 > b; seq 2000000 > large");

	char *before = host_tree();

	in_box("echo 2 > a; seq 2000000 > b; rm large");

	char *view = box_tree();

	ck_assert_contains(shell_fails(125, "ulimit -f 16384; turret apply"),
			   "nothing was changed");
	ck_assert_str_eq(host_tree(), before);
	shell_fails(125, "ulimit -f 16384; turret apply a b");
	ck_assert_output("2\n", "cat a");
	shell_ok("turret undo");
	ck_assert_str_eq(host_tree(), before);
	ck_assert_str_eq(box_tree(), view);
}

static bool may_mount(void)
{
	return !system(
		"unshare -rm mount -t tmpfs none /tmp 2> /dev/null"); /* NOLINT(cert-env33-c) */
}

/* The old "a" has room again only once the new files are gone. */
TEST_IF(takes_back_an_apply_that_filled_the_disk, may_mount())
{
	const char *script =
		"mount -t tmpfs -o size=1m none .; cd $PWD; seq 60000 > a; before=$(cksum *)\n"
		"turret run -- sh -c 'seq 70000 > a; for i in 1 2 3 4 5; do seq 40000 > f$i; done'\n"
		"turret apply 2>&1 | grep -c 'No space left'; turret undo; test \"$(cksum *)\" = \"$before\"\n"
		"mount --options-mode ignore -o remount,size=9m none .; turret apply; ls -A";

	ck_assert_output("1\na\nf1\nf2\nf3\nf4\nf5\n", "unshare -rm sh -ec %s",
			 shell_quote(script));
}

TEST(refuses_a_damaged_record)
{
	in_box("echo 1 > a");
	shell_ok(
		"turret apply; for f in \"$XDG_STATE_HOME\"/turret/boxes/*/undo/journal; do seq 99 > $f; done");
	ck_assert_contains(shell_fails(125, "turret undo"), "what the last apply saved");
	shell_ok("test -f a");
}

TEST(apply_and_undo_print_json)
{
	test_write_file(
		"../show.py",
		"import json, sys\n"
		"o = json.load(sys.stdin)\n"
		"print(o[sys.argv[1]], *(n['kind'] + ':' + n['path'] for n in o['notes']))\n");
	ck_assert_output("0\n", "turret apply --json | python3 ../show.py applied");
	ck_assert_output("0\n", "turret undo --json | python3 ../show.py undone");
	in_box("touch .envrc Makefile plain");
	ck_assert_output("2 held:.envrc flagged:Makefile\n",
			 "turret apply --json | python3 ../show.py applied");
	ck_assert_output("1 conflict:plain\n",
			 "echo mine >plain; turret undo --json | python3 ../show.py undone");
}
