#include "tests/harness/shell.h"

#define BOXES "\"$XDG_STATE_HOME\"/turret/boxes"

TEST(boxes_keep_their_own_files)
{
	shell_ok("turret run sh -c 'echo default | tee f ~/f /tmp/f'");
	shell_ok("turret run --box other sh -c 'echo other >f'");
	ck_assert_output("default\ndefault\ndefault\n", "turret run sh -c 'cat f ~/f /tmp/f'");
	ck_assert_output("other\n", "turret run --box other cat f");
	ck_assert_output("", "turret run --rm ls");
	ck_assert_output("700\n", "stat -c %%a \"$XDG_STATE_HOME\"/turret");
}

TEST(workspaces_of_one_name_have_a_box_each)
{
	shell_ok("mkdir -p a/p b/p && turret run --workspace a/p touch ~/mark");
	shell_ok("cd a/p && turret run test -e ~/mark");
	shell_fails(1, "cd b/p && turret run test -e ~/mark");
}

TEST(a_throwaway_box_leaves_nothing)
{
	ck_assert_contains(shell_fails(0, "turret run --rm sh -c 'seq 200000 >big'"), "--rm");
	ck_assert_output("", "find \"$XDG_STATE_HOME\"/turret -mindepth 2; turret ls; ls");
}

TEST(throwaway_boxes_run_side_by_side)
{
	ck_assert_output("16\n",
			 "for i in $(seq 16); do turret run --rm sh -c 'echo ok >f; sync; cat f' & "
			 "done | grep -c ok");
}

TEST(a_change_gets_one_line)
{
	const char *said = shell_fails(0, "turret run --box b touch f");

	ck_assert_contains(said, "turret apply --box b");
	ck_assert_str_eq(strchr(said, '\n'), "\n");
	ck_assert_str_eq(shell_fails(0, "turret run touch /tmp/f"), "");
}

TEST(a_named_box_remembers_its_workspace)
{
	shell_ok("mkdir -p a/sub b && cd a && turret run --box n touch f");
	ck_assert_contains(shell_fails(125, "cd b && turret run --box n true"), "belongs to");
	ck_assert_contains(shell_fails(125, "turret run --box n --workspace b true"), "belongs to");
	shell_ok("cd b && turret run --box n --workspace ../a test -e f");
	shell_ok("cd a/sub && turret run --box n test -e ../f");
	ck_assert_contains(shell_fails(0, "cd / && turret run --box n test -e f"), "running in");
	ck_assert_contains(shell_ok("cd b && turret diff --box n"), "b/f");
}

TEST(ls_and_rm)
{
	shell_ok("turret run true && turret run --box a touch f g");
	ck_assert_output(shell_ok("echo a idle 2 $PWD"),
			 "turret ls --box a | sed 1d | xargs | cut -d' ' -f-4");
	ck_assert_output("3\n", "cd / && turret ls | wc -l");
	ck_assert_output("", "turret ls --workspace /usr");
	ck_assert_contains(shell_fails(0, "cd / && turret rm --box a"), "2 changed files");
	ck_assert_str_eq(shell_fails(0, "turret rm"), "");
	ck_assert_output("", "turret ls; find \"$XDG_STATE_HOME\"/turret -mindepth 2");
	ck_assert_contains(shell_fails(125, "turret rm --box a"), "no box a");
	ck_assert_contains(shell_fails(125, "turret rm"), "no default box");
}

TEST(a_box_outlives_its_workspace)
{
	shell_ok("mkdir gone && turret run --box a --workspace gone touch f && rmdir gone");
	ck_assert_contains(shell_ok("turret ls"), "orphaned");
	ck_assert_contains(shell_fails(125, "cd / && turret run --box a true"),
			   "turret rm --box a");
	shell_ok("turret rm --box a");
}

TEST(a_damaged_box_can_be_listed_and_removed)
{
	static const char *const harm[] = {
		"rm info",
		": >info",
		"echo nonsense >info",
		"rm -r store",
		"rm -r store && ln -s \"$OLDPWD\" store",
		"seq 1000 >store/journal",
		"rm info && mkdir -p store/a/b && chmod 0 store/a",
		"cd .. && rm -r a && touch a",
	};

	test_write_file("kept", "kept");
	for (size_t i = 0; i < sizeof(harm) / sizeof(*harm); i++) {
		shell_ok("turret run --box a touch f && cd " BOXES "/a && %s", harm[i]);
		ck_assert_contains(shell_ok("turret ls"), "damaged");
		shell_fails(125, "turret run --box a true");
		ck_assert_output(
			"", "turret rm --box a && find \"$XDG_STATE_HOME\"/turret -mindepth 2");
	}
	ck_assert_file("kept", "kept");
}

TEST(a_box_of_a_later_version_is_left_alone)
{
	shell_ok("turret run --box a true && echo 'turret box 2' >" BOXES "/a/info");
	ck_assert_contains(shell_fails(125, "turret run --box a true"), "newer Turret");
}

TEST(a_state_folder_that_cannot_be_made)
{
	test_write_file("../file", "");
	ck_assert_contains(shell_fails(125, "XDG_STATE_HOME=$PWD/../file turret run true"),
			   "XDG_STATE_HOME");
	ck_assert_contains(shell_fails(125, "XDG_STATE_HOME=$PWD/../file turret run --rm true"),
			   "XDG_STATE_HOME");
}
