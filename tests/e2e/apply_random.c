/* tests/e2e/apply_random.c - random file operations give one tree natively, in a box, through a
 * patch and after an apply, also with undos and kills in between. */
#include "tests/e2e/review.h"

static const char *random_path(unsigned *seed)
{
	char *path = test_format("%c", 'a' + rand_r(seed) % 3);

	for (int depth = 0; depth < 2 && rand_r(seed) % 2; depth++)
		path = test_format("%s/%c", path, 'a' + rand_r(seed) % 3);
	return path;
}

static const char *random_operation(unsigned *seed, bool hard_links)
{
	const char *a = random_path(seed), *b = random_path(seed);
	int number = rand_r(seed) % 4;

	switch (rand_r(seed) % 14) {
	case 0:
	case 1:
	case 2:
		return test_format("mkdir -p %s", a);
	case 3:
	case 4:
		return test_format("echo %d > %s", number, a);
	case 5:
		return test_format("printf '%d\\%d' >> %s", number, number, a);
	case 6:
	case 7:
		return test_format("mv -T %s %s", a, b);
	case 8:
		return test_format("mv -T %s swap && { mv -T %s %s; mv -T swap %s; }; rm -rf swap",
				   a, b, a, b);
	case 9:
		return test_format("rm -rf %s", a);
	case 10:
		return test_format("[ -f %s ] && chmod %s %s", a, number % 2 ? "755" : "644", a);
	case 11:
		return test_format("ln -sT target%d %s", number, a);
	case 12:
		return test_format("%s -T %s %s", hard_links ? "ln" : "cp", a, b);
	default:
		return test_format("truncate -s %d %s", number * 40000, a);
	}
}

static const char *random_script(unsigned *seed, int length, bool hard_links)
{
	const char *script = "exec 2> /dev/null; set +e";

	while (length--)
		script = test_format("%s\n%s", script, random_operation(seed, hard_links));
	return test_format("%s\ntrue", script);
}

#define LIST_FILES LIST_TREE " | grep -v ' d [0-7]* $'"

/* Kills `turret COMMAND` at a random point of its first few milliseconds. */
static void interrupt(unsigned *seed, const char *command)
{
	shell("timeout -s KILL 0.%04d turret %s", 30 + rand_r(seed) % 200, command);
}

/* Plays the script and syncs, and then the run dies before it can put the box in order. */
static void run_and_kill(unsigned *seed, const char *script)
{
	const char *victim =
		rand_r(seed) % 2 ? "$!" : "$(pgrep -P $(pgrep -P $!) -x turret-sentry)";

	shell_ok("rm -f ../out; mkfifo ../out; turret run -- sh -c %s > ../out & "
		 "read ready < ../out; kill -9 %s; ! wait $!",
		 shell_quote(test_format("%s; sync; echo; exec sleep 600", script)), victim);
}

/* Leaves the changes applied. The box's view must never move. */
static void apply_and_undo(unsigned *seed, const char *before, const char *native)
{
	interrupt(seed, "apply --trust .");
	if (rand_r(seed) % 2) {
		ck_assert_str_eq(box_tree(), native);
		shell_ok("turret apply --trust .");
		ck_assert_str_eq(host_tree(), native);
	}
	/* Otherwise there may be nothing to undo but the round before. */
	if (strcmp(host_tree(), before) != 0) {
		interrupt(seed, "undo");
		if (rand_r(seed) % 2)
			ck_assert_str_eq(box_tree(), native);
		shell_ok("turret undo");
		ck_assert_str_eq(host_tree(), before);
		ck_assert_str_eq(box_tree(), native);
	}
	shell_ok("turret apply --trust .");
}

static void check_seed(unsigned seed)
{
	bool hard_links = seed % 2;

	shell_ok("turret discard; rm -rf ./* ../native; sh -c %s; cp -a . ../native",
		 shell_quote(random_script(&seed, 40, hard_links)));
	for (int round = 0; round < 2; round++) {
		char *before = host_tree();

		for (int run = 0; run < 2; run++) {
			const char *script = random_script(&seed, 12, hard_links);

			shell_ok("cd ../native && sh -c %s", shell_quote(script));
			if (rand_r(&seed) % 3)
				in_box(script);
			else
				run_and_kill(&seed, script);
			interrupt(&seed, "run -- true");
		}

		char *native = shell_ok("cd ../native && %s", LIST_TREE);

		ck_assert_str_eq(box_tree(), native);
		ck_assert_str_eq(host_tree(), before);
		shell_ok(
			"rm -rf ../patched; cp -RP --preserve=mode . ../patched; turret diff > ../patch; "
			"cd ../patched; find . -depth -mindepth 1 -type d -empty -delete; "
			"git apply --allow-empty ../patch");
		ck_assert_str_eq(shell("cd ../patched && %s", LIST_FILES).out,
				 shell("cd ../native && %s", LIST_FILES).out);
		apply_and_undo(&seed, before, native);
		ck_assert_str_eq(host_tree(), native);
		ck_assert_str_eq(box_tree(), native);
	}
}

TEST_TIMEOUT(random_operations_give_one_tree_everywhere, 900)
{
	for (unsigned seed = 1; seed <= (test_is_full() ? 200 : 8); seed++)
		check_seed(seed);
}
