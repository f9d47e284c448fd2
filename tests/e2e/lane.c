/* The cache of rewritten text, through a program that tells whether its own call site is patched. */
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/harness/shell.h"

#define CACHE "\"$XDG_CACHE_HOME\"/turret/lane"
/* The rewriter skips a file that is younger. */
#define SETTLE_SECONDS 3

static const char probe_source[] =
	"#include <stdio.h>\n"
	"#include <unistd.h>\n"
	"__asm__(\".type site, @function; site: mov $39, %eax; syscall; ret; .size site, 8\");\n"
	"int site(void);\n"
	"int main(void)\n"
	"{\n"
	"	printf(\"%s %s\", VERSION, *(unsigned char *)site == 0xb8 ? \"plain\" : \"patched\");\n"
	"	return site() != getpid();\n"
	"}\n";

static void build_probe(const char *version, const char *flags)
{
	test_write_file("probe.c", probe_source);
	shell_ok("gcc %s -DVERSION='\"%s\"' -o built probe.c && cat built >probe && chmod +x probe",
		 flags, version);
}

/* Runs a command in a box, and then waits for the rewriter that it leaves behind. */
static char *run(const char *arguments)
{
	ck_assert_ok(prctl(PR_SET_CHILD_SUBREAPER, 1));

	struct shell_result result = shell("turret run --rm %s", arguments);

	while (wait(NULL) > 0)
		continue;
	ck_assert_str_eq(result.err, "");
	ck_assert_int_eq(result.status, 0);
	return result.out;
}

#define ck_assert_probe(expected)                  \
	do {                                       \
		const char *said = run("./probe"); \
		ck_assert_str_eq(said, expected);  \
	} while (0)

static void warm_probe(const char *flags)
{
	build_probe("1", flags);
	sleep(SETTLE_SECONDS);
	ck_assert_probe("1 plain");
	ck_assert_probe("1 patched");
}

TEST(the_shortest_run_fills_the_cache)
{
	run("--lane off /bin/true");
	shell_ok("test ! -e " CACHE);
	run("/bin/true");
	ck_assert_output("700\n", "stat -c %%a " CACHE);

	const char *list = "cd " CACHE " && find . -type f -printf '%f %i %s\\n' | sort";
	const char *entries = shell_ok("%s", list);

	shell_ok("find " CACHE " -size +500k | grep -q v1-");
	run("/bin/true");
	ck_assert_output(entries, "%s", list);
}

TEST(a_changed_file_gets_a_new_entry)
{
	warm_probe("-static");
	ck_assert_str_eq(run("--lane off ./probe"), "1 plain");
	build_probe("2", "-static");
	ck_assert_probe("2 plain");
	sleep(SETTLE_SECONDS);
	run("./probe");
	ck_assert_probe("2 patched");
	ck_assert_str_eq(run("sh -c 'echo >>probe; ./probe; rm probe; cp built probe'"), "2 plain");
}

TEST(a_damaged_entry_is_passed_over_and_replaced)
{
	const char *damages[] = { "truncate -s 0", "truncate -s 8192", "shred -n 1 -s 64" };

	warm_probe("-pie");
	for (size_t i = 0; i < sizeof(damages) / sizeof(damages[0]); i++) {
		shell_ok("%s " CACHE "/v1-*", damages[i]);
		ck_assert_probe("1 plain");
		ck_assert_probe("1 patched");
	}
}

TEST(a_cache_that_cannot_be_used_does_no_harm)
{
	shell_ok("mkdir -p " CACHE " && chmod 777 " CACHE);
	ck_assert_str_eq(run("echo shared"), "shared\n");
	ck_assert_output("", "ls -A " CACHE);
	shell_ok("chmod 500 " CACHE);
	ck_assert_str_eq(run("echo unwritable"), "unwritable\n");
	shell_ok("rm -r " CACHE " && touch " CACHE);
	ck_assert_str_eq(run("echo a file"), "a file\n");
}

