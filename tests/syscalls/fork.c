/* fork, vfork, clone, the wait family, pidfds, groups and sessions. */
#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <linux/kcmp.h>

#include "tests/harness/test.h"

#define STACK_BYTES (64 * 1024L)
#define BY_PIDFD    ((idtype_t)3)

static pid_t fork_exiting(int code)
{
	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(code);
	return child;
}

static pid_t fork_paused(void)
{
	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(pause());
	return child;
}

static char *new_stack(void)
{
	return (char *)test_alloc(STACK_BYTES) + STACK_BYTES;
}

TEST(child_has_its_own_ids_and_memory)
{
	static volatile int value = 1;
	pid_t parent = getpid(), child = ck_assert_ok(fork());

	if (!child) {
		value = 2;
		_exit(getppid() == parent && getpid() != parent && gettid() == getpid() ? 7 : 1);
	}
	ck_assert_exits(child, 7);
	ck_assert_int_eq(value, 1);
}

TEST(child_keeps_the_rounding_mode)
{
	unsigned mode = __builtin_ia32_stmxcsr() | 0x6000;

	__builtin_ia32_ldmxcsr(mode);

	pid_t child = fork();

	if (!child)
		_exit(__builtin_ia32_stmxcsr() != mode);
	ck_assert_exits(child, 0);
}

TEST(many_children_are_each_reaped_once)
{
	enum { COUNT = 200 };
	int sum = 0, status;

	for (int i = 0; i < COUNT; i++)
		fork_exiting(i % 100);
	for (int i = 0; i < COUNT; i++) {
		ck_assert_ok(wait(&status));
		sum += WEXITSTATUS(status);
	}
	ck_assert_int_eq(sum, 9900);
	ck_assert_errno(wait(&status), ECHILD);
}

TEST(children_killed_at_birth_are_reaped)
{
	for (int i = 0; i < 100; i++) {
		pid_t child = fork_paused();

		ck_assert_ok(kill(child, SIGKILL));
		ck_assert_killed(child, SIGKILL);
	}
}

TEST(wait_checks_its_arguments)
{
	pid_t child = fork_paused();
	siginfo_t info = { .si_pid = 1 };

	ck_assert_int_eq(waitpid(child, NULL, WNOHANG), 0);
	ck_assert_ok(waitid(P_PID, child, &info, WEXITED | WNOHANG));
	ck_assert_int_eq(info.si_pid, 0);
	ck_assert_errno(waitpid(child, NULL, WEXITED), EINVAL);
	ck_assert_errno(waitid(P_PID, child, &info, WNOHANG), EINVAL);
	ck_assert_errno(waitid(P_PID, 0, &info, WEXITED), EINVAL);
	ck_assert_errno(waitid((idtype_t)9, 0, &info, WEXITED), EINVAL);
	ck_assert_errno(waitpid(getpid(), NULL, 0), ECHILD);
	ck_assert_errno(waitpid(INT32_MIN, NULL, 0), ESRCH);
	kill(child, SIGTERM);
	ck_assert_errno(waitpid(child, test_bad_pointer(), 0), EFAULT);
	ck_assert_errno(waitpid(child, NULL, 0), ECHILD);
}

TEST(waitid_can_leave_the_zombie)
{
	pid_t child = fork_exiting(3);
	siginfo_t info;

	ck_assert_ok(waitid(P_ALL, 0, &info, WEXITED | WNOWAIT));
	ck_assert_int_eq(info.si_pid, child);
	ck_assert_int_eq(info.si_code, CLD_EXITED);
	ck_assert_int_eq(info.si_status, 3);
	ck_assert_int_eq(info.si_uid, getuid());
	ck_assert_ok(kill(child, 0));
	ck_assert_exits(child, 3);
	ck_assert_errno(kill(child, 0), ESRCH);
}

TEST(wait_gives_the_time_used)
{
	pid_t child = ck_assert_ok(fork());
	struct rusage usage;

	if (!child) {
		while (clock() < CLOCKS_PER_SEC / 50)
			continue;
		_exit(0);
	}
	ck_assert_int_eq(wait4(child, NULL, 0, &usage), child);
	timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
	ck_assert_int_ge(usage.ru_utime.tv_sec * 1000000 + usage.ru_utime.tv_usec, 19000);
}

TEST(ignoring_sigchld_leaves_no_zombie)
{
	signal(SIGCHLD, SIG_IGN);
	fork_exiting(0);
	ck_assert_errno(wait(NULL), ECHILD);
}

/* The child is no subreaper by birth. Once it is one, it is nearer than this process. */
TEST(the_nearest_subreaper_gets_an_orphan)
{
	ck_assert_ok(prctl(PR_SET_CHILD_SUBREAPER, 1));

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		int inherited = 1, reaped = 0;

		prctl(PR_GET_CHILD_SUBREAPER, &inherited);
		prctl(PR_SET_CHILD_SUBREAPER, 1);
		if (!fork())
			_exit(fork() < 0);
		while (wait(NULL) > 0)
			reaped++;
		_exit(inherited ? 100 : reaped);
	}
	ck_assert_exits(child, 2);
	ck_assert_errno(wait(NULL), ECHILD);
}

