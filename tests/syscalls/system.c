#include <linux/ioprio.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "tests/syscalls/privilege.h"

TEST(uname_and_sysinfo)
{
	struct utsname names;
	struct sysinfo info;

	ck_assert_ok(uname(&names));
	ck_assert_str_eq(names.sysname, "Linux");
	ck_assert_str_eq(names.machine, "x86_64");
	ck_assert_file("/proc/sys/kernel/hostname", test_format("%s\n", names.nodename));
	ck_assert_file("/proc/sys/kernel/osrelease", test_format("%s\n", names.release));
	ck_assert_errno(uname(test_bad_pointer()), EFAULT);
	ck_assert_ok(sysinfo(&info));
	ck_assert(info.uptime > 0 && info.procs > 0 && info.totalram > info.freeram);
	ck_assert_errno(sysinfo(test_bad_pointer()), EFAULT);
	drop_caps();
	ck_assert_errno(sethostname(names.nodename, strlen(names.nodename)), EPERM);

	ck_assert_ok(personality(PER_LINUX32));
	ck_assert_int_eq(personality(0xffffffff), PER_LINUX32);
	ck_assert_ok(uname(&names));
	ck_assert_str_eq(names.machine, "i686");
}

TEST(getrandom_fills_all_of_a_buffer)
{
	const size_t size = 3 * 1024 * 1024 + 5;
	char *bytes = test_alloc(size), zeros[32] = { 0 };

	ck_assert_int_eq(syscall(SYS_getrandom, bytes, size, 0), size);
	ck_assert_ptr_null(memmem(bytes, size, zeros, sizeof(zeros)));
	ck_assert_int_eq(syscall(SYS_getrandom, NULL, 0, GRND_NONBLOCK), 0);
	ck_assert_int_eq(syscall(SYS_getrandom, test_before_bad_pointer(64), 128, 0), 64);
	ck_assert_errno(syscall(SYS_getrandom, test_bad_pointer(), 8, 0), EFAULT);
	ck_assert_errno(syscall(SYS_getrandom, bytes, 8, 8), EINVAL);
	ck_assert_errno(syscall(SYS_getrandom, bytes, 8, GRND_RANDOM | GRND_INSECURE), EINVAL);
}

TEST(prctl_keeps_settings)
{
	char name[16], *at_the_edge = test_before_bad_pointer(2);
	int value;

	ck_assert_ok(prctl(PR_SET_NAME, "a name that is far too long"));
	ck_assert_ok(prctl(PR_GET_NAME, name));
	ck_assert_str_eq(name, "a name that is ");
	memcpy(at_the_edge, "x", 2);
	ck_assert_ok(prctl(PR_SET_NAME, at_the_edge));
	ck_assert_errno(prctl(PR_SET_NAME, test_bad_pointer()), EFAULT);
	ck_assert_file("/proc/self/comm", "x\n");

	ck_assert_ok(prctl(PR_SET_CHILD_SUBREAPER, 5));
	ck_assert_ok(prctl(PR_GET_CHILD_SUBREAPER, &value));
	ck_assert_int_eq(value, 1);
	ck_assert_errno(prctl(PR_SET_PDEATHSIG, 65), EINVAL);
	ck_assert_errno(prctl(PR_SET_DUMPABLE, 2), EINVAL);
	ck_assert_errno(prctl(PR_SET_NO_NEW_PRIVS, 0, 0, 0, 0), EINVAL);
	ck_assert_ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	ck_assert_int_eq(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0), 1);
	ck_assert_ok(prctl(PR_SET_TIMERSLACK, 1234));
	ck_assert_int_eq(prctl(PR_GET_TIMERSLACK), 1234);
	ck_assert_errno(prctl(9999), EINVAL);
}

