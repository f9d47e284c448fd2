/* tests/e2e/stale.c - a kept box beside a host that moves on, and `turret discard`. */
#include "tests/e2e/review.h"

TEST(a_run_says_what_to_type_next)
{
	shell_ok("echo a > a && " GIT_INIT "; touch -d @1000 a");
	ck_assert_str_eq(said_around("git status; echo x > /tmp/x; echo a > a"), "");
	ck_assert_str_eq(
		said_around("echo b > a; echo c > c"),
		"turret: 2 files changed in the box; next: turret diff, then turret apply\n");
	ck_assert_contains(
		shell_fails(0, "turret run --box other -- git branch x"),
		".git changed in the box; next: turret diff --box other, then turret apply --box other\n");
	ck_assert_contains(shell_fails(0, "turret run --rm -- touch new"), "1 file were dropped");
}

TEST(a_pull_after_an_apply_is_seen)
{
	shell_ok("echo 1 > a && " GIT_INIT);
	in_box("echo 2 > a; mkdir d; echo 2 > d/b; git add -A; git commit -qm box");
	shell_ok("turret apply; git clone -q . ../other; cd ../other; echo 3 | tee a d/b d/c; "
		 "git add -A; git commit -qm other; cd -; git pull -q ../other");
	ck_assert_output(
		"3\n3\n3\nother\n",
		"turret run -- sh -c 'cat a d/*; git status -s; git log -1 --format=%%s' 2>&1");
}

TEST(unchanged_copies_follow_the_host)
{
	shell_ok("mkdir d; for f in rewritten touched replaced gone d/f; do echo old > $f; done");
	in_box("echo old > rewritten; touch touched gone; sed -i s/x/y/ replaced; rm -r d; mkdir d; "
	       "echo old > d/f");
	shell_ok("echo new | tee rewritten touched replaced d/f d/g; rm gone");
	ck_assert_output("d/f:new\nd/g:new\nreplaced:new\nrewritten:new\ntouched:new\n",
			 "turret run -- sh -c 'grep -r . | sort' 2>&1");
}

TEST(an_unchanged_copy_keeps_its_time)
{
	shell_ok("echo a > a");
	in_box("echo b > a; echo a > a; touch -d @1000 a");
	ck_assert_str_eq(in_box("stat -c %Y a; cat a"), "1000\na\n");
}

TEST(a_file_that_both_changed_is_named)
{
	shell_ok("echo old | tee 'a b' c");
	in_box("echo box | tee 'a b' c");
	shell_ok("echo host > 'a b'");

	char *said = said_around("true");

	ck_assert_contains(said, "changed on the host and in the box: a b\n");
	ck_assert_contains(said, ": turret discard 'a b'\n");
	shell_ok("turret discard 'a b'");
	ck_assert_str_eq(in_box("cat 'a b' c"), "host\nbox\n");
}

TEST(what_the_box_moved_and_the_host_removed_is_named)
{
	shell_ok("mkdir folder; echo old | tee file folder/f kept");
	in_box("mv file file2; mv folder folder2; mv kept kept2");
	ck_assert_lacks(said_around("true"), "removed");
	shell_ok("rm -r file folder");

	char *said = said_around("true");

	ck_assert_contains(said, "removed file, which the box has as file2; to drop that: "
				 "turret discard file2\n");
	ck_assert_contains(said, "removed folder, which the box has as folder2;");
	ck_assert_lacks(said, "kept");
	shell_ok("turret discard file2 folder2");
	ck_assert_lacks(said_around("true"), "removed");
	ck_assert_str_eq(in_box("ls"), "kept2\n");
}

TEST(a_lost_source_outside_the_workspace_is_named)
{
	const char *run = "PATH=$PATH:$HOME/.local/bin turret run -- sh -c";

	shell_ok("mkdir -p ~/.local/bin; echo old > ~/.local/bin/tool");
	shell_ok("%s 'cd ~/.local/bin; mv tool moved'", run);
	ck_assert_str_eq(shell_fails(0, "%s true", run), "");
	shell_ok("rm ~/.local/bin/tool");
	ck_assert_contains(shell_fails(0, "%s true", run), "/.local/bin/moved\n");
}

