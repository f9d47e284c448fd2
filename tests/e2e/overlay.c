/* tests/e2e/overlay.c - what only a box with host files below it can show: copy-up, host edits,
 * later runs and crashes. The calls themselves are covered by tests/syscalls/. */
#include "tests/harness/shell.h"

/* A shell word, given the pid of `turret` in $run. */
#define SENTRY_PID "$(pgrep -P $(pgrep -P $run) -x turret-sentry)"

/* Each gives a shell command. */
static char *boxed(const char *script)
{
	return test_format("turret run -- sh -ec %s", shell_quote(script));
}

static char *boxed_python(const char *script)
{
	return test_format("turret run -- python3 -c %s", shell_quote(script));
}

#define ck_assert_boxed(expected, script) ck_assert_output(expected, "%s", boxed(script))
#define ck_assert_python(script)	  shell_ok("%s", boxed_python(script))

static long store_kib(void)
{
	return atol(shell_ok("du -sk \"$XDG_STATE_HOME\""));
}

/* Runs `before` in a box, then `outside` on the host, then `after` in the same run. There, $run is
 * the pid of `turret`. Gives the output of `after`. */
static char *interleave(const char *before, const char *outside, const char *after)
{
	char *script = test_format("%s; echo ready; read go; %s", before, after);

	return shell_ok("set -e; rm -f ../in ../out; mkfifo ../in ../out\n"
			"%s <../in >../out & run=$!\n"
			"exec 3>../in 4<../out; read ready <&4\n"
			"%s\n"
			"(echo go >&3) || true; cat <&4; wait",
			boxed(script), outside);
}

TEST(unchanged_files_keep_numbers_and_times)
{
	const char *show = "stat -c '%n %i %h %s %a %y %z' d d/f l";

	shell_ok("mkdir d; echo x >d/f; ln -s d/f l");
	ck_assert_boxed(shell_ok("%s", show), show);
	ck_assert_output("", "find \"$XDG_STATE_HOME\" -name journal");
}

TEST(copy_up_keeps_identity_and_open_descriptors)
{
	char *number = shell_ok("echo one >f; stat -c %%i f");

	ck_assert_boxed(test_format("one\ntwo\n%s", number),
			"exec 3<f; echo two >>f; cat <&3; stat -c %i f");
	ck_assert_boxed(number, "mv f g; stat -c %i g");
	ck_assert_file("f", "one\n");
}

TEST(a_copy_gives_up_a_number_that_the_host_has_freed)
{
	char *number = shell_ok("echo one >f; stat -c %%i f");

	ck_assert_boxed("", "echo two >f");
	shell_ok("mv f g");
	ck_assert_boxed(test_format("%stwo\none\n", number),
			"stat -c %i g; ! [ f -ef g ]; cat f g");
}

TEST(hard_links_stay_one_file)
{
	shell_ok("mkdir d; echo one >a; ln a b; ln a d/c");
	ck_assert_boxed("one\ntwo\n3\n", "stat b >/dev/null; echo two >>a; cat b; stat -c %h b");
	ck_assert_boxed("one\ntwo\n3\n2\n", "cat d/c; stat -c %h a; rm b; stat -c %h d/c");
}

TEST(metadata_changes_copy_no_content)
{
	shell_ok("head -c 8M /dev/urandom >big");
	ck_assert_boxed("", "chmod 600 big; mv big moved; ln moved again; touch again");
	ck_assert_int_lt(store_kib(), 1024);
	ck_assert_boxed(shell_ok("cksum <big"), "cksum <again");
}

TEST(folders_rename_with_what_the_host_has_in_them)
{
	shell_ok("mkdir -p a/b/c; echo x >a/b/c/f; echo y >a/gone");
	ck_assert_python("import os\n"
			 "os.unlink('a/gone'); os.rename('a', 'z'); os.rename('z/b/c', 'c')\n"
			 "os.mkdir('a')");
	ck_assert_boxed(". 5\n./a 2\n./c 2\n./c/f 1\n./z 3\n./z/b 2\nx\n",
			"find . -printf '%p %n\\n' | sort; cat c/f");
}