TEST(a_subreaper_inherits_orphans)
{
	ck_assert_ok(prctl(PR_SET_CHILD_SUBREAPER, 1));

	pid_t top = getpid(), child = ck_assert_ok(fork());
	int status;

	if (!child) {
		if (fork())
			_exit(0);
		while (getppid() != top)
			usleep(1000);
		_exit(9);
	}
	ck_assert_exits(child, 0);
	ck_assert_ok(wait(&status));
	ck_assert_int_eq(WEXITSTATUS(status), 9);
}

static volatile int shared_value;

static int set_shared_value(void *unused)
{
	usleep(10000);
	shared_value = (int)syscall(SYS_getpid);
	return 5;
}

TEST(vfork_shares_memory_and_holds_the_parent)
{
	pid_t child = ck_assert_ok(
		clone(set_shared_value, new_stack(), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));

	ck_assert_int_eq(shared_value, child);
	ck_assert_exits(child, 5);
}

TEST(clone_vm_shares_memory_and_runs_beside)
{
	pid_t child = ck_assert_ok(clone(set_shared_value, new_stack(), CLONE_VM | SIGCHLD, NULL));

	ck_assert_exits(child, 5);
	ck_assert_int_eq(shared_value, child);
}

TEST(vfork_without_vm_holds_the_parent)
{
	pid_t child = ck_assert_ok(clone(set_shared_value, new_stack(), CLONE_VFORK, NULL));
	int status;

	ck_assert_int_eq(shared_value, 0);
	ck_assert_errno(waitpid(child, &status, 0), ECHILD);
	ck_assert_int_eq(waitpid(child, &status, __WCLONE), child);
}

static int spin_until_alarm(void *unused)
{
	signal(SIGALRM, SIG_DFL);
	ualarm(10000, 0);
	while (!shared_value)
		continue;
	return 0;
}

TEST(parent_goes_on_after_its_vfork_child_is_killed)
{
	pid_t child = clone(spin_until_alarm, new_stack(), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);

	ck_assert_killed(child, SIGALRM);
}

static int kill_parent(void *unused)
{
	kill(getppid(), SIGKILL);
	usleep(10000);
	shared_value = 1;
	return 0;
}

