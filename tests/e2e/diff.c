/* tests/e2e/diff.c - `turret diff`. */
#include "tests/e2e/review.h"

TEST(is_empty_without_changes)
{
	ck_assert_output("", "turret diff");
	shell_ok("echo a > a");
	in_box("cat a; touch a; echo x > /tmp/x; mkdir __pycache__; echo x > __pycache__/a.pyc");
	ck_assert_output("", "turret diff && turret diff --stat");
}

TEST(is_what_git_prints)
{
	shell_ok("seq 10 > a && echo b > b && echo c > c && " GIT_INIT);
	in_box("sed -i s/5/five/ a; rm b; chmod +x c; printf new > 'd e'; git add -A; git commit -qm x");

	char *patch = shell_ok("turret diff | grep -v '^#'");

	shell_ok("turret apply");
	ck_assert_output(patch, "git diff HEAD^");
}

TEST(git_apply_takes_every_kind_of_change)
{
	shell_ok("%s", "mkdir folder moved; echo a > folder/a; echo m > moved/m; : > empty; "
		       ": > filled; echo x > emptied; echo f > file; echo t > to-link; "
		       "ln -s file link; ln -s file to-file; printf 'a\\0b' > binary; "
		       "cp binary gone.bin; cp binary to-text; printf 'a\\r\\nb' > crlf; "
		       "cp -a . ../copy");

	char *before = host_tree();

	in_box("rm -r folder empty file to-link to-file gone.bin; echo now > folder; mkdir file; "
	       "echo in > file/in; mv moved elsewhere; : > new-empty; echo x > filled; : > emptied; "
	       "ln -s crlf to-link; echo t > to-file; ln -sfn crlf link; printf 'c\\0' >> binary; "
	       "chmod +x binary; cp /bin/true new.bin; echo text > to-text; printf '\\r\\n' >> crlf; "
	       "echo q > 'a \"b\" \\c'; echo n > \"$(printf 'x\\ny\\t\\303\\251\\377')\"; : > 's p'; "
	       "printf '\\033[2J\\n' > escapes; { seq 5000; printf '\\0\\n'; } > late-nul");
	shell_ok("turret diff > ../patch && cd ../copy && git apply ../patch");
	ck_assert_str_eq(host_tree(), before);
	ck_assert_str_eq(shell_ok("cd ../copy && %s", LIST_TREE), box_tree());
}

TEST(stat_counts_lines)
{
	shell_ok("seq 3 > a");
	in_box("sed -i 's/2/x\\ny/' a; printf '\\0' > bin");
	ck_assert_output(" a   |    3 ++-\n"
			 " bin | Bin 0 -> 1 bytes\n"
			 " 2 files changed, 2 insertions(+), 1 deletion(-)\n",
			 "turret diff --stat");
}

TEST(cannot_drive_a_terminal)
{
	in_box("printf 'a\\033[2J\\r\\302\\233\\tb\\\\\\n' > \"$(printf 'x\\033]0;y')\"");

	char *shown = shell_ok("script -qec 'turret diff; turret diff --stat' /dev/null");

	ck_assert_lacks(shown, "\033");
	ck_assert_contains(shown, "+a\\x1b[2J\\x0d\\xc2\\x9b\tb\\\r\n");
	ck_assert_lacks(shell_ok("turret diff; turret diff --json"), "\033");
}

TEST(says_what_it_leaves_out)
{
	in_box("truncate -s 1G huge");
	ck_assert_contains(shell_fails(125, "turret diff"), "left out of the diff: huge");
	ck_assert_contains(shell_ok("turret diff --stat"), "Bin 0 -> 1073741824 bytes");
}

TEST(reports_a_failed_write)
{
	in_box("echo a > a");
	ck_assert_contains(shell_fails(125, "turret diff > /dev/full"), "standard output");
}

TEST(reads_a_busy_box)
{
	in_box("echo a > a");
	ck_assert_contains(
		shell_ok(
			"mkfifo ../in ../out; turret run -- sh -c 'echo; read x' < ../in > ../out & "
			"exec 3> ../in 4< ../out; read x <&4; turret diff; echo >&3; wait"),
		"+a\n");
}

