/* Both sides of a test run at once, and wait for each other through the workspace. */
#include "tests/e2e/review.h"

/* `await CONDITION` gives up after twenty seconds. */
#define AWAIT                                                                         \
	"await() { n=0; until eval \"$1\" 2>/dev/null; do n=$((n+1)); "               \
	"[ $n -lt 400 ] || { echo \"never: $1\" >&2; exit 9; }; sleep .05; done; }\n" \
	"has() { [ \"$(cat \"$1\")\" = \"$2\" ]; }\n"

/* Runs `inside` in a box and `outside` on the host. Gives Turret's result. */
static struct shell_result both(const char *flags, const char *inside, const char *outside)
{
	const char *box = shell_quote(test_format("%s%s", AWAIT, inside));
	const char *host = shell_quote(test_format("%s%s", AWAIT, outside));
	struct shell_result result = shell(
		"turret run %s -- sh -ec %s & sh -ec %s || exit 99; wait $!", flags, box, host);

	ck_assert_msg(result.status != 99 && result.status != 9, "%s", result.err);
	return result;
}

#define ck_assert_quiet(call)                       \
	do {                                        \
		struct shell_result quiet = (call); \
		ck_assert_str_eq(quiet.err, "");    \
		ck_assert_int_eq(quiet.status, 0);  \
	} while (0)

/* Prints the events at the paths that it is given, until one names "end". */
static const char watcher[] =
	"import ctypes, os, struct, sys\n"
	"libc = ctypes.CDLL(None)\n"
	"fd = libc.inotify_init()\n"
	"paths = {libc.inotify_add_watch(fd, p.encode(), 0xfc8): p for p in sys.argv[1:]}\n"
	"kinds = {8: 'written', 64: 'from', 128: 'to', 256: 'create', 512: 'delete',\n"
	"         1024: 'gone', 2048: 'moved'}\n"
	"print('ready', flush=True)\n"
	"while True:\n"
	"    data = os.read(fd, 65536)\n"
	"    while data:\n"
	"        wd, mask, cookie, size = struct.unpack('iIII', data[:16])\n"
	"        name, data = data[16:16 + size].rstrip(b'\\0').decode(), data[16 + size:]\n"
	"        if name == 'end':\n"
	"            sys.exit()\n"
	"        path = os.path.normpath(os.path.join(paths[wd], name))\n"
	"        text = open(path).read().split() if mask & 0x88 else []\n"
	"        if mask & 0xfff:\n"
	"            print(kinds[mask & 0xfff], path, *text, flush=True)\n";

TEST(apply_follows_success)
{
	ck_assert_output("out\n", "turret run --apply -- sh -c 'echo out; echo 1 > a'");
	ck_assert_file("a", "1\n");
	ck_assert_contains(shell_fails(3, "turret run --apply -- sh -c 'echo 2 > a; exit 3'"),
			   "nothing was applied");
	ck_assert_file("a", "1\n");
	shell_ok("turret run --apply -- true");
	ck_assert_file("a", "2\n");
}

TEST(apply_gives_its_status_and_takes_trust)
{
	const char *said =
		shell_fails(1, "turret run --apply -- sh -c 'echo 1 > a; echo 2 > .envrc'");

	ck_assert_contains(said, "turret apply --trust .envrc");
	ck_assert_output("a\n", "ls -A");
	shell_ok("turret run --apply --trust .envrc -- true");
	ck_assert_file(".envrc", "2\n");
}

TEST(apply_from_a_throwaway_box_names_what_is_lost)
{
	ck_assert_lacks(shell_fails(0, "turret run --rm --apply -- sh -c 'echo 1 > a'"), "dropped");

	const char *said =
		shell_fails(1, "turret run --rm --apply -- sh -c 'echo 2 > a; : > .envrc'");

	ck_assert_contains(said, ".envrc");
	ck_assert_contains(said, "dropped");
	ck_assert_lacks(said, "turret apply");
	ck_assert_file("a", "2\n");
	ck_assert_output("", "ls -A \"$XDG_STATE_HOME\"/turret/scratch");
}

TEST(bad_requests_run_nothing)
{
	ck_assert_contains(shell_fails(125, "turret run --trust a -- true"), "--apply or --live");
	ck_assert_contains(shell_fails(125, "turret run --live --trust /etc -- true"),
			   "not a path in the workspace");
	ck_assert_contains(shell_fails(125, "cd / && turret run --apply -- true"),
			   "needs a workspace");
}

TEST(host_edits_raise_events)
{
	test_write_file("watch.py", watcher);
	shell_ok("mkdir d e; echo old > d/f; echo old > e/g; echo old > own");
	ck_assert_int_eq(both("> ../events",
			      "echo box > own; cat d/f e/g > /dev/null; test ! -e d/new\n"
			      "python3 watch.py . d e/g",
			      "saw() { await \"grep -q '$1' ../events\"; }; saw ready\n"
			      "echo host > own; echo longer > d/f; saw longer\n"
			      "echo made > d/new; saw made; mv d/new d/moved; saw 'to d/moved'\n"
			      "rm d/moved; echo edited > e/g; saw edited; rm e/g; touch end")
				 .status,
			 0);
	ck_assert_file("../events", "ready\nwritten d/f longer\ncreate d/new\nwritten d/new made\n"
				    "from d/new\nto d/moved made\ndelete d/moved\n"
				    "written e/g edited\ngone e/g\n");
}

