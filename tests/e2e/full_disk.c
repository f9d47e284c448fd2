/* The boxes lie on a small tmpfs, in a mount namespace that ends with the test. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/e2e/endurance.h"

#define LOAD(arguments) load_command("--lane off", arguments)

static bool have_own_mounts(void)
{
	return !unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

/* Root in a container may not. */
static bool may_mount(void)
{
	int status;

	if (geteuid())
		return false;
	if (!fork())
		_exit(!have_own_mounts());
	return wait(&status) > 0 && !status;
}

static void make_disk(const char *options)
{
	ck_assert(have_own_mounts());
	ck_assert_ok(mkdir("../state", 0700));
	ck_assert_ok(mount("tmpfs", "../state", "tmpfs", 0, options));
}

/* test-load succeeds only by meeting ENOSPC. */
static void fill_and_lose_nothing(const char *options, size_t largest, long at_least)
{
	make_disk(options);
	shell_ok("%s >../receipts", LOAD(test_format("fill f %zu", largest)));
	ck_assert_int_ge(strtol(shell_ok("%s <../receipts", LOAD("check")), NULL, 10), at_least);

	/* Removing works on the full disk, and makes room. Ten files stay. */
	shell_ok("turret run --lane off sh -c 'rm f-??*' && sed -i 11,\\$d ../receipts");
	shell_ok("%s >../more && test -s ../more", LOAD("fill g 1000"));
	shell_ok("cat ../more >>../receipts && %s <../receipts", LOAD("check"));
	shell_ok("turret diff --stat >/dev/null");

	ck_assert_ok(mount(NULL, "../state", NULL, MS_REMOUNT, "size=64m,nr_inodes=0"));
	shell_ok("turret apply && %s check <../receipts", load_program());
}

TEST_IF(small_files_fill_it, may_mount())
{
	fill_and_lose_nothing("size=2m", 8 * KIB, 100);
}

TEST_IF(large_files_fill_it, may_mount())
{
	fill_and_lose_nothing("size=6m", 300 * KIB, 20);
}

TEST_IF(its_inodes_run_out, may_mount())
{
	fill_and_lose_nothing("size=16m,nr_inodes=40", 300 * KIB, 20);
}

TEST_IF(another_program_fills_it, may_mount())
{
	make_disk("size=4m");
	shell_ok("%s >../receipts", LOAD("write w"));
	shell_fails(1, "cat /dev/zero >../state/other");
	shell_ok("%s >>../receipts", LOAD("fill f 300000"));
	shell_ok("%s <../receipts", LOAD("check"));
	ck_assert_contains(shell_fails(125, "turret run --box new true"), "No space left");

	/* An apply keeps notes in the box's folder, so it may have to wait for room. */
	struct shell_result apply = shell("turret apply");

	if (apply.status)
		ck_assert_contains(apply.err, "No space left");
	shell_ok("rm ../state/other && turret apply && %s check <../receipts", load_program());
	shell_ok("turret run --box new true");
}
