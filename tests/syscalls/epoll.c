#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "tests/syscalls/streams.h"

static int control(int epoll, int operation, int fd, uint32_t events)
{
	return epoll_ctl(epoll, operation, fd, &(struct epoll_event){ events, { .fd = fd } });
}

static int watching(int fd, uint32_t events)
{
	int epoll = ck_assert_ok(epoll_create1(0));

	ck_assert_ok(control(epoll, EPOLL_CTL_ADD, fd, events));
	return epoll;
}

/* The events of the only ready item, or 0. */
static uint32_t next_events(int epoll, int timeout)
{
	struct epoll_event events[2] = { 0 };

	ck_assert_int_le(ck_assert_ok(epoll_wait(epoll, events, 2, timeout)), 1);
	return events[0].events;
}

TEST(a_level_is_reported_while_it_lasts)
{
	struct ends pipe = make_pipe(0);
	int epoll = watching(pipe.in, EPOLLIN);
	pid_t writer = in_child_soon(put(pipe.out, "x"));

	ck_assert_int_eq(next_events(epoll, -1), EPOLLIN);
	ck_assert_int_eq(next_events(epoll, 0), EPOLLIN);
	ck_assert_int_eq(events_of(epoll), POLLIN);
	get(pipe.in);
	ck_assert_int_eq(events_of(epoll), 0);
	ck_assert_int_eq(next_events(epoll, 0), 0);
	ck_assert_exits(writer, 0);
	close(pipe.out);
	ck_assert_int_eq(next_events(epoll, 0), EPOLLHUP);
}

TEST(an_edge_is_reported_once_for_each_write)
{
	struct ends pipe = make_pipe(0);
	int epoll = watching(pipe.in, EPOLLIN | EPOLLET);

	for (int i = 0; i < 2; i++) {
		ck_assert(put(pipe.out, "xy"));
		ck_assert_int_eq(next_events(epoll, 0), EPOLLIN);
		ck_assert(discard(pipe.in, 1));
		ck_assert_int_eq(next_events(epoll, 0), 0);
	}
	ck_assert_ok(control(epoll, EPOLL_CTL_MOD, pipe.in, EPOLLIN | EPOLLET));
	ck_assert_int_eq(next_events(epoll, 0), EPOLLIN);
}

TEST(room_in_a_full_pipe_is_an_edge)
{
	struct ends pipe = make_pipe(0);
	int epoll = watching(pipe.out, EPOLLOUT | EPOLLET);

	ck_assert_int_eq(next_events(epoll, 0), EPOLLOUT);
	fill(pipe.out);
	ck_assert_int_eq(next_events(epoll, 0), 0);
	ck_assert(discard(pipe.in, 4096));
	ck_assert_int_eq(next_events(epoll, 0), EPOLLOUT);
}

TEST(one_shot_is_silent_until_modified)
{
	struct ends pipe = make_pipe(0);
	int epoll = watching(pipe.in, EPOLLIN | EPOLLONESHOT);

	ck_assert(put(pipe.out, "x"));
	ck_assert_int_eq(next_events(epoll, 0), EPOLLIN);
	close(pipe.out);
	ck_assert_int_eq(next_events(epoll, 0), 0);
	ck_assert_ok(control(epoll, EPOLL_CTL_MOD, pipe.in, EPOLLIN));
	ck_assert_int_eq(next_events(epoll, 0), EPOLLIN | EPOLLHUP);
}

TEST(an_item_lasts_as_long_as_its_file)
{
	int fd = eventfd(1, 0), copy = dup(fd), epoll = watching(fd, EPOLLIN);

	close(fd);
	ck_assert_int_eq(next_events(epoll, 0), EPOLLIN);
	ck_assert_errno(control(epoll, EPOLL_CTL_DEL, copy, 0), ENOENT);
	ck_assert_int_eq(eventfd(0, 0), fd);
	ck_assert_ok(control(epoll, EPOLL_CTL_ADD, fd, EPOLLIN));
	close(copy);
	ck_assert_int_eq(next_events(epoll, 0), 0);
	close(epoll);
	ck_assert_ok(eventfd_write(fd, 1));
}

TEST(many_ready_items_take_turns)
{
	enum { COUNT = 300, TURN = 100 };
	int epoll = ck_assert_ok(epoll_create(1));
	struct epoll_event events[COUNT + 1];
	bool seen[COUNT] = { false };

	for (uint64_t i = 0; i < COUNT; i++) {
		struct epoll_event event = { EPOLLIN, { .u64 = i << 40 } };

		ck_assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, eventfd(1, 0), &event));
	}
	ck_assert_int_eq(epoll_wait(epoll, events, COUNT + 1, 0), COUNT);
	for (int done = 0; done < COUNT; done += TURN)
		ck_assert_int_eq(epoll_wait(epoll, events + done, TURN, 0), TURN);
	for (int i = 0; i < COUNT; i++) {
		ck_assert(!seen[events[i].data.u64 >> 40]);
		seen[events[i].data.u64 >> 40] = true;
	}
}

TEST(a_bad_array_loses_no_event)
{
	int epoll = watching(eventfd(1, 0), EPOLLIN | EPOLLET);

	ck_assert_ok(control(epoll, EPOLL_CTL_ADD, eventfd(1, 0), EPOLLIN | EPOLLONESHOT));
	ck_assert_errno(epoll_wait(epoll, test_bad_pointer(), 2, 0), EFAULT);
	ck_assert_int_eq(epoll_wait(epoll, test_before_bad_pointer(16), 2, 0), 1);
	ck_assert_int_eq(next_events(epoll, 0), EPOLLIN);
	ck_assert_int_eq(next_events(epoll, 0), 0);
}