TEST(the_workspace_follows_and_edits_come_back)
{
	shell_ok("mkdir -p old/deep; echo 0 > old/deep/f; echo 0 > edited; echo 0 > gone");
	ck_assert_quiet(
		both("--live",
		     "echo 1 >> edited; rm gone; mv old moved; mkdir new; echo 1 > new/a\n"
		     "ln -s a new/link; seq 50000 > big; before=$(stat -c %i new new/a big)\n"
		     "await 'has new/b host'; test \"$before\" = \"$(stat -c %i new new/a big)\"\n"
		     "has moved/deep/f 0; echo 2 > new/a\n"
		     "await 'has new/a host && has gone back && ! ls | grep -q moved'\n"
		     "echo 3 >> new/a; rm big",
		     "await 'has new/link 1 && has moved/deep/f 0 && [ ! -e old -a ! -e gone ]'\n"
		     "await 'seq 50000 | cmp -s - big'; echo host > new/b\n"
		     "await 'has new/a 2'; echo host > new/a; echo back > gone; rm -r moved"));
	ck_assert_file("edited", "0\n1\n");
	ck_assert_file("new/a", "host\n3\n");
	ck_assert_output("edited\ngone\nnew\n", "ls -A");
	ck_assert_str_eq(box_tree(), host_tree());
}

TEST(an_edit_that_the_box_never_looked_at_is_no_conflict)
{
	ck_assert_quiet(both("--live --apply", "echo 1 > a; await 'test -e end'",
			     "await 'has a 1'; echo host > a; touch end"));
	ck_assert_str_eq(in_box("cat a"), "host\n");
}

TEST(held_files_and_conflicts_stay)
{
	test_write_file("both", "0\n");

	struct shell_result result = both(
		"--live --trust .vscode",
		"exec 3> both; echo box >&3; mkdir .vscode; echo 1 > .vscode/tasks.json\n"
		"echo 1 > .envrc; touch first; await 'test -e go'; exec 3>&-; touch second\n"
		"await 'test -e end'; has .envrc 1; has both box",
		"echo host > ../both; await 'test -e first'; mv ../both both; touch go\n"
		"await 'test -e second'; has .vscode/tasks.json 1; test ! -e .envrc; touch end");

	ck_assert_int_eq(result.status, 0);
	ck_assert_contains(result.err, ".envrc");
	ck_assert_contains(result.err, "both");
	ck_assert_file("both", "host\n");
	ck_assert_errno(access(".envrc", F_OK), ENOENT);
	shell_fails(1, "turret run --live --apply -- true");
}

TEST(hidden_files_raise_nothing_and_are_not_lost)
{
	test_write_file("watch.py", watcher);
	shell_ok("mkdir d e; echo made-up > d/secret; echo 0 > d/f");

	struct shell_result result = both(
		"--rm --live --hide d/secret --hide e/secret > ../events",
		"rm -r d; python3 watch.py e",
		"await 'test ! -e d/f && grep -q ready ../events'; echo 1 > e/secret; touch e/end");

	ck_assert_int_eq(result.status, 0);
	ck_assert_file("../events", "ready\n");
	ck_assert_file("d/secret", "made-up\n");
}

TEST(masked_secrets_survive_an_edit)
{
	for (int live = 0; live < 2; live++) {
		test_write_file(".npmrc", "_authToken=made-up-token\n");
		shell_ok("turret run --rm %s --trust .npmrc -- sh -c 'echo a=1 >> .npmrc'",
			 live ? "--live" : "--apply");
		ck_assert_file(".npmrc", "_authToken=made-up-token\na=1\n");
	}
}

TEST(an_open_file_waits_but_a_log_is_followed)
{
	ck_assert_quiet(
		both("--live --rm", "exec 3> log; echo half >&3; touch first; await 'test -e end'",
		     "await 'test -e first'; test ! -e log; await 'has log half'; touch end"));
}

TEST(applying_raises_no_echo)
{
	test_write_file("watch.py", watcher);
	shell_ok("echo 0 > gone");
	ck_assert_quiet(both("--live > ../events",
			     "mkdir d; python3 watch.py . d & await 'test -e d/go'\n"
			     "echo box > d/a; rm gone; wait",
			     "await 'grep -q ready ../events && test -d d'; sleep .3; mkdir d/go\n"
			     "await 'has d/a box && test ! -e gone'; echo host > d/a\n"
			     "await 'grep -q host ../events'; touch end"));
	ck_assert_file("../events", "ready\ncreate d/go\ncreate d/a\nwritten d/a box\ndelete gone\n"
				    "written d/a host\n");
}

