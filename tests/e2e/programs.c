/* tests/e2e/programs.c - the host's own programs do the same in a box as outside.
 * Each script in jobs/ runs on Linux, whose output is the oracle, and then in three boxes: lane
 * off, lane on while the sites still trap, and lane on once they are rewritten. A job prints
 * nothing that varies by right, such as a pid, a time or the workspace's path, and ends with "done". */
#include "tests/harness/shell.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define JOB_SECONDS 240

/* The script is assembled into this program, which may run far from the source tree. */
#define JOB(name, file)                                                       \
	__asm__(".pushsection .rodata\n" #name "_script:\n"                   \
		".incbin \"tests/e2e/jobs/" file "\"\n.byte 0\n.popsection"); \
	extern const char name##_script[];                                    \
	TEST_TIMEOUT(name, JOB_SECONDS)                                       \
	{                                                                     \
		compare_with_linux(name##_script);                            \
	}

static void compare_in_box(const char *lane, const char *output)
{
	shell_ok("turret run --rm --lane %s -- ./job >../%s || { s=$?; tail ../%s; exit $s; }",
		 lane, output, output);
	shell_ok("cd .. && diff -u linux %s", output);
	ck_assert_output("job\n", "ls -A");
}

/* The rewriter outlives the run that started it, and so becomes a child of this subreaper. */
static void wait_for_rewriter(void)
{
	while (wait(NULL) > 0)
		continue;
	ck_assert_msg(*shell_ok("find \"$XDG_CACHE_HOME\" -type f"), "nothing was rewritten");
}

static void compare_with_linux(const char *script)
{
	test_write_file("job", script);
	ck_assert_ok(chmod("job", 0755));
	shell_ok("cp -r . ../outside && cd ../outside && ./job >../linux");
	ck_assert_output("done\n", "tail -n 1 ../linux");

	ck_assert_ok(prctl(PR_SET_CHILD_SUBREAPER, 1));
	compare_in_box("off", "lane-off");
	compare_in_box("on", "lane-cold");
	wait_for_rewriter();
	compare_in_box("on", "lane-warm");
}

JOB(bash, "bash.sh")
JOB(dash, "dash.sh")
JOB(coreutils, "coreutils.sh")
JOB(git, "git.sh")
JOB(make, "make.sh")
JOB(gcc, "gcc.sh")
JOB(python3, "python3.py")
JOB(node, "node.js")
JOB(sqlite3, "sqlite3.sh")
JOB(tar, "tar.sh")

/* The quick ones of `./dev conformance work`. */
JOB(musl, "../../conformance/work/musl.sh")
JOB(procps, "../../conformance/work/procps.sh")
JOB(ripgrep, "../../conformance/work/ripgrep.sh")
