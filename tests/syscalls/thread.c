/* Threads: their ids and ends, futexes, and which of them takes a signal. */
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <linux/membarrier.h>

#include "tests/harness/test.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int counter, word, handled_by;
static int ends[2];

static pthread_t start(void *(*run)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 * 1024UL);
	ck_assert_int_eq(pthread_create(&thread, &attributes, run, NULL), 0);
	return thread;
}

static long join(pthread_t thread)
{
	void *result;

	ck_assert_int_eq(pthread_join(thread, &result), 0);
	return (long)result;
}

static void *give_tid(void *unused)
{
	return (void *)(long)gettid();
}

TEST(threads_come_and_go)
{
	for (int i = 0; i < 500; i++)
		ck_assert_int_ne(join(start(give_tid)), getpid());
}

static void *count_under_lock(void *unused)
{
	for (int i = 0; i < 2000; i++) {
		pthread_mutex_lock(&mutex);
		counter = counter + (getppid() > 0);
		pthread_mutex_unlock(&mutex);
	}
	return NULL;
}

TEST(a_mutex_excludes)
{
	pthread_t threads[24];

	for (int i = 0; i < 24; i++)
		threads[i] = start(count_under_lock);
	for (int i = 0; i < 24; i++)
		join(threads[i]);
	ck_assert_int_eq(counter, 48000);
}

static void *read_byte(void *unused)
{
	char byte;

	return (void *)read(ends[0], &byte, 1);
}

TEST(a_thousand_threads_can_wait)
{
	static pthread_t threads[1000];

	ck_assert_ok(pipe(ends));
	for (int i = 0; i < 1000; i++)
		threads[i] = start(read_byte);
	ck_assert_int_eq(write(ends[1], threads, 1000), 1000);
	for (int i = 0; i < 1000; i++)
		ck_assert_int_eq(join(threads[i]), 1);
}

TEST(a_blocked_read_can_be_cancelled)
{
	ck_assert_ok(pipe(ends));

	pthread_t thread = start(read_byte);

	usleep(10000);
	ck_assert_int_eq(pthread_cancel(thread), 0);
	ck_assert_int_eq(join(thread), (long)PTHREAD_CANCELED);
}

static void *exit_soon(void *unused)
{
	usleep(20000);
	_exit(getppid() > 0 ? 8 : 1);
}

TEST(a_process_outlives_its_leader_and_not_exit_group)
{
	for (int leader_exits = 0; leader_exits < 2; leader_exits++) {
		pid_t child = ck_assert_ok(fork());

		if (!child) {
			start(exit_soon);
			while (!leader_exits && !word)
				continue;
			syscall(SYS_exit, 0);
		}
		ck_assert_exits(child, 8);
	}
}

static void *fork_and_wait(void *unused)
{
	long wrong = 0;

	for (int i = 0; i < 30; i++) {
		pid_t child = fork();
		int status;

		if (!child)
			_exit(i);
		wrong += waitpid(child, &status, 0) != child || WEXITSTATUS(status) != i;
	}
	return (void *)wrong;
}

TEST(threads_fork_side_by_side)
{
	pthread_t first = start(fork_and_wait), second = start(fork_and_wait);

	ck_assert_int_eq(join(first) + join(second), 0);
}

static void *lock_and_end(void *unused)
{
	pthread_mutex_lock(&mutex);
	word = 1;
	usleep(10000);
	return NULL;
}

TEST(a_robust_mutex_tells_of_its_owners_end)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&mutex, &attributes);
	start(lock_and_end);
	while (!word)
		sched_yield();
	ck_assert_int_eq(pthread_mutex_lock(&mutex), EOWNERDEAD);
}

static void note_thread(int signal)
{
	handled_by = gettid();
}

static void *await_handler(void *unused)
{
	while (!handled_by)
		continue;
	return give_tid(NULL);
}

TEST(a_signal_goes_to_a_thread_that_does_not_block_it)
{
	pthread_t thread = start(await_handler);
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	signal(SIGUSR1, note_thread);
	ck_assert_ok(kill(getpid(), SIGUSR1));

	long tid = join(thread);

	ck_assert_int_eq(handled_by, tid);
}

