#include "fs/epoll.h"

#include "base/alloc.h"
#include "base/limits.h"
#include "base/map.h"
#include "fs/watch.h"

/* The longest chain of instances that watch one another, as on Linux. It bounds all recursion. */
#define CHAIN_MAX 5
/* Linux's fs.epoll.max_user_watches. */
#define ITEMS_MAX bounded(1 << 20, 256)
#define BATCH	  64

#define MODE_FLAGS (EPOLLET | EPOLLONESHOT | EPOLLEXCLUSIVE | EPOLLWAKEUP)
#define EXCLUSIVE_ALLOWS \
	(EPOLLIN | EPOLLOUT | EPOLLERR | EPOLLHUP | EPOLLWAKEUP | EPOLLET | EPOLLEXCLUSIVE)

struct epoll {
	struct file *file;
	struct map items;
	struct list ready;
	struct list nested; /* the items that watch other instances */
	struct wait_queue waiters;

	/* Instances form a graph with many ways to one node. These keep a walk to one visit each. */
	uint64_t woken_in, measured_in;
	int chain;
};

struct item {
	struct epoll *epoll;
	struct file *file; /* no reference */
	int fd;
	struct epoll_event event;
	struct file_watch watch;
	struct map_link map_link;
	struct list ready_link, file_link, nested_link;
};

static size_t item_count;
static uint64_t walk;

static void make_ready(struct item *item)
{
	static unsigned depth;
	static uint64_t wave;
	struct epoll *epoll = item->epoll;

	if (!list_linked(&item->ready_link))
		list_append(&epoll->ready, &item->ready_link);
	if (!depth)
		wave++;
	if (epoll->woken_in == wave)
		return;
	epoll->woken_in = wave;
	depth++;
	wake_up(&epoll->waiters, POLLIN);
	depth--;
}

static void item_notify(struct file_watch *watch)
{
	make_ready(container_of(watch, struct item, watch));
}

static uint32_t item_poll(struct task *t, const struct item *item)
{
	uint32_t events = item->event.events & ~MODE_FLAGS;

	return file_poll_task(t, item->file, events, false) & events;
}

static void item_set_event(struct item *item, struct epoll_event event)
{
	item->event = event;
	item->event.events |= EPOLLERR | EPOLLHUP;
	item->watch.events = poll_wake_mask(event.events & ~MODE_FLAGS);
}

static void item_free(struct item *item)
{
	file_watch_stop(&item->watch);
	map_remove(&item->epoll->items, &item->map_link);
	list_remove(&item->ready_link);
	list_remove(&item->file_link);
	list_remove(&item->nested_link);
	free(item);
	item_count--;
}

static uint64_t item_hash(const struct file *file, int fd)
{
	return hash_number(hash_number((uintptr_t)file) + fd);
}

static struct item *item_find(const struct epoll *epoll, const struct file *file, int fd)
{
	map_for_each_match(item, &epoll->items, item_hash(file, fd), struct item, map_link) {
		if (item->file == file && item->fd == fd)
			return item;
	}
	return NULL;
}

/* The longest chain that starts at `epoll`; too long if one leads to `watcher`. */
static int chain_below(struct epoll *epoll, const struct epoll *watcher)
{
	if (epoll == watcher)
		return CHAIN_MAX;
	if (epoll->measured_in != walk) {
		epoll->measured_in = walk;
		epoll->chain = 1;
		list_for_each(item, &epoll->nested, struct item, nested_link)
			epoll->chain =
				max(epoll->chain, 1 + chain_below(item->file->data, watcher));
	}
	return epoll->chain;
}

/* The longest chain that ends at `epoll`. */
static int chain_above(struct epoll *epoll)
{
	if (epoll->measured_in != walk) {
		epoll->measured_in = walk;
		epoll->chain = 1;
		list_for_each(item, &epoll->file->epoll_items, struct item, file_link)
			epoll->chain = max(epoll->chain, 1 + chain_above(item->epoll));
	}
	return epoll->chain;
}

static bool may_nest(struct epoll *watcher, struct epoll *watched)
{
	walk++;

	int below = chain_below(watched, watcher);

	walk++;
	return below + chain_above(watcher) <= CHAIN_MAX;
}

static int item_add(struct task *t, struct epoll *epoll, struct file *file, int fd,
		    struct epoll_event event)
{
	if (file_is_epoll(file) && !may_nest(epoll, file->data))
		return -ELOOP;
	if (item_count >= ITEMS_MAX)
		return -ENOSPC;

	struct item *item = alloc(struct item);

