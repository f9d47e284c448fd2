#include "fs/sigio.h"

#include <signal.h>

#include "base/alloc.h"
#include "fs/watch.h"

struct file_owner {
	struct file_watch watch;
	pid_t id;
};

static void signal_owner(pid_t id, int signal)
{
	if (id > 0)
		signal_pid(id, signal);
	else if (id < 0)
		signal_pgid(-id, signal);
}

static void notify(struct file_watch *watch)
{
	signal_owner(container_of(watch, struct file_owner, watch)->id, SIGIO);
}

static struct file_owner *owner_of(struct file *file)
{
	if (!file->owner) {
		file->owner = alloc(struct file_owner);
		file->owner->watch.notify = notify;
	}
	return file->owner;
}

pid_t sigio_owner(const struct file *file)
{
	return file->owner ? file->owner->id : 0;
}

void sigio_set_owner(struct file *file, pid_t owner)
{
	owner_of(file)->id = owner;
}

void sigio_send(const struct file *file, int signal)
{
	signal_owner(sigio_owner(file), signal);
}

void sigio_enable(struct task *t, struct file *file, bool enable)
{
	if (!file->ops->poll || (!enable && !file->owner)) {
		file->flags &= ~O_ASYNC;
		return;
	}

	struct file_watch *watch = &owner_of(file)->watch;

	file_watch_stop(watch);
	file->flags &= ~O_ASYNC;
	if (!enable)
		return;
	file->flags |= O_ASYNC;
	/* A socket announces room after every read by its peer, which is no reason for a signal. */
	watch->events = poll_wake_mask(file_readable(file) ? POLLIN : POLLOUT);
	file_watch_start(t, watch, file);
}

void sigio_file_released(struct file *file)
{
	if (!file->owner)
		return;
	file_watch_stop(&file->owner->watch);
	free(take(file->owner));
}
