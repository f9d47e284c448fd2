/* A guest's own seccomp filters: the checking of programs, their verdicts, and who inherits them. */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "tests/syscalls/tracing.h"

#define COUNT(array)  (sizeof(array) / sizeof((array)[0]))
#define LOAD(field)   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(value) BPF_STMT(BPF_RET | BPF_K, value)

static long install(struct sock_filter *steps, size_t count, unsigned flags)
{
	struct sock_fprog program = { count, steps };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		       ?: syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

static long judge_call(int number, uint32_t verdict, unsigned flags)
{
	struct sock_filter steps[] = {
		LOAD(nr),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		RETURN(verdict),
		RETURN(SECCOMP_RET_ALLOW),
	};

	return install(steps, COUNT(steps), flags);
}

/* 0 if getpgid is let through. */
static int refusal(void)
{
	return syscall(SYS_getpgid, 0) < 0 ? errno : 0;
}

static int status_under(uint32_t older, uint32_t newer)
{
	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(judge_call(SYS_getpgid, older, 0) || judge_call(SYS_getpgid, newer, 0)
			      ? 99
			      : refusal());
	return test_wait(child) & ~WCOREFLAG;
}

TEST(harshest_action_wins_and_then_the_newest)
{
	const uint32_t allow = SECCOMP_RET_ALLOW, fail = SECCOMP_RET_ERRNO;

	ck_assert_int_eq(status_under(allow, SECCOMP_RET_LOG), 0);
	ck_assert_int_eq(status_under(fail | EDOM, allow), EDOM << 8);
	ck_assert_int_eq(status_under(fail | EIO, fail | EDOM), EDOM << 8);
	ck_assert_int_eq(status_under(fail | EIO, SECCOMP_RET_TRACE), EIO << 8);
	ck_assert_int_eq(status_under(SECCOMP_RET_TRACE, allow), ENOSYS << 8);
	ck_assert_int_eq(status_under(SECCOMP_RET_USER_NOTIF, allow), ENOSYS << 8);
	ck_assert_int_eq(status_under(SECCOMP_RET_TRAP, fail | EIO), SIGSYS);
	ck_assert_int_eq(status_under(SECCOMP_RET_KILL_THREAD, fail | EIO), SIGSYS);
	ck_assert_int_eq(status_under(allow, SECCOMP_RET_KILL_PROCESS), SIGSYS);
	ck_assert_int_eq(status_under(allow, 0x12340000), SIGSYS);
}

TEST(any_errno_reaches_the_caller)
{
	static const int given[] = { 0, 512, 513, 514, 520, 4095, 5000 };

	for (size_t i = 0; i < COUNT(given); i++) {
		ck_assert_ok(judge_call(SYS_getpgid, SECCOMP_RET_ERRNO | given[i], 0));
		ck_assert_int_eq(refusal(), given[i] > 4095 ? 4095 : given[i]);
	}
}

TEST(bad_programs_are_refused)
{
	static const struct sock_filter bad[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 64),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 2),
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 0),
		BPF_STMT(BPF_LD | BPF_W | BPF_IND, 0),
		BPF_STMT(BPF_LD | BPF_MEM, 0),
		BPF_STMT(BPF_ST, 16),
		BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 0),
		BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, 3),
		BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 32),
		BPF_STMT(BPF_JMP | BPF_JA, 1),
		BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_X, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
		BPF_STMT(0x106, 0),
	};
	struct sock_filter no_end[] = { LOAD(nr) }, half_stored[] = {
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
		BPF_STMT(BPF_ST, 3),
		BPF_STMT(BPF_LDX | BPF_MEM, 3),
		RETURN(SECCOMP_RET_ALLOW),
	};

	for (size_t i = 0; i < COUNT(bad); i++) {
		struct sock_filter steps[] = { bad[i], RETURN(SECCOMP_RET_ALLOW) };

		ck_assert_msg(install(steps, 2, 0) == -1 && errno == EINVAL, "program %zu", i);
	}
	ck_assert_errno(install(no_end, 1, 0), EINVAL);
	ck_assert_errno(install(half_stored, COUNT(half_stored), 0), EINVAL);
	ck_assert_errno(install(no_end, 0, 0), EINVAL);
	ck_assert_errno(install(no_end, BPF_MAXINSNS + 1, 0), EINVAL);
	ck_assert_errno(install(test_bad_pointer(), 1, 0), EFAULT);
	ck_assert_errno(judge_call(0, SECCOMP_RET_ALLOW, 1U << 30), EINVAL);
	ck_assert_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL), EFAULT);
	ck_assert_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL), EINVAL);
	ck_assert_errno(syscall(SYS_seccomp, 99, 0, NULL), EINVAL);
	ck_assert_errno(prctl(PR_SET_SECCOMP, 3, NULL), EINVAL);
}

