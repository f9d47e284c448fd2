#include <sys/sendfile.h>
#include <sys/socket.h>

#include "tests/syscalls/streams.h"

#define BULK 5000000

static int open_pattern(size_t length)
{
	test_write_bytes("pattern", pattern(length), length);
	return ck_assert_ok(open("pattern", O_RDONLY));
}

TEST(sendfile_uses_the_offset_or_the_position)
{
	int in = open_with("in", "0123456789", O_RDONLY), out = open_with("out", "", O_WRONLY);
	off_t offset = 6;

	ck_assert_int_eq(sendfile(out, in, &offset, 100), 4);
	ck_assert_int_eq(offset, 10);
	ck_assert_int_eq(sendfile(out, in, &offset, 100), 0);
	ck_assert_int_eq(sendfile(out, in, NULL, 3), 3);
	ck_assert_int_eq(lseek(in, 0, SEEK_CUR), 3);
	ck_assert_file("out", "6789012");
}

TEST(sendfile_errors)
{
	int in = open_with("in", "text", O_RDONLY), out = open_with("out", "", O_WRONLY);
	struct ends pipe = make_pipe(0);

	ck_assert(put(pipe.out, "text"));
	ck_assert_errno(sendfile(in, in, NULL, 1), EBADF);
	ck_assert_errno(sendfile(out, out, NULL, 1), EBADF);
	ck_assert_errno(sendfile(out, in, test_bad_pointer(), 1), EFAULT);
	ck_assert_errno(sendfile(out, in, &(off_t){ -1 }, 1), EINVAL);
	ck_assert_errno(sendfile(out, pipe.in, &(off_t){ 0 }, 1), ESPIPE);
	ck_assert_errno(sendfile(out, pipe.in, NULL, 1), EINVAL);
	ck_assert_errno(sendfile(out, open(".", O_RDONLY), NULL, 1), EINVAL);
	ck_assert_errno(sendfile(open("out", O_WRONLY | O_APPEND), in, NULL, 1), EINVAL);
}

TEST(sendfile_to_a_full_pipe_takes_only_what_fits)
{
	struct ends pipe = make_pipe(O_NONBLOCK);
	int in = open_pattern(200000);

	ck_assert_int_eq(sendfile(pipe.out, in, NULL, 200000), 65536);
	ck_assert_errno(sendfile(pipe.out, in, NULL, 200000), EAGAIN);
	ck_assert_int_eq(lseek(in, 0, SEEK_CUR), 65536);
}

TEST(sendfile_to_a_blocking_socket_sends_all)
{
	int in = open_pattern(BULK), pair[2];
	off_t offset = 0;

	ck_assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));

	pid_t reader = in_child_soon(!close(pair[0]) && yields_pattern(pair[1], BULK));

	ck_assert_int_eq(sendfile(pair[0], in, &offset, 2L * BULK), BULK);
	ck_assert_int_eq(offset, BULK);
	close(pair[0]);
	ck_assert_exits(reader, 0);
}

TEST(copy_file_range_copies)
{
	int in = open_pattern(BULK), out = open_with("out", "", O_WRONLY);

	while (ck_assert_ok(copy_file_range(in, NULL, out, NULL, 1UL << 62, 0)))
		continue;
	ck_assert_int_eq(lseek(out, 0, SEEK_CUR), BULK);
	ck_assert(yields_pattern(open("out", O_RDONLY), BULK));
}

TEST(copy_file_range_within_one_file)
{
	int fd = open_with("f", "abcdef", O_RDWR);
	off_t from = 1, to = 5;

	ck_assert_int_eq(copy_file_range(fd, &from, fd, &to, 3, 0), 3);
	ck_assert_int_eq(from, 4);
	ck_assert_int_eq(to, 8);
	ck_assert_file("f", "abcdebcd");
	ck_assert_int_eq(lseek(fd, 0, SEEK_CUR), 0);
	ck_assert_errno(copy_file_range(fd, &(off_t){ 0 }, fd, &(off_t){ 2 }, 3, 0), EINVAL);
}

TEST(copy_file_range_errors)
{
	int in = open_with("in", "text", O_RDONLY), out = open_with("out", "", O_WRONLY);

	ck_assert_errno(copy_file_range(in, NULL, NO_FD, NULL, 1, 0), EBADF);
	ck_assert_errno(copy_file_range(out, NULL, in, NULL, 1, 0), EBADF);
	ck_assert_errno(copy_file_range(in, NULL, out, NULL, 1, 1), EINVAL);
	ck_assert_errno(copy_file_range(in, test_bad_pointer(), out, NULL, 1, 0), EFAULT);
	ck_assert_errno(copy_file_range(in, &(off_t){ 1 }, out, NULL, SIZE_MAX, 0), EOVERFLOW);
	ck_assert_errno(copy_file_range(in, NULL, make_pipe(0).out, NULL, 1, 0), EINVAL);
	ck_assert_errno(copy_file_range(open(".", O_RDONLY), NULL, out, NULL, 1, 0), EISDIR);
	ck_assert_errno(copy_file_range(in, NULL, open("out", O_WRONLY | O_APPEND), NULL, 1, 0),
			EBADF);
	ck_assert_errno(copy_file_range(open("/proc/self/stat", O_RDONLY), NULL, out, NULL, 9, 0),
			EXDEV);
}

