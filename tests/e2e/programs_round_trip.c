/* tests/e2e/programs_round_trip.c - a whole coding job through run, diff and apply. */
#include "tests/harness/shell.h"

#define JOB                                                                                      \
	"sh -c 'git checkout -b fix && sed -i s/a/b/ x.c && make -j2 && python3 -m unittest && " \
	"git commit -am fix'"

/* Every name, type, mode and byte under the current folder, but what `apply` never writes. */
#define SNAPSHOT                                                                  \
	"sh -c '{ find . -name __pycache__ -prune -o -printf \"%p %y %m %l\n\"; " \
	"find . -name __pycache__ -prune -o -type f -exec cksum {} +; } | sort'"

static void make_repository(void)
{
	test_write_file("x.c", "const int letter = 'a';\n");
	test_write_file("main.c", "#include <stdio.h>\n"
				  "extern const int letter;\n"
				  "int main(void) { return putchar(letter) == EOF; }\n");
	test_write_file("Makefile", "main: main.o x.o\n");
	test_write_file("test_x.py",
			"import subprocess, unittest\n"
			"class Letter(unittest.TestCase):\n"
			"    def test_is_b(self):\n"
			"        self.assertEqual(subprocess.check_output('./main'), b'b')\n");
	shell_ok("git config --global user.name 'Ada Tester' && "
		 "git config --global user.email ada@example.org && "
		 "git init -b main && git add . && git commit -m start");
}

static void round_trip(const char *lane)
{
	make_repository();
	shell_ok("cp -a . ../outside && cp -a . ../patched && cd ../outside && " JOB);
	const char *before = shell_ok("%s", SNAPSHOT);

	struct shell_result run = shell("turret run --lane %s -- " JOB, lane);
	ck_assert_msg(run.status == 0, "status %d: %s", run.status, run.err);
	ck_assert_contains(run.err, "Ran 1 test");
	ck_assert_contains(run.err, "turret diff");
	ck_assert_output(before, "%s", SNAPSHOT);
	ck_assert_errno(access("__pycache__", F_OK), ENOENT);

	shell_ok("turret diff --stat | grep -wF x.c");
	shell_ok("turret diff >../patch && cd ../patched && git apply ../patch");
	ck_assert_output("b", "../patched/main");
	ck_assert_output(before, "%s", SNAPSHOT);

	const char *in_box = shell_ok("turret run --lane %s -- %s", lane, SNAPSHOT);
	shell_ok("turret apply");
	ck_assert_output(in_box, "%s", SNAPSHOT);
	shell_ok("diff -r -x .git -x __pycache__ . ../patched");
	shell_ok("turret diff --stat >../stat && ! grep -wF x.c ../stat");

	const char *history =
		"git fsck && git status -sb -uno && git log --format='%an %ae %s %T %D'";
	const char *outside = shell_ok("cd ../outside && %s", history);
	ck_assert_output(outside, "%s", history);
}

TEST_TIMEOUT(lane_on, 120)
{
	round_trip("on");
}

TEST_TIMEOUT(lane_off, 120)
{
	round_trip("off");
}
