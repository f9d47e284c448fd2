/* Host syscalls: openat, close. */
#include "store/fd_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Both queues together leave most of the smallest usual limit, 1024, to others. */
#define QUEUE_LIMIT 192

/* Ordinary descriptors, then precious ones; the least recently used first. */
static struct queue {
	struct list members;
	size_t count;
} queues[2];

static bool evict_one(struct queue *queue)
{
	size_t left = queue->count;

	list_for_each(cached, &queue->members, struct cached_fd, link) {
		if (left-- <= FD_CACHE_RECENT)
			break;
		if (!cached->pins) {
			cached_fd_close(cached);
			return true;
		}
	}
	return false;
}

static void enqueue(struct cached_fd *cached)
{
	struct queue *queue = &queues[cached->precious];

	list_append(&queue->members, &cached->link);
	if (++queue->count > QUEUE_LIMIT)
		evict_one(queue);
}

/* Whether it was open. */
static bool dequeue(struct cached_fd *cached)
{
	if (!list_linked(&cached->link))
		return false;
	list_remove(&cached->link);
	queues[cached->precious].count--;
	return true;
}

int cached_fd_use(struct cached_fd *cached)
{
	if (!dequeue(cached))
		return -1;
	enqueue(cached);
	return cached->fd;
}

void cached_fd_set(struct cached_fd *cached, int fd)
{
	cached_fd_close(cached);
	cached->fd = fd;
	enqueue(cached);
}

void cached_fd_close(struct cached_fd *cached)
{
	if (dequeue(cached) && !(cached->lent && cached->lent_fd == cached->fd))
		close(cached->fd);
}

bool cached_fd_lend(struct cached_fd *cached)
{
	if (cached->lent || !list_linked(&cached->link))
		return false;
	cached->lent = true;
	cached->lent_fd = cached->fd;
	return true;
}

void cached_fd_take_back(struct cached_fd *cached)
{
	cached->lent = false;
	if (!list_linked(&cached->link) || cached->fd != cached->lent_fd)
		close(cached->lent_fd);
}

void cached_fd_set_precious(struct cached_fd *cached, bool precious)
{
	bool open = dequeue(cached);

	cached->precious = precious;
	if (open)
		enqueue(cached);
}

int open_in_folder(int folder_fd, const char *name, int flags)
{
	flags |= O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	for (;;) {
		int fd = openat(folder_fd, name, flags, 0600);

		if (fd >= 0)
			return fd;
		if (errno != EMFILE && errno != ENFILE)
			return -errno;
		/* The guest's own table is not what is full. */
		if (!evict_one(&queues[false]) && !evict_one(&queues[true]))
			return -ENFILE;
	}
}