TEST(affinity_narrows_and_is_inherited)
{
	cpu_set_t cpus, one;
	unsigned cpu;

	ck_assert_ok(sched_getaffinity(0, sizeof(cpus), &cpus));
	ck_assert(CPU_ISSET(sched_getcpu(), &cpus));
	ck_assert_int_lt(sched_getcpu(), get_nprocs_conf());
	CPU_ZERO(&one);
	ck_assert_errno(sched_setaffinity(0, sizeof(one), &one), EINVAL);

	const int chosen = sched_getcpu();

	CPU_SET(chosen, &one);
	ck_assert_ok(sched_setaffinity(0, sizeof(one), &one));
	ck_assert_ok(syscall(SYS_getcpu, &cpu, NULL, NULL));
	ck_assert_int_eq(cpu, chosen);

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(sched_getaffinity(0, sizeof(cpus), &cpus) || !CPU_EQUAL(&cpus, &one));
	ck_assert_exits(child, 0);
	ck_assert_errno(syscall(SYS_sched_getaffinity, 0, 0, &cpus), EINVAL);
	ck_assert_errno(syscall(SYS_sched_getaffinity, 0, sizeof(cpus) - 1, &cpus), EINVAL);
	ck_assert_errno(sched_getaffinity(INT32_MAX, sizeof(cpus), &cpus), ESRCH);
	ck_assert_errno(sched_getaffinity(0, sizeof(cpus), test_bad_pointer()), EFAULT);
}

TEST(niceness_only_rises_without_privilege)
{
	drop_caps();
	ck_assert_ok(setrlimit(RLIMIT_NICE, &(struct rlimit){ 0, 0 }));
	ck_assert_ok(setpriority(PRIO_PGRP, 0, 100));
	ck_assert_int_eq(getpriority(PRIO_PROCESS, 0), 19);
	ck_assert_int_eq(getpriority(PRIO_PGRP, getpgrp()), 19);
	ck_assert_errno(setpriority(PRIO_PROCESS, 0, 18), EACCES);
	ck_assert_errno(getpriority(PRIO_PROCESS, INT32_MAX), ESRCH);
	ck_assert_errno(getpriority(3, 0), EINVAL);
}

TEST(policies)
{
	struct sched_param zero = { 0 }, one = { 1 };
	uint32_t attr[12] = { sizeof(attr), SCHED_OTHER, [4] = 19 };

	drop_caps();
	ck_assert_ok(setrlimit(RLIMIT_RTPRIO, &(struct rlimit){ 0, 0 }));
	ck_assert_int_eq(sched_get_priority_max(SCHED_FIFO), 99);
	ck_assert_int_eq(sched_get_priority_min(SCHED_RR), 1);
	ck_assert_int_eq(sched_get_priority_max(SCHED_OTHER), 0);
	ck_assert_errno(sched_get_priority_min(42), EINVAL);
	ck_assert_errno(sched_setscheduler(0, SCHED_FIFO, &one), EPERM);
	ck_assert_errno(sched_setscheduler(0, SCHED_FIFO, &zero), EINVAL);
	ck_assert_errno(sched_setparam(0, &one), EINVAL);
	ck_assert_errno(sched_getscheduler(-1), EINVAL);
	ck_assert_errno(sched_getparam(INT32_MAX, &one), ESRCH);
	ck_assert_ok(sched_setscheduler(0, SCHED_BATCH, &zero));
	ck_assert_int_eq(sched_getscheduler(0), SCHED_BATCH);
	ck_assert_ok(syscall(SYS_sched_setattr, 0, attr, 0));
	memset(attr, 0xff, sizeof(attr));
	ck_assert_ok(syscall(SYS_sched_getattr, 0, attr, sizeof(attr), 0));
	ck_assert(attr[1] == SCHED_OTHER && attr[4] == 19);
}

TEST(reset_on_fork_is_not_inherited)
{
	const struct sched_param zero = { 0 };

	ck_assert_ok(setpriority(PRIO_PROCESS, 0, 19));
	ck_assert_ok(sched_setscheduler(0, SCHED_BATCH | SCHED_RESET_ON_FORK, &zero));

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(sched_getscheduler(0) == SCHED_BATCH ? getpriority(PRIO_PROCESS, 0) : 1);
	ck_assert_exits(child, 19);
	ck_assert_int_eq(sched_getscheduler(0), SCHED_BATCH | SCHED_RESET_ON_FORK);
}

TEST(io_priority)
{
	const int low = IOPRIO_PRIO_VALUE(IOPRIO_CLASS_BE, 7);

	drop_caps();
	ck_assert_ok(syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, low));
	ck_assert_int_eq(syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, 0), low);
	ck_assert_errno(syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0,
				IOPRIO_PRIO_VALUE(IOPRIO_CLASS_RT, 0)),
			EPERM);
	ck_assert_errno(syscall(SYS_ioprio_get, 0, 0), EINVAL);
}
