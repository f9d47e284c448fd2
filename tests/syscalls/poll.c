#include <sys/select.h>

#include "tests/syscalls/streams.h"

static fd_set set_of(int fd)
{
	fd_set set;

	FD_ZERO(&set);
	FD_SET(fd, &set);
	return set;
}

TEST(poll_reports_each_entry)
{
	struct ends pipe = make_pipe(0);
	struct pollfd entries[] = {
		{ pipe.in, POLLIN, -1 },
		{ pipe.out, POLLIN | POLLWRNORM, -1 },
		{ -1, POLLIN, -1 },
		{ NO_FD, 0, -1 },
		{ open_with("f", "", O_RDONLY), POLLIN | POLLOUT | POLLPRI, -1 },
	};

	ck_assert_int_eq(poll(entries, 5, -1), 3);
	ck_assert_int_eq(entries[0].revents, 0);
	ck_assert_int_eq(entries[1].revents, POLLWRNORM);
	ck_assert_int_eq(entries[2].revents, 0);
	ck_assert_int_eq(entries[3].revents, POLLNVAL);
	ck_assert_int_eq(entries[4].revents, POLLIN | POLLOUT);
}

TEST(poll_wakes_for_the_last_of_many)
{
	struct ends quiet = make_pipe(0), pipe = make_pipe(0);
	pid_t writer = in_child_soon(put(pipe.out, "x"));
	struct pollfd entries[600];

	for (int i = 0; i < 600; i++)
		entries[i] = (struct pollfd){ i < 599 ? quiet.in : pipe.in, POLLRDNORM, 0 };
	ck_assert_int_eq(poll(entries, 600, -1), 1);
	ck_assert_int_eq(entries[599].revents, POLLRDNORM);
	ck_assert_exits(writer, 0);
}

TEST(poll_wakes_for_a_hang_up_that_nobody_asked_for)
{
	struct ends pipe = make_pipe(0);
	pid_t writer = in_child_soon(true);
	struct pollfd entry = { pipe.in, 0, 0 };

	close(pipe.out);
	ck_assert_int_eq(poll(&entry, 1, -1), 1);
	ck_assert_int_eq(entry.revents, POLLHUP);
	ck_assert_exits(writer, 0);
}

TEST(poll_waits_out_its_timeout)
{
	long start = now_ms();

	ck_assert_int_eq(poll(NULL, 0, 30), 0);
	ck_assert_int_ge(now_ms() - start, 30);
}

TEST(poll_errors)
{
	struct pollfd entry = { -1, 0, 0 };
	sigset_t mask = { 0 };

	ck_assert_errno(poll(test_bad_pointer(), 1, 0), EFAULT);
	ck_assert_errno(syscall(SYS_poll, &entry, 0x7fffffff, 0), EINVAL);
	ck_assert_errno(ppoll(&entry, 1, &(struct timespec){ 0, 1000000000 }, NULL), EINVAL);
	ck_assert_errno(ppoll(&entry, 1, &(struct timespec){ -1, 0 }, NULL), EINVAL);
	ck_assert_errno(syscall(SYS_ppoll, &entry, 1, test_bad_pointer(), NULL, 8), EFAULT);
	ck_assert_errno(syscall(SYS_ppoll, &entry, 1, NULL, test_bad_pointer(), 8), EFAULT);
	ck_assert_errno(syscall(SYS_ppoll, &entry, 1, NULL, &mask, 4), EINVAL);
}

TEST(handlers_end_these_waits_despite_restart)
{
	struct timeval left = { 100, 0 };

	start_interrupts(SA_RESTART);
	ck_assert_errno(poll(NULL, 0, -1), EINTR);
	ck_assert_errno(ppoll(NULL, 0, &(struct timespec){ INT64_MAX, 0 }, NULL), EINTR);
	ck_assert_errno(syscall(SYS_select, 0, NULL, NULL, NULL, &left), EINTR);
	ck_assert(left.tv_sec > 0 && left.tv_sec < 100);
}

TEST(a_stop_does_not_end_or_shorten_a_wait)
{
	long start = now_ms();
	pid_t child = in_child(!select(0, NULL, NULL, NULL, &(struct timeval){ 0, 300000 }) &&
			       now_ms() - start >= 300);

	for (int i = 0; i < 2; i++) {
		pause_briefly();
		ck_assert_ok(kill(child, SIGSTOP));
		pause_briefly();
		ck_assert_ok(kill(child, SIGCONT));
	}
	ck_assert_exits(child, 0);
}

