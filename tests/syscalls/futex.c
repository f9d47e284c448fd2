/* Robust futexes, priority inheritance, and waiting for several words. */
#include <linux/futex.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "tests/syscalls/waiting.h"

#define WAITV 449

struct shared {
	pthread_mutex_t mutex;
	volatile long count;
	uint32_t word;
};

struct waiter {
	uint64_t value;
	uint32_t *word;
	uint32_t flags, reserved;
};

static struct shared *shared_new(int robustness, int protocol)
{
	struct shared *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, robustness);
	pthread_mutexattr_setprotocol(&attr, protocol);
	ck_assert_int_eq(pthread_mutex_init(&shared->mutex, &attr), 0);
	return shared;
}

static long futex(uint32_t *word, int operation, const struct timespec *time)
{
	return syscall(SYS_futex, word, operation, 1, time, NULL, 0);
}

static struct timespec *soon(clockid_t clock)
{
	struct timespec *time = test_alloc(sizeof(*time));

	clock_gettime(clock, time);
	time->tv_nsec += 20000000;
	time->tv_sec += time->tv_nsec / 1000000000;
	time->tv_nsec %= 1000000000;
	return time;
}

static void recover(struct shared *shared, int result)
{
	ck_assert_int_eq(result, EOWNERDEAD);
	ck_assert_int_eq(pthread_mutex_consistent(&shared->mutex), 0);
	ck_assert_int_eq(pthread_mutex_unlock(&shared->mutex), 0);
}

static void *hold_for_ever(void *arg)
{
	struct shared *shared = arg;

	pthread_mutex_lock(&shared->mutex);
	while (shared->count >= 0)
		shared->count = 1;
	return NULL;
}

TEST(robust_lock_is_released_by_exit_and_exec)
{
	struct shared *shared = shared_new(PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);

	ck_assert_exits(in_child(pthread_mutex_lock(&shared->mutex)), 0);
	recover(shared, pthread_mutex_trylock(&shared->mutex));
	ck_assert_exits(in_child(pthread_mutex_lock(&shared->mutex), execlp("true", "true", NULL)),
			0);
	recover(shared, pthread_mutex_trylock(&shared->mutex));
}

TEST(waiter_gets_the_robust_lock_of_a_killed_thread)
{
	for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
		struct shared *shared = shared_new(PTHREAD_MUTEX_ROBUST, protocol);
		pthread_t thread;
		pid_t holder =
			in_child(pthread_create(&thread, NULL, hold_for_ever, shared), pause());

		wait_until(shared->count);

		pid_t waiter = in_child(recover(shared, pthread_mutex_lock(&shared->mutex)));

		wait_until(shared->mutex.__data.__lock & FUTEX_WAITERS);
		kill(holder, SIGKILL);
		ck_assert_killed(holder, SIGKILL);
		ck_assert_exits(waiter, 0);
	}
}

static void count_under_lock(struct shared *shared, long times)
{
	while (times--) {
		if (pthread_mutex_lock(&shared->mutex))
			_exit(1);

		long count = shared->count;

		if (count % 16 == 1)
			sched_yield();
		shared->count = count + 1;
		pthread_mutex_unlock(&shared->mutex);
	}
}

TEST(kill_at_any_moment_leaves_a_robust_lock_usable)
{
	struct shared *shared = shared_new(PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);

	for (int round = test_is_full() ? 300 : 10; round; round--) {
		shared->count = 0;

		pid_t child = in_child(count_under_lock(shared, -1));

		wait_until(shared->count);
		kill(child, SIGKILL);
		ck_assert_killed(child, SIGKILL);

		int result = pthread_mutex_trylock(&shared->mutex);

		if (result)
			recover(shared, result);
		else
			pthread_mutex_unlock(&shared->mutex);
	}
}

TEST(pi_lock_excludes_under_signals)
{
	struct shared *shared = shared_new(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT);
	const long times = test_is_full() ? 5000 : 200;
	pid_t children[3];

	for (int i = 0; i < 3; i++)
		children[i] = in_child(keep_interrupting(), count_under_lock(shared, times));
	for (int i = 0; i < 3; i++)
		ck_assert_exits(children[i], 0);
	ck_assert_int_eq(shared->count, 3 * times);
}

