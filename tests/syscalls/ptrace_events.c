/* Tracing through clone, execve, exit and job control, and what wait makes of it. */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "tests/syscalls/tracing.h"

static int wait_for_end(pid_t tid)
{
	int status;

	ck_assert_int_eq(waitpid(tid, &status, __WALL), tid);
	ck_assert(!WIFSTOPPED(status));
	return status;
}

static pid_t fork_paused(void)
{
	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(pause());
	return child;
}

/* Gives the new task, which has made its first stop. */
static pid_t run_to_birth(pid_t pid, int event)
{
	ck_assert_int_eq(resume_to_stop(pid, PTRACE_CONT, 0), event);

	pid_t child = (pid_t)event_message(pid);

	ck_assert_int_eq(next_stop(child), SIGSTOP);
	return child;
}

TEST(end_of_a_traced_grandchild_reaches_the_tracer_first)
{
	pid_t child = fork_traced(PTRACE_O_TRACEFORK);

	if (!child) {
		int status;

		if (!fork())
			_exit(7);
		(void)raise(SIGUSR1);
		if (waitpid(-1, &status, WNOHANG))
			_exit(1);
		(void)raise(SIGUSR2);
		_exit(wait(&status) < 0 ? 2 : WEXITSTATUS(status));
	}

	pid_t grandchild = run_to_birth(child, EVENT(FORK));
	siginfo_t info;

	ck_assert_int_eq(regs_of(grandchild).rax, 0);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGUSR1);
	ck_assert_ok(trace(PTRACE_CONT, grandchild, 0, 0));
	ck_assert_ok(waitid(P_PID, grandchild, &info, WEXITED | WNOWAIT));
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGUSR2);
	ck_assert_exits(grandchild, 7);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGCHLD);
	ck_assert_int_eq(resume_to_end(child, 0), 7 << 8);
}

TEST(step_over_fork_starts_the_child_at_the_same_place)
{
	pid_t child = fork_traced(PTRACE_O_TRACEFORK);

	if (!child) {
		long result = SYS_fork;

		__asm__ volatile("int3; syscall" : "+a"(result) : : "rcx", "r11", "memory");
		_exit(result ? 1 : 2);
	}
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGTRAP);

	unsigned long after = regs_of(child).rip + 2;

	ck_assert_int_eq(resume_to_stop(child, PTRACE_SINGLESTEP, 0), EVENT(FORK));

	pid_t grandchild = (pid_t)event_message(child);

	ck_assert_int_eq(next_stop(grandchild), SIGSTOP);
	ck_assert_int_eq(regs_of(grandchild).rip, after);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_SINGLESTEP, 0), SIGTRAP);
	ck_assert_int_eq(regs_of(child).rip, after);
	ck_assert_int_eq(regs_of(child).rax, grandchild);
	ck_assert_int_eq(resume_to_end(child, 0), 1 << 8);
	ck_assert_int_eq(resume_to_end(grandchild, 0), 2 << 8);
}

TEST(vfork_stops_while_the_child_runs)
{
	static volatile int value;
	pid_t child = fork_traced(PTRACE_O_TRACEVFORK | PTRACE_O_TRACEVFORKDONE);

	if (!child) {
		(void)signal(SIGCHLD, SIG_IGN);
		if (!vfork()) { /* NOLINT(*vfork) */
			value = 9;
			_exit(0);
		}
		_exit(value);
	}

	pid_t grandchild = run_to_birth(child, EVENT(VFORK));

	ck_assert_int_eq(regs_of(child).rax, -ENOSYS);
	ck_assert_ok(trace(PTRACE_SYSCALL, child, 0, 0));
	ck_assert_int_eq(waitpid(child, NULL, WNOHANG), 0);
	ck_assert_int_eq(resume_to_end(grandchild, 0), 0);
	ck_assert_int_eq(next_stop(child), EVENT(VFORK_DONE));
	ck_assert_int_eq(event_message(child), grandchild);
	ck_assert_int_eq(finish_call(child), grandchild);
	ck_assert_ok(trace(PTRACE_DETACH, child, 0, 0));
	ck_assert_exits(child, 9);
}