TEST(a_read_only_path_covers_what_an_earlier_run_made)
{
	shell_ok("mkdir -p ~/.tool/cache/a; echo host | tee ~/.tool/cache/a/f ~/.tool/rc");
	in_box("mkdir -p ~/.tool/cache/a; cd ~/.tool; echo box | tee cache/a/f cache/g rc own");
	ck_assert_output("cache/a/f:host\nown:box\nrc:host\n",
			 "turret run --ro ~/.tool/cache --ro ~/.tool/rc -- "
			 "sh -c 'cd ~/.tool; grep -r . | sort' 2>&1");
	ck_assert_output("cache/a/f:host\nrc:host\n",
			 "turret run --ro ~/.tool -- sh -c 'cd ~/.tool; grep -r . | sort' 2>&1");
	ck_assert_str_eq(in_box("cd ~/.tool; grep -r . | sort"),
			 "cache/a/f:box\ncache/g:box\nown:box\nrc:box\n");
}

TEST(a_read_only_path_that_the_box_hides_is_refused)
{
	shell_ok("mkdir -p ~/.tool/cache; echo host > ~/.tool/cache/f");
	in_box("ln -s /tmp ~/.tool");
	ck_assert_contains(shell_fails(125, "turret run --ro ~/.tool/cache -- true"),
			   "/.tool, which hides a --ro path");
	ck_assert_output("host\n", "turret discard ~/.tool && "
				   "turret run --ro ~/.tool/cache -- cat ~/.tool/cache/f");
}

TEST(a_new_toolchain_merges_with_what_an_earlier_run_made)
{
	const char *run = "PATH=$PATH:$HOME/.local/bin turret run -- sh -c";

	in_box("mkdir -p ~/.local/lib/site; cd ~/.local/lib/site; echo box | tee own both");
	shell_ok("mkdir -p ~/.local/bin ~/.local/lib/site; cd ~/.local; "
		 "echo host | tee bin/tool lib/site/module lib/site/both");
	ck_assert_output(
		"bin/tool:host\nlib/site/both:box\nlib/site/module:host\nlib/site/own:box\n",
		"%s 'cd ~/.local; grep -r . | sort'", run);
	ck_assert_contains(shell_fails(0, "%s true", run), "/.local/lib/site/both\n");
}

TEST(many_stale_files_take_few_lines)
{
	in_box("for f in $(seq 100); do echo box > $f; done");
	shell_ok("for f in $(seq 100); do echo host > $f; done");
	ck_assert_output("23\n", "turret run -- true 2>&1 | wc -l");
}

/* A toolchain on PATH is the one thing outside the workspace that a test can change on the host. */
TEST(a_file_outside_the_workspace_is_named)
{
	const char *run = "PATH=$PATH:$HOME/.local/bin turret run -- sh -c";

	shell_ok("mkdir -p ~/.local/bin; cd ~/.local/bin; echo old | tee tool same ~/.profile");
	shell_ok("%s 'cd ~/.local/bin; echo box | tee tool ~/.profile; echo old > same'", run);
	shell_ok("cd ~/.local/bin; echo host | tee tool same ~/.profile");

	char *said = shell_fails(0, "%s true", run);

	ck_assert_contains(said,
			   test_format("turret discard %s/home/.local/bin/tool\n", test_root()));
	ck_assert_lacks(said, "profile");
	shell_ok("turret discard ~/.local/bin/tool");
	ck_assert_output("host\nhost\nbox\n", "%s 'cat ~/.local/bin/* ~/.profile' 2>&1", run);
}

TEST(discard_reaches_into_moved_and_removed_folders)
{
	shell_ok("mkdir -p a gone/sub; for f in a/f a/g gone/sub/f gone/g; do echo $f > $f; done");
	in_box("mv a b; rm -r gone");
	shell_ok("turret discard b/f a/f gone/sub/f");
	ck_assert_str_eq(in_box("grep -r . | sort"), "a/f:a/f\nb/g:a/g\ngone/sub/f:gone/sub/f\n");
	ck_assert_output("./a/f\n./b/g\n./gone/sub/f\n", "turret apply && find . -type f | sort");
}

TEST(discard_alone_drops_the_workspace_only)
{
	shell_ok("echo a > a");
	in_box("rm a; echo b | tee b ~/kept");
	shell_ok("turret discard");
	ck_assert_str_eq(in_box("ls; cat ~/kept"), "a\nb\n");
	ck_assert_contains(shell_fails(0, "turret discard a"), "no changes at");
}
