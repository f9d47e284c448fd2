/* Helpers for the tests that trace a child. */
#ifndef TESTS_SYSCALLS_TRACING_H
#define TESTS_SYSCALLS_TRACING_H

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "tests/harness/test.h"

#define CALL_STOP		  (SIGTRAP | 0x80)
#define EVENT_STOP(event, signal) ((event) << 8 | (signal))
#define EVENT(name)		  EVENT_STOP(PTRACE_EVENT_##name, SIGTRAP)

static inline long trace(int request, pid_t pid, long address, long data)
{
	return syscall(SYS_ptrace, request, pid, address, data);
}

/* The next stop's signal, with its event above it. */
static inline int next_stop(pid_t pid)
{
	int status;

	ck_assert_int_eq(waitpid(pid, &status, __WALL), pid);
	ck_assert_msg(WIFSTOPPED(status), "status %#x is no stop", status);
	return status >> 8;
}

static inline int resume_to_stop(pid_t pid, int request, int signal)
{
	ck_assert_ok(trace(request, pid, 0, signal));
	return next_stop(pid);
}

static inline int resume_to_end(pid_t pid, int signal)
{
	ck_assert_ok(trace(PTRACE_CONT, pid, 0, signal));
	return test_wait(pid);
}

/* As fork, but the parent finds the child traced and stopped, with these options. */
static inline pid_t fork_traced(long options)
{
	pid_t child = ck_assert_ok(fork());

	if (!child) {
		if (trace(PTRACE_TRACEME, 0, 0, 0) || kill(getpid(), SIGSTOP))
			_exit(99);
		return 0;
	}
	ck_assert_int_eq(next_stop(child), SIGSTOP);
	ck_assert_ok(trace(PTRACE_SETOPTIONS, child, 0, options | PTRACE_O_TRACESYSGOOD));
	return child;
}

static inline struct user_regs_struct regs_of(pid_t pid)
{
	struct user_regs_struct regs;

	ck_assert_ok(trace(PTRACE_GETREGS, pid, 0, (long)&regs));
	return regs;
}

static inline void set_regs(pid_t pid, struct user_regs_struct regs)
{
	ck_assert_ok(trace(PTRACE_SETREGS, pid, 0, (long)&regs));
}

static inline long event_message(pid_t pid)
{
	long message;

	ck_assert_ok(trace(PTRACE_GETEVENTMSG, pid, 0, (long)&message));
	return message;
}

static inline siginfo_t siginfo_of(pid_t pid)
{
	siginfo_t info;

	ck_assert_ok(trace(PTRACE_GETSIGINFO, pid, 0, (long)&info));
	return info;
}

static inline long peek(pid_t pid, unsigned long address)
{
	long word;

	ck_assert_ok(trace(PTRACE_PEEKDATA, pid, (long)address, (long)&word));
	return word;
}

/* Runs it to the entry of its next call `number`. */
static inline struct user_regs_struct run_to_call(pid_t pid, long number)
{
	for (;;) {
		ck_assert_int_eq(resume_to_stop(pid, PTRACE_SYSCALL, 0), CALL_STOP);

		struct user_regs_struct regs = regs_of(pid);

		if ((long)regs.orig_rax == number && (long)regs.rax == -ENOSYS)
			return regs;
	}
}

/* From the entry of a call to its exit. Gives its result. */
static inline long finish_call(pid_t pid)
{
	ck_assert_int_eq(resume_to_stop(pid, PTRACE_SYSCALL, 0), CALL_STOP);
	return (long)regs_of(pid).rax;
}

static inline char *status_of(pid_t pid)
{
	return test_read_file(test_format("/proc/%d/status", pid));
}

static inline void await_state(pid_t pid, char letter)
{
	const char *line = test_format("State:\t%c", letter);

	while (!strstr(status_of(pid), line))
		usleep(1000);
}

#endif