TEST(events_pass_through_nested_instances)
{
	struct ends pipe = make_pipe(0);
	int inner = watching(pipe.in, EPOLLIN), outer = watching(inner, EPOLLIN | EPOLLET);

	for (int i = 0; i < 2; i++) {
		pid_t writer = in_child_soon(put(pipe.out, "x"));

		ck_assert_int_eq(next_events(outer, -1), EPOLLIN);
		ck_assert_int_eq(next_events(inner, 0), EPOLLIN);
		get(pipe.in);
		ck_assert_exits(writer, 0);
	}
	close(inner);
	ck_assert(put(pipe.out, "x"));
	ck_assert_int_eq(next_events(outer, 0), 0);
}

TEST(loops_and_long_chains_are_refused)
{
	int chain[5] = { epoll_create1(0) }, other = epoll_create1(0);

	for (int i = 1; i < 5; i++)
		chain[i] = watching(chain[i - 1], EPOLLIN);
	ck_assert_errno(control(chain[0], EPOLL_CTL_ADD, chain[0], EPOLLIN), EINVAL);
	ck_assert_errno(control(chain[0], EPOLL_CTL_ADD, chain[1], EPOLLIN), ELOOP);
	ck_assert_errno(control(other, EPOLL_CTL_ADD, chain[4], EPOLLIN), ELOOP);
	ck_assert_errno(control(chain[0], EPOLL_CTL_ADD, other, EPOLLIN), ELOOP);
	ck_assert_ok(control(chain[4], EPOLL_CTL_ADD, chain[0], EPOLLIN));
}

TEST(exclusive_items)
{
	int fd = eventfd(0, 0), other = eventfd(0, 0);
	int epoll = watching(fd, EPOLLIN | EPOLLEXCLUSIVE);

	ck_assert_ok(eventfd_write(fd, 1));
	ck_assert_int_eq(next_events(epoll, 0), EPOLLIN);
	ck_assert_errno(control(epoll, EPOLL_CTL_MOD, fd, EPOLLIN), EINVAL);
	ck_assert_errno(control(epoll, EPOLL_CTL_ADD, other, EPOLLEXCLUSIVE | EPOLLONESHOT),
			EINVAL);
	ck_assert_errno(control(epoll, EPOLL_CTL_ADD, epoll_create1(0), EPOLLEXCLUSIVE), EINVAL);
}

TEST(a_waiter_sees_an_item_added_later)
{
	int epoll = epoll_create1(0), fd = eventfd(1, 0);
	pid_t adder = in_child_soon(!control(epoll, EPOLL_CTL_ADD, fd, EPOLLIN));

	ck_assert_int_eq(next_events(epoll, -1), EPOLLIN);
	ck_assert_exits(adder, 0);
}

TEST(timeouts_and_signals)
{
	int epoll = epoll_create1(0);
	struct epoll_event event;
	long start = now_ms();
	sigset_t none;

	ck_assert_int_eq(epoll_wait(epoll, &event, 1, 20), 0);
	ck_assert_int_eq(epoll_pwait2(epoll, &event, 1, &(struct timespec){ 0, 20000000 }, NULL),
			 0);
	ck_assert_int_ge(now_ms() - start, 40);
	sigemptyset(&none);
	block_signal(SIGALRM);
	start_interrupts(SA_RESTART);
	ck_assert_errno(epoll_pwait(epoll, &event, 1, -1, &none), EINTR);
	ck_assert_int_eq(epoll_wait(epoll, &event, 1, PAUSE_MS), 0);
}

TEST(errors)
{
	int fd = eventfd(0, 0), epoll = watching(fd, EPOLLIN);
	struct epoll_event event;

	ck_assert_int_eq(fcntl(epoll_create1(EPOLL_CLOEXEC), F_GETFD), FD_CLOEXEC);
	ck_assert_errno(epoll_create(0), EINVAL);
	ck_assert_errno(epoll_create1(O_NONBLOCK), EINVAL);
	ck_assert_errno(control(epoll, EPOLL_CTL_ADD, fd, EPOLLIN), EEXIST);
	ck_assert_errno(control(epoll, EPOLL_CTL_ADD, NO_FD, EPOLLIN), EBADF);
	ck_assert_errno(control(epoll, EPOLL_CTL_ADD, open(".", O_RDONLY), EPOLLIN), EPERM);
	ck_assert_errno(control(epoll, EPOLL_CTL_ADD, open_with("f", "", O_RDONLY), EPOLLIN),
			EPERM);
	ck_assert_errno(control(fd, EPOLL_CTL_ADD, epoll, EPOLLIN), EINVAL);
	ck_assert_errno(control(epoll, 9, fd, EPOLLIN), EINVAL);
	ck_assert_errno(epoll_ctl(epoll, EPOLL_CTL_MOD, fd, test_bad_pointer()), EFAULT);
	ck_assert_ok(epoll_ctl(epoll, EPOLL_CTL_DEL, fd, NULL));
	ck_assert_errno(control(epoll, EPOLL_CTL_MOD, fd, EPOLLIN), ENOENT);
	ck_assert_errno(syscall(SYS_epoll_wait, epoll, &event, 0, 0), EINVAL);
	ck_assert_errno(syscall(SYS_epoll_wait, epoll, &event, 0x7fffffff, 0), EINVAL);
	ck_assert_errno(epoll_wait(fd, &event, 1, 0), EINVAL);
	ck_assert_errno(epoll_wait(NO_FD, &event, 1, 0), EBADF);
	ck_assert_errno(epoll_pwait2(epoll, &event, 1, &(struct timespec){ 0, -1 }, NULL), EINVAL);
	ck_assert_errno(read(epoll, &event, sizeof(event)), EINVAL);
}