TEST(a_folder_is_empty_only_when_both_layers_are)
{
	shell_ok("mkdir d; touch d/f");
	ck_assert_boxed("", "rmdir d 2>/dev/null && exit 1; rm d/f; rmdir d; mkdir d; ls -A d");
	ck_assert_boxed("", "ls -A d");
}

TEST(the_workspace_has_an_edge)
{
	shell_ok("mkdir d; echo x >d/f; echo y >g");
	ck_assert_python(
		"import errno, os\n"
		"def fails(code, old, new):\n"
		"    try: os.rename(old, new)\n"
		"    except OSError as e: assert e.errno == code, e\n"
		"    else: assert False\n"
		"fails(errno.EXDEV, 'd', '/tmp/d')\n"
		"if os.access('..', os.W_OK): fails(errno.EBUSY, os.getcwd(), '../other')\n"
		"os.rename('g', '/tmp/g'); os.mkdir('/tmp/new'); os.rename('/tmp/new', 'new')");
	shell_ok("rm g");
	ck_assert_boxed("y\n", "cat /tmp/g");
}

TEST(host_edits_show_within_a_second)
{
	shell_ok("mkdir d e; for f in edited replaced removed d/f e/f; do echo old >$f; done");
	ck_assert_str_eq(
		interleave(
			"cat edited replaced removed d/f e/f >/dev/null; ls >/dev/null\n"
			"[ ! -e added ]; touch e/mine; exec 5<replaced; read line <&5; exec 6<replaced",
			"echo longer >edited; echo new >t; mv t replaced; rm -r removed d e\n"
			"mkdir d e; echo d >d/f; echo e >e/g; echo added >added; sleep 1",
			"cat edited replaced d/f e/g added; echo * e/*; cat <&6"),
		"longer\nnew\nd\ne\nadded\nadded d e edited replaced e/g e/mine\nold\n");
}

TEST(removing_a_folder_remembers_which_host_edits_were_seen)
{
	shell_ok("mkdir -p seen unseen/sub; echo old >seen/f; echo old >unseen/sub/f");
	ck_assert_boxed("", "chmod 700 seen; echo box >unseen/sub/f");
	shell_ok("sleep 0.05; echo host >seen/f; echo host >unseen/sub/f; sleep 0.05");
	ck_assert_boxed("", "rm -r seen unseen");
	ck_assert_contains(shell_fails(1, "turret apply"), "unseen/sub/f");
	ck_assert_file("unseen/sub/f", "host\n");
	ck_assert_output("unseen\n", "ls");
}

TEST(a_host_fifo_is_only_a_name)
{
	shell_ok("mkfifo p");
	ck_assert_str_eq(interleave("true", "exec 5<>p; echo host >&5",
				    "exec 5<>p; echo box >&5; read line <&5; echo $line"),
			 "box\n");
}

TEST(mappings_see_writes)
{
	shell_ok("printf aaaa >read; printf aaaa >written");
	ck_assert_python("import mmap, os\n"
			 "view = mmap.mmap(os.open('read', os.O_RDONLY), 4, prot=mmap.PROT_READ)\n"
			 "os.write(os.open('read', os.O_WRONLY), b'bb')\n"
			 "assert view[:] == b'bbaa'\n"
			 "mmap.mmap(os.open('written', os.O_RDWR), 4)[2:] = b'cc'\n"
			 "assert open('written').read() == 'aacc'");
	ck_assert_boxed("bbaaaacc", "cat read written");
	ck_assert_output("aaaaaaaa", "cat read written");
}

TEST(sparse_files_stay_sparse)
{
	shell_ok("truncate -s 1G sparse");
	ck_assert_boxed("1073741826\n", "echo x >>sparse; stat -c %s sparse");
	ck_assert_int_lt(store_kib(), 8192);
}