TEST(the_mask_holds_during_the_call_only)
{
	struct pollfd ready = { make_pipe(0).out, POLLOUT, 0 };
	sigset_t none;

	sigemptyset(&none);
	signal(SIGUSR1, do_nothing);
	block_signal(SIGUSR1);
	raise(SIGUSR1);
	ck_assert_int_eq(ppoll(&ready, 1, NULL, &none), 1);
	ck_assert(signal_is_pending(SIGUSR1));
	ck_assert_errno(ppoll(NULL, 0, &(struct timespec){ 0 }, &none), EINTR);
	ck_assert(!signal_is_pending(SIGUSR1));
	raise(SIGUSR1);
	ck_assert(signal_is_pending(SIGUSR1));
	ck_assert_errno(pselect(0, NULL, NULL, NULL, NULL, &none), EINTR);
	ck_assert(!signal_is_pending(SIGUSR1));
}

TEST(the_time_left_is_written_back)
{
	struct ends pipe = make_pipe(0);
	pid_t writer = in_child_soon(put(pipe.out, "x"));
	struct timespec left = { 100, 0 };
	struct timeval brief = { 0, 20000 };

	ck_assert_int_eq(
		syscall(SYS_ppoll, &(struct pollfd){ pipe.in, POLLIN, 0 }, 1, &left, NULL, 8), 1);
	ck_assert(left.tv_sec > 0 && left.tv_sec < 100);
	ck_assert_int_eq(syscall(SYS_select, 0, NULL, NULL, NULL, &brief), 0);
	ck_assert(!brief.tv_sec && !brief.tv_usec);
	ck_assert_exits(writer, 0);
}

TEST(select_counts_bits_and_clears_the_rest)
{
	struct ends pipe = make_pipe(0);
	int file = ck_assert_ok(dup2(open_with("f", "", O_RDONLY), 200));
	fd_set in = set_of(pipe.in), out = set_of(pipe.out), except = set_of(file);

	FD_SET(file, &in);
	FD_SET(file, &out);
	FD_SET(file + 1, &in); /* beyond the count */
	ck_assert_int_eq(select(file + 1, &in, &out, &except, NULL), 3);
	ck_assert(FD_ISSET(file, &in) && FD_ISSET(file, &out) && FD_ISSET(pipe.out, &out));
	ck_assert(!FD_ISSET(pipe.in, &in) && !FD_ISSET(file, &except));

	in = set_of(pipe.in);
	ck_assert_int_eq(select(pipe.in + 1, &in, NULL, NULL, &(struct timeval){ 0, 1000 }), 0);
	ck_assert(!FD_ISSET(pipe.in, &in));
}

TEST(select_wakes_for_the_end_of_input_and_for_room)
{
	struct ends pipe = make_pipe(0);
	pid_t child = in_child_soon(true);
	fd_set set = set_of(pipe.in);

	close(pipe.out);
	ck_assert_int_eq(select(FD_SETSIZE, &set, NULL, NULL, NULL), 1);
	ck_assert_exits(child, 0);

	pipe = make_pipe(0);
	fill(pipe.out);
	child = in_child_soon(discard(pipe.in, 4096));
	set = set_of(pipe.out);
	ck_assert_int_eq(select(FD_SETSIZE, NULL, &set, NULL, NULL), 1);
	ck_assert_exits(child, 0);
}

TEST(select_errors)
{
	int closed = lowest_free_fd();
	fd_set set = set_of(closed);

	ck_assert_errno(select(closed + 1, &set, NULL, NULL, NULL), EBADF);
	ck_assert(FD_ISSET(closed, &set));
	ck_assert_errno(select(-1, NULL, NULL, NULL, NULL), EINVAL);
	ck_assert_errno(select(1, test_bad_pointer(), NULL, NULL, NULL), EFAULT);
	ck_assert_errno(syscall(SYS_select, 0, NULL, NULL, NULL, &(struct timeval){ 0, -1 }),
			EINVAL);
	ck_assert_errno(syscall(SYS_select, 0, NULL, NULL, NULL, test_bad_pointer()), EFAULT);
	ck_assert_errno(syscall(SYS_pselect6, 0, NULL, NULL, NULL, NULL, test_bad_pointer()),
			EFAULT);
}

TEST(select_reads_no_further_than_the_table)
{
	fd_set *set = test_before_bad_pointer(sizeof(fd_set));

	*set = set_of(make_pipe(0).out);
	ck_assert_int_eq(select(0x7fffffff, NULL, set, NULL, NULL), 1);
}
