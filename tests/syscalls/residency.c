/* Locked pages, pages in memory, and the node that they are on. */
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "tests/syscalls/privilege.h"
#include "tests/syscalls/waiting.h"

#define PAGE 4096L

static char *pages(int count)
{
	return mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static long locked_pages(void)
{
	const char *line = strstr(test_read_file("/proc/self/status"), "VmLck:");

	return strtol(line + strlen("VmLck:"), NULL, 10) * 1024 / PAGE;
}

static char *presence(char *start, int count)
{
	char *text = test_alloc(count + 1);

	ck_assert_ok(mincore(start, count * PAGE, (unsigned char *)text));
	for (int i = 0; i < count; i++)
		text[i] = text[i] & 1 ? '#' : '.';
	return text;
}

TEST(mincore_shows_the_pages_that_were_touched)
{
	char *start = pages(4);
	unsigned char vector[4];

	start[PAGE] = start[3 * PAGE] = 1;
	ck_assert_str_eq(presence(start, 4), ".#.#");
	ck_assert_errno(mincore(start + 1, PAGE, vector), EINVAL);
	ck_assert_errno(mincore(start, PAGE, test_bad_pointer()), EFAULT);
	munmap(start + PAGE, PAGE);
	ck_assert_errno(mincore(start, 4 * PAGE, vector), ENOMEM);
}

TEST(mlock_brings_pages_in_and_counts_them_once)
{
	char *start = pages(6);

	ck_assert_ok(mlock(start + PAGE + 1, PAGE));
	ck_assert_ok(mlock2(start + 2 * PAGE, 3 * PAGE, MLOCK_ONFAULT));
	ck_assert_str_eq(presence(start, 6), ".##...");
	ck_assert_int_eq(locked_pages(), 4);
	ck_assert_exits(in_child(_exit(locked_pages())), 0);
	ck_assert_ok(munlock(start + 2 * PAGE, PAGE));
	ck_assert_ok(munmap(start + 4 * PAGE, PAGE));
	ck_assert_int_eq(locked_pages(), 2);
	ck_assert_ok(munlockall());
	ck_assert_int_eq(locked_pages(), 0);
	ck_assert_errno(mlock(start + 3 * PAGE, 3 * PAGE), ENOMEM);
}

TEST(locking_keeps_to_its_limit)
{
	char *start = pages(3);

	drop_caps();
	ck_assert_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 2 * PAGE, 2 * PAGE }));
	ck_assert_ok(mlock(start, 2 * PAGE));
	ck_assert_errno(mlock(start, 3 * PAGE), ENOMEM);
	ck_assert_errno(mlockall(MCL_CURRENT), ENOMEM);
	ck_assert_errno(mlockall(MCL_ONFAULT), EINVAL);
	ck_assert_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0, 0 }));
	ck_assert_errno(mlock(start, 1), EPERM);
}

TEST(mapping_can_be_locked_from_the_start)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED;

	drop_caps();
	ck_assert_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 3 * PAGE, 3 * PAGE }));

	char *start = ck_assert_ok(mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, flags, -1, 0));

	ck_assert_str_eq(presence(start, 2), "##");
	ck_assert_int_eq(locked_pages(), 2);
	ck_assert_errno(msync(start, PAGE, MS_INVALIDATE), EBUSY);
	ck_assert_errno(mmap(NULL, 2 * PAGE, PROT_READ, flags, -1, 0), EAGAIN);
}

TEST_IF(mlockall_brings_everything_in, own_caps().effective &CAP_BIT(CAP_IPC_LOCK))
{
	char *start = pages(3);

	ck_assert_ok(mlockall(MCL_CURRENT));
	ck_assert_str_eq(presence(start, 3), "###");
	ck_assert_int_gt(locked_pages(), 3);
}

static bool has_one_node(void)
{
	unsigned long nodes[16] = { 0 };

	return !syscall(SYS_get_mempolicy, NULL, nodes, 1025L, NULL, (long)MPOL_F_MEMS_ALLOWED) &&
	       nodes[0] == 1;
}

TEST_IF(policies_name_the_one_node, has_one_node())
{
	unsigned long ours = 1, other = 2, nodes = 0;
	char *start = pages(1);
	int mode = -1;

	ck_assert_errno(syscall(SYS_set_mempolicy, MPOL_BIND, &other, 65L), EINVAL);
	ck_assert_errno(syscall(SYS_set_mempolicy, MPOL_DEFAULT, &ours, 65L), EINVAL);
	ck_assert_ok(syscall(SYS_set_mempolicy, MPOL_INTERLEAVE, &ours, 65L));
	ck_assert_ok(syscall(SYS_get_mempolicy, &mode, &nodes, 65L, NULL, 0L));
	ck_assert(mode == MPOL_INTERLEAVE && nodes == 1);
	ck_assert_ok(syscall(SYS_mbind, start, PAGE, (long)MPOL_BIND, &ours, 65L, 0));
	ck_assert_ok(syscall(SYS_migrate_pages, 0, 65L, &ours, &ours));
	*start = 1;
	ck_assert_ok(syscall(SYS_move_pages, 0, 1L, &start, NULL, &mode, 0));
	ck_assert_int_eq(mode, 0);
	munmap(start, PAGE);
	ck_assert_errno(syscall(SYS_mbind, start, PAGE, (long)MPOL_BIND, &ours, 65L, 0), EFAULT);
}
