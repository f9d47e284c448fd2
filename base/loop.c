/* Host syscalls: epoll_create1 and timerfd_create at start; then epoll_ctl, epoll_wait,
 * timerfd_settime and futex. */
#include "base/loop.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/alloc.h"

enum { UNLOCKED, LOCKED, CONTENDED };
/* In time stamp counter ticks: a few tens of microseconds. */
#define LOCK_PATIENCE_TICKS 80000
#define NO_CPU		    (-2)

enum { EVENT_BATCH = 32, WAKE_BATCH = 16 };

static _Atomic uint32_t lock_word;
static _Atomic int holder_cpu = NO_CPU; /* a hint */
static struct list queued_work;
static uint32_t *words_to_wake[WAKE_BATCH];
static size_t wake_count;

static struct timer **heap; /* heap[1] is the soonest */
static size_t heap_count, heap_capacity;
static nanos armed_for = NEVER;
static struct host_watch timer_watch = { .fd = -1 };

static int epoll_fd = -1;
static int probe_fd = -1;	    /* holds only the descriptor that host_poll() asks about */
static struct host_watch **watches; /* by descriptor, so that a stale event finds nothing */
static size_t watch_capacity;

/* sched_getcpu() may believe rseq, which the jail only pretends to give new threads. */
static int this_cpu(void)
{
	unsigned cpu = 0;

	getcpu(&cpu, NULL);
	return (int)cpu;
}

static bool try_lock(void)
{
	uint32_t expected = UNLOCKED;

	return atomic_load_explicit(&lock_word, memory_order_relaxed) == UNLOCKED &&
	       atomic_compare_exchange_strong(&lock_word, &expected, LOCKED);
}

/* Most calls hold the lock for less time than a sleep and a wake-up cost. But a holder that took it
 * on this processor cannot run while this thread spins. */
static bool spin_for_lock(void)
{
	const uint64_t start = __builtin_ia32_rdtsc();
	const int cpu = this_cpu();

	while (atomic_load_explicit(&holder_cpu, memory_order_relaxed) != cpu &&
	       __builtin_ia32_rdtsc() - start < LOCK_PATIENCE_TICKS) {
		if (try_lock())
			return true;
		__builtin_ia32_pause();
	}
	return false;
}

void kernel_lock(void)
{
	if (!try_lock() && !spin_for_lock()) {
		while (atomic_exchange(&lock_word, CONTENDED) != UNLOCKED)
			syscall(SYS_futex, &lock_word, FUTEX_WAIT_PRIVATE, CONTENDED, NULL);
	}
	atomic_store_explicit(&holder_cpu, this_cpu(), memory_order_relaxed);
}