TEST(commits_arrive_whole)
{
	shell_ok("echo 0 > f && " GIT_INIT);
	ck_assert_quiet(both(
		"--live",
		"for i in 1 2 3; do echo $i > f; git commit -qam c$i; await \"test -e .git/$i\"\n"
		"done; git gc -q",
		"for i in 1 2 3; do await \"git log --format=%s | grep -q c$i\"\n"
		"await '[ -z \"$(git --no-optional-locks status -s)\" ]'; touch .git/$i; done"));
	ck_assert_output("", "git status -s && git fsck --no-progress 2>&1");
	ck_assert_errno(access(".git/objects/info/commit-graph", F_OK), ENOENT);
}

TEST(a_failing_command_is_applied_too_with_earlier_changes)
{
	in_box("echo 1 > earlier");
	shell_fails(7, "turret run --live -- sh -c 'echo 2 > a; exit 7'");
	ck_assert_output("1\n2\n", "cat earlier a");
}

TEST(a_mode_that_is_set_back_during_a_round_is_applied)
{
	const char *flicker =
		"import os, random, time\n"
		"end = time.time() + 1\n"
		"while time.time() < end:\n"
		"    os.chmod(random.choice('abcdefgh'), random.choice([0o700, 0o755]))\n"
		"for name in 'abcdefgh':\n"
		"    os.chmod(name, 0o755)\n";

	shell_ok("mkdir -m 755 a b c d e f g h; turret run --live -- python3 -c %s",
		 shell_quote(flicker));
	ck_assert_output("755\n", "stat -c %%a ? | uniq");
}

/* Removing `a` moves the ctime of `b` on the host. Being open, `b` cannot give way to that. */
TEST(a_change_to_a_files_other_names_is_no_conflict)
{
	static const char inside[] = "echo 1 >a; ln a b; await 'test -e one'; exec 3>>b; rm a;"
				     "await 'test -e two'; echo 2 >&3";
	static const char outside[] = "await 'has a 1 && has b 1'; touch one; await 'test ! -e a';";

	ck_assert_quiet(both("--live --apply", inside, test_format("%s touch two", outside)));
	ck_assert_file("b", "1\n2\n");

	shell_ok("rm b one two; turret rm");
	ck_assert_contains(
		both("--live", inside, test_format("%s echo 3 >b; touch two", outside)).err,
		"b: it has changed on the host too");
	ck_assert_file("b", "3\n");
}

/* Changes a few names over and over, so that rounds keep meeting changes to what they carry. */
static const char churn[] =
	"import mmap, os, random, shutil, sys, time\n"
	"rng = random.Random(int(sys.argv[1]))\n"
	"def path():\n"
	"    return '/'.join(rng.choice('abc') for _ in range(rng.randint(1, 3)))\n"
	"def write(mode):\n"
	"    with open(path(), mode) as f:\n"
	"        f.write(rng.randbytes(rng.choice([0, 9, 9, 9, 70000])))\n"
	"def poke():\n"
	"    with open(path(), 'r+b') as f, mmap.mmap(f.fileno(), 0) as m:\n"
	"        m[0] = rng.randrange(256)\n"
	"steps = [lambda: write('wb'), lambda: write('wb'), lambda: write('ab'), poke,\n"
	"         lambda: os.makedirs(path()), lambda: os.makedirs(path()),\n"
	"         lambda: os.unlink(path()), lambda: os.link(path(), path()),\n"
	"         lambda: os.rename(path(), path()), lambda: os.rename(path(), path()),\n"
	"         lambda: os.chmod(path(), rng.choice([0o700, 0o755])),\n"
	"         lambda: rng.random() < .4 and shutil.rmtree(path())]\n"
	"for _ in range(1500):\n"
	"    try:\n"
	"        rng.choice(steps)()\n"
	"    except (OSError, ValueError):\n"
	"        pass\n"
	"    time.sleep(float(sys.argv[2]))\n";

TEST_TIMEOUT(random_changes_end_as_they_do_natively, test_is_full() ? 300 : 60)
{
	const char *script = shell_quote(churn);

	for (int seed = 0; seed < (test_is_full() ? 20 : 1); seed++) {
		shell_ok("mkdir native%d live%d", seed, seed);
		shell_ok("for d in native%d live%d; do mkdir -p $d/a/b $d/b; echo 1 > $d/a/b/c; "
			 "echo 2 > $d/a/a; done",
			 seed, seed);

		const char *expected = shell_ok("cd native%d && python3 -c %s %d 0 && %s", seed,
						script, seed, LIST_TREE);

		ck_assert_str_eq(
			shell_fails(
				0,
				"cd live%d && turret run --live --apply -- python3 -c %s %d .001",
				seed, script, seed),
			"");
		ck_assert_output(expected, "cd live%d && %s", seed, LIST_TREE);
		ck_assert_output(expected, "cd live%d && turret run -- sh -c %s", seed,
				 shell_quote(LIST_TREE));
	}
}