TEST(more_open_files_than_cached_descriptors)
{
	shell_ok("for i in $(seq 500); do mkdir $i; echo a$i >$i/f; done");
	ck_assert_python("import os\n"
			 "fds = {i: os.open(f'{i}/f', os.O_RDONLY) for i in range(1, 501)}\n"
			 "assert all(os.read(fd, 1) == b'a' for fd in fds.values())\n"
			 "assert all(int(os.read(fd, 9)) == i for i, fd in fds.items())");
}

TEST(the_next_user_owns_what_the_last_one_made)
{
	shell_ok("echo x >copied");
	shell_ok("turret run --user 0 -- sh -ec 'touch made copied ~/made /etc/made'");
	ck_assert_output(
		"4321\n4321\n4321\n0\n",
		"turret run --user 4321 -- sh -c 'stat -c %%u made copied ~/made /etc/made'");
}

static void check_crash(const char *kill)
{
	interleave("echo small >a; head -c 300000 /dev/zero >b; rm old; sync a b", kill,
		   "sleep 30");
	/* The other process may hold the box for a moment longer. */
	shell_ok("for i in $(seq 100); do turret run true && exit; sleep 0.1; done; exit 1");
	ck_assert_boxed("a b\nsmall\n300000\n", "echo *; cat a; wc -c <b");
}

TEST(fsync_outlives_a_killed_host_side)
{
	shell_ok("touch old");
	check_crash("kill -9 $run");
}

TEST(fsync_outlives_a_killed_sentry)
{
	shell_ok("touch old");
	check_crash("kill -9 " SENTRY_PID);
}

TEST(buffered_changes_are_written_within_seconds)
{
	interleave("echo unsynced-bytes >f",
		   "sleep 2; find \"$XDG_STATE_HOME\" -name journal | xargs grep -q unsynced-bytes",
		   "true");
}

TEST(a_database_survives_a_kill_between_any_two_calls)
{
	const char *commit_for_ever =
		"import sqlite3\n"
		"db = sqlite3.connect('/tmp/db', isolation_level=None)\n"
		"db.execute('pragma synchronous = extra') # also fsync the unlink that commits\n"
		"db.execute('create table if not exists t (n integer primary key, filler)')\n"
		"while True: print(db.execute('insert into t values (null, zeroblob(900))')\n"
		"                  .lastrowid, flush=True)";

	for (int commits = 1; commits < 200; commits *= 3) {
		char *last =
			shell_ok("rm -f ../out; mkfifo ../out; %s >../out & run=$!; exec 4<../out\n"
				 "for i in $(seq %d); do read row <&4; done\n"
				 "kill -9 " SENTRY_PID "\n"
				 "(echo $row; cat <&4) | tail -n 1; wait",
				 boxed_python(commit_for_ever), commits);

		ck_assert_python(test_format(
			"import sqlite3\n"
			"db = sqlite3.connect('/tmp/db')\n"
			"assert db.execute('pragma integrity_check').fetchone() == ('ok',)\n"
			"assert db.execute('select count(*) from t').fetchone()[0] >= %d",
			atoi(last)));
	}
}

TEST(a_full_disk_reaches_the_guest_and_loses_nothing)
{
	const char *fill = "import errno, itertools, os\n"
			   "try:\n"
			   "    for n in itertools.count():\n"
			   "        with open(f'/tmp/{n}', 'w') as f: f.write('x' * 5000)\n"
			   "except OSError as e: assert e.errno == errno.ENOSPC, e\n"
			   "print(n)";
	int count = atoi(interleave("true", "prlimit --fsize=2000000 --pid " SENTRY_PID,
				    test_format("exec python3 -c %s", shell_quote(fill))));

	ck_assert_int_gt(count, 100);
	ck_assert_python(test_format(
		"assert all(open(f'/tmp/{n}').read() == 'x' * 5000 for n in range(%d))", count));
}

