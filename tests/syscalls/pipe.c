#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "tests/syscalls/streams.h"

#define CAPACITY 65536
#define BULK	 3000000

TEST(bytes_flow_one_way_until_the_writer_closes)
{
	struct ends pipe = make_pipe(0);
	char byte;

	ck_assert_int_eq(read(pipe.in, &byte, 0), 0);
	ck_assert(put(pipe.out, "one") && put(pipe.out, "two"));
	ck_assert_errno(read(pipe.out, &byte, 1), EBADF);
	ck_assert_errno(write(pipe.in, "x", 1), EBADF);
	ck_assert_int_eq(unread_bytes(pipe.in), 6);
	ck_assert_int_eq(unread_bytes(pipe.out), 6);
	close(pipe.out);
	ck_assert_int_eq(events_of(pipe.in), POLLIN | POLLHUP);
	ck_assert_str_eq(get(pipe.in), "onetwo");
	ck_assert_int_eq(events_of(pipe.in), POLLHUP);
	ck_assert_int_eq(read(pipe.in, &byte, 1), 0);
}

TEST(creation)
{
	struct ends pipe = make_pipe(O_NONBLOCK | O_CLOEXEC);
	int next = lowest_free_fd(), fds[2];
	struct stat in, out;

	ck_assert_int_eq(fcntl(pipe.in, F_GETFL), O_RDONLY | O_NONBLOCK);
	ck_assert_int_eq(fcntl(pipe.out, F_GETFL), O_WRONLY | O_NONBLOCK);
	ck_assert_int_eq(fcntl(pipe.out, F_GETFD), FD_CLOEXEC);
	ck_assert_ok(fstat(pipe.in, &in));
	ck_assert_ok(fstat(pipe.out, &out));
	ck_assert_int_eq(in.st_mode, S_IFIFO | 0600);
	ck_assert_int_eq(in.st_uid, geteuid());
	ck_assert_int_eq(in.st_ino, out.st_ino);
	ck_assert_errno(pipe2(fds, O_APPEND), EINVAL);
	ck_assert_errno(syscall(SYS_pipe, test_bad_pointer()), EFAULT);
	ck_assert_int_eq(lowest_free_fd(), next);
}

TEST(writing_without_a_reader)
{
	struct ends pipe = make_pipe(0);

	close(pipe.in);
	ck_assert_int_eq(events_of(pipe.out), POLLOUT | POLLERR);
	ck_assert_int_eq(write(pipe.out, "", 0), 0);
	ck_assert_killed(in_child(put(pipe.out, "x")), SIGPIPE);
	block_signal(SIGPIPE);
	ck_assert_errno(write(pipe.out, "x", 1), EPIPE);
	ck_assert(signal_is_pending(SIGPIPE));
}

TEST(a_full_pipe_takes_small_writes_whole_or_not_at_all)
{
	struct ends pipe = make_pipe(O_NONBLOCK);
	char *bytes = pattern(2L * CAPACITY);

	ck_assert_errno(read(pipe.in, bytes, 1), EAGAIN);
	ck_assert_int_eq(write(pipe.out, bytes, 2L * CAPACITY), CAPACITY);
	ck_assert_errno(write(pipe.out, bytes, 1), EAGAIN);
	ck_assert(discard(pipe.in, PIPE_BUF - 1));
	ck_assert_int_eq(events_of(pipe.out), 0);
	ck_assert_errno(write(pipe.out, bytes, PIPE_BUF), EAGAIN);
	ck_assert(discard(pipe.in, 1));
	ck_assert_int_eq(events_of(pipe.out), POLLOUT);
	ck_assert_int_eq(write(pipe.out, bytes, 2L * PIPE_BUF), PIPE_BUF);
}

