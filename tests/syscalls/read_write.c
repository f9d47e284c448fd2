#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "tests/syscalls/kernel.h"
#include "tests/syscalls/streams.h"

static off_t size_of(int fd)
{
	struct stat status;

	ck_assert_ok(fstat(fd, &status));
	return status.st_size;
}

TEST(offsets_leave_the_position_alone)
{
	int fd = open_with("f", "0123456789", O_RDWR);
	char text[8] = "";

	ck_assert(put(fd, "ab"));
	ck_assert_int_eq(pwrite(fd, "XY", 2, 9), 2);
	ck_assert_int_eq(pread(fd, text, 7, 8), 3);
	ck_assert_str_eq(text, "8XY");
	ck_assert_int_eq(pread(fd, text, 7, 100), 0);
	ck_assert_str_eq(get(fd), "2345678XY");
	ck_assert_str_eq(get(fd), "");
}

TEST(append_goes_to_the_end_even_with_an_offset)
{
	int fd = open_with("f", "a", O_RDWR | O_APPEND), other = open("f", O_WRONLY | O_APPEND);

	ck_assert(put(other, "b") && put(fd, "c"));
	ck_assert_int_eq(lseek(fd, 0, SEEK_CUR), 3);
	ck_assert_int_eq(pwrite(fd, "d", 1, 0), 1);
	ck_assert_int_eq(lseek(fd, 0, SEEK_CUR), 3);
	ck_assert_file("f", "abcd");
}

TEST(access_modes_and_kinds)
{
	int reader = open_with("f", "text", O_RDONLY), writer = open("f", O_WRONLY);
	struct ends pipe = make_pipe(0);
	char byte = 0;

	ck_assert_errno(write(reader, &byte, 0), EBADF);
	ck_assert_errno(read(writer, &byte, 0), EBADF);
	ck_assert_errno(read(open(".", O_RDONLY), &byte, 1), EISDIR);
	ck_assert_errno(pread(pipe.in, &byte, 1, 0), ESPIPE);
	ck_assert_errno(pwrite(pipe.in, &byte, 1, 0), ESPIPE);
	ck_assert_errno(pread(NO_FD, &byte, 1, -1), EINVAL);
	ck_assert_errno(pread(reader, &byte, 1, INT64_MAX), EINVAL);
	ck_assert_errno(pwrite(writer, &byte, 1, INT64_MAX), EINVAL);
}

TEST(bad_buffers)
{
	int fd = open_with("f", "0123456789", O_RDWR);

	ck_assert_errno(read(fd, test_bad_pointer(), 4), EFAULT);
	ck_assert_errno(write(fd, test_bad_pointer(), 4), EFAULT);
	ck_assert_errno(syscall(SYS_read, fd, test_alloc(16), SIZE_MAX), EFAULT);
	ck_assert_errno(syscall(SYS_write, fd, -4096L, 1), EFAULT);
	ck_assert_int_eq(read(fd, test_bad_pointer(), 0), 0);
	ck_assert_int_eq(lseek(fd, 0, SEEK_CUR), 0);
	ck_assert_int_eq(read(fd, test_before_bad_pointer(3), 10), 3);
	ck_assert_str_eq(get(fd), "3456789");
	ck_assert_int_eq(read(fd, test_bad_pointer(), 4), 0);
}

TEST(writing_nothing_does_not_extend)
{
	int fd = open_with("f", "", O_RDWR);

	ck_assert_int_eq(pwrite(fd, "", 0, 100), 0);
	ck_assert_int_eq(size_of(fd), 0);
}

TEST(vectors)
{
	int fd = open_with("f", "", O_RDWR);
	char first[3] = "", second[8] = "";
	struct iovec out[] = { { "ab", 2 }, { NULL, 0 }, { "cde", 3 } };
	struct iovec in[] = { { NULL, 0 }, { first, 2 }, { second, 7 } };

	ck_assert_int_eq(writev(fd, out, 3), 5);
	ck_assert_int_eq(pwritev(fd, out, 1, 5), 2);
	ck_assert_int_eq(preadv(fd, in, 3, 1), 6);
	ck_assert_str_eq(first, "bc");
	ck_assert_str_eq(second, "deab");
	ck_assert_int_eq(readv(fd, in, 3), 2);
	ck_assert_str_eq(first, "ab");
}

TEST(the_longest_vector)
{
	static struct iovec vector[IOV_MAX + 1];
	int fd = open_with("f", "", O_RDWR);
	char *bytes = pattern(3L * IOV_MAX);

	for (size_t i = 0; i < IOV_MAX; i++)
		vector[i] = (struct iovec){ bytes + 3 * i, 3 };
	ck_assert_errno(writev(fd, vector, IOV_MAX + 1), EINVAL);
	ck_assert_int_eq(pwritev(fd, vector, IOV_MAX, 0), 3L * IOV_MAX);
	ck_assert(yields_pattern(fd, 3L * IOV_MAX));
}

TEST(bad_vectors)
{
	int fd = open_with("f", "0123456789", O_RDWR);
	char text[4];
	struct iovec half_bad[] = { { text, 4 }, { test_bad_pointer(), 4 } };
	struct iovec negative[] = { { text, 4 }, { text, SIZE_MAX } };

	ck_assert_int_eq(readv(fd, NULL, 0), 0);
	ck_assert_errno(readv(fd, test_bad_pointer(), 1), EFAULT);
	ck_assert_errno(syscall(SYS_readv, fd, half_bad, -1), EINVAL);
	ck_assert_errno(readv(fd, negative, 2), EINVAL);
	ck_assert_int_eq(readv(fd, half_bad, 2), 4);
}

