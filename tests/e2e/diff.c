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

	char *patch = shell_ok("turret diff");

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
	ck_assert_contains(shell_ok("turret diff"), "+a\033[2J\r\302\233\tb\\\n");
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

TEST(reads_a_busy_box_which_apply_refuses)
{
	in_box("echo a > a");

	struct shell_result result =
		shell("mkfifo ../in ../out; turret run -- sh -c 'echo; read x' < ../in > ../out & "
		      "exec 3> ../in 4< ../out; read x <&4; turret diff; turret apply; "
		      "echo status $?; echo >&3; wait");

	ck_assert_contains(result.out, "+a\nstatus 125\n");
	ck_assert_contains(result.err, "--box");
}
