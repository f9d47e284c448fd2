/* tests/e2e/copy.c - `turret cp`. */
#include "host/copy/parcel.h"
#include "tests/e2e/sessions.h"

#define MAKE_TREE                                                                         \
	"mkdir -p tree/empty tree/a/b; seq 100000 >tree/a/b/large; : >tree/nothing\n"     \
	"echo odd >'tree/new\nline\xff'; echo run >tree/tool; chmod 750 tree/tool\n"      \
	"ln -s a/b/large tree/link; echo mid >tree/holes; truncate -s 5M tree/holes\n"    \
	"echo end >>tree/holes; truncate -s 9M tree/holes; touch -d @1000000 tree/tool\n" \
	"chmod 555 tree/a\n"

static void round_trip(void)
{
	shell_ok("cd ..; " MAKE_TREE);

	const char *tree = shell_ok("cd ../tree; %s", LIST_TREE);

	ck_assert_contains(shell_ok("turret cp --json ../tree :/tmp/new/place/"), "\"files\":6,");
	ck_assert_str_eq(in_box("cd /tmp/new/place/tree; " LIST_TREE), tree);
	ck_assert_contains(shell_ok("turret cp --json :/tmp/new/place/tree ../back"),
			   "\"files\":6,\"bytes\":10026087,\"notes\":[{\"kind\":\"flagged\"");
	ck_assert_output(tree, "cd ../back; %s", LIST_TREE);
	ck_assert_output("1000000\n", "stat -c %%Y ../back/tool");
	ck_assert_output("", "ls -A . $XDG_STATE_HOME/turret/scratch | grep -v '^$\\|:$'; true");
}

TEST(files_can_be_saved_from_a_box_whose_workspace_is_gone)
{
	shell_ok("mkdir gone; turret run --box a --workspace gone sh -c 'echo work >f'");
	shell_ok("rmdir gone");
	ck_assert_contains(shell_fails(125, "turret cp a:f ."), "make that folder again");
	ck_assert_output("work\n", "mkdir gone; turret cp a:f . && cat f");
}

/* The courier gets a part of a real parcel, and waits for the rest. */
TEST_STARTED(a_copy_that_is_killed_leaves_no_part_of_a_file, "")
{
	shell_ok("seq 200000 >large; turret run turret:courier " PARCEL_VERSION
		 " get \"$PWD/large\" >../parcel; mkfifo ../in");
	shell_ok("turret run turret:courier " PARCEL_VERSION " put \"$PWD/new\" . <../in &"
		 "exec 3>../in; head -c 1000000 ../parcel >&3; kill -9 $!;" UNTIL(
			 "! turret ps | grep -q courier"));
	ck_assert_output("", "turret diff --stat");
}

TEST(a_tree_goes_into_an_idle_box_and_back)
{
	round_trip();
}

TEST(a_tree_goes_into_a_running_box_and_back)
{
	shell_ok("turret start --lifetime 1m --pids 8");
	round_trip();
	shell_ok("turret cp ../tree/tool :/dev/shm && turret cp :/proc/version ..");
	ck_assert_str_eq(in_box("cat /dev/shm/tool"), "run\n");
	ck_assert_contains(test_read_file("../version"), "Linux version");
	ck_assert_contains(shell_fails(125, "turret cp --user 12345 :/tmp/new ../x"), "is running");
	shell_ok("turret stop");
}

TEST(paths_mean_what_they_do_for_cp)
{
	shell_ok("turret run --box b true; mkdir ../from ../to; echo one >../from/file\n"
		 "echo kept >../to/other; echo old >../to/file; ln ../to/file ../twin");
	shell_ok("turret cp ../from/. b: && cd / && turret cp $OLDPWD/../from/file 'b:~/renamed'");
	ck_assert_output("one\none\n", "turret run --box b sh -c 'cat file ~/renamed'");
	ck_assert_output("", "ls");
	shell_ok("turret cp --box b :. ../to && turret cp b:file ../to/named");
	ck_assert_output("one\none\nkept\nold\n", "cat ../to/file ../to/named ../to/other ../twin");
}

TEST(a_snapshots_files_come_out_too)
{
	in_box("echo frozen >file");
	shell_ok("turret snapshot s && turret run --box b --from s true && turret cp b:file copy");
	ck_assert_output("copy\nfrozen\n", "ls; cat copy");
}

TEST(the_box_needs_no_programs)
{
	shell_ok("mkdir ../bare; echo text >../file; turret start --box bare --rootfs ../bare\n"
		 "turret stop --box bare");
	ck_assert_contains(shell_fails(125, "turret cp --user 1000 ../file bare:/"),
			   "/file: Permission denied");
	shell_ok("turret cp --user 0 ../file bare:/ && turret cp bare:/file ../back");
	ck_assert_file("../back", "text\n");
}

