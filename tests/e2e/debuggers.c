/* gdb, strace and LeakSanitizer in a box. `./dev conformance debuggers` runs these cases and slower
 * ones, on Linux too. */
#include "tests/harness/shell.h"

/* The files are assembled into this program, which may run far from the source tree. */
#define EMBED(name, file)                                                                  \
	__asm__(".pushsection .rodata\n" #name ":\n"                                       \
		".incbin \"tests/conformance/debuggers/" file "\"\n.byte 0\n.popsection"); \
	extern const char name[] /* NOLINT(bugprone-macro-parentheses) */

EMBED(debugger_cases, "cases");
EMBED(debugger_subject, "subject.c");

static void run_case(const char *name)
{
	test_write_file("cases", debugger_cases);
	test_write_file("subject.c", debugger_subject);
	shell_ok("turret run --rm -- bash cases %s", name);
}

TEST(gdb_breaks_steps_and_shows_threads)
{
	run_case("gdb");
}

TEST(gdb_attaches)
{
	run_case("gdb_attach");
}

TEST(strace_follows_children)
{
	run_case("strace");
}

TEST(strace_attaches)
{
	run_case("strace_attach");
}

TEST(sanitizer_reports_an_overflow_and_a_leak)
{
	run_case("asan_gcc");
}
