/* base/waitq.h - wait queues. A zeroed queue is empty. Runs under the kernel lock. */
#pragma once

#include "base/list.h"

/* Event masks are poll(2)'s. */
#define WAKE_ANY 0xffffffffU

struct wait_queue {
	struct list waiters;
};

struct waiter {
	struct list link;
	uint32_t events;
	/* May remove this waiter and wake other queues. It runs no handler: a woken task's call
	 * runs again only once the waker's own has returned. */
	void (*wake)(struct waiter *waiter, uint32_t events);
};

static inline void wait_queue_add(struct wait_queue *queue, struct waiter *waiter)
{
	list_append(&queue->waiters, &waiter->link);
}

/* Safe on a waiter that is on no queue. */
static inline void waiter_remove(struct waiter *waiter)
{
	list_remove(&waiter->link);
}

/* Calls every waiter that asked for one of `events`. Waiters stay queued. */
static inline void wake_up(struct wait_queue *queue, uint32_t events)
{
	list_for_each(waiter, &queue->waiters, struct waiter, link) {
		if (waiter->events & events)
			waiter->wake(waiter, events);
	}
}

/* Wakes and unlinks all waiters. Call it before freeing a queue that may have some. */
static inline void wait_queue_destroy(struct wait_queue *queue)
{
	list_for_each(waiter, &queue->waiters, struct waiter, link) {
		waiter_remove(waiter);
		waiter->wake(waiter, WAKE_ANY);
	}
}