TEST_IF(filters_need_no_new_privs, geteuid() && !prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0))
{
	struct sock_filter allow = RETURN(SECCOMP_RET_ALLOW);
	struct sock_fprog program = { 1, &allow };

	ck_assert_errno(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), EACCES);
}

TEST(chains_are_bounded)
{
	struct sock_filter *steps = test_alloc(BPF_MAXINSNS * sizeof(*steps));
	int installed = 0;

	steps[BPF_MAXINSNS - 1] = (struct sock_filter)RETURN(SECCOMP_RET_ALLOW);
	while (installed < 9 && !install(steps, BPF_MAXINSNS, 0))
		installed++;
	ck_assert_int_eq(errno, ENOMEM);
	ck_assert_int_le(installed, 7);
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b)
{
	const uint32_t results[] = {
		[BPF_ADD >> 4] = a + b,	      [BPF_SUB >> 4] = a - b,	    [BPF_MUL >> 4] = a * b,
		[BPF_DIV >> 4] = a / b,	      [BPF_OR >> 4] = a | b,	    [BPF_AND >> 4] = a & b,
		[BPF_LSH >> 4] = a << b % 32, [BPF_RSH >> 4] = a >> b % 32, [BPF_NEG >> 4] = -a,
		[BPF_XOR >> 4] = a ^ b,
	};

	return results[operation >> 4];
}

/* Fails getpgid with EDOM if `operation` on two arguments gives the third. The fourth selects. */
static void install_calculation(unsigned operation)
{
	struct sock_filter steps[] = {
		LOAD(nr),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpgid, 0, 12),
		LOAD(args[4]),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, operation + 1, 0, 10),
		LOAD(args[2]),
		BPF_STMT(BPF_MISC | BPF_TAX, 0),
		LOAD(args[1]),
		BPF_STMT(BPF_ALU | operation | (operation == BPF_NEG ? 0 : BPF_X), 0),
		BPF_STMT(BPF_ST, 15),
		BPF_STMT(BPF_LDX | BPF_MEM, 15),
		LOAD(args[3]),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_X, 0, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_X, 0, 1, 0),
		RETURN(SECCOMP_RET_ERRNO | EDOM),
		BPF_STMT(BPF_LD | BPF_IMM, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};

	ck_assert_ok(install(steps, COUNT(steps), 0));
}

TEST(arithmetic_is_unsigned_and_32_bits_wide)
{
	static const unsigned operations[] = { BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_OR,
					       BPF_AND, BPF_LSH, BPF_RSH, BPF_NEG, BPF_XOR };
	uint32_t a = 1, b = 1;

	for (size_t i = 0; i < COUNT(operations); i++) {
		install_calculation(operations[i]);
		for (int round = 0; round < 20; round++) {
			a = a * 1664525 + 1013904223;
			b = (b * 22695477 + 1) >> round | 1;

			uint32_t right = calculate(operations[i], a, b);

			ck_assert_errno(syscall(SYS_getpgid, 0, a, b, right, operations[i] + 1),
					EDOM);
			ck_assert_ok(syscall(SYS_getpgid, 0, a, b, right + 1, operations[i] + 1));
		}
	}
}

static siginfo_t trapped;

static void answer_trap(int signal, siginfo_t *info, void *context)
{
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;

	trapped = *info;
	if (regs[REG_RAX] == SYS_getpgid && regs[REG_RIP] == (greg_t)info->si_call_addr)
		regs[REG_RAX] = 1234;
}

TEST(trap_lets_a_handler_answer)
{
	const struct sigaction action = { .sa_sigaction = answer_trap, .sa_flags = SA_SIGINFO };

	ck_assert_ok(sigaction(SIGSYS, &action, NULL));
	ck_assert_ok(judge_call(SYS_getpgid, SECCOMP_RET_TRAP | 7, 0));
	ck_assert_int_eq(getpgid(0), 1234);
	ck_assert_int_eq(trapped.si_code, 1);
	ck_assert_int_eq(trapped.si_errno, 7);
	ck_assert_int_eq(trapped.si_syscall, SYS_getpgid);
	ck_assert_int_eq(trapped.si_arch, AUDIT_ARCH_X86_64);
}

