/* The nodes and links in /dev. */
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "tests/harness/test.h"

TEST(nodes_have_their_numbers)
{
	static const struct {
		const char *path;
		unsigned major, minor;
	} nodes[] = {
		{ "/dev/null", 1, 3 },	  { "/dev/zero", 1, 5 }, { "/dev/full", 1, 7 },
		{ "/dev/random", 1, 8 },  { "/dev/tty", 5, 0 },	 { "/dev/ptmx", 5, 2 },
		{ "/dev/urandom", 1, 9 },
	};

	for (size_t i = 0; i < sizeof(nodes) / sizeof(nodes[0]); i++) {
		struct stat st;

		ck_assert_ok(stat(nodes[i].path, &st));
		ck_assert_int_eq(st.st_mode, S_IFCHR | 0666);
		ck_assert_int_eq(st.st_rdev, makedev(nodes[i].major, nodes[i].minor));
	}
}

TEST(null_is_empty_and_takes_anything)
{
	int fd = ck_assert_ok(open("/dev/null", O_RDWR | O_CREAT | O_TRUNC, 0666));
	struct epoll_event event = { .events = EPOLLIN };

	ck_assert_int_eq(read(fd, test_bad_pointer(), 8), 0);
	ck_assert_int_eq(write(fd, test_bad_pointer(), 8), 8);
	ck_assert_int_eq(lseek(fd, 100, SEEK_SET), 0);
	ck_assert_errno(tcgetpgrp(fd), ENOTTY);
	ck_assert_errno(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0), ENODEV);
	ck_assert_errno(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, fd, &event), EPERM);
}

TEST(zero_and_full_read_as_zeroes)
{
	enum { SIZE = 300000 };
	int zero = ck_assert_ok(open("/dev/zero", O_RDWR));
	int full = ck_assert_ok(open("/dev/full", O_RDWR));
	char *bytes = memset(test_alloc(SIZE), 1, SIZE);

	ck_assert_int_eq(read(full, bytes, 10), 10);
	ck_assert_int_eq(pread(zero, bytes + 10, SIZE - 10, 5), SIZE - 10);
	ck_assert(!memcmp(bytes, test_alloc(SIZE), SIZE));
	ck_assert_int_eq(read(zero, test_before_bad_pointer(4096), 8192), 4096);
	ck_assert_errno(read(zero, test_bad_pointer(), 1), EFAULT);
	ck_assert_int_eq(write(zero, "abc", 3), 3);
	ck_assert_errno(write(full, "abc", 3), ENOSPC);
}

TEST(zero_maps_as_anonymous_memory)
{
	int fd = ck_assert_ok(open("/dev/zero", O_RDWR));
	char *own = ck_assert_ok(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0));
	char *shared = ck_assert_ok(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
	pid_t child = ck_assert_ok(fork());

	if (!child) {
		*own = *shared = 1;
		_exit(0);
	}
	ck_assert_exits(child, 0);
	ck_assert_int_eq(*own, 0);
	ck_assert_int_eq(*shared, 1);
}

TEST(random_bytes_differ)
{
	enum { SIZE = 100000 };

	for (int i = 0; i < 2; i++) {
		int fd = ck_assert_ok(open(i ? "/dev/random" : "/dev/urandom", O_RDWR));
		char *bytes = test_alloc(SIZE);

		ck_assert_int_eq(read(fd, bytes, SIZE), SIZE);
		ck_assert_ptr_null(memmem(bytes + 1, SIZE - 1, bytes, 16));
		ck_assert_ptr_null(memmem(bytes, SIZE, test_alloc(16), 16));
		ck_assert_int_eq(write(fd, bytes, 64), 64);
		ck_assert_errno(read(fd, test_bad_pointer(), 1), EFAULT);
		ck_assert_errno(write(fd, test_bad_pointer(), 1), EFAULT);
	}
}

TEST(links_lead_to_descriptors)
{
	test_write_file("file", "text");

	int fd = ck_assert_ok(open("file", O_RDONLY));

	ck_assert_file(test_format("/dev/fd/%d", fd), "text");
	ck_assert_ok(dup2(fd, 0));
	ck_assert_file("/dev/stdin", "text");
}