TEST(what_a_tool_would_run_is_held)
{
	shell_ok("echo a >a; " GIT_INIT "; mkdir -p ../out/.github");
	in_box("mkdir -p /tmp/t/.vscode /tmp/w/workflows; cd /tmp/t; echo x >.vscode/tasks.json\n"
	       "echo x >plain; chmod 6755 plain; mkfifo fifo; echo x >/tmp/w/workflows/ci.yml\n"
	       "ln -s /etc/passwd absolute; ln -s ../../../up relative; echo x >Makefile\n"
	       "ln -s / \"$(printf '\\033[2J')\"");

	const char *said = shell_fails(1, "turret cp :/tmp/t/. ../out");

	ck_assert_contains(said, "/out/.vscode: editors run what it names");
	ck_assert_contains(said, "/out/fifo: it is a device, a FIFO or a socket");
	ck_assert_contains(said, "/out/Makefile: make runs it");
	ck_assert_lacks(said, "\033");
	ck_assert_output(".github\nMakefile\nplain\n755\n",
			 "LC_ALL=C ls -A ../out; stat -c %%a ../out/plain");
	ck_assert_contains(shell("turret cp --json :/tmp/t/. ../out --trust ../out/.vscode").out,
			   "/out/absolute\",\"reason\":\"it is a link that may lead out");
	ck_assert_file("../out/.vscode/tasks.json", "x\n");

	ck_assert_contains(shell_fails(1, "turret cp :/tmp/w/. ../out/.github"), "CI runs it");
	ck_assert_contains(shell_fails(1, "turret cp :/tmp/t/plain .git/hooks/pre-commit"),
			   "git runs it");
	ck_assert_contains(
		shell_fails(1, "PATH=$PATH:${PWD%%/*}/out turret cp :/tmp/t/plain ../out/ls"),
		"on your PATH");
	shell_ok(
		"test ! -e .git/hooks/pre-commit -a ! -e ../out/ls -a ! -e ../out/.github/workflows");
	ck_assert_contains(shell_fails(125, "turret cp :/tmp/t/. ~"), "a folder of its own");
	ck_assert_contains(shell_fails(125, "turret cp :/tmp/t $XDG_STATE_HOME/turret/boxes"),
			   "a folder of its own");
}

TEST(no_link_of_the_hosts_is_followed)
{
	shell_ok("mkdir ../out ../elsewhere; echo safe >../elsewhere/file\n"
		 "ln -s ../elsewhere ../out/folder; ln -s ../elsewhere/file ../out/file");
	in_box("mkdir -p /tmp/t/folder; echo new | tee /tmp/t/file /tmp/t/folder/file");
	ck_assert_contains(shell_fails(125, "turret cp :/tmp/t/. ../out"),
			   "out/folder: it is a file or a link, which a folder cannot replace");
	shell_ok(
		"test -L ../out/file && turret cp :/tmp/t/file ../out/file && test ! -L ../out/file");
	ck_assert_file("../out/file", "new\n");
	ck_assert_file("../elsewhere/file", "safe\n");
}

TEST(secrets_of_the_workspace_are_neither_given_nor_lost)
{
	shell_ok("echo TOKEN=mine >.env");
	in_box("echo other >/tmp/other");
	ck_assert_contains(shell_fails(125, "turret cp :.env ../seen"), "No such file");
	ck_assert_contains(shell_fails(1, "turret cp --trust . :/tmp/other .env"), "not copied");
	ck_assert_file(".env", "TOKEN=mine\n");
}

TEST(a_mistake_names_its_cause)
{
	static const char *const cases[][2] = {
		{ "a", "name two paths" },
		{ "a b", "just one path must be a box's" },
		{ ":a :b", "just one path must be a box's" },
		{ "nobox:a b", "there is no box nobox" },
		{ "--box one two:a b", "name different boxes" },
		{ "--trust a file :a", "--trust is for a copy out" },
		{ "missing :a", "cannot copy missing: No such file" },
		{ ":missing a", "/missing: No such file" },
		{ ":/dev/zero a", "Not a regular file or a folder" },
		{ ":file missing/a", "there is no folder" },
		{ ":file missing/", "there is no such folder" },
		{ ":folder file", "a folder cannot replace" },
		{ "folder :file", "/file: Not a directory" },
		{ "--user me file :a", "--user takes a number" },
		{ "--trust /usr :file a", "the copy puts nothing there" },
	};

	shell_ok("echo text >file; mkdir folder");
	ck_assert_contains(shell_fails(125, "turret cp :a b"), "has no box");
	in_box("true");
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		ck_assert_contains(shell_fails(125, "turret cp %s", cases[i][0]), cases[i][1]);
	ck_assert_output("file\nfolder\n", "ls -A");
}

TEST(a_full_box_keeps_the_old_file)
{
	shell_ok("head -c 8M /dev/urandom >../large; turret start --lifetime 1m --disk 2M");
	in_box("echo old >/tmp/file");
	ck_assert_contains(shell_fails(125, "turret cp ../large :/tmp/file"), "No space left");
	ck_assert_str_eq(in_box("cat /tmp/file; ls -A /tmp | grep -c turret-cp || true"),
			 "old\n0\n");
	shell_ok("turret stop");
}