TEST(execve_stops_at_the_new_programs_start)
{
	pid_t child = vfork(); /* NOLINT(*vfork) */

	if (!child) {
		trace(PTRACE_TRACEME, 0, 0, 0);
		execl("/bin/sh", "sh", "-c", "exec /bin/false", NULL);
		_exit(99);
	}
	ck_assert_int_eq(next_stop(child), SIGTRAP);
	ck_assert_int_eq(peek(child, regs_of(child).rsp), 3);
	ck_assert_ok(
		trace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD));
	run_to_call(child, SYS_execve);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_SYSCALL, 0), EVENT(EXEC));
	ck_assert_int_eq(event_message(child), child);
	ck_assert_int_eq(peek(child, regs_of(child).rsp), 1);
	ck_assert_int_eq(finish_call(child), 0);
	ck_assert_int_eq(resume_to_end(child, 0), 1 << 8);
}

static void *end_thread(void *unused)
{
	return (void *)syscall(SYS_exit, 5);
}

static void *execute(void *unused)
{
	execl("/bin/true", "true", NULL);
	_exit(99);
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static pid_t fork_with_thread(long options, void *(*run)(void *), bool joins)
{
	pid_t child = fork_traced(options | PTRACE_O_TRACECLONE);
	pthread_t thread;

	if (!child)
		_exit(pthread_create(&thread, NULL, run, NULL)
			      ?: joins ? pthread_join(thread, NULL)
				       : 6);
	return child;
}

TEST(thread_ends_with_its_own_status)
{
	pid_t child = fork_with_thread(0, end_thread, true);
	pid_t thread = run_to_birth(child, EVENT(CLONE));

	ck_assert_int_ne(regs_of(thread).fs_base, regs_of(child).fs_base);
	ck_assert_ok(trace(PTRACE_CONT, thread, 0, 0));
	ck_assert_int_eq(wait_for_end(thread), 5 << 8);
	ck_assert_errno(waitpid(thread, NULL, __WALL), ECHILD);
	ck_assert_int_eq(resume_to_end(child, 0), 0);
}

TEST(leader_is_reported_after_its_threads)
{
	pid_t child = fork_with_thread(0, sleep_for_ever, false);
	pid_t thread = run_to_birth(child, EVENT(CLONE));

	ck_assert_ok(trace(PTRACE_CONT, child, 0, 0));
	await_state(child, 'Z');
	ck_assert_int_eq(waitpid(child, NULL, WNOHANG), 0);
	ck_assert_int_eq(wait_for_end(thread), 6 << 8);
	ck_assert_exits(child, 6);
}

TEST(thread_that_executes_takes_the_leaders_place)
{
	pid_t child = fork_with_thread(PTRACE_O_TRACEEXEC, execute, true);
	pid_t thread = run_to_birth(child, EVENT(CLONE));

	ck_assert_ok(trace(PTRACE_CONT, child, 0, 0));
	ck_assert_ok(trace(PTRACE_CONT, thread, 0, 0));
	ck_assert_int_eq(next_stop(child), EVENT(EXEC));
	ck_assert_int_eq(event_message(child), thread);
	ck_assert_int_eq(resume_to_end(child, 0), 0);
	ck_assert_errno(waitpid(-1, NULL, __WALL), ECHILD);
}

TEST(exit_stops_every_thread)
{
	static volatile long word = 11;
	pid_t child = fork_with_thread(PTRACE_O_TRACEEXIT, sleep_for_ever, false);
	pid_t thread = run_to_birth(child, EVENT(CLONE));

	ck_assert_ok(trace(PTRACE_CONT, thread, 0, 0));
	await_state(thread, 'S');
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), EVENT(EXIT));
	ck_assert_int_eq(event_message(child), 6 << 8);
	ck_assert_int_eq(peek(child, (long)&word), 11);
	ck_assert_ok(trace(PTRACE_CONT, child, 0, 0));
	ck_assert_int_eq(next_stop(thread), EVENT(EXIT));
	ck_assert_int_eq(event_message(thread), 6 << 8);
	ck_assert_ok(trace(PTRACE_CONT, thread, 0, 0));
	ck_assert_int_eq(wait_for_end(thread), 6 << 8);
	ck_assert_exits(child, 6);
}

TEST(fatal_signal_stops_before_the_end)
{
	static volatile long word = 11;
	pid_t child = fork_traced(PTRACE_O_TRACEEXIT);

	if (!child)
		_exit(0);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, SIGUSR1), EVENT(EXIT));
	ck_assert_int_eq(event_message(child), SIGUSR1);
	ck_assert_int_eq(peek(child, (long)&word), 11);
	ck_assert_int_eq(resume_to_end(child, 0), SIGUSR1);
}