TEST(flags_of_the_second_forms)
{
	int fd = open_with("f", "abc", O_RDWR);
	struct iovec vector = { test_format("XY"), 2 };

	ck_assert_int_eq(pwritev2(fd, &vector, 1, 0, RWF_APPEND | RWF_DSYNC), 2);
	ck_assert_int_eq(pwritev2(fd, &vector, 1, -1, 0), 2);
	ck_assert_file("f", "XYcXY");
	ck_assert_int_eq(preadv2(fd, &vector, 1, -1, 0), 2);
	ck_assert_str_eq(vector.iov_base, "cX");
	ck_assert_errno(preadv2(fd, &vector, 1, -2, 0), EINVAL);
	ck_assert_errno(preadv2(fd, &vector, 1, 0, 1 << 30), EOPNOTSUPP);
	ck_assert_errno(preadv2(make_pipe(0).in, &vector, 1, -1, RWF_NOWAIT),
			linux_before(6, 4) ? EOPNOTSUPP : EAGAIN);
}

TEST(seeking)
{
	int fd = open_with("f", "0123456789", O_RDWR);

	ck_assert_int_eq(lseek(fd, -3, SEEK_END), 7);
	ck_assert_int_eq(lseek(fd, -2, SEEK_CUR), 5);
	ck_assert_errno(lseek(fd, -6, SEEK_CUR), EINVAL);
	ck_assert_errno(lseek(fd, INT64_MAX, SEEK_CUR), EINVAL);
	ck_assert_errno(lseek(fd, 0, 5), EINVAL);
	ck_assert_errno(lseek(fd, 10, SEEK_DATA), ENXIO);
	ck_assert_errno(lseek(fd, 10, SEEK_HOLE), ENXIO);
	ck_assert_int_eq(lseek(fd, 0, SEEK_CUR), 5);
	ck_assert_int_eq(lseek(fd, 3, SEEK_DATA), 3);
	ck_assert_int_eq(lseek(fd, 3, SEEK_HOLE), 10);
	ck_assert_int_eq(lseek(fd, 12, SEEK_SET), 12);
	ck_assert(put(fd, "x"));
	ck_assert_mem_eq(test_read_file("f"), "0123456789\0\0x", 13);
	ck_assert_errno(lseek(make_pipe(0).in, 0, SEEK_CUR), ESPIPE);
}

TEST(the_limit_on_file_size)
{
	const off_t limit = 1 << 20; /* well above what the test library writes */
	int fd = open_with("f", "", O_RDWR);

	block_signal(SIGXFSZ);
	limit_resource(RLIMIT_FSIZE, limit);
	ck_assert_int_eq(pwrite(fd, "abcdef", 6, limit - 2), 2);
	ck_assert(!signal_is_pending(SIGXFSZ));
	ck_assert_errno(pwrite(fd, "a", 1, limit), EFBIG);
	ck_assert(signal_is_pending(SIGXFSZ));
	ck_assert_errno(fallocate(fd, 0, 0, limit + 1), EFBIG);
	ck_assert_int_eq(size_of(fd), limit);
}

TEST(only_root_writes_and_keeps_set_id_bits)
{
	int fd = open_with("f", "", O_RDWR);
	struct stat status;

	ck_assert_ok(fchmod(fd, 06755));
	ck_assert(put(fd, "x"));
	ck_assert_ok(fstat(fd, &status));
	ck_assert_int_eq(status.st_mode & 07777, geteuid() ? 0755 : 06755);
}

TEST(allocating)
{
	int fd = open_with("f", "abcdef", O_RDWR);

	ck_assert_ok(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, 100));
	ck_assert_int_eq(size_of(fd), 6);
	ck_assert_ok(fallocate(fd, 0, 50, 50));
	ck_assert_int_eq(size_of(fd), 100);
	ck_assert_ok(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 1, 2));
	ck_assert_mem_eq(test_read_file("f"), "a\0\0def\0", 7);
	ck_assert_errno(fallocate(fd, 0, 0, 0), EINVAL);
	ck_assert_errno(fallocate(fd, 0, -1, 1), EINVAL);
	ck_assert_errno(fallocate(fd, 0, INT64_MAX, 1), EFBIG);
	ck_assert_errno(fallocate(fd, FALLOC_FL_PUNCH_HOLE, 0, 1), EOPNOTSUPP);
	ck_assert_errno(fallocate(fd, 1 << 20, 0, 1), EOPNOTSUPP);
	ck_assert_errno(fallocate(open("f", O_RDONLY), 0, 0, 1), EBADF);
	ck_assert_errno(fallocate(make_pipe(0).out, 0, 0, 1), ESPIPE);
}

TEST(advice)
{
	int fd = open_with("f", "abcdef", O_RDWR);
	struct ends pipe = make_pipe(0);

	ck_assert_int_eq(posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL), 0);
	ck_assert_int_eq(posix_fadvise(fd, 0, 0, 99), EINVAL);
	ck_assert_int_eq(posix_fadvise(fd, 0, -1, POSIX_FADV_NORMAL), EINVAL);
	ck_assert_int_eq(posix_fadvise(pipe.in, 0, 0, POSIX_FADV_NORMAL), ESPIPE);
	ck_assert_ok(readahead(fd, 0, 6));
	ck_assert_errno(readahead(pipe.in, 0, 6), EINVAL);
	ck_assert_errno(readahead(pipe.out, 0, 6), EBADF);
	ck_assert_ok(sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER));
	ck_assert_errno(sync_file_range(fd, 0, 0, 8), EINVAL);
	ck_assert_errno(sync_file_range(fd, INT64_MAX, 1, 0), EINVAL);
	ck_assert_errno(sync_file_range(pipe.out, 0, 0, 0), ESPIPE);
}
