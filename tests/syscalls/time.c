#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/syscalls/privilege.h"

#define MILLISECONDS(count) ((struct timespec){ (count) / 1000, (count) % 1000 * 1000000L })

static long nanoseconds(struct timespec time)
{
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static long now(clockid_t clock)
{
	struct timespec time;

	ck_assert_ok(clock_gettime(clock, &time));
	return nanoseconds(time);
}

TEST(the_calls_agree_with_the_vdso)
{
	const clockid_t clocks[] = { CLOCK_REALTIME,
				     CLOCK_MONOTONIC,
				     CLOCK_MONOTONIC_RAW,
				     CLOCK_REALTIME_COARSE,
				     CLOCK_MONOTONIC_COARSE,
				     CLOCK_BOOTTIME,
				     CLOCK_TAI,
				     CLOCK_PROCESS_CPUTIME_ID,
				     CLOCK_THREAD_CPUTIME_ID };
	struct timespec time, expected;
	struct timeval day;
	time_t seconds;

	for (size_t i = 0; i < sizeof(clocks) / sizeof(clocks[0]); i++) {
		long before = now(clocks[i]);

		ck_assert_ok(syscall(SYS_clock_gettime, clocks[i], &time));
		ck_assert(before <= nanoseconds(time) && nanoseconds(time) <= now(clocks[i]));
		ck_assert_ok(syscall(SYS_clock_getres, clocks[i], &time));
		ck_assert_ok(clock_getres(clocks[i], &expected));
		ck_assert_int_eq(nanoseconds(time), nanoseconds(expected));
	}
	long result = syscall(SYS_time, &seconds);

	ck_assert_int_eq(result, seconds);
	ck_assert_ok(syscall(SYS_gettimeofday, &day, NULL));
	ck_assert(seconds <= day.tv_sec && day.tv_sec <= now(CLOCK_REALTIME) / 1000000000L);
}

TEST(bad_arguments)
{
	struct timespec time = { 0, 1000000000 };

	ck_assert_errno(syscall(SYS_clock_gettime, 99, &time), EINVAL);
	ck_assert_errno(syscall(SYS_clock_gettime, -1, &time), EINVAL);
	ck_assert_errno(syscall(SYS_clock_gettime, CLOCK_REALTIME, test_bad_pointer()), EFAULT);
	ck_assert_ok(syscall(SYS_clock_getres, CLOCK_REALTIME, NULL));
	ck_assert_errno(syscall(SYS_gettimeofday, NULL, test_bad_pointer()), EFAULT);
	ck_assert_errno(syscall(SYS_time, test_bad_pointer()), EFAULT);
	ck_assert_errno(syscall(SYS_nanosleep, &time, NULL), EINVAL);
	ck_assert_errno(nanosleep(&(struct timespec){ -1, 0 }, NULL), EINVAL);
	ck_assert_errno(nanosleep(test_bad_pointer(), NULL), EFAULT);
	ck_assert_int_eq(clock_nanosleep(99, 0, &MILLISECONDS(1), NULL), EINVAL);
	ck_assert_int_eq(clock_nanosleep(CLOCK_MONOTONIC_RAW, 0, &MILLISECONDS(1), NULL), ENOTSUP);
}

TEST(clocks_cannot_be_set_without_privilege)
{
	struct timespec time;

	drop_caps();
	ck_assert_ok(clock_gettime(CLOCK_REALTIME, &time));
	ck_assert_errno(clock_settime(CLOCK_REALTIME, &time), EPERM);
	ck_assert_errno(syscall(SYS_settimeofday, NULL, NULL), EPERM);
}

TEST(processor_clocks_by_id)
{
	clockid_t clock;
	pid_t child = ck_assert_ok(fork());

	if (!child) {
		for (;;)
			continue;
	}
	ck_assert_int_eq(clock_getcpuclockid(child, &clock), 0);
	ck_assert_int_eq(clock_nanosleep(clock, 0, &MILLISECONDS(20), NULL), 0);
	ck_assert_int_ge(now(clock), 20000000);
	kill(child, SIGKILL);
	ck_assert_killed(child, SIGKILL);
	ck_assert_int_eq(clock_getcpuclockid(child, &clock), ESRCH);
	ck_assert_int_eq(pthread_getcpuclockid(pthread_self(), &clock), 0);
	ck_assert_int_gt(now(clock), 0);
}

TEST(sleeps_last_at_least_their_time)
{
	const clockid_t clocks[] = { CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME };

	for (size_t i = 0; i < sizeof(clocks) / sizeof(clocks[0]); i++) {
		long end = now(clocks[i]) + 5000000;

		ck_assert_int_eq(clock_nanosleep(clocks[i], 0, &MILLISECONDS(5), NULL), 0);
		ck_assert_int_ge(now(clocks[i]), end);
		end += 10000000;

		struct timespec until = { end / 1000000000L, end % 1000000000L };

		ck_assert_int_eq(clock_nanosleep(clocks[i], TIMER_ABSTIME, &until, NULL), 0);
		ck_assert_int_ge(now(clocks[i]), end);
		ck_assert_int_eq(clock_nanosleep(clocks[i], TIMER_ABSTIME, &until, NULL), 0);
	}
	ck_assert_ok(syscall(SYS_nanosleep, &MILLISECONDS(0), NULL));
}

static void do_nothing(int signal)
{
}

TEST(a_handler_cuts_a_sleep_short_even_with_sa_restart)
{
	const struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };
	const struct timespec for_ever = { INT64_MAX, 0 };
	struct timespec time = MILLISECONDS(50000);

	ck_assert_ok(sigaction(SIGALRM, &action, NULL));
	ualarm(10000, 10000);
	ck_assert_errno(nanosleep(&time, &time), EINTR);
	ck_assert(time.tv_sec > 20 && time.tv_sec < 50);
	ck_assert_errno(nanosleep(&time, test_bad_pointer()), EFAULT);
	ck_assert_errno(nanosleep(&for_ever, NULL), EINTR);
	ck_assert_int_eq(
		clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &for_ever, test_bad_pointer()),
		EINTR);
	ualarm(0, 0);
}

TEST(a_sleep_goes_on_after_a_stop)
{
	const long start = now(CLOCK_MONOTONIC);
	pid_t child = ck_assert_ok(fork());
	struct timespec time = MILLISECONDS(300);

	if (!child)
		_exit(nanosleep(&time, &time) ? 1 : 0);
	usleep(20000);
	kill(child, SIGSTOP);
	ck_assert_ok(waitid(P_PID, child, &(siginfo_t){ 0 }, WSTOPPED | WEXITED | WNOWAIT));
	kill(child, SIGCONT);
	ck_assert_exits(child, 0);
	ck_assert_int_ge(now(CLOCK_MONOTONIC) - start, 300000000);
}