TEST(stops_come_as_sigchld_and_through_waitid)
{
	sigset_t set;
	siginfo_t info;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	ck_assert_ok(sigprocmask(SIG_BLOCK, &set, NULL));

	pid_t child = fork_paused();

	ck_assert_ok(trace(PTRACE_ATTACH, child, 0, 0));
	ck_assert_int_eq(sigwaitinfo(&set, &info), SIGCHLD);
	ck_assert_int_eq(info.si_code, CLD_TRAPPED);
	ck_assert_int_eq(info.si_status, SIGSTOP);
	ck_assert_ok(waitid(P_ALL, 0, &info, WEXITED));
	ck_assert_int_eq(info.si_pid, child);
	ck_assert_int_eq(info.si_code, CLD_TRAPPED);
	ck_assert_int_eq(waitpid(child, NULL, WNOHANG | WUNTRACED), 0);
	ck_assert_ok(kill(child, SIGKILL));
	ck_assert_killed(child, SIGKILL);
}

TEST(group_stop_has_no_siginfo_and_outlasts_the_tracer)
{
	pid_t child = fork_traced(0);
	siginfo_t info;

	if (!child)
		_exit(raise(SIGUSR1) ?: 4);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, SIGSTOP), SIGSTOP);
	ck_assert_errno(trace(PTRACE_GETSIGINFO, child, 0, (long)&info), EINVAL);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGUSR1);
	ck_assert_ok(trace(PTRACE_DETACH, child, 0, 0));
	await_state(child, 'T');
	ck_assert_ok(kill(child, SIGCONT));
	ck_assert_exits(child, 4);
}

TEST(listener_sleeps_until_sigcont)
{
	pid_t child = fork_paused();

	ck_assert_errno(trace(PTRACE_SEIZE, child, 1, 0), EIO);
	ck_assert_ok(trace(PTRACE_SEIZE, child, 0, 0));
	ck_assert_ok(kill(child, SIGSTOP));
	ck_assert_int_eq(next_stop(child), SIGSTOP);
	ck_assert_errno(trace(PTRACE_LISTEN, child, 0, 0), EIO);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, SIGSTOP),
			 EVENT_STOP(PTRACE_EVENT_STOP, SIGSTOP));
	ck_assert_ok(trace(PTRACE_LISTEN, child, 0, 0));
	ck_assert_errno(trace(PTRACE_CONT, child, 0, 0), ESRCH);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_INTERRUPT, 0),
			 EVENT_STOP(PTRACE_EVENT_STOP, SIGSTOP));
	ck_assert_ok(trace(PTRACE_LISTEN, child, 0, 0));
	ck_assert_ok(kill(child, SIGCONT));
	ck_assert_int_eq(next_stop(child), EVENT(STOP));
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGCONT);
	ck_assert_int_eq(resume_to_end(child, SIGTERM), SIGTERM);
}

TEST(stopped_process_is_in_a_ptrace_stop_as_soon_as_it_is_seized)
{
	pid_t child = fork_paused();

	ck_assert_ok(kill(child, SIGSTOP));
	ck_assert_int_eq(waitpid(child, NULL, WUNTRACED), child);
	ck_assert_ok(trace(PTRACE_SEIZE, child, 0, 0));
	ck_assert_int_ne(regs_of(child).rip, 0);
	ck_assert_int_eq(next_stop(child), EVENT_STOP(PTRACE_EVENT_STOP, SIGSTOP));
	ck_assert_ok(kill(child, SIGKILL));
	ck_assert_killed(child, SIGKILL);
}

/* The tracer is a child here, its tracee a grandchild, which writes as it goes on. */
static const char *outlive_tracer(long options)
{
	int out[2];

	ck_assert_ok(pipe(out));

	pid_t tracer = ck_assert_ok(fork());

	if (!tracer && !fork_traced(options))
		_exit(write(out[1], "alive", 5) < 0);
	if (!tracer)
		_exit(0);
	ck_assert_ok(close(out[1]));
	ck_assert_exits(tracer, 0);
	return test_read_fd(out[0], NULL);
}

TEST(tracers_end_frees_or_kills)
{
	ck_assert_str_eq(outlive_tracer(0), "alive");
	ck_assert_str_eq(outlive_tracer(PTRACE_O_EXITKILL), "");
}

static void *try_foreign_request(void *child)
{
	return (void *)(long)(trace(PTRACE_CONT, *(pid_t *)child, 0, 0) == -1 && errno == ESRCH);
}

static void *trace_own_child(void *unused)
{
	pid_t child = fork_traced(0);
	pthread_t other;
	void *refused;

	if (!child)
		_exit(8);
	ck_assert_int_eq(pthread_create(&other, NULL, try_foreign_request, &child), 0);
	ck_assert_int_eq(pthread_join(other, &refused), 0);
	ck_assert(refused);
	ck_assert_int_eq(resume_to_end(child, 0), 8 << 8);
	return NULL;
}