TEST(filters_pass_through_fork_and_execve)
{
	ck_assert_ok(judge_call(SYS_chdir, SECCOMP_RET_ERRNO | EDOM, 0));
	ck_assert_int_eq(prctl(PR_GET_SECCOMP), SECCOMP_MODE_FILTER);
	ck_assert_contains(status_of(getpid()), "Seccomp:\t2\n");

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(execl("/bin/sh", "sh", "-c", "cd / 2>/dev/null || exit 3", NULL));
	ck_assert_exits(child, 3);
}

/* A container's own filter rules strict mode out. */
TEST_IF(strict_mode_allows_four_calls, !prctl(PR_GET_SECCOMP))
{
	int out[2];

	ck_assert_ok(pipe(out));
	for (int last = 0; last < 2; last++) {
		pid_t child = ck_assert_ok(fork());

		if (!child && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) &&
		    write(out[1], "x", 1) == 1)
			syscall(last ? SYS_exit_group : SYS_exit, 5);
		ck_assert_int_eq(test_wait(child), last ? SIGKILL : 5 << 8);
	}
	ck_assert_ok(close(out[1]));
	ck_assert_str_eq(test_read_fd(out[0], NULL), "xx");
}

static pthread_barrier_t meeting;
static pid_t other_tid;

static void *meet_twice(void *own_filter)
{
	other_tid = gettid();
	if (own_filter)
		judge_call(SYS_getpgid, SECCOMP_RET_ALLOW, 0);
	pthread_barrier_wait(&meeting);
	pthread_barrier_wait(&meeting);
	return (void *)(long)refusal();
}

/* Gives what the other thread's getpgid then fails with. */
static long install_beside_thread(bool diverged, uint32_t verdict, unsigned flags, long *result)
{
	pthread_t thread;
	void *error = (void *)-1L;

	ck_assert_int_eq(pthread_barrier_init(&meeting, NULL, 2), 0);
	ck_assert_int_eq(pthread_create(&thread, NULL, meet_twice, diverged ? &thread : NULL), 0);
	pthread_barrier_wait(&meeting);
	*result = judge_call(SYS_getpgid, verdict, flags);
	pthread_barrier_wait(&meeting);
	ck_assert_int_eq(pthread_join(thread, &error), 0);
	return (long)error;
}

TEST(other_threads_get_a_filter_only_by_tsync)
{
	const uint32_t fail = SECCOMP_RET_ERRNO;
	long result;

	ck_assert_int_eq(install_beside_thread(false, fail | EIO, 0, &result), 0);
	ck_assert_int_eq(
		install_beside_thread(false, fail | EDOM, SECCOMP_FILTER_FLAG_TSYNC, &result),
		EDOM);
	ck_assert_int_eq(result, 0);
	ck_assert_int_eq(
		install_beside_thread(true, fail | EPIPE, SECCOMP_FILTER_FLAG_TSYNC, &result),
		EDOM);
	ck_assert_int_eq(result, other_tid);
	ck_assert_int_eq(refusal(), EDOM);
}

static void *die_alone(void *survived)
{
	*(bool *)survived = judge_call(SYS_getpgid, SECCOMP_RET_KILL_THREAD, 0) || refusal() >= 0;
	return NULL;
}

TEST(kill_thread_spares_the_others)
{
	bool survived = false;
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, NULL, die_alone, &survived), 0);
	ck_assert_int_eq(pthread_join(thread, NULL), 0);
	ck_assert(!survived);
	ck_assert_int_eq(refusal(), 0);
}

TEST(tracer_decides_and_the_filter_looks_again)
{
	pid_t child = fork_traced(PTRACE_O_TRACESECCOMP);

	if (!child) {
		if (judge_call(SYS_getpgid, SECCOMP_RET_TRACE | 9, 0) ||
		    judge_call(SYS_getsid, SECCOMP_RET_ERRNO | EDOM, 0) || refusal())
			_exit(99);
		_exit(refusal());
	}
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), EVENT(SECCOMP));
	ck_assert_int_eq(event_message(child), 9);
	ck_assert_int_eq(finish_call(child), getpgrp());
	run_to_call(child, SYS_getpgid);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), EVENT(SECCOMP));
	ck_assert_ok(
		trace(PTRACE_POKEUSER, child, offsetof(struct user, regs.orig_rax), SYS_getsid));
	ck_assert_int_eq(resume_to_end(child, 0), EDOM << 8);
}