TEST(a_blocking_write_goes_on_to_the_end)
{
	struct ends pipe = make_pipe(0);
	char *bytes = pattern(BULK);
	struct iovec vector[] = { { bytes, 70001 }, { bytes + 70001, BULK - 70001 } };
	pid_t writer = in_child(writev(pipe.out, vector, 2) == BULK);

	close(pipe.out);
	ck_assert(yields_pattern(pipe.in, BULK));
	ck_assert_exits(writer, 0);
}

TEST(random_reads_and_writes_keep_the_order)
{
	struct ends pipe = make_pipe(O_NONBLOCK);
	char *sent = pattern(BULK), *received = test_alloc(BULK);
	size_t written = 0, got = 0;
	unsigned seed = 1;

	while (got < BULK) {
		size_t length = 1 + rand_r(&seed) % (1 << rand_r(&seed) % 17);
		bool writes = rand_r(&seed) % 2;
		size_t *done = writes ? &written : &got;

		length = length < BULK - *done ? length : BULK - *done;

		ssize_t moved = writes ? write(pipe.out, sent + written, length)
				       : read(pipe.in, received + got, length);

		if (moved > 0)
			*done += moved;
		else if (moved < 0 && errno != EAGAIN)
			ck_abort_msg("%s", strerror(errno));
	}
	ck_assert(memcmp(sent, received, BULK) == 0);
}

static bool write_records(int fd, int letter, size_t size, int count)
{
	char *record = memset(test_alloc(size), letter, size);

	while (count && write(fd, record, size) == (ssize_t)size)
		count--;
	return !count;
}

TEST(small_writes_do_not_interleave)
{
	const size_t record = 3001;
	struct ends pipe = make_pipe(0);
	pid_t writers[4];
	size_t size;

	for (int i = 0; i < 4; i++)
		writers[i] = in_child(write_records(pipe.out, 'a' + i, record, 100));
	close(pipe.out);

	const char *bytes = test_read_fd(pipe.in, &size);

	ck_assert_int_eq(size, record * 4 * 100);
	for (size_t at = 0; at < size; at += record)
		ck_assert(memcmp(bytes + at, bytes + at + 1, record - 1) == 0);
	for (int i = 0; i < 4; i++)
		ck_assert_exits(writers[i], 0);
}

TEST(signals_end_waits)
{
	struct ends pipe = make_pipe(0);
	char *bytes = pattern(BULK);

	start_interrupts(0);
	ck_assert_errno(read(pipe.in, bytes, 1), EINTR);
	ck_assert_int_eq(write(pipe.out, bytes, BULK), CAPACITY);
	ck_assert_errno(write(pipe.out, bytes, 1), EINTR);
}

TEST(a_read_restarts_but_a_begun_write_does_not)
{
	struct ends pipe = make_pipe(0);
	pid_t writer = in_child_soon(put(pipe.out, "late"));

	start_interrupts(SA_RESTART);
	ck_assert_str_eq(get(pipe.in), "late");
	ck_assert_int_eq(write(pipe.out, pattern(BULK), BULK), CAPACITY);
	ck_assert_exits(writer, 0);
}

TEST(a_blocked_writer_learns_that_the_reader_left)
{
	struct ends pipe = make_pipe(0);
	pid_t reader = in_child_soon(discard(pipe.in, 1));

	close(pipe.in);
	block_signal(SIGPIPE);
	ck_assert_int_eq(write(pipe.out, pattern(BULK), BULK), CAPACITY);
	ck_assert(signal_is_pending(SIGPIPE));
	ck_assert_exits(reader, 0);
}

static void *write_bulk(void *fd)
{
	return write(*(int *)fd, pattern(BULK), BULK) == BULK ? "all" : "less";
}

