#include "fs/eventfd.h"

#include "base/alloc.h"

#define COUNT_MAX (UINT64_MAX - 1)

struct eventfd {
	uint64_t count;
	bool semaphore;
	struct wait_queue waiters;
};

static ssize_t counter_read(struct file *file, struct io *io, off_t *position)
{
	struct eventfd *event = file->data;
	uint64_t value = event->semaphore ? 1 : event->count;

	if (io->left < sizeof(value))
		return -EINVAL;
	if (!event->count)
		return -EAGAIN;
	event->count -= value;
	wake_up(&event->waiters, POLLOUT);
	return io_copy_out(io, &value, sizeof(value)) == sizeof(value) ? (ssize_t)sizeof(value)
								       : -EFAULT;
}

static ssize_t counter_write(struct file *file, struct io *io, off_t *position)
{
	struct eventfd *event = file->data;
	uint64_t value;

	if (io->left != sizeof(value))
		return -EINVAL;
	if (io_copy_in(io, &value, sizeof(value)) != sizeof(value))
		return -EFAULT;
	if (value > COUNT_MAX)
		return -EINVAL;
	if (value > COUNT_MAX - event->count)
		return -EAGAIN;
	event->count += value;
	wake_up(&event->waiters, POLLIN);
	return sizeof(value);
}

static uint32_t counter_poll(struct file *file, struct poll_table *table)
{
	struct eventfd *event = file->data;

	poll_wait(table, &event->waiters);
	return (event->count ? POLLIN : 0) | (event->count < COUNT_MAX ? POLLOUT : 0);
}

static void counter_release(struct file *file)
{
	struct eventfd *event = file->data;

	wait_queue_destroy(&event->waiters);
	free(event);
}

static const struct file_ops eventfd_ops = {
	.read = counter_read,
	.write = counter_write,
	.poll = counter_poll,
	.release = counter_release,
};

struct file *eventfd_new(uint64_t count, bool semaphore, int flags)
{
	struct eventfd *event = alloc(struct eventfd);

	event->count = count;
	event->semaphore = semaphore;
	return file_new_anonymous("[eventfd]", &eventfd_ops, event, O_RDWR | flags);
}

bool file_is_eventfd(const struct file *file)
{
	return file->ops->write == counter_write;
}

void eventfd_add_one(struct file *file)
{
	struct eventfd *event = file->data;

	event->count += event->count < COUNT_MAX;
	wake_up(&event->waiters, POLLIN);
}
