/* base/loop.h - the kernel lock, deferred work, timers and host descriptors.
 *
 * One lock guards all kernel state. Every function here but kernel_lock() and loop_run() needs
 * it held, and every callback runs with it held. Zeroed structs are idle: fill in the callback. */
#pragma once

#include "base/clock.h"
#include "base/list.h"

void kernel_lock(void);
/* Runs all queued work, then lets go. */
void kernel_unlock(void);

/* Wakes a thread that waits on a word of shared memory. It could take this thread's processor, so
 * that is put off until the lock is free. */
void futex_wake_after_unlock(uint32_t *word);

/* Bracket slow host I/O in a handler. In between, touch no kernel state and no guest memory;
 * afterwards anything may have changed but the objects that you hold a reference to. */
void host_io_begin(void);
void host_io_end(void);

/* Runs once, after the current handler or callback has returned. */
struct work {
	struct list link;
	void (*run)(struct work *work);
};

/* Does nothing if already queued. */
void work_queue(struct work *work);
void work_cancel(struct work *work);

/* Fires once. */
struct timer {
	nanos deadline;	 /* CLOCK_MONOTONIC */
	size_t position; /* in the heap, from 1; 0 when idle */
	void (*fire)(struct timer *timer);
};

/* Moves the timer if it is running already. */
void timer_start(struct timer *timer, nanos deadline);
void timer_stop(struct timer *timer);

static inline bool timer_running(const struct timer *timer)
{
	return timer->position;
}

/* Edge-triggered: `ready` runs when the descriptor's state changes, with poll(2) events. */
struct host_watch {
	int fd;
	void (*ready)(struct host_watch *watch, uint32_t events);
};

/* 0, or -EPERM for a descriptor that is always ready, such as a regular file's. */
int host_watch_start(struct host_watch *watch, uint32_t events);
/* After this the watch may be freed. */
void host_watch_stop(struct host_watch *watch);
/* Which of `events` hold for a host descriptor, with POLLHUP and POLLERR. It waits for one as
 * poll(2) does, and keeps the kernel lock meanwhile. */
uint32_t host_poll(int fd, uint32_t events, int milliseconds);

/* Makes the loop's descriptors; before the jail closes, and before any timer or watch. */
void loop_init(void);
/* One round of loop_run(), without the lock. `timeout` is epoll_wait's. */
void loop_turn(int timeout);
no_return void loop_run(void);