TEST(opens_with_what_is_held_or_flagged)
{
	shell_ok(
		"echo '{\"scripts\":{\"a\":\"b\"}}' > package.json; touch tool; echo /out > .gitignore; " GIT_INIT);
	in_box("echo x | tee .envrc AGENTS.md out; chmod +x tool; printf 'a\\342\\200\\256b' > a.c; "
	       "echo '{\"version\":1,\"scripts\":{\"a\":\"b\"}}' > package.json; "
	       "git commit -qam 'Make it run' --author 'B <b@b.test>'");

	char *patch = shell_ok(
		"turret diff | sed -E 's/^#   [0-9a-f]{7}/#   ID/; s/: [0-9]+ files/: N files/'");
	const char *opening =
		"# held: .envrc: shells and their hooks load it\n"
		"# flagged: AGENTS.md: it steers the next agent\n"
		"# flagged: a.c: its text has invisible, bidirectional or control characters\n"
		"# flagged: tool: it became executable\n"
		"# .git/: N files changed, 1 new commit\n"
		"#   ID Make it run (B)\n"
		"diff --git a/.envrc";

	ck_assert_msg(!strncmp(patch, opening, strlen(opening)), "%s", patch);
	ck_assert_contains(patch, "+++ b/out\n");
	in_box("sed -i s/b/c/ package.json");
	ck_assert_contains(shell_ok("turret diff --stat"), "# flagged: package.json: npm");
}

TEST(finds_renames)
{
	shell_ok("seq 100 > a; seq 200 300 > b; cp -a . ../copy");
	in_box("mv a same; chmod +x same; sed s/250/x/ b > edited; rm b");

	char *stat = shell_ok("turret diff --stat");

	ck_assert_contains(stat,
			   " b => edited |    2 +-\n a => same   |    0 (mode 100644 -> 100755)\n");
	shell_ok("turret diff > ../patch && cd ../copy && git apply ../patch");
	ck_assert_str_eq(shell_ok("cd ../copy && %s", LIST_TREE), box_tree());
}

TEST(folds_big_trees_for_a_reader_only)
{
	in_box("mkdir big; for f in $(seq 150); do echo $f > big/$f; done");
	ck_assert_output(" big/ | 150 files added\n 150 files changed\n", "turret diff --stat");
	ck_assert_contains(shell_ok("script -qec 'turret diff' /dev/null"),
			   "# big/: 150 files added");
	ck_assert_output("150\n", "turret diff | grep -c '^diff'");
}

TEST(has_colour_and_a_pager_on_a_terminal)
{
	const char *command =
		"TERM=xterm PAGER='sed s/^/paged:/' script -qec 'turret diff' /dev/null";

	in_box("echo a > a");
	ck_assert_contains(shell_ok("%s", command), "paged:\033[32m+a\033[m\r\n");
	ck_assert_contains(shell_ok("NO_COLOR=1 %s", command), "paged:+a\r\n");
}

TEST(json_has_every_name_exactly)
{
	ck_assert_output("1 []\n",
			 "turret diff --json | python3 -c 'import json, sys; "
			 "d = json.load(sys.stdin); print(d[\"version\"], d[\"changes\"])'");
	in_box("echo x > .envrc; ln -s a \"$(printf 'b\\303\\251\\377')\"");

	char *json =
		shell_ok("turret diff --json | tee ../json && python3 -m json.tool ../json >&2");

	ck_assert_contains(json, "{\"kind\":\"held\",\"path\":\".envrc\",\"reason\":\"shells");
	ck_assert_contains(json,
			   "{\"path\":\"b\\u00E9\\uFFFD\",\"path_base64\":\"YsOp/w==\","
			   "\"status\":\"added\",\"old_mode\":null,\"new_mode\":\"120777\","
			   "\"binary\":false,\"insertions\":1,\"deletions\":0,\"held\":false}");
}

TEST(points_to_the_box_of_a_folder_above)
{
	shell_ok("mkdir -p src/deep");
	in_box("echo 1 > src/new");
	ck_assert_contains(shell_fails(0, "cd src/deep; turret diff"), "go there, or add --box ");
	ck_assert_str_eq(shell_fails(0, "turret rm 2> /dev/null; cd src; turret diff"), "");
}