TEST(pi_word_follows_the_protocol)
{
	uint32_t *word = &shared_new(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE)->word;

	ck_assert_errno(futex(word, FUTEX_UNLOCK_PI, NULL), EPERM);
	ck_assert_ok(futex(word, FUTEX_LOCK_PI, NULL));
	ck_assert_int_eq(*word, gettid());
	ck_assert_errno(futex(word, FUTEX_TRYLOCK_PI, NULL), EDEADLK);
	ck_assert_exits(in_child({
				ck_assert_errno(futex(word, FUTEX_TRYLOCK_PI, NULL), EAGAIN);
				keep_interrupting();
				ck_assert_errno(futex(word, FUTEX_LOCK_PI, soon(CLOCK_REALTIME)),
						ETIMEDOUT);
			}),
			0);
	ck_assert_int_eq(*word, gettid() | FUTEX_WAITERS);
	ck_assert_ok(futex(word, FUTEX_UNLOCK_PI, NULL));
	ck_assert_int_eq(*word, 0);
	*word = FUTEX_TID_MASK;
	ck_assert_errno(futex(word, FUTEX_LOCK_PI, NULL), ESRCH);
	ck_assert_errno(futex(test_bad_pointer(), FUTEX_LOCK_PI, NULL), EFAULT);
}

TEST(pi_waiter_outlives_an_owner_without_a_list)
{
	uint32_t *word = &shared_new(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE)->word;
	pid_t owner = in_child(futex(word, FUTEX_LOCK_PI, NULL), pause());

	wait_until(*word);

	pid_t waiter = in_child(ck_assert_ok(futex(word, FUTEX_LOCK_PI, NULL)));

	wait_until((*word & FUTEX_WAITERS) && is_asleep(waiter));
	kill(owner, SIGKILL);
	ck_assert_exits(waiter, 0);
	ck_assert_int_eq(*word & ~FUTEX_WAITERS, waiter | FUTEX_OWNER_DIED);
}

TEST(requeued_waiter_gets_the_pi_lock)
{
	uint32_t *word = &shared_new(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE)->word;
	uint32_t *lock = word + 1;
	pid_t waiter = in_child(
		ck_assert_ok(syscall(SYS_futex, word, FUTEX_WAIT_REQUEUE_PI, 0, NULL, lock, 0)));

	ck_assert_errno(syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PI, 1, 0, lock, 5), EAGAIN);
	wait_until(ck_assert_ok(syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PI, 1, 0, lock, 0)));
	ck_assert_exits(waiter, 0);
	ck_assert_int_eq(*lock & FUTEX_TID_MASK, waiter);
}

static bool has_call(long number)
{
	return syscall(number, NULL, 0, 0, 0, 0, 0) < 0 && errno == EINVAL;
}

TEST_IF(waitv_names_the_word_that_was_woken, has_call(WAITV))
{
	uint32_t *word = &shared_new(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE)->word;
	struct waiter waiters[] = { { 0, word, 2, 0 }, { 0, word + 1, 2, 0 }, { 1, word, 2, 0 } };

	ck_assert_errno(syscall(WAITV, waiters, 3, 0, NULL, 0), EAGAIN);
	ck_assert_errno(syscall(WAITV, waiters, 2, 0, soon(CLOCK_MONOTONIC), CLOCK_MONOTONIC),
			ETIMEDOUT);

	pid_t waiter = in_child(_exit(syscall(WAITV, waiters, 2, 0, NULL, 0)));

	wait_until(futex(word + 1, FUTEX_WAKE, NULL) == 1);
	ck_assert_exits(waiter, 1);
}

TEST_IF(newer_calls_wait_requeue_and_wake, has_call(454))
{
	enum { WAKE = 454, WAIT, REQUEUE };
	uint32_t *word = &shared_new(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE)->word;
	struct waiter pair[] = { { 0, word, 2, 0 }, { 0, word + 1, 2, 0 } };
	pid_t waiter = in_child(ck_assert_ok(syscall(WAIT, word, 0L, 4L, 2, NULL, 0)));

	ck_assert_errno(syscall(WAIT, word, 1L, 4L, 2, NULL, 0), EAGAIN);
	wait_until(ck_assert_ok(syscall(REQUEUE, pair, 0, 0, 1)));
	ck_assert_int_eq(syscall(WAKE, word + 1, 1L, 1, 2), 0);
	ck_assert_int_eq(syscall(WAKE, word + 1, 4L, 1, 2), 1);
	ck_assert_exits(waiter, 0);
}
