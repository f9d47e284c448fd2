/* tests/e2e/apply.c - `turret apply`. */
#include "base/util.h"
#include "tests/e2e/review.h"

/* The workspace must not change before the apply, and must be the box's view after it. */
static void check_applies_whole(const char *script)
{
	char *before = host_tree();

	in_box(script);

	char *view = box_tree();

	ck_assert_str_eq(host_tree(), before);
	shell_ok("turret apply");
	ck_assert_str_eq(host_tree(), view);
	ck_assert_str_eq(box_tree(), view);
	ck_assert_contains(shell_fails(0, "turret apply"), "nothing to apply");
}

TEST(files_and_folders_trade_places)
{
	shell_ok("mkdir -p a/sub b c; echo 1 > a/sub/f; echo 2 > b/f; echo 3 > c/f; echo 4 > d; "
		 "echo 5 > x; echo 6 > y");
	check_applies_whole("mv a t; mv b a; mv t b; rm -r c; echo file > c; rm d; mkdir d; "
			    "mv b/sub d/; mv x t; mv y x; mv t y; mkfifo fifo; ln -s d/sub link");
}

TEST(read_only_folders)
{
	shell_ok("mkdir old gone; echo 1 > old/f; echo 2 > gone/f; chmod 555 old gone");
	check_applies_whole(
		"chmod 755 old gone; echo x > old/new; rm -r old/f gone; chmod 555 old; "
		"mkdir new; echo y > new/f; chmod 444 new/f; chmod 500 new");
}

TEST(files_that_travel_through_other_places)
{
	shell_ok("mkdir a b; echo 1 > a/f; echo 2 > b/f");
	check_applies_whole(
		"mv a /tmp/a; mv /tmp/a c; mv b /tmp/b; mv /etc/passwd . || cp /etc/passwd .");
	ck_assert_str_eq(in_box("cat /tmp/b/f"), "2\n");
}

TEST(hard_links_are_kept_and_carry_nothing_out)
{
	shell_ok("echo 1 > a; mkdir sub; ln a sub/b; ln a ../outside; echo 2 > c");
	check_applies_whole("echo more >> a; chmod 600 a; ln c d; echo 3 > e; ln e f");
	shell_ok("test a -ef sub/b && test c -ef d && test e -ef f");
	ck_assert_output("1\n644\n", "cat ../outside; stat -c %%a ../outside");
}

TEST(a_touch_does_not_pass_through_a_hard_link)
{
	shell_ok("echo 1 > a; ln a b; ln a ../outside; touch -d @1000 a");
	check_applies_whole("rm a b; echo 1 > a; echo 2 > b");
	ck_assert_output("1000\n", "stat -c %%Y ../outside");
}

TEST(times_are_kept)
{
	shell_ok("echo 1 > touched; echo 2 > old; touch -d @1000 old");
	in_box("echo x > new; touch -d @2000.5 new; touch -d @3000 touched; mv old moved");
	shell_ok("turret apply");
	ck_assert_output("1000.0\n2000.5\n3000.0\n", "stat -c %%.1Y moved new touched");
}

TEST(a_commit_applies_whole)
{
	shell_ok("echo a > x.c && " GIT_INIT);
	in_box("git checkout -qb node_modules; sed -i s/a/b/ x.c; git commit -qam fix");
	shell_ok("touch .git/index; git status; turret apply");
	ck_assert_output("node_modules\nfix\n",
			 "git status -s; git fsck 2>&1; "
			 "git branch --show-current; git log -1 --format=%%s");
}

TEST(a_new_repository_applies_whole)
{
	check_applies_whole("echo a > a; " GIT_INIT "; git remote add origin https://a.test/b");
	ck_assert_output("", "git status -s; git fsck 2>&1");
}

TEST(a_refresh_of_an_index_with_staged_files_is_no_conflict)
{
	shell_ok("echo a > a; echo b > b; " GIT_INIT "; echo staged > a; git add a");
	in_box("echo c > c; git add c; git commit -qm more");
	ck_assert_lacks(shell_fails(0, "touch -d @1000 b; git status; turret run -- true"), "host");
	ck_assert_output("", "turret apply && git status -s");
}

TEST(staging_on_the_host_keeps_the_commit_in_the_box)
{
	shell_ok("echo a > a; echo b > b; " GIT_INIT);
	in_box("echo box > a; git commit -qam box");
	shell_ok("echo host > b; git add b");
	ck_assert_contains(shell_fails(1, "turret apply"), "not applied: .git/index");
	ck_assert_output(" M a\nM  b\nfirst\n",
			 "git status -s; git log --format=%%s; git fsck --no-dangling");
	ck_assert_str_eq(in_box("git log --format=%s"), "box\nfirst\n");
}