TEST(a_read_only_graft_refuses_changes_and_stays_in_place)
{
	shell_ok("mkdir -p d/kept; echo x >d/kept/f");
	ck_assert_output("x\n", "turret run --ro d/kept -- sh -c %s",
			 shell_quote("! (echo y >d/kept/f) && ! touch d/kept/g && ! mv d e &&\n"
				     "! rm -r d && touch d/mine && cat d/kept/f"));
}

/* Prints the result of each random operation, and then the whole tree. A first round outside
 * makes the host's files. */
static const char random_operations[] =
	"import os, random, stat, sys\n"
	"random.seed(sys.argv[1])\n"
	"def path(): return '/'.join(random.choices('abcd', k=random.choice([1, 2, 2, 3, 3])))\n"
	"def write(p, flags):\n"
	"    data, at = random.randbytes(random.choice([9, 9, 70000])), random.randrange(99)\n"
	"    fd = os.open(p, os.O_WRONLY | flags); os.pwrite(fd, data, at); os.close(fd)\n"
	"ops = [lambda: os.mkdir(path()), lambda: os.mkdir(path()), lambda: os.rmdir(path()),\n"
	"       lambda: os.unlink(path()), lambda: os.rename(path(), path()),\n"
	"       lambda: os.rename(path(), path()), lambda: write(path(), os.O_CREAT),\n"
	"       lambda: write(path(), os.O_TRUNC), lambda: os.truncate(path(), 5),\n"
	"       lambda: os.chmod(path(), random.choice([0o700, 0o755]))]\n"
	"if sys.argv[2] == 'inside': ops.append(lambda: os.link(path(), path()))\n"
	"for i in range(int(sys.argv[3])):\n"
	"    try: random.choice(ops)()\n"
	"    except OSError as e: print(i, e.errno)\n"
	"for top, folders, files in os.walk('.'):\n"
	"    folders.sort(); print(top, oct(os.stat(top).st_mode))\n"
	"    for p in sorted(top + '/' + f for f in files):\n"
	"        s = os.stat(p); print(p, oct(s.st_mode), s.st_nlink, s.st_size, sum(open(p, 'rb').read()))\n";

TEST(random_operations_agree_with_linux)
{
	char *script = shell_quote(random_operations);

	for (int seed = 0; seed < (test_is_full() ? 30 : 3); seed++) {
		shell_ok("rm -rf ./* ../twin; mkdir a b a/a a/b b/a; python3 -c %s %d outside 400;"
			 "cp -a . ../twin",
			 script, seed);
		for (int run = 0; run < 3; run++) {
			char *command =
				test_format("python3 -c %s %d-%d inside 200", script, seed, run);

			shell_ok("(cd ../twin && %s) >../expected", command);
			shell_ok("turret run --box b%d -- %s | diff -u ../expected - >&2", seed,
				 command);
		}
	}
}

TEST(extended_attributes_last_from_run_to_run_and_stay_in_the_box)
{
	test_write_file("host", "text");
	ck_assert_python("import os; open('own', 'w'); os.mkdir('folder')\n"
			 "for name in 'host', 'own', 'folder':\n"
			 "  os.setxattr(name, 'user.a', name.encode() * 500)\n"
			 "  os.setxattr(name, 'user.b', b'')\n"
			 "os.removexattr('own', 'user.b')");
	ck_assert_python(
		"import os\n"
		"for name in 'host', 'own', 'folder':\n"
		"  assert os.getxattr(name, 'user.a') == name.encode() * 500\n"
		"assert os.listxattr('own') == ['user.a']\n"
		"assert os.getxattr('host', 'user.b') == b'' and open('host').read() == 'text'");
	shell_ok("turret apply && python3 -c \"import os\n"
		 "assert 'user.a' not in os.listxattr('host') + os.listxattr('own')\"");
}
