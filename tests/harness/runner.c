/* tests/harness/runner.c - main() of every test program.
 * Each test is a Check case of its own, so that its scratch folder is made and removed by the
 * runner, which outlives a test that crashes or hangs. */
#include "tests/harness/test.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>

#define MAX_MESSAGE  (4 * BUFSIZ)
#define REMOVE_TRIES 50

static struct test *tests, **last_test = &tests;
static char temp_dir[PATH_MAX], root[PATH_MAX + 32];
static time_t started;

void test_register(struct test *test)
{
	*last_test = test;
	last_test = &test->next;
}

const char *test_root(void)
{
	return root;
}

static time_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec;
}

int test_seconds_left(void)
{
	const struct test *test = tests;

	while (test->check.name != tcase_name())
		test = test->next;

	/* Check stretches its own limit by the same. */
	long multiplier = strtol(getenv("CK_TIMEOUT_MULTIPLIER") ?: "1", NULL, 10);

	return (int)(test->seconds * (multiplier ?: 1) - (now() - started));
}

static bool remove_tree(int parent, const char *name)
{
	if (unlinkat(parent, name, 0) == 0)
		return true;

	fchmodat(parent, name, 0700, 0);
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	if (!dir)
		return false;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			remove_tree(fd, entry->d_name);
	}
	closedir(dir);
	return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

static void enter_scratch(void)
{
	/* Check's handlers would pass these on from any child to the whole group. */
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	snprintf(root, sizeof(root), "%s/turret-test-XXXXXX", temp_dir);
	ck_assert_msg(mkdtemp(root), "cannot make a folder in %s: %m", temp_dir);
	ck_assert_ok(chmod(root, 0755));
	ck_assert_ok(chdir(root));
	ck_assert_ok(mkdir("work", 0755));
	ck_assert_ok(chdir("work"));
	started = now();
}

static void leave_scratch(void)
{
	ck_assert_ok(chdir("/"));
	/* A background process of the test may still be writing there. */
	for (int i = 0; i < REMOVE_TRIES; i++) {
		if (remove_tree(AT_FDCWD, root))
			return;
		usleep(20 * 1000);
	}
	fprintf(stderr, "cannot remove %s: %m\n", root);
}

static char *suite_name(const struct test *test)
{
	const char *file = basename(test->check.file);

	return memcpy(test_alloc(strlen(file) + 1), file, strcspn(file, "."));
}

static bool selects(const char *variable, const char *name)
{
	const char *wanted = getenv(variable);

	return !wanted || !*wanted || strcmp(wanted, name) == 0;
}

/* Returns how many of the selected tests cannot run here. */
static int add_selected(SRunner *runner)
{
	const char *file = "";
	Suite *suite = NULL;
	int skipped = 0;

	for (const struct test *test = tests; test; test = test->next) {
		const char *name = suite_name(test);

		if (!selects("CK_RUN_SUITE", name) || !selects("CK_RUN_CASE", test->check.name))
			continue;

		const char *obstacle = test->obstacle ? test->obstacle() : NULL;

		if (obstacle)
			printf("%s.%s is skipped: %s\n", name, test->check.name, obstacle);
		if (!test->runs || obstacle) {
			skipped++;
			continue;
		}
		if (strcmp(file, test->check.file) != 0) {
			file = test->check.file;
			suite = suite_create(name);
			srunner_add_suite(runner, suite);
		}
		TCase *tcase = tcase_create(test->check.name);
		tcase_add_unchecked_fixture(tcase, enter_scratch, leave_scratch);
		tcase_set_timeout(tcase, test->seconds);
		tcase_add_test(tcase, &test->check);
		suite_add_tcase(suite, tcase);
	}
	return skipped;
}

/* What nohup or a shell has left ignored, the tests' children would inherit. */
static void heed_all_signals(void)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			signal(number, SIG_DFL);
	}
}

int main(void)
{
	const char *temp = getenv("TMPDIR") ?: "/tmp";

	if (!realpath(temp, temp_dir)) {
		perror(temp);
		return EXIT_FAILURE;
	}
	umask(022);
	heed_all_signals();
	setvbuf(stdout, NULL, _IOLBF, 0);
	check_set_max_msg_size(MAX_MESSAGE);

	SRunner *runner = srunner_create(NULL);
	int skipped = add_selected(runner);
	unsetenv("CK_RUN_SUITE");
	unsetenv("CK_RUN_CASE");
	srunner_run_all(runner, CK_ENV);

	int failed = srunner_ntests_failed(runner);
	printf("%d passed, %d failed, %d skipped\n", srunner_ntests_run(runner) - failed, failed,
	       skipped);
	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
