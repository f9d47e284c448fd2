/* tests/unit/harness.c - what the other tests take for granted. */
#include "tests/harness/test.h"

#include <fcntl.h>
#include <signal.h>

TEST(starts_in_an_empty_folder)
{
	ck_assert_ok(rmdir(test_format("%s/work", test_root())));
	ck_assert_errno(open("file", O_CREAT | O_WRONLY, 0644), ENOENT);
}

TEST(reads_back_a_long_file)
{
	const char *text = test_format("%*s", 100000, "end");

	test_write_file("file", text);
	ck_assert_file("file", text);
}

TEST(bad_pointers_fault)
{
	char *edge = test_before_bad_pointer(2);

	ck_assert_errno(chdir(test_bad_pointer()), EFAULT);
	edge[0] = edge[1] = '/';
	ck_assert_errno(chdir(edge), EFAULT);
	edge[1] = '\0';
	ck_assert_ok(chdir(edge));
}

TEST(tells_how_a_child_ended)
{
	pid_t pid = ck_assert_ok(fork());

	if (pid == 0)
		_exit(7);
	ck_assert_exits(pid, 7);

	pid = ck_assert_ok(fork());
	if (pid == 0)
		raise(SIGKILL);
	ck_assert_killed(pid, SIGKILL);
}

TEST_TIMEOUT(knows_its_time_limit, 1000)
{
	ck_assert_int_gt(test_seconds_left(), TEST_DEFAULT_SECONDS);
}