TEST(tracer_is_one_thread)
{
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, NULL, trace_own_child, NULL), 0);
	ck_assert_int_eq(pthread_join(thread, NULL), 0);
}

static void *call_for_ever(void *count)
{
	for (char byte;; ++*(volatile long *)count) {
		if (read(-1, &byte, 1) != -1 || errno != EBADF || getppid() <= 0)
			_exit(1);
	}
	return NULL;
}

/* With the lane on, call sites get their original bytes back under these threads' feet. */
TEST(threads_in_calls_survive_being_attached)
{
	volatile long *count =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	for (int round = 0; round < (test_is_full() ? 200 : 5); round++) {
		pid_t child = ck_assert_ok(fork());
		pthread_t thread;

		if (!child && !pthread_create(&thread, NULL, call_for_ever, (void *)count))
			call_for_ever((void *)(count + 8));
		for (long seen = *count; *count == seen;)
			sched_yield();
		ck_assert_ok(trace(PTRACE_ATTACH, child, 0, 0));
		ck_assert_int_eq(next_stop(child), SIGSTOP);
		for (int step = 0; step < 20; step++)
			ck_assert_int_eq(resume_to_stop(child, PTRACE_SINGLESTEP, 0), SIGTRAP);
		ck_assert_ok(trace(PTRACE_DETACH, child, 0, 0));
		for (long seen = count[8]; count[8] == seen;)
			sched_yield();
		ck_assert_ok(kill(child, SIGTERM));
		ck_assert_killed(child, SIGTERM);
	}
}

static __attribute__((noinline)) void spawn_true(void)
{
	if (!vfork()) /* NOLINT(*vfork) */
		_exit(execl("/bin/true", "true", NULL));
}

static void *keep_busy(void *unused)
{
	for (int round = 0; round < 200; round++) {
		pthread_t thread;

		usleep(100);
		if (round % 8 == 1 && !pthread_create(&thread, NULL, end_thread, NULL))
			pthread_join(thread, NULL);
		if (round % 8 == 3 && !fork())
			_exit(0);
		if (round % 8 == 5)
			spawn_true();
	}
	return execute(NULL);
}

static void ignore_signal(int signal)
{
}

/* Changes no memory and no register, so that the tracees do only what their code says. */
static void make_random_request(pid_t tid, unsigned *seed)
{
	static const int requests[] = { PTRACE_CONT,	   PTRACE_SYSCALL,   PTRACE_SYSCALL,
					PTRACE_SINGLESTEP, PTRACE_INTERRUPT, PTRACE_LISTEN };
	static const int signals[] = { 0, 0, 0, 0, 0, SIGUSR1, SIGSTOP, SIGCONT };
	int signal = signals[rand_r(seed) % 8];

	if (rand_r(seed) % 8 == 0)
		trace(PTRACE_SETOPTIONS, tid, 0, (rand_r(seed) & 0xff) | PTRACE_O_TRACEEXEC);
	if (rand_r(seed) % 8 == 0)
		syscall(SYS_tkill, tid, signal);
	trace(requests[rand_r(seed) % 6], tid, 0, signal);
	trace(PTRACE_INTERRUPT, tid, 0, 0);
	trace(rand_r(seed) % 2 ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0, 0);
}

/* However the requests fall, SIGKILL ends all, and the tracer hears of every end. */
TEST(random_requests_leave_nothing_behind)
{
	ck_assert(signal(SIGUSR1, ignore_signal) != SIG_ERR);
	for (unsigned round = 0; round < (test_is_full() ? 100 : 4); round++) {
		pid_t child = ck_assert_ok(fork()), tid;
		unsigned seed = round;
		pthread_t thread;
		int status;

		if (!child && !setpgid(0, 0) && !pthread_create(&thread, NULL, keep_busy, NULL))
			keep_busy(NULL);
		setpgid(child, child);
		if (!trace(PTRACE_SEIZE, child, 0, 0xff))
			trace(PTRACE_INTERRUPT, child, 0, 0);
		for (int step = 0; step < 300; step++) {
			tid = waitpid(-1, &status, __WALL | WNOHANG);
			if (tid > 0 && WIFSTOPPED(status))
				make_random_request(tid, &seed);
			else
				usleep(200);
		}
		kill(-child, SIGKILL);
		while ((tid = waitpid(-1, &status, __WALL)) > 0)
			trace(PTRACE_CONT, tid, 0, 0);
		ck_assert_int_eq(errno, ECHILD);
	}
}