static long wait_on_word(const struct timespec *timeout)
{
	return syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, timeout);
}

static void change_word_in_the_end(int signal)
{
	if (++counter == 5)
		word = 1;
}

static void tick(void (*handler)(int), int flags)
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	const struct itimerval often = { { 0, 5000 }, { 0, 5000 } };

	ck_assert_ok(sigaction(SIGALRM, &action, NULL));
	ck_assert_ok(setitimer(ITIMER_REAL, &often, NULL));
}

TEST(futex_waits_follow_the_restart_rules)
{
	const struct timespec long_time = { 100, 0 };

	tick(note_thread, 0);
	ck_assert_errno(wait_on_word(NULL), EINTR);
	tick(note_thread, SA_RESTART);
	ck_assert_errno(wait_on_word(&long_time), EINTR);
	tick(change_word_in_the_end, SA_RESTART);
	ck_assert_errno(wait_on_word(NULL), EAGAIN);
}

static void *wait_for_timeout(void *unused)
{
	return (void *)(long)(wait_on_word(&(struct timespec){ 0, 100000000 }) == -1 ? errno : 0);
}

TEST(a_stop_halts_every_thread_and_ends_no_futex_wait)
{
	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit((int)join(start(wait_for_timeout)));
	usleep(20000);
	kill(child, SIGSTOP);
	ck_assert_ok(waitid(P_PID, child, &(siginfo_t){ 0 }, WSTOPPED | WEXITED | WNOWAIT));
	kill(child, SIGCONT);
	ck_assert_exits(child, ETIMEDOUT);
}

TEST(the_main_thread_finds_its_stack)
{
	pthread_attr_t attributes;
	size_t size;
	void *base;

	ck_assert_int_eq(pthread_getattr_np(pthread_self(), &attributes), 0);
	pthread_attr_getstack(&attributes, &base, &size);
	ck_assert((char *)&size > (char *)base && (char *)&size < (char *)base + size);
}

static char *vanishing_page;

static void *read_into_the_page(void *unused)
{
	return (void *)(long)(read(ends[0], vanishing_page, 1) < 0 ? errno : 0);
}

TEST(a_buffer_that_goes_during_a_call_gives_efault)
{
	void *error;

	vanishing_page = ck_assert_ok(
		mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	ck_assert_ok(pipe(ends));

	pthread_t reader = start(read_into_the_page);

	/* The result is the same if the reader has yet to start. */
	usleep(20 * 1000);
	ck_assert_ok(mprotect(vanishing_page, 1, PROT_NONE));
	ck_assert_ok(write(ends[1], "x", 1));
	ck_assert_int_eq(pthread_join(reader, &error), 0);
	ck_assert_int_eq((long)error, EFAULT);
}

static volatile int barrier_round, barrier_done, raised_here, raised_there, seen_there;

static void *raise_and_look(void *rounds)
{
	for (int round = 1; round <= (long)rounds; round++) {
		while (barrier_round != round)
			sched_yield();
		raised_there = round;
		seen_there = raised_here;
		barrier_done = round;
	}
	return NULL;
}

/* Each side raises its flag and then looks at the other's: one of them must see it. */
TEST_IF(membarrier_orders_another_threads_accesses, syscall(SYS_membarrier, 0, 0, 0) > 0)
{
	const long rounds = test_is_full() ? 2000 : 20;
	pthread_t other;

	ck_assert_errno(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0), EPERM);
	ck_assert_ok(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0));
	ck_assert_int_eq(pthread_create(&other, NULL, raise_and_look, (void *)rounds), 0);
	for (int round = 1; round <= rounds; round++) {
		barrier_round = round;
		raised_here = round;
		ck_assert_ok(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0));

		int seen_here = raised_there;

		while (barrier_done != round)
			sched_yield();
		ck_assert(seen_here == round || seen_there == round);
	}
	pthread_join(other, NULL);
}