TEST(a_repack_waits_with_the_refs)
{
	shell_ok("echo a > a; " GIT_INIT);
	in_box("git commit -q --amend -m box; git reflog expire --expire=now --all; git gc -q --prune=now");
	shell_ok("echo b > a; git commit -qam host");
	shell_fails(1, "turret apply");
	ck_assert_output("host\nfirst\n", "git fsck 2>&1; git log --format=%%s");
}

TEST(a_conflict_outlives_the_removal_of_its_folder)
{
	shell_ok("mkdir d e; echo old | tee d/f e/f");
	in_box("echo box > d/f; touch e");
	shell_ok("echo host | tee d/f e/f");
	in_box("rm -r d e");
	ck_assert_contains(shell_fails(1, "turret apply"), "turret discard d/f\n");
	ck_assert_output("d/f:host\n", "grep -r .");
}

TEST(held_files_stay_until_trusted)
{
	in_box("mkdir -p .vscode 'a b'; echo 1 > .vscode/tasks.json; echo 2 > .vscode/x; "
	       "echo 3 > 'a b/.ENVRC'; echo 4 > plain");

	char *view = box_tree();
	char *said = shell_fails(1, "turret apply");

	ck_assert_contains(said, "held: .vscode/ (2 files): editors");
	ck_assert_contains(said, "turret apply --trust .vscode --trust 'a b/.ENVRC'\n");
	ck_assert_output("./plain\n", "find . -type f");
	ck_assert_str_eq(box_tree(), view);
	shell_fails(1, "turret apply --trust .vscode/x");
	ck_assert_output("x\n", "ls .vscode");
	shell_ok("turret apply --trust ./.vscode/ --trust \"$PWD/a b\"");
	ck_assert_str_eq(host_tree(), view);
	ck_assert_contains(shell_fails(125, "turret apply --trust .."),
			   "not a path in the workspace");
}

TEST(no_detour_gets_a_held_file_out)
{
	static const char *const scripts[] = {
		"mv data .vscode",
		"ln -s data .vscode",
		"ln -s data .github",
		"ln data/f .envrc",
		"rm .npmrc",
		"chmod +x .npmrc",
		"echo x > .git/hooks/pre-commit",
		"rm -r .git/hooks; ln -s ../data .git/hooks",
		"git config core.fsmonitor ./x",
		"echo ../x > .git/objects/info/alternates",
		"echo 'gitdir: ../x' > data/.git",
		"git init -q --bare data",
		"echo ref: refs/heads/x > data/HEAD; echo .. > data/commondir",
		"echo x > bare/hooks/update",
		"echo x > env/bin/python",
		"touch data/pyvenv.cfg data/python",
		"ln -s /etc/passwd link",
		"ln -s ../../x data/link",
		"ln -s self/../x link",
		"ln -s out/passwd link",
		"ln -s .git/config link",
	};

	shell_ok(
		"mkdir -p data env/bin; touch data/f .npmrc env/pyvenv.cfg; ln -s . self; "
		"ln -s /etc out; git init -q --template=; mkdir .git/hooks; git init -q --bare bare");

	char *before = host_tree();

	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++) {
		in_box(scripts[i]);

		struct shell_result result = shell("turret apply");

		ck_assert_msg(result.status == 1 && strstr(result.err, "held: "), "%s: %d: %s",
			      scripts[i], result.status, result.err);
		shell_ok("turret discard; mkdir -p data; touch data/f");
		ck_assert_str_eq(host_tree(), before);
	}
}

TEST(a_held_file_outlives_the_move_of_its_folder)
{
	shell_ok("mkdir a; echo 1 > a/.envrc; echo 2 > a/f");
	in_box("mv a b");

	char *view = box_tree();

	shell_fails(1, "turret apply");
	ck_assert_output("./a/.envrc\n./b/f\n", "find . -type f | sort");
	ck_assert_str_eq(box_tree(), view);
	shell_ok("turret apply --trust a --trust b");
	ck_assert_str_eq(host_tree(), view);
}

TEST(pycache_stays_without_counting)
{
	shell_ok("mkdir -p old/__pycache__; touch old/__pycache__/a.pyc");
	in_box("rm -r old; mkdir -p new/__pycache__; touch new/a.py new/__pycache__/a.pyc");
	ck_assert_output(".\n./new\n./new/a.py\n", "turret apply && find . | sort");
	ck_assert_str_eq(said_around("test -f new/__pycache__/a.pyc"), "");
	shell_ok("rm -r new");
	ck_assert_str_eq(in_box("ls"), "");
}

