/* mmap's checks, brk, msync and the stack limit. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "tests/harness/test.h"

#define PAGE	   4096L
#define READ_WRITE (PROT_READ | PROT_WRITE)

static int open_data(int flags)
{
	test_write_file("data", "abcdef");
	return ck_assert_ok(open("data", flags));
}

TEST(private_writes_stay_private)
{
	char *bytes =
		ck_assert_ok(mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, open_data(O_RDONLY), 0));

	ck_assert_str_eq(bytes, "abcdef");
	bytes[0] = 'X';
	ck_assert_file("data", "abcdef");
}

TEST(shared_writes_reach_the_file_and_other_processes)
{
	int fd = open_data(O_RDWR);
	char *bytes = ck_assert_ok(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, 0));
	pid_t child = ck_assert_ok(fork());

	if (!child) {
		bytes[0] = 'X';
		_exit(msync(bytes, PAGE, MS_SYNC));
	}
	ck_assert_exits(child, 0);
	ck_assert_int_eq(pwrite(fd, "Y", 1, 1), 1);
	ck_assert_str_eq(bytes, "XYcdef");
	ck_assert_file("data", "XYcdef");
}

TEST(a_mapping_is_no_more_writable_than_its_descriptor)
{
	int fd = open_data(O_RDONLY), writer = ck_assert_ok(open("data", O_RDWR));

	ck_assert_ok(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, writer, 0));
	ck_assert_errno(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, 0), EACCES);
	ck_assert_errno(mprotect(ck_assert_ok(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0)), PAGE,
				 READ_WRITE),
			EACCES);
	ck_assert_errno(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open("data", O_WRONLY), 0),
			EACCES);
}

TEST(mmap_checks_its_arguments)
{
	int fd = open_data(O_RDONLY), ends[2];
	char *taken = ck_assert_ok(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0));

	ck_assert_ok(pipe(ends));
	ck_assert_errno(mmap(NULL, 0, PROT_READ, MAP_PRIVATE, fd, 0), EINVAL);
	ck_assert_errno(mmap(NULL, SIZE_MAX, PROT_READ, MAP_PRIVATE, fd, 0), ENOMEM);
	ck_assert_errno(mmap(NULL, 1UL << 60, PROT_READ, MAP_PRIVATE, fd, 0), ENOMEM);
	ck_assert_errno(mmap(NULL, PAGE, PROT_READ, 0, fd, 0), EINVAL);
	ck_assert_errno(syscall(SYS_mmap, NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 1), EINVAL);
	ck_assert_errno(mmap(taken + 1, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0), EINVAL);
	ck_assert_errno(mmap(taken, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED_NOREPLACE, fd, 0),
			EEXIST);
	ck_assert_errno(mmap(NULL, PAGE, PROT_READ, MAP_SHARED_VALIDATE | 0x200, fd, 0),
			EOPNOTSUPP);
	ck_assert_errno(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, 999, 0), EBADF);
	ck_assert_errno(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, ends[0], 0), ENODEV);
	ck_assert_errno(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open(".", O_RDONLY), 0), ENODEV);
}

TEST(many_files_can_stay_mapped)
{
	char *mapped[700];

	for (int i = 0; i < 700; i++) {
		char *name = test_format("%d", i);

		test_write_file(name, name);

		int fd = ck_assert_ok(open(name, O_RDONLY));

		mapped[i] = ck_assert_ok(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0));
		close(fd);
	}
	for (int i = 0; i < 700; i++)
		ck_assert_str_eq(mapped[i], test_format("%d", i));
}

TEST(msync_and_madvise_check_their_range)
{
	char *pages =
		ck_assert_ok(mmap(NULL, 2 * PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

	ck_assert_ok(munmap(pages + PAGE, PAGE));
	ck_assert_ok(msync(pages, PAGE, MS_ASYNC));
	ck_assert_errno(msync(pages, 2 * PAGE, MS_SYNC), ENOMEM);
	ck_assert_errno(msync(pages + 1, PAGE, MS_SYNC), EINVAL);
	ck_assert_errno(msync(pages, PAGE, MS_SYNC | MS_ASYNC), EINVAL);
	ck_assert_errno(madvise(pages, PAGE, 999), EINVAL);
	pages[0] = 1;
	ck_assert_ok(madvise(pages, PAGE, MADV_DONTNEED));
	ck_assert_int_eq(pages[0], 0);
}

TEST(brk_grows_shrinks_and_refuses)
{
	long start = syscall(SYS_brk, 0), end = start + 10 * PAGE;
	long grown = syscall(SYS_brk, end);
	volatile char *last = (char *)end - 1;

	*last = 1;

	long shrunk = syscall(SYS_brk, start), again = syscall(SYS_brk, end);
	bool cleared = !*last;

	ck_assert_int_eq(syscall(SYS_brk, start), start);
	ck_assert(grown == end && shrunk == start && again == end && cleared);
	ck_assert_int_eq(syscall(SYS_brk, 1), syscall(SYS_brk, 0));
	ck_assert_int_eq(syscall(SYS_brk, -1L), syscall(SYS_brk, 0));
}

TEST(a_raised_stack_limit_counts_at_once)
{
	struct rlimit limit;

	ck_assert_ok(getrlimit(RLIMIT_STACK, &limit));
	limit.rlim_cur = limit.rlim_max < 64 << 20 ? limit.rlim_max : 64 << 20;
	ck_assert_ok(setrlimit(RLIMIT_STACK, &limit));

	volatile char *deep = __builtin_alloca(limit.rlim_cur / 2);

	deep[0] = 5;
	ck_assert_int_eq(deep[0], 5);
}

static __attribute__((noinline)) int run_code_deep_in_the_stack(void)
{
	volatile unsigned char code[256 * 1024];
	const unsigned char give_seven[] = { 0xb8, 7, 0, 0, 0, 0xc3 };

	for (size_t i = 0; i < sizeof(give_seven); i++)
		code[i] = give_seven[i];
	return ((int (*)(void))code)() + code[2];
}

TEST(protection_can_reach_down_the_whole_stack)
{
	const int prot = PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN;
	char *page = (char *)((unsigned long)__builtin_frame_address(0) & -4096UL);
	void *plain = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *growing =
		mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN, -1, 0);

	ck_assert_errno(mprotect(plain, 4096, prot), EINVAL);
	ck_assert_errno(mprotect(page + 1, 4096, prot), EINVAL);
	ck_assert_ok(mprotect(growing, 4096, prot));
	ck_assert_ok(mprotect(page, 4096, prot));
	ck_assert_int_eq(run_code_deep_in_the_stack(), 7);
}