TEST(reading_and_mapping_as_data_give_the_original_bytes)
{
	test_write_file(
		"sums.py",
		"import hashlib, mmap\n"
		"path = next(l for l in open('/proc/self/maps') if '/libc.so' in l).split()[-1]\n"
		"with open(path, 'rb') as f:\n"
		"    for data in f.read(), mmap.mmap(f.fileno(), 0, access=mmap.ACCESS_COPY):\n"
		"        print(hashlib.sha256(data).hexdigest())\n");
	run("/bin/true");

	const char *inside = run("python3 sums.py");

	ck_assert_output(inside, "python3 sums.py");
}

static void make_mixed_folder(void)
{
	shell_ok(
		"mkdir -p tree/sub && cd tree && for n in $(seq 10 99); do seq $n >f$n; done && "
		"ln -sf f10 f30 && ln -f f11 f31 && ln -f f11 sub/twin && : >f32 && chmod 0 f33 && "
		"echo KEY=value >.env && git init -q . && git add f[4-9]*");
}

TEST(looking_ahead_changes_no_result)
{
	test_write_file("look.sh",
			"cd tree; echo more >>sub/twin; rm f50; chmod 600 f60; mv f70 f71\n"
			"git status --short; grep -rc 1 --exclude-dir=.git --exclude=f33 .\n"
			"find . -name .git -prune -o -type f -printf '%p %i %n %m %s %U\\n'\n"
			"stat -c '%n %i %h %a %s %F' f*; stat -Lc '%n %s' f*; ls -A\n");
	make_mixed_folder();

	const char *plain = shell_ok("turret run --rm --lane off sh look.sh");

	ck_assert_contains(plain, "AD f50\n");
	ck_assert_output(plain, "turret run --rm --lane on sh look.sh");
}

TEST(looking_ahead_into_a_folder_changes_no_result)
{
	shell_ok(
		"for d in 1 2 3 4 5 6 7 8; do mkdir d$d; for n in $(seq 10 29); do "
		"seq $d$n >d$d/f$n; done; done; echo KEY=value | tee d4/.env >d5/f11.env; "
		"ln -sf f10 d6/f12; ln -s d8 d9; find d* | sort | sed 's,^d9$,&\\nd9/f10,' >paths");

	const char *const look =
		"--hide d7/f13 sh -c 'rm d3/f10; echo more >>d3/f11; "
		"xargs stat -c \"%n %i %s %F\" <paths 2>&1 | sed s/^d3.f11.[0-9]*//'";
	const char *plain = shell_ok("turret run --rm --lane off %s", look);

	ck_assert_contains(plain, "'d4/.env': No such file");
	ck_assert_contains(plain, "'d7/f13': No such file");
	for (int round = 0; round < 3; round++)
		ck_assert_output(plain, "turret run --rm --lane on %s", look);
}

/* The host lists and looks at the same folders for one process, without the kernel lock, and for
 * another with it. There are more folders than descriptors are kept for. */
TEST(folders_that_are_looked_ahead_in_list_whole_for_others)
{
	shell_ok("for d in $(seq 220); do mkdir d$d; for f in a b c d e f g h i j k l; do "
		 "echo $d >d$d/$f; done; done; echo KEY=hidden >d99/.env; echo d*/? >files");
	test_write_file("race.sh",
			"sizes() { stat -c '%n %s' $(cat files) | cksum >$1; }\n"
			"sizes $1/1 & sizes $1/2 & sizes $1/3 & ls -A d* | cksum >$1/4; wait\n"
			"cat $1/[1-4]; ls -A d99 d200\n");

	const char *plain = shell_ok("mv d99/.env ..; sh race.sh ..; mv ../.env d99");

	ck_assert_contains(plain, "d99:\na\n");
	for (int round = 0; round < 4; round++)
		ck_assert_output(plain, "turret run --rm --lane on sh race.sh /tmp");
}

TEST(a_file_that_is_only_expected_is_not_in_the_record)
{
	shell_ok("for n in 1 2 3 4 5; do echo text >f$n; done; "
		 "printf -- '-----BEGIN %%s KEY-----\\n%%0200d\\n' PRIVATE 0 >f6");
	shell_ok("turret run cat f1 f2 f3 f4 f5 && ! turret log --json | grep masked");
	shell_ok("turret run cat f4 f5 f6 && turret log --json | grep masked");
}
