#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#include "tests/harness/test.h"

#define MILLISECOND 1000000L

static sigset_t block(int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return set;
}

static siginfo_t await(int signal)
{
	sigset_t set = block(signal);
	siginfo_t info;

	ck_assert_int_eq(sigwaitinfo(&set, &info), signal);
	return info;
}

static bool pending(int signal)
{
	sigset_t set;

	return !sigpending(&set) && sigismember(&set, signal);
}

static timer_t start_timer(clockid_t clock, struct sigevent event, long first, long interval)
{
	timer_t timer;

	ck_assert_ok(timer_create(clock, &event, &timer));
	ck_assert_ok(timer_settime(timer, 0, &(struct itimerspec){ { 0, interval }, { 0, first } },
				   NULL));
	return timer;
}

static const struct sigevent by_usr1 = { .sigev_notify = SIGEV_SIGNAL,
					 .sigev_signo = SIGUSR1,
					 .sigev_value.sival_int = 42 };

TEST(alarm_and_the_real_interval_timer_are_one)
{
	struct itimerval value;

	ck_assert_uint_eq(alarm(100), 0);
	ck_assert_ok(getitimer(ITIMER_REAL, &value));
	ck_assert(value.it_value.tv_sec > 50 && value.it_value.tv_sec <= 100);
	ck_assert_uint_gt(alarm(0), 50);
	ck_assert_ok(getitimer(ITIMER_REAL, &value));
	ck_assert(!timerisset(&value.it_value));

	block(SIGALRM);
	ck_assert_ok(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 1 } }, NULL));
	for (int i = 0; i < 3; i++)
		ck_assert_int_eq(await(SIGALRM).si_code, SI_KERNEL);
	ck_assert_ok(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, &value));
	ck_assert_int_eq(value.it_interval.tv_usec, 2000);
}

TEST(processor_timers_run_only_while_the_process_does)
{
	const struct itimerval value = { .it_value = { 0, 50000 } };

	block(SIGPROF);
	block(SIGVTALRM);
	block(SIGUSR1);
	ck_assert_ok(setitimer(ITIMER_PROF, &value, NULL));
	ck_assert_ok(setitimer(ITIMER_VIRTUAL, &value, NULL));
	start_timer(CLOCK_PROCESS_CPUTIME_ID, by_usr1, 50 * MILLISECOND, 0);
	usleep(100000);
	ck_assert(!pending(SIGPROF) && !pending(SIGVTALRM) && !pending(SIGUSR1));
	while (!pending(SIGPROF) || !pending(SIGVTALRM) || !pending(SIGUSR1)) {
		for (volatile int i = 0; i < 1000000; i++)
			continue;
	}
}

TEST(a_timer_sends_its_value_once)
{
	struct itimerspec left;

	block(SIGUSR1);

	timer_t timer = start_timer(CLOCK_MONOTONIC, by_usr1, MILLISECOND, 0);
	siginfo_t info = await(SIGUSR1);

	ck_assert_int_eq(info.si_code, SI_TIMER);
	ck_assert_int_eq(info.si_value.sival_int, 42);
	ck_assert_int_eq(info.si_overrun, 0);
	ck_assert_ok(timer_gettime(timer, &left));
	ck_assert(!left.it_value.tv_sec && !left.it_value.tv_nsec);

	/* A time in the past is due at once. */
	ck_assert_ok(
		timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){ { 0 }, { 0, 1 } }, NULL));
	await(SIGUSR1);
	ck_assert_ok(timer_delete(timer));
	ck_assert_errno(timer_delete(timer), EINVAL);
}

TEST(the_default_notice_is_sigalrm_with_the_id)
{
	int id;

	block(SIGALRM);
	ck_assert_ok(syscall(SYS_timer_create, CLOCK_REALTIME, NULL, &id));
	ck_assert_ok(syscall(SYS_timer_create, CLOCK_REALTIME, NULL, &id));
	ck_assert_ok(
		syscall(SYS_timer_settime, id, 0, &(struct itimerspec){ { 0 }, { 0, 1 } }, NULL));
	ck_assert_int_eq(await(SIGALRM).si_value.sival_int, id);
}

TEST(missed_periods_are_overruns)
{
	block(SIGUSR1);

	timer_t timer = start_timer(CLOCK_MONOTONIC, by_usr1, 1, MILLISECOND);

	usleep(30000);

	siginfo_t info = await(SIGUSR1);

	ck_assert_int_ge(info.si_overrun, 29);
	ck_assert_int_eq(timer_getoverrun(timer), info.si_overrun);

	ck_assert_ok(timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){ { 0, 1 }, { 0, 1 } },
				   NULL));
	ck_assert_int_eq(await(SIGUSR1).si_overrun, INT32_MAX);
}