	item_count++;
	*item = (struct item){
		.epoll = epoll, .file = file, .fd = fd, .watch.notify = item_notify
	};
	item_set_event(item, event);
	map_insert(&epoll->items, &item->map_link, item_hash(file, fd));
	list_append(&file->epoll_items, &item->file_link);
	if (file_is_epoll(file))
		list_append(&epoll->nested, &item->nested_link);
	if (file_watch_start(t, &item->watch, file) & item->event.events)
		make_ready(item);
	return 0;
}

static int item_modify(struct task *t, struct item *item, struct epoll_event event)
{
	if (item->event.events & EPOLLEXCLUSIVE)
		return -EINVAL;
	item_set_event(item, event);
	if (item_poll(t, item))
		make_ready(item);
	return 0;
}

int epoll_control(struct task *t, struct file *file, int operation, struct file *target, int fd,
		  struct epoll_event event)
{
	if (!target->ops->poll)
		return -EPERM;
	if (file == target || !file_is_epoll(file))
		return -EINVAL;
	if (event.events & EPOLLEXCLUSIVE && (operation != EPOLL_CTL_ADD || file_is_epoll(target) ||
					      event.events & ~EXCLUSIVE_ALLOWS))
		return -EINVAL;

	struct item *item = item_find(file->data, target, fd);

	switch (operation) {
	case EPOLL_CTL_ADD:
		return item ? -EEXIST : item_add(t, file->data, target, fd, event);
	case EPOLL_CTL_MOD:
		return item ? item_modify(t, item, event) : -ENOENT;
	case EPOLL_CTL_DEL:
		if (!item)
			return -ENOENT;
		item_free(item);
		return 0;
	default:
		return -EINVAL;
	}
}

/* The first item with something to tell, left on the ready list. */
static struct item *next_ready(struct task *t, struct epoll *epoll, uint32_t *events)
{
	struct item *item;

	while ((item = list_first(&epoll->ready, struct item, ready_link))) {
		*events = item_poll(t, item);
		if (*events)
			break;
		list_remove(&item->ready_link);
	}
	return item;
}

static void item_reported(struct item *item)
{
	if (item->event.events & EPOLLONESHOT) {
		item->event.events &= MODE_FLAGS;
		item->watch.events = 0;
	}
	if (item->event.events & (EPOLLONESHOT | EPOLLET))
		list_remove(&item->ready_link);
}

/* Items that may have more to tell, and those whose events did not reach the guest, go on `again`. */
static long collect_batch(struct epoll *epoll, struct io *io, struct list *again, bool *more)
{
	size_t count = 0, space = min(io->left / sizeof(struct epoll_event), (size_t)BATCH);
	struct epoll_event events[BATCH];
	struct item *items[BATCH], *item;
	uint32_t found;

	while (count < space && (item = next_ready(io->task, epoll, &found))) {
		list_remove(&item->ready_link);
		list_append(again, &item->ready_link);
		items[count] = item;
		events[count++] = (struct epoll_event){ found, item->event.data };
	}
	*more = false;
	if (!count)
		return 0;

	size_t stored = max(io_copy_out(io, events, count * sizeof(*events)), 0L) / sizeof(*events);

	for (size_t i = 0; i < min(stored, count); i++)
		item_reported(items[i]);
	*more = stored == BATCH;
	return stored ? (long)stored : -EFAULT;
}

long epoll_collect(struct file *file, struct io *io)
{
	struct epoll *epoll = file->data;
	struct list again = { 0 };
	long total = 0, stored;
	bool more;

	do {
		stored = collect_batch(epoll, io, &again, &more);
		total += max(stored, 0L);
	} while (more);

	/* At the back, so that a short array sees every item in turn. */
	list_for_each(item, &again, struct item, ready_link) {
		list_remove(&item->ready_link);
		list_append(&epoll->ready, &item->ready_link);
	}
	return total ? total : stored;
}

static uint32_t epoll_poll(struct file *file, struct poll_table *table)
{
	struct epoll *epoll = file->data;
	uint32_t events;

	poll_wait(table, &epoll->waiters);
	return next_ready(table->task, epoll, &events) ? POLLIN : 0;
}

static void epoll_release(struct file *file)
{
	struct epoll *epoll = file->data;

	map_for_each(item, &epoll->items, struct item, map_link)
		item_free(item);
	map_destroy(&epoll->items);
	wait_queue_destroy(&epoll->waiters);
	free(epoll);
}

static const struct file_ops epoll_ops = { .poll = epoll_poll, .release = epoll_release };

bool file_is_epoll(const struct file *file)
{
	return file->ops == &epoll_ops;
}

struct file *epoll_new(void)
{
	struct epoll *epoll = alloc(struct epoll);

	epoll->file = file_new_anonymous("[eventpoll]", &epoll_ops, epoll, O_RDWR);
	return epoll->file;
}

void epoll_file_released(struct file *file)
{
	list_for_each(item, &file->epoll_items, struct item, file_link)
		item_free(item);
}
