/* Workspaces whose git folder lies outside them. */
#include "tests/e2e/review.h"

#define COMMIT "echo new >>file; git commit -qam second"

/* The repository is ../main, and the current folder becomes a worktree of it. */
static void make_worktree(void)
{
	shell_ok("here=$PWD && mkdir ../main && cd ../main && echo old >file && " GIT_INIT
		 " && echo private >notes && git worktree add -q -b topic \"$here\"");
}

static void assert_committed(void)
{
	ck_assert_output("second\n", "git log -1 --format=%%s; git status --short; "
				     "git fsck --no-progress --no-dangling 2>&1");
	ck_assert_contains(shell_fails(0, "turret apply"), "nothing to apply");
	ck_assert_str_eq(in_box("git log -1 --format=%s; git status --short"), "second\n");
}

TEST(a_commit_in_a_worktree_is_applied)
{
	make_worktree();
	ck_assert_contains(said_around(COMMIT), "1 file and .git changed");
	ck_assert_output("first\n", "git log -1 --format=%%s");
	ck_assert_str_eq(in_box("ls -A ../main"), ".git\n");
	shell_ok("turret apply");
	assert_committed();
	ck_assert_output("first\n", "cd ../main && git log -1 --format=%%s");
	ck_assert_output("first\n", "turret undo && git log -1 --format=%%s && git status --short");
	shell_ok("turret apply");
	assert_committed();
}

TEST(a_commit_that_carries_a_held_file_is_held)
{
	make_worktree();
	in_box("echo true >.envrc; git add .envrc; git commit -qm second");
	shell_fails(1, "turret apply");
	ck_assert_output("first\n", "git log -1 --format=%%s; git status --short");
	shell_ok("turret apply --trust .envrc");
	assert_committed();
}

TEST(a_change_to_the_git_folder_alone_is_applied_or_discarded)
{
	make_worktree();
	in_box("git branch dropped");
	shell_ok("turret discard");
	in_box("git branch kept");
	shell_ok("turret apply");
	ck_assert_output("kept main topic\n", "git branch --format='%%(refname:short)' | xargs");
}

TEST(a_commit_in_a_submodule_is_applied)
{
	shell_ok("mkdir ../lib && (cd ../lib && echo old >file && " GIT_INIT ") && git init -q && "
		 "git -c protocol.file.allow=always submodule -q add ../lib lib");
	ck_assert_ok(chdir("lib"));
	in_box(COMMIT "; test ! -e ../.git/config");
	shell_ok("turret apply");
	assert_committed();
}

TEST(the_git_folder_has_the_same_holds_and_masks)
{
	make_worktree();
	shell_ok("git remote add origin https://ada:madeup@git.test/a.git");
	ck_assert_str_eq(in_box("git remote get-url origin; cd ../main/.git; "
				"echo true >hooks/pre-commit; echo 'ref: refs/heads/topic' >HEAD"),
			 "https://git.test/a.git\n");
	ck_assert_contains(shell_fails(1, "turret apply"), ".git/hooks");
	ck_assert_output("main\n", "cd ../main; test ! -e .git/hooks/pre-commit && "
				   "git branch --show-current");
	shell_ok("turret discard .git/HEAD && turret apply --trust .git/hooks");
	ck_assert_file("../main/.git/hooks/pre-commit", "true\n");
}

TEST(a_box_cannot_change_where_its_git_folder_is)
{
	make_worktree();
	in_box("! echo 'gitdir: /' >.git; ! rm .git; ! mv .git other; ! mv ../main ../other");
}

TEST(a_git_file_alone_brings_nothing_along)
{
	shell_ok("mkdir ../main && cd ../main && echo old >file && " GIT_INIT
		 " && git worktree add -q ../other");
	shell_ok("echo 'gitdir: ../main/.git' >.git");
	ck_assert_contains(said_around("test ! -e ../main"), "git will not work");
	shell_ok("echo 'gitdir: ../main/.git/worktrees/other' >.git");
	ck_assert_contains(said_around("test ! -e ../main"), "git will not work");
	/* All of this the box could have written. */
	shell_ok("mkdir own && echo \"$PWD/.git\" >own/gitdir && "
		 "echo ../../main/.git >own/commondir && echo 'gitdir: own' >.git");
	in_box("test ! -e ../main");
}