TEST(a_timer_outlasts_an_ignored_signal)
{
	signal(SIGUSR1, SIG_IGN);
	start_timer(CLOCK_MONOTONIC, by_usr1, 1, MILLISECOND);
	usleep(10000);
	block(SIGUSR1);
	signal(SIGUSR1, SIG_DFL);
	await(SIGUSR1);
}

TEST(a_silent_timer_still_counts_down)
{
	const struct sigevent silent = { .sigev_notify = SIGEV_NONE };
	timer_t periodic = start_timer(CLOCK_MONOTONIC, silent, 1, 900 * MILLISECOND);
	timer_t once = start_timer(CLOCK_MONOTONIC, silent, 1, 0);
	struct itimerspec left;

	usleep(2000);
	ck_assert_ok(timer_gettime(periodic, &left));
	ck_assert(left.it_value.tv_nsec > 0 && left.it_value.tv_nsec <= 900 * MILLISECOND);
	ck_assert_ok(timer_gettime(once, &left));
	ck_assert_int_eq(left.it_value.tv_nsec, 0);
}

static void post(union sigval value)
{
	sem_post(value.sival_ptr);
}

/* The C library builds SIGEV_THREAD on SIGEV_THREAD_ID. */
TEST(a_timer_can_name_a_thread)
{
	static sem_t fired;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD,
				  .sigev_notify_function = post,
				  .sigev_value.sival_ptr = &fired };
	timer_t timer;

	sem_init(&fired, 0, 0);
	start_timer(CLOCK_MONOTONIC, event, MILLISECOND, 0);
	ck_assert_ok(sem_wait(&fired));

	event = (struct sigevent){ .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1 };
	event._sigev_un._tid = getppid();
	ck_assert_errno(timer_create(CLOCK_MONOTONIC, &event, &timer), EINVAL);
}

TEST(fork_drops_timers_and_exec_keeps_only_interval_timers)
{
	block(SIGUSR1);
	alarm(100);

	timer_t timer = start_timer(CLOCK_MONOTONIC, by_usr1, 0, 0);
	pid_t child = ck_assert_ok(fork());

	if (!child) {
		if (alarm(0) || timer_getoverrun(timer) != -1)
			_exit(1);
		start_timer(CLOCK_MONOTONIC, (struct sigevent){ .sigev_signo = SIGUSR2 },
			    700 * MILLISECOND, 0);
		alarm(1);
		execl("/bin/sleep", "sleep", "30", NULL);
		_exit(2);
	}
	ck_assert_killed(child, SIGALRM);
}

TEST(bad_arguments)
{
	struct itimerspec value = { .it_value = { 0, -1 } };
	struct sigevent event = { .sigev_signo = 65 };
	int id;

	ck_assert_errno(syscall(SYS_getitimer, 3, &value), EINVAL);
	ck_assert_errno(getitimer(ITIMER_REAL, test_bad_pointer()), EFAULT);
	ck_assert_errno(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000000 }, { 0 } }, NULL),
			EINVAL);
	ck_assert_errno(syscall(SYS_timer_create, 99, NULL, &id), EINVAL);
	ck_assert_errno(syscall(SYS_timer_create, CLOCK_MONOTONIC_RAW, NULL, &id), EOPNOTSUPP);
	ck_assert_errno(syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &id), EINVAL);
	ck_assert_errno(syscall(SYS_timer_create, CLOCK_MONOTONIC, test_bad_pointer(), &id),
			EFAULT);
	ck_assert_errno(syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, test_bad_pointer()),
			EFAULT);
	ck_assert_ok(syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, &id));
	ck_assert_errno(syscall(SYS_timer_settime, id, 0, &value, NULL), EINVAL);
	ck_assert_errno(syscall(SYS_timer_settime, id, 0, NULL, NULL), EINVAL);
	ck_assert_errno(syscall(SYS_timer_gettime, id, test_bad_pointer()), EFAULT);
	ck_assert_errno(syscall(SYS_timer_gettime, -1, &value), EINVAL);
}

/* In a child, since Check needs a timer of its own. */
TEST(timers_count_as_pending_signals)
{
	pid_t child = ck_assert_ok(fork());
	timer_t timer;

	if (!child) {
		setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){ 0, 0 });
		_exit(timer_create(CLOCK_MONOTONIC, NULL, &timer) ? errno : 0);
	}
	ck_assert_exits(child, EAGAIN);
}
