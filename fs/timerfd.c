#include "fs/timerfd.h"

#include "base/alloc.h"
#include "base/loop.h"

struct timerfd {
	clockid_t clock;
	bool armed;
	nanos next, interval; /* `next` is monotonic */
	uint64_t expirations; /* counted and not yet read */
	struct timer timer;
	struct wait_queue waiters;
};

/* Counts the expirations up to `now`. */
static void catch_up(struct timerfd *timerfd, nanos now)
{
	if (!timerfd->armed || now < timerfd->next)
		return;
	timerfd->expirations++;
	timerfd->armed = timerfd->interval;
	if (timerfd->interval) {
		nanos late = nanos_add(now, -timerfd->next);

		timerfd->expirations += late / timerfd->interval;
		timerfd->next = nanos_add(now, timerfd->interval - late % timerfd->interval);
	}
}

static void schedule(struct timerfd *timerfd)
{
	if (timerfd->armed && timerfd->next != NEVER)
		timer_start(&timerfd->timer, max(timerfd->next, 0L));
	else
		timer_stop(&timerfd->timer);
}

static void expire(struct timer *timer)
{
	wake_up(&container_of(timer, struct timerfd, timer)->waiters, POLLIN);
}

static ssize_t timerfd_read(struct file *file, struct io *io, off_t *position)
{
	struct timerfd *timerfd = file->data;

	if (io->left < sizeof(uint64_t))
		return -EINVAL;
	catch_up(timerfd, monotonic_now());

	uint64_t count = timerfd->expirations;

	if (!count)
		return -EAGAIN;
	timerfd->expirations = 0;
	schedule(timerfd);
	return io_copy_out(io, &count, sizeof(count));
}

static uint32_t timerfd_poll(struct file *file, struct poll_table *table)
{
	struct timerfd *timerfd = file->data;

	poll_wait(table, &timerfd->waiters);
	catch_up(timerfd, monotonic_now());
	return timerfd->expirations ? POLLIN : 0;
}

static void timerfd_release(struct file *file)
{
	struct timerfd *timerfd = file->data;

	timer_stop(&timerfd->timer);
	wait_queue_destroy(&timerfd->waiters);
	free(timerfd);
}

static const struct file_ops timerfd_ops = {
	.read = timerfd_read,
	.poll = timerfd_poll,
	.release = timerfd_release,
};

bool file_is_timerfd(const struct file *file)
{
	return file->ops == &timerfd_ops;
}

struct file *timerfd_new(clockid_t clock, int flags)
{
	struct timerfd *timerfd = alloc(struct timerfd);

	timerfd->clock = clock;
	timerfd->timer.fire = expire;
	return file_new_anonymous("[timerfd]", &timerfd_ops, timerfd, O_RDWR | flags);
}

struct itimerspec timerfd_get(struct file *file)
{
	struct timerfd *timerfd = file->data;
	nanos now = monotonic_now();

	catch_up(timerfd, now);
	return (struct itimerspec){
		.it_interval = nanos_to_timespec(timerfd->interval),
		.it_value = nanos_to_timespec(timerfd->armed ? timerfd->next - now : 0),
	};
}

void timerfd_set(struct file *file, struct itimerspec setting, bool absolute)
{
	struct timerfd *timerfd = file->data;
	nanos value = timespec_to_nanos(setting.it_value);

	timerfd->armed = value;
	timerfd->expirations = 0;
	timerfd->interval = timespec_to_nanos(setting.it_interval);
	timerfd->next = absolute ? clock_to_monotonic(timerfd->clock, value)
				 : nanos_add(monotonic_now(), value);
	schedule(timerfd);
}