TEST(a_blocked_call_keeps_its_file_when_the_descriptor_is_replaced)
{
	struct ends pipe = make_pipe(0), other = make_pipe(0);
	pthread_t thread;
	void *result;

	ck_assert_int_eq(pthread_create(&thread, NULL, write_bulk, &pipe.out), 0);
	ck_assert_int_eq(poll(&(struct pollfd){ pipe.in, POLLIN, 0 }, 1, -1), 1);
	ck_assert_ok(dup2(other.out, pipe.out));
	ck_assert(discard(pipe.in, BULK));
	ck_assert_int_eq(pthread_join(thread, &result), 0);
	ck_assert_str_eq(result, "all");
	ck_assert_int_eq(events_of(pipe.in), POLLHUP);
	ck_assert_int_eq(unread_bytes(other.in), 0);
}

TEST(a_killed_reader_lets_go_of_its_end)
{
	struct ends pipe = make_pipe(0);
	pid_t reader = in_child(discard(pipe.in, 1));

	close(pipe.in);
	pause_briefly();
	ck_assert_ok(kill(reader, SIGKILL));
	ck_assert_killed(reader, SIGKILL);
	ck_assert_int_eq(events_of(pipe.out), POLLOUT | POLLERR);
}

TEST(bad_buffers_lose_nothing)
{
	struct ends pipe = make_pipe(0);

	ck_assert_errno(write(pipe.out, test_bad_pointer(), 4), EFAULT);
	ck_assert_errno(write(pipe.out, test_before_bad_pointer(2), 4), EFAULT);
	ck_assert(put(pipe.out, "text"));
	ck_assert_errno(read(pipe.in, test_bad_pointer(), 4), EFAULT);
	ck_assert_str_eq(get(pipe.in), "text");
}

TEST(capacity)
{
	struct ends pipe = make_pipe(0);

	ck_assert_int_eq(fcntl(pipe.in, F_GETPIPE_SZ), CAPACITY);
	ck_assert_int_eq(fcntl(pipe.in, F_SETPIPE_SZ, 0), 4096);
	ck_assert_int_eq(fill(pipe.out), 4096);
	ck_assert_int_eq(fcntl(pipe.out, F_SETPIPE_SZ, 100000), 131072);
	ck_assert_int_eq(fill(pipe.out), 131072 - 4096);
	ck_assert_errno(fcntl(pipe.out, F_SETPIPE_SZ, CAPACITY), EBUSY);
	ck_assert_errno(fcntl(pipe.out, F_SETPIPE_SZ, -1), EINVAL);
	if (geteuid())
		ck_assert_errno(fcntl(pipe.out, F_SETPIPE_SZ, 1 << 30), EPERM);
}

TEST(proc_reopens_a_pipe_from_either_end)
{
	struct ends pipe = make_pipe(0);
	char *name = test_format("/proc/self/fd/%d", pipe.in), target[64] = "";
	struct stat status;

	ck_assert_ok(fstat(pipe.in, &status));
	ck_assert_ok(readlink(name, target, sizeof(target) - 1));
	ck_assert_str_eq(target, test_format("pipe:[%lu]", status.st_ino));
	ck_assert(put(pipe.out, "a"));
	close(pipe.out);

	int reader = ck_assert_ok(open(name, O_RDONLY)); /* does not wait for a writer */

	ck_assert(put(ck_assert_ok(open(name, O_WRONLY)), "b"));
	ck_assert_str_eq(get(reader), "ab");
}

TEST(a_fifo_opened_without_waiting)
{
	ck_assert_ok(mkfifo("p", 0600));
	ck_assert_errno(open("p", O_WRONLY | O_NONBLOCK), ENXIO);
	ck_assert_errno(open("p", O_ACCMODE), EINVAL);

	int reader = ck_assert_ok(open("p", O_RDONLY | O_NONBLOCK));

	ck_assert_int_eq(events_of(reader), 0);
	ck_assert_str_eq(get(reader), "");

	int writer = ck_assert_ok(open("p", O_WRONLY | O_TRUNC));

	ck_assert(put(writer, "lost"));
	close(writer);
	ck_assert_int_eq(events_of(reader), POLLIN | POLLHUP);
	close(reader);
	ck_assert_int_eq(events_of(ck_assert_ok(open("p", O_RDWR))), POLLOUT);
}

