#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "tests/syscalls/streams.h"

#define MS 1000000L

static uint64_t read_count(int fd)
{
	uint64_t count;

	ck_assert_int_eq(read(fd, &count, sizeof(count)), sizeof(count));
	return count;
}

static int set_timer(int fd, int flags, struct timespec value, long interval)
{
	return timerfd_settime(fd, flags, &(struct itimerspec){ { 0, interval }, value }, NULL);
}

TEST(a_counter_adds_up_and_is_read_whole)
{
	int fd = ck_assert_ok(eventfd(3, EFD_NONBLOCK));
	uint64_t count;

	ck_assert_ok(eventfd_write(fd, 4));
	ck_assert_int_eq(events_of(fd), POLLIN | POLLOUT);
	ck_assert_int_eq(read_count(fd), 7);
	ck_assert_int_eq(events_of(fd), POLLOUT);
	ck_assert_errno(read(fd, &count, sizeof(count)), EAGAIN);
	ck_assert_ok(eventfd_write(fd, UINT64_MAX - 1));
	ck_assert_int_eq(events_of(fd), POLLIN);
	ck_assert_errno(eventfd_write(fd, 1), EAGAIN);
}

TEST(a_semaphore_gives_one_at_a_time)
{
	int fd = ck_assert_ok(eventfd(2, EFD_SEMAPHORE));

	ck_assert_int_eq(read_count(fd), 1);
	ck_assert_int_eq(read_count(fd), 1);
	ck_assert_int_eq(events_of(fd), POLLOUT);
}

TEST(a_counter_blocks_both_ways)
{
	int fd = ck_assert_ok(eventfd(0, 0));
	pid_t child = in_child_soon(!eventfd_write(fd, 5));

	ck_assert_int_eq(read_count(fd), 5);
	ck_assert_exits(child, 0);
	ck_assert_ok(eventfd_write(fd, UINT64_MAX - 1));
	child = in_child_soon(read_count(fd) == UINT64_MAX - 1);
	ck_assert_ok(eventfd_write(fd, 2));
	ck_assert_exits(child, 0);
	ck_assert_int_eq(read_count(fd), 2);
}

TEST(counter_errors)
{
	int fd = ck_assert_ok(eventfd(1, EFD_CLOEXEC));
	char bytes[64] = "";

	ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
	ck_assert_int_eq(fcntl(fd, F_GETFL), O_RDWR);
	ck_assert_errno(eventfd(0, 2), EINVAL);
	ck_assert_errno(read(fd, bytes, 7), EINVAL);
	ck_assert_errno(write(fd, bytes, 7), EINVAL);
	ck_assert_errno(eventfd_write(fd, UINT64_MAX), EINVAL);
	ck_assert_errno(write(fd, test_bad_pointer(), 8), EFAULT);
	ck_assert_errno(read(fd, test_bad_pointer(), 8), EFAULT);
	ck_assert_errno(pread(fd, bytes, 8, 0), ESPIPE);
	ck_assert_int_eq(lseek(fd, 5, SEEK_SET), 0);
	ck_assert_ok(readlink(test_format("/proc/self/fd/%d", fd), bytes, sizeof(bytes) - 1));
	ck_assert_str_eq(bytes, "anon_inode:[eventfd]");
}

TEST(a_timer_fires_once)
{
	int fd = ck_assert_ok(timerfd_create(CLOCK_MONOTONIC, 0));
	struct itimerspec setting;
	long start = now_ms();

	ck_assert_int_eq(events_of(fd), 0);
	ck_assert_ok(set_timer(fd, 0, (struct timespec){ 0, 20 * MS }, 0));
	ck_assert_int_eq(read_count(fd), 1);
	ck_assert_int_ge(now_ms() - start, 20);
	ck_assert_int_eq(events_of(fd), 0);
	ck_assert_ok(timerfd_gettime(fd, &setting));
	ck_assert(!setting.it_value.tv_sec && !setting.it_value.tv_nsec);
}

TEST(a_periodic_timer_counts_what_was_missed_and_goes_on)
{
	int fd = ck_assert_ok(timerfd_create(CLOCK_BOOTTIME, 0));
	long start = now_ms();

	ck_assert_ok(set_timer(fd, 0, (struct timespec){ 0, 2 * MS }, 2 * MS));
	pause_briefly();

	uint64_t count = read_count(fd);

	ck_assert_int_ge(count, PAUSE_MS / 2);
	ck_assert_int_eq(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, -1), 1);
	count += read_count(fd);
	ck_assert_int_le(count, (now_ms() - start) / 2 + 1);
}

TEST(absolute_times)
{
	int fd = ck_assert_ok(timerfd_create(CLOCK_REALTIME, 0));
	struct itimerspec setting;

	ck_assert_ok(set_timer(fd, TFD_TIMER_ABSTIME, (struct timespec){ 0, 1 }, 0));
	ck_assert_int_eq(read_count(fd), 1);
	ck_assert_ok(
		set_timer(fd, TFD_TIMER_ABSTIME, (struct timespec){ time(NULL) + 100, 0 }, MS));
	ck_assert_ok(timerfd_gettime(fd, &setting));
	ck_assert(setting.it_value.tv_sec > 30 && setting.it_value.tv_sec < 100);
	ck_assert_int_eq(setting.it_interval.tv_nsec, MS);
	ck_assert_ok(set_timer(fd, TFD_TIMER_ABSTIME, (struct timespec){ INT64_MAX, 0 }, 0));
	ck_assert_int_eq(events_of(fd), 0);
}

TEST(setting_a_timer_forgets_its_expirations)
{
	int fd = ck_assert_ok(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK));
	struct itimerspec old;
	uint64_t count;

	ck_assert_ok(set_timer(fd, 0, (struct timespec){ 0, 1 }, 0));
	ck_assert_int_eq(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, -1), 1);
	ck_assert_ok(set_timer(fd, 0, (struct timespec){ 100, 0 }, 0));
	ck_assert_errno(read(fd, &count, sizeof(count)), EAGAIN);
	ck_assert_ok(timerfd_settime(fd, 0, &(struct itimerspec){ 0 }, &old));
	ck_assert_int_gt(old.it_value.tv_sec, 30);
	ck_assert_ok(set_timer(fd, 0, (struct timespec){ 0, MS }, MS));
	ck_assert_ok(close(fd));
	pause_briefly();
}

TEST(timer_errors)
{
	int fd = ck_assert_ok(timerfd_create(CLOCK_MONOTONIC, 0));
	struct timespec soon = { 1, 0 };
	uint64_t count = 1;

	ck_assert_errno(timerfd_create(CLOCK_PROCESS_CPUTIME_ID, 0), EINVAL);
	ck_assert_errno(timerfd_create(CLOCK_MONOTONIC, 1), EINVAL);
	ck_assert_errno(set_timer(fd, 4, soon, 0), EINVAL);
	ck_assert_errno(set_timer(fd, 0, soon, 1000 * MS), EINVAL);
	ck_assert_errno(set_timer(fd, 0, (struct timespec){ -1, 0 }, 0), EINVAL);
	ck_assert_errno(set_timer(NO_FD, 0, soon, 0), EBADF);
	ck_assert_errno(set_timer(eventfd(0, 0), 0, soon, 0), EINVAL);
	ck_assert_errno(timerfd_settime(fd, 0, test_bad_pointer(), NULL), EFAULT);
	ck_assert_errno(timerfd_gettime(fd, test_bad_pointer()), EFAULT);
	ck_assert_errno(read(fd, &count, 4), EINVAL);
	ck_assert_errno(write(fd, &count, 8), EINVAL);
}