TEST(splice_through_two_pipes)
{
	int in = open_with("in", "0123456789", O_RDONLY), out = open_with("out", "..", O_WRONLY);
	struct ends first = make_pipe(0), second = make_pipe(0);
	off_t from = 4, to = 1;

	ck_assert_int_eq(splice(in, &from, first.out, NULL, 100, 0), 6);
	ck_assert_int_eq(splice(first.in, NULL, second.out, NULL, 4, SPLICE_F_MOVE), 4);
	ck_assert_int_eq(splice(second.in, NULL, out, &to, 100, 0), 4);
	ck_assert_int_eq(from, 10);
	ck_assert_int_eq(to, 5);
	ck_assert_file("out", ".4567");
	ck_assert_str_eq(get(first.in), "89");
	ck_assert_errno(splice(second.in, NULL, out, NULL, 1, SPLICE_F_NONBLOCK), EAGAIN);
	close(second.out);
	ck_assert_int_eq(splice(second.in, NULL, out, NULL, 1, 0), 0);
}

static bool pump(int in, int out)
{
	ssize_t moved;

	while ((moved = splice(in, NULL, out, NULL, 100000, 0)) > 0)
		continue;
	return !moved;
}

TEST(splice_loses_nothing_when_outputs_block)
{
	struct ends first = make_pipe(0);
	pid_t pumps[3];
	int pair[2];

	pumps[0] = in_child(pump(open_pattern(BULK), first.out));
	close(first.out);
	ck_assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	pumps[1] = in_child(pump(first.in, pair[0]));
	close(pair[0]);

	struct ends last = make_pipe(0);

	pumps[2] = in_child(pump(pair[1], last.out));
	close(last.out);
	pause_briefly();
	ck_assert(yields_pattern(last.in, BULK));
	for (int i = 0; i < 3; i++)
		ck_assert_exits(pumps[i], 0);
}

TEST(a_failed_splice_leaves_the_input)
{
	struct ends in = make_pipe(0), out = make_pipe(0);

	ck_assert(put(in.out, "text"));
	fill(out.out);
	ck_assert_errno(splice(in.in, NULL, out.out, NULL, 4, SPLICE_F_NONBLOCK), EAGAIN);
	close(out.in);
	block_signal(SIGPIPE);
	ck_assert_errno(splice(in.in, NULL, out.out, NULL, 4, 0), EPIPE);
	ck_assert(signal_is_pending(SIGPIPE));
	ck_assert_str_eq(get(in.in), "text");
}

TEST(splice_errors)
{
	int fd = open_with("f", "text", O_RDWR);
	struct ends pipe = make_pipe(0);

	ck_assert_int_eq(splice(NO_FD, NULL, NO_FD, NULL, 0, 0), 0);
	ck_assert_errno(splice(fd, NULL, NO_FD, NULL, 1, 0), EBADF);
	ck_assert_errno(splice(fd, NULL, pipe.in, NULL, 1, 0), EBADF);
	ck_assert_errno(splice(fd, NULL, pipe.out, NULL, 1, 16), EINVAL);
	ck_assert_errno(splice(fd, NULL, open_with("g", "", O_WRONLY), NULL, 1, 0), EINVAL);
	ck_assert_errno(splice(pipe.in, NULL, pipe.out, NULL, 1, 0), EINVAL);
	ck_assert_errno(splice(pipe.in, &(off_t){ 0 }, fd, NULL, 1, 0), ESPIPE);
	ck_assert_errno(splice(fd, test_bad_pointer(), pipe.out, NULL, 1, 0), EFAULT);
	ck_assert_errno(splice(pipe.in, NULL, open("f", O_WRONLY | O_APPEND), NULL, 1, 0), EINVAL);
}

TEST(tee_copies_and_keeps)
{
	struct ends in = make_pipe(0), out = make_pipe(0);

	ck_assert_errno(tee(in.in, out.out, 9, SPLICE_F_NONBLOCK), EAGAIN);

	pid_t writer = in_child_soon(put(in.out, "text"));

	ck_assert_int_eq(tee(in.in, out.out, 9, 0), 4);
	ck_assert_str_eq(get(in.in), "text");
	ck_assert_str_eq(get(out.in), "text");
	ck_assert_errno(tee(in.in, in.out, 9, 0), EINVAL);
	ck_assert_errno(tee(in.in, open_with("f", "", O_WRONLY), 9, 0), EINVAL);
	ck_assert_exits(writer, 0);
}