static int vfork_again(void *stack)
{
	return clone(kill_parent, stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
}

TEST(the_middle_of_a_vfork_chain_can_die)
{
	pid_t child =
		clone(vfork_again, new_stack(), CLONE_VM | CLONE_VFORK | SIGCHLD, new_stack());

	ck_assert_killed(child, SIGKILL);
	while (!shared_value)
		usleep(1000);
}

static int close_descriptor(void *fd)
{
	return close(*(int *)fd);
}

TEST(clone_files_shares_descriptors)
{
	int fd = ck_assert_ok(open(".", O_RDONLY));

	ck_assert_exits(clone(close_descriptor, new_stack(), SIGCHLD, &fd), 0);
	ck_assert_ok(fcntl(fd, F_GETFD));
	ck_assert_exits(clone(close_descriptor, new_stack(), CLONE_FILES | SIGCHLD, &fd), 0);
	ck_assert_errno(fcntl(fd, F_GETFD), EBADF);
}

TEST(clone_checks_its_flags)
{
	struct clone_args args = { .exit_signal = 99 };

	ck_assert_errno(syscall(SYS_clone, CLONE_THREAD, 0, 0, 0, 0), EINVAL);
	ck_assert_errno(syscall(SYS_clone, CLONE_SIGHAND, 0, 0, 0, 0), EINVAL);
	ck_assert_errno(syscall(SYS_clone, CLONE_FS | CLONE_NEWNS, 0, 0, 0, 0), EINVAL);
	ck_assert_errno(syscall(SYS_clone, CLONE_PIDFD, 0, test_bad_pointer(), 0, 0), EFAULT);
	ck_assert_errno(wait(NULL), ECHILD);
	/* A container's profile may hide clone3. */
	if (syscall(SYS_clone3, &args, 8) < 0 && errno == ENOSYS)
		return;
	ck_assert_int_eq(errno, EINVAL);
	ck_assert_errno(syscall(SYS_clone3, &args, sizeof(args)), EINVAL);
	ck_assert_errno(syscall(SYS_clone3, &args, 1 << 20), E2BIG);
	ck_assert_errno(syscall(SYS_clone3, test_bad_pointer(), sizeof(args)), EFAULT);
}

TEST(posix_spawn_reports_a_missing_program)
{
	char *argv[] = { "sh", "-c", "exit 4", NULL };
	pid_t child;

	ck_assert_int_eq(posix_spawn(&child, "./missing", NULL, NULL, argv, environ), ENOENT);
	ck_assert_int_eq(posix_spawn(&child, "/bin/sh", NULL, NULL, argv, environ), 0);
	ck_assert_exits(child, 4);
}

TEST(a_pidfd_follows_its_process)
{
	pid_t child = fork_paused();
	struct pollfd end = { ck_assert_ok((int)syscall(SYS_pidfd_open, child, O_NONBLOCK)), POLLIN,
			      0 };
	siginfo_t info;

	ck_assert_int_eq(fcntl(end.fd, F_GETFD), FD_CLOEXEC);
	ck_assert_int_eq(poll(&end, 1, 0), 0);
	ck_assert_errno(waitid(BY_PIDFD, end.fd, &info, WEXITED), EAGAIN);
	ck_assert_ok(syscall(SYS_pidfd_send_signal, end.fd, SIGTERM, NULL, 0));
	ck_assert_int_eq(poll(&end, 1, -1), 1);
	ck_assert_ok(waitid(BY_PIDFD, end.fd, &info, WEXITED));
	ck_assert_int_eq(info.si_code, CLD_KILLED);
	ck_assert_int_eq(info.si_status, SIGTERM);
	ck_assert_errno(syscall(SYS_pidfd_send_signal, end.fd, SIGTERM, NULL, 0), ESRCH);
	ck_assert_errno(syscall(SYS_pidfd_open, child, 0), ESRCH);
	ck_assert_errno(syscall(SYS_pidfd_open, -1, 0), EINVAL);
}

TEST(a_folder_of_proc_takes_signals_as_a_pidfd_does)
{
	pid_t child = fork_paused();
	int fd = ck_assert_ok(open(test_format("/proc/%d", child), O_RDONLY));

	ck_assert_errno(syscall(SYS_pidfd_send_signal, openat(fd, "task", O_RDONLY), 0, NULL, 0),
			EBADF);
	ck_assert_ok(syscall(SYS_pidfd_send_signal, fd, SIGTERM, NULL, 0));
	ck_assert_killed(child, SIGTERM);
	ck_assert_errno(syscall(SYS_pidfd_send_signal, fd, SIGTERM, NULL, 0), ESRCH);
}

TEST(groups_take_signals_and_waits_together)
{
	pid_t leader = fork_paused(), member = fork_paused(), other = fork_paused();

	ck_assert_errno(setpgid(member, leader), EPERM);
	ck_assert_ok(setpgid(leader, 0));
	ck_assert_ok(setpgid(member, leader));
	ck_assert_int_eq(getpgid(member), leader);
	ck_assert_errno(setpgid(member, -1), EINVAL);
	ck_assert_errno(setpgid(getppid(), 0), ESRCH);
	ck_assert_ok(kill(-leader, SIGTERM));
	ck_assert_ok(waitpid(-leader, NULL, 0));
	ck_assert_ok(waitpid(-leader, NULL, 0));
	ck_assert_errno(waitpid(-leader, NULL, 0), ECHILD);
	ck_assert_errno(kill(-leader, 0), ESRCH);
	ck_assert_ok(kill(other, SIGKILL));
	ck_assert_int_eq(waitpid(0, NULL, 0), other);
}

TEST(only_a_follower_starts_a_session)
{
	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(setsid() == getpid() && getsid(0) == getpid() && getpgrp() == getpid() &&
		      setsid() == -1 && setpgid(0, getppid()) == -1 && errno == EPERM);
	ck_assert_exits(child, 1);
	ck_assert_errno(setsid(), EPERM);
}

TEST(a_stopped_group_is_hung_up_when_it_is_orphaned)
{
	int status;

	ck_assert_ok(prctl(PR_SET_CHILD_SUBREAPER, 1));
	if (!ck_assert_ok(fork())) {
		setsid();

		pid_t stopped = fork();

		if (!stopped) {
			setpgid(0, 0);
			raise(SIGSTOP);
			_exit(0);
		}
		_exit(waitpid(stopped, NULL, WUNTRACED) != stopped);
	}
	ck_assert_ok(wait(&status));

	int first = status;

	ck_assert_ok(wait(&status));
	ck_assert_int_eq(first + status, SIGHUP);
}

/* Docker's profile refuses the call. */
TEST_IF(kcmp_tells_what_is_shared, !syscall(SYS_kcmp, getpid(), getpid(), KCMP_VM, 0, 0))
{
	int ends[2];

	ck_assert_ok(pipe(ends));

	pid_t self = getpid(), child = ck_assert_ok(fork());

	if (!child)
		pause();
	ck_assert_int_eq(syscall(SYS_kcmp, self, child, KCMP_FILE, ends[0], ends[0]), 0);
	ck_assert_int_gt(syscall(SYS_kcmp, self, child, KCMP_FILE, ends[0], ends[1]), 0);
	ck_assert_int_eq(syscall(SYS_kcmp, self, child, KCMP_VM, 0, 0) +
				 syscall(SYS_kcmp, child, self, KCMP_VM, 0, 0),
			 3);
	ck_assert_errno(syscall(SYS_kcmp, self, child, KCMP_FILE, 999, 0), EBADF);
	ck_assert_errno(syscall(SYS_kcmp, self, child, 99, 0, 0), EINVAL);
	kill(child, SIGKILL);
	ck_assert_killed(child, SIGKILL);
}