TEST(fifo_opens_meet_in_either_order)
{
	ck_assert_ok(mkfifo("p", 0600));

	pid_t writer = in_child_soon(put(open("p", O_WRONLY), "first"));
	int fd = ck_assert_ok(open("p", O_RDONLY));

	ck_assert_str_eq(test_read_fd(fd, NULL), "first");
	ck_assert_exits(writer, 0);
	close(fd);

	pid_t reader = in_child_soon(strcmp(get(open("p", O_RDONLY)), "second") == 0);

	ck_assert(put(ck_assert_ok(open("p", O_WRONLY)), "second"));
	ck_assert_exits(reader, 0);
}

static bool visit_and_remove(const char *path)
{
	int fd;

	while ((fd = open(path, O_WRONLY | O_NONBLOCK)) < 0 && errno == ENXIO)
		usleep(1000);
	return !close(fd) && !unlink(path);
}

TEST(a_waiting_open_is_a_reader_and_a_brief_writer_ends_it)
{
	ck_assert_ok(mkfifo("p", 0600));

	pid_t writer = in_child(visit_and_remove("p"));

	ck_assert_str_eq(get(ck_assert_ok(open("p", O_RDONLY))), "");
	ck_assert_exits(writer, 0);
}

TEST(a_waiting_open_outlives_the_name)
{
	ck_assert_ok(mkfifo("p", 0600));
	ck_assert_ok(mkfifo("unrelated", 0600));

	int handle = ck_assert_ok(open("p", O_PATH));
	pid_t reader = in_child(strcmp(get(open("p", O_RDONLY)), "text") == 0);

	/* Long enough to be sure: nothing shows that an open waits without ending the wait. */
	usleep(500000);
	ck_assert_ok(rename("unrelated", "p"));
	ck_assert(put(open(test_format("/proc/self/fd/%d", handle), O_WRONLY), "text"));
	ck_assert_exits(reader, 0);
}

TEST(an_interrupted_open_leaves_no_reader)
{
	ck_assert_ok(mkfifo("p", 0600));
	start_interrupts(0);
	ck_assert_errno(open("p", O_RDONLY), EINTR);
	ck_assert_errno(open("p", O_WRONLY | O_NONBLOCK), ENXIO);
	ck_assert_errno(open("p", O_WRONLY), EINTR);
}

TEST(packets_keep_their_bounds)
{
	char *buffer = test_alloc(5000);
	int ends[2], count = 0;

	ck_assert_ok(pipe2(ends, O_DIRECT | O_NONBLOCK));
	ck_assert_int_eq(write(ends[1], "first", 5), 5);
	ck_assert_int_eq(write(ends[1], buffer, 5000), 5000);
	ck_assert_int_eq(read(ends[0], buffer, 2), 2);
	ck_assert_int_eq(read(ends[0], buffer, 5000), 4096);
	ck_assert_int_eq(read(ends[0], buffer, 5000), 904);
	while (write(ends[1], "x", 1) == 1)
		count++;
	ck_assert_int_eq(count, fcntl(ends[1], F_GETPIPE_SZ) / 4096);
}

TEST(vmsplice_moves_bytes_both_ways)
{
	char text[6] = "";
	const struct iovec in[] = { { "he", 2 }, { "llo", 3 } }, out = { text, 5 };
	int ends[2];

	ck_assert_ok(pipe(ends));
	ck_assert_errno(vmsplice(ends[0], &out, 1, SPLICE_F_NONBLOCK), EAGAIN);
	ck_assert_int_eq(vmsplice(ends[1], in, 2, 0), 5);
	ck_assert_int_eq(vmsplice(ends[0], &out, 1, 0), 5);
	ck_assert_str_eq(text, "hello");
	ck_assert_errno(vmsplice(open("/dev/null", O_WRONLY), in, 2, 0), EBADF);
}