void futex_wake_after_unlock(uint32_t *word)
{
	if (wake_count < WAKE_BATCH)
		words_to_wake[wake_count++] = word;
	else
		syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

static void release_lock(void)
{
	uint32_t *words[WAKE_BATCH];
	size_t count = wake_count;

	for (size_t i = 0; i < count; i++)
		words[i] = words_to_wake[i];
	wake_count = 0;
	atomic_store_explicit(&holder_cpu, NO_CPU, memory_order_relaxed);
	if (atomic_exchange(&lock_word, UNLOCKED) == CONTENDED)
		syscall(SYS_futex, &lock_word, FUTEX_WAKE_PRIVATE, 1);
	for (size_t i = 0; i < count; i++)
		syscall(SYS_futex, words[i], FUTEX_WAKE, INT_MAX);
}

void kernel_unlock(void)
{
	for (struct work *work; (work = list_first(&queued_work, struct work, link));) {
		list_remove(&work->link);
		work->run(work);
	}
	release_lock();
}

void host_io_begin(void)
{
	release_lock();
}

void host_io_end(void)
{
	int saved = errno;

	kernel_lock();
	errno = saved;
}

void work_queue(struct work *work)
{
	if (!list_linked(&work->link))
		list_append(&queued_work, &work->link);
}

void work_cancel(struct work *work)
{
	list_remove(&work->link);
}

static void heap_set(size_t position, struct timer *timer)
{
	heap[position] = timer;
	timer->position = position;
}

/* Puts `timer` where it belongs, starting from the hole at `position`. */
static void heap_settle(size_t position, struct timer *timer)
{
	for (; position > 1 && heap[position / 2]->deadline > timer->deadline; position /= 2)
		heap_set(position, heap[position / 2]);
	for (size_t child; (child = 2 * position) <= heap_count; position = child) {
		if (child < heap_count && heap[child + 1]->deadline < heap[child]->deadline)
			child++;
		if (heap[child]->deadline >= timer->deadline)
			break;
		heap_set(position, heap[child]);
	}
	heap_set(position, timer);
}

/* The host timer only ever moves earlier: most timeouts are stopped long before they fire. */
static void arm_host_timer(void)
{
	if (!heap_count || heap[1]->deadline >= armed_for)
		return;
	armed_for = heap[1]->deadline;

	struct itimerspec when = { .it_value = nanos_to_timespec(max(armed_for, 1L)) };

	timerfd_settime(timer_watch.fd, TFD_TIMER_ABSTIME, &when, NULL);
}

void timer_start(struct timer *timer, nanos deadline)
{
	timer->deadline = deadline;
	if (!timer->position) {
		if (heap_count + 1 >= heap_capacity) {
			heap_capacity = 2 * heap_capacity + 16;
			heap = alloc_array(heap, heap_capacity, sizeof(struct timer *));
		}
		timer->position = ++heap_count;
	}
	heap_settle(timer->position, timer);
	arm_host_timer();
}

void timer_stop(struct timer *timer)
{
	if (!timer->position)
		return;

	struct timer *last = heap[heap_count--];

	if (last != timer)
		heap_settle(timer->position, last);
	timer->position = 0;
}

static void fire_timers(struct host_watch *watch, uint32_t events)
{
	nanos now = monotonic_now();

	/* Bounded, so that a timer which restarts itself in the past cannot hold the loop. */
	for (size_t left = heap_count; left && heap_count && heap[1]->deadline <= now; left--) {
		struct timer *timer = heap[1];

		timer_stop(timer);
		timer->fire(timer);
	}
	armed_for = NEVER;
	arm_host_timer();
}

int host_watch_start(struct host_watch *watch, uint32_t events)
{
	struct epoll_event event = { .events = events | EPOLLET, .data.fd = watch->fd };

	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, watch->fd, &event))
		return -errno;
	if ((size_t)watch->fd >= watch_capacity) {
		size_t capacity = 2 * (size_t)watch->fd + 16;

		watches = alloc_array(watches, capacity, sizeof(struct host_watch *));
		while (watch_capacity < capacity)
			watches[watch_capacity++] = NULL;
	}
	watches[watch->fd] = watch;
	return 0;
}

void host_watch_stop(struct host_watch *watch)
{
	if ((size_t)watch->fd >= watch_capacity || watches[watch->fd] != watch)
		return;
	watches[watch->fd] = NULL;
	epoll_ctl(epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
}

/* Through epoll, which the sentry needs anyway, so that its list has no poll. */
uint32_t host_poll(int fd, uint32_t events, int milliseconds)
{
	struct epoll_event event = { .events = events };

	/* What cannot be watched, such as a regular file, is always ready. */
	if (epoll_ctl(probe_fd, EPOLL_CTL_ADD, fd, &event))
		return events;

	int count = epoll_wait(probe_fd, &event, 1, milliseconds);

	epoll_ctl(probe_fd, EPOLL_CTL_DEL, fd, NULL);
	return count > 0 ? event.events : 0;
}

void loop_init(void)
{
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	probe_fd = epoll_create1(EPOLL_CLOEXEC);
	timer_watch.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	timer_watch.ready = fire_timers;
	if (epoll_fd < 0 || probe_fd < 0 || timer_watch.fd < 0 ||
	    host_watch_start(&timer_watch, EPOLLIN))
		die("cannot start the event loop: %s", strerror(errno));
}

void loop_turn(int timeout)
{
	struct epoll_event events[EVENT_BATCH];
	int count = epoll_wait(epoll_fd, events, EVENT_BATCH, timeout);

	kernel_lock();
	for (int i = 0; i < count; i++) {
		struct host_watch *watch = watches[events[i].data.fd];

		if (watch)
			watch->ready(watch, events[i].events);
	}
	kernel_unlock();
}

void loop_run(void)
{
	for (;;)
		loop_turn(-1);
}
