#include "fs/watch.h"

#include "base/alloc.h"

struct hook {
	struct waiter waiter;
	struct list link;
	struct file_watch *watch;
};

struct hook_table {
	struct poll_table table;
	struct file_watch *watch;
};

static void hook_wake(struct waiter *waiter, uint32_t events)
{
	struct file_watch *watch = container_of(waiter, struct hook, waiter)->watch;

	if (events & watch->events)
		watch->notify(watch);
}

static void hook_add(struct poll_table *table, struct wait_queue *queue)
{
	struct hook *hook = alloc(struct hook);

	hook->watch = container_of(table, struct hook_table, table)->watch;
	hook->waiter.events = WAKE_ANY;
	hook->waiter.wake = hook_wake;
	list_append(&hook->watch->hooks, &hook->link);
	wait_queue_add(queue, &hook->waiter);
}

uint32_t file_watch_start(struct task *t, struct file_watch *watch, struct file *file)
{
	struct hook_table hooks = { { hook_add, t, watch->events }, watch };

	return file_poll(file, &hooks.table);
}

void file_watch_stop(struct file_watch *watch)
{
	list_for_each(hook, &watch->hooks, struct hook, link) {
		waiter_remove(&hook->waiter);
		list_remove(&hook->link);
		free(hook);
	}
}
