#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/syscalls/privilege.h"

TEST(limits_can_fall_but_not_rise)
{
	struct rlimit limit = { 10, 20 }, old;

	drop_caps();
	ck_assert_ok(syscall(SYS_setrlimit, RLIMIT_LOCKS, &limit));
	ck_assert_ok(prlimit(0, RLIMIT_LOCKS, &(struct rlimit){ 15, 15 }, &old));
	ck_assert(old.rlim_cur == 10 && old.rlim_max == 20);
	ck_assert_errno(setrlimit(RLIMIT_LOCKS, &limit), EPERM);
	ck_assert_errno(setrlimit(RLIMIT_LOCKS, &(struct rlimit){ 9, 8 }), EINVAL);
	ck_assert_ok(syscall(SYS_getrlimit, RLIMIT_LOCKS, &old));
	ck_assert(old.rlim_cur == 15 && old.rlim_max == 15);
}

TEST(bad_arguments)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	struct rusage usage;

	ck_assert_errno(setrlimit(RLIMIT_NOFILE, &limit), EPERM);
	ck_assert_errno(syscall(SYS_getrlimit, RLIM_NLIMITS, &limit), EINVAL);
	ck_assert_errno(syscall(SYS_setrlimit, -1, &limit), EINVAL);
	ck_assert_errno(syscall(SYS_getrlimit, RLIMIT_CPU, test_bad_pointer()), EFAULT);
	ck_assert_errno(prlimit(0, RLIMIT_CPU, test_bad_pointer(), NULL), EFAULT);
	ck_assert_errno(prlimit(INT32_MAX, RLIMIT_CPU, NULL, &limit), ESRCH);
	ck_assert_errno(getrusage(2, &usage), EINVAL);
	ck_assert_errno(getrusage(RUSAGE_SELF, test_bad_pointer()), EFAULT);
	ck_assert_errno(syscall(SYS_times, test_bad_pointer()), EFAULT);
}

TEST(a_child_inherits_limits_and_can_be_given_others)
{
	struct rlimit limit = { 10, 20 };

	ck_assert_ok(setrlimit(RLIMIT_LOCKS, &limit));

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(pause());
	ck_assert_ok(prlimit(child, RLIMIT_LOCKS, &(struct rlimit){ 1, 2 }, &limit));
	ck_assert_uint_eq(limit.rlim_cur, 10);
	ck_assert_ok(prlimit(child, RLIMIT_LOCKS, NULL, &limit));
	ck_assert_uint_eq(limit.rlim_cur, 1);
	ck_assert_ok(getrlimit(RLIMIT_LOCKS, &limit));
	ck_assert_uint_eq(limit.rlim_cur, 10);
	kill(child, SIGKILL);
	ck_assert_killed(child, SIGKILL);
}

static void compute_until(clock_t end)
{
	while (clock() < end) {
		for (volatile int i = 0; i < 100000; i++)
			continue;
	}
}

static long milliseconds(const struct rusage *usage)
{
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000 +
	       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1000;
}

TEST(processor_time_is_counted_for_self_and_children)
{
	struct rusage usage;
	struct tms ticks;
	pid_t child = ck_assert_ok(fork());

	compute_until(CLOCKS_PER_SEC / 20);
	if (!child)
		_exit(0);
	ck_assert_ok(getrusage(RUSAGE_CHILDREN, &usage));
	ck_assert_int_eq(milliseconds(&usage), 0);
	ck_assert_exits(child, 0);
	ck_assert_ok(getrusage(RUSAGE_CHILDREN, &usage));
	ck_assert_int_ge(milliseconds(&usage), 30);
	ck_assert_ok(getrusage(RUSAGE_SELF, &usage));
	ck_assert_int_ge(milliseconds(&usage), 30);
	ck_assert_int_gt(usage.ru_maxrss, 0);
	times(&ticks);
	ck_assert_int_ge(ticks.tms_utime + ticks.tms_stime, 2);
	ck_assert_int_ge(ticks.tms_cutime + ticks.tms_cstime, 2);
}

TEST(peak_memory_is_passed_up_to_those_who_wait)
{
	enum { KIBS = 32 * 1024 };
	pid_t child = ck_assert_ok(fork());
	struct rusage usage;

	if (!child) {
		if (fork())
			_exit(wait(NULL) < 0);
		_exit(mmap(NULL, KIBS * 1024L, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED);
	}
	ck_assert_int_eq(wait4(child, NULL, 0, &usage), child);
	ck_assert_int_gt(usage.ru_maxrss, KIBS * 3 / 4);
	ck_assert_int_lt(usage.ru_maxrss, KIBS * 2L);
	ck_assert_ok(getrusage(RUSAGE_CHILDREN, &usage));
	ck_assert_int_gt(usage.ru_maxrss, KIBS * 3 / 4);
	ck_assert_ok(getrusage(RUSAGE_SELF, &usage));
	ck_assert_int_lt(usage.ru_maxrss, KIBS * 3 / 4);
}

TEST(an_inherited_processor_limit_sends_sigxcpu)
{
	ck_assert_ok(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }));
	ck_assert_ok(setrlimit(RLIMIT_CPU, &(struct rlimit){ 1, 5 }));

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		compute_until(3 * CLOCKS_PER_SEC);
		_exit(0);
	}
	ck_assert_killed(child, SIGXCPU);
}