TEST(what_the_user_changed_is_never_overwritten)
{
	shell_ok("mkdir d; for f in edited removed gone d/edited d/plain; do echo old > $f; done");
	in_box("echo box | tee edited gone added fine; rm -r removed d");
	shell_ok("echo host | tee edited removed added d/edited d/added; rm gone");
	for (int round = 0; round < 2; round++) {
		ck_assert_contains(shell_fails(1, "turret apply"),
				   "turret discard added d/added d/edited edited gone removed\n");
		ck_assert_output("added:host\nd/added:host\nd/edited:host\nedited:host\nfine:box\n"
				 "removed:host\n",
				 "grep -r . | sort");
	}
	ck_assert_str_eq(in_box("cat edited gone added"), "box\nbox\nbox\n");
}

TEST(turrets_own_folders_are_out_of_reach)
{
	const char *turret = "XDG_STATE_HOME=$PWD/state turret";

	shell_ok("%s run -- true", turret);
	shell_ok(
		"%s run -- sh -c 'cp -r state copy; mkdir -p state/turret; echo x > state/turret/x'",
		turret);
	ck_assert_contains(shell_fails(1, "%s apply --trust .", turret), "Turret keeps its own");
	shell_ok("test ! -e state/turret/x && test ! -e copy/turret");
}

TEST(a_failed_apply_can_be_run_again)
{
	shell_ok("mkdir a; echo 1 > a/f; seq 2 > y");
	in_box("mv a b; echo 2 > c; seq 2000000 >> y; echo 3 > z");

	char *view = box_tree();

	ck_assert_contains(shell_fails(125, "ulimit -f 16384; turret apply"), "cannot apply y");
	ck_assert_output("a\nb\nc\ny\n", "ls -A");
	ck_assert_str_eq(box_tree(), view);
	shell_ok("turret apply");
	ck_assert_str_eq(host_tree(), view);
}

TEST(a_killed_apply_can_be_run_again)
{
	shell_ok("for d in a b c; do mkdir -p $d/sub; for f in $(seq 100); do echo $d > $d/sub/$f; "
		 "done; done; chmod 555 b/sub");
	in_box("mv a t; mv b a; mv t b; rm -r c; echo file > c");

	char *view = box_tree();

	for (int wait = 1;
	     shell("timeout -s KILL %d.%03d turret apply", wait / 1000, wait % 1000).status == 137;
	     wait += 1 + wait / 8)
		;
	shell_ok("turret apply");
	ck_assert_str_eq(host_tree(), view);
}

TEST(paths_choose_what_is_applied)
{
	shell_ok("mkdir old; echo 1 | tee old/a old/b; " GIT_INIT);
	in_box("mkdir -p new/sub; echo 2 | tee new/sub/a new/b c .envrc; rm -r old; git branch x");

	char *view = box_tree();

	shell_ok("turret apply new/sub old/a");
	ck_assert_output("./new/sub/a\n./old/b\n",
			 "find . -name .git -prune -o -type f -print | sort");
	ck_assert_str_eq(box_tree(), view);
	ck_assert_contains(shell_fails(1, "turret apply .envrc"), "held: .envrc");
	ck_assert_contains(shell_fails(125, "turret apply c typo"), "there is no typo");
	shell_ok("test ! -e c && turret apply --trust .envrc");
	ck_assert_str_eq(host_tree(), view);
}

TEST(a_path_in_git_brings_its_objects)
{
	shell_ok("echo 1 > a; " GIT_INIT);
	in_box("echo 2 > a; git commit -qam box");
	ck_assert_output(" M a\n",
			 "turret apply .git/refs/heads/main && git fsck 2>&1 && git status -s");
}

TEST(a_touch_or_a_rewrite_on_the_host_is_no_conflict)
{
	shell_ok("mkdir d; echo old | tee touched saved removed d/f chmodded");
	in_box("echo box | tee touched saved chmodded; rm -r removed d");
	shell_ok("touch touched removed d/f; echo old > t; mv t saved; chmod +x chmodded");
	ck_assert_contains(shell_fails(1, "turret apply"), "turret discard chmodded\n");
	ck_assert_output("chmodded:old\nsaved:box\ntouched:box\n", "grep -r . | sort");
}

TEST(flagged_files_are_named_first)
{
	in_box("echo all: > Makefile; echo x > .envrc; echo a > a");
	ck_assert_contains(
		shell_fails(1, "turret apply"),
		"flagged: Makefile: make runs it at the next build\nturret: applied 2 changes\n");
}
