/* fs/inotify.c - instances, their watches and their queues.
 * A watch holds its inode, so that the file stays one object while no name for it is cached. An
 * inode has at most one watch for each instance, which bounds every walk over its list. */
#include "fs/inotify.h"

#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "fs/notify.h"
#include "fs/dnotify.h"

#define WATCH_BITS (IN_ALL_EVENTS | IN_ONESHOT | IN_EXCL_UNLINK)

struct instance {
	struct list link;
	struct map watches; /* by number */
	int last_number;
	struct list events;
	size_t event_count, event_bytes;
	bool overflowed; /* the queue holds an IN_Q_OVERFLOW */
	struct wait_queue waiters;
};

struct watch {
	struct instance *instance;
	struct inode *inode;
	struct inode *folder; /* where it was found, or NULL; held for inode_ops.watch */
	int number;
	uint32_t mask;
	struct map_link by_number;
	struct list link; /* on the inode */
};

struct queued_event {
	struct list link;
	struct inotify_event event; /* as it is read, with its padded name */
};

static struct list instances;
static size_t instance_count, watch_count;

/* Queues */

static size_t event_size(const struct inotify_event *event)
{
	return sizeof(*event) + event->len;
}

static bool repeats_last(const struct instance *instance, int number, struct file_event event)
{
	const struct queued_event *last = list_last(&instance->events, struct queued_event, link);

	return last && last->event.wd == number && last->event.mask == event.mask &&
	       event.mask != IN_IGNORED &&
	       !strcmp(last->event.len ? last->event.name : "", event.name ?: "");
}

static void enqueue(struct instance *instance, int number, struct file_event event)
{
	if (event.mask == IN_Q_OVERFLOW || instance->event_count >= INOTIFY_MAX_EVENTS) {
		if (instance->overflowed)
			return;
		instance->overflowed = true;
		number = -1;
		event = (struct file_event){ .mask = IN_Q_OVERFLOW };
	} else if (repeats_last(instance, number, event)) {
		return;
	}

	const size_t unit = sizeof(struct inotify_event);
	size_t length = event.name ? strlen(event.name) : 0;
	size_t padded = length ? (length / unit + 1) * unit : 0;
	struct queued_event *queued = alloc_zeroed(sizeof(*queued) + padded);

	queued->event = (struct inotify_event){ number, event.mask, event.cookie, padded };
	if (length)
		memcpy(queued->event.name, event.name, length);
	list_append(&instance->events, &queued->link);
	instance->event_count++;
	instance->event_bytes += event_size(&queued->event);
	wake_up(&instance->waiters, POLLIN);
}

static void dequeue(struct instance *instance, struct queued_event *queued)
{
	if (queued->event.mask == IN_Q_OVERFLOW)
		instance->overflowed = false;
	instance->event_count--;
	instance->event_bytes -= event_size(&queued->event);
	list_remove(&queued->link);
	free(queued);
}

/* Watches */

static void follow(struct inode *folder, bool wanted)
{
	if (folder && S_ISDIR(folder->attr.mode) && folder->ops->watch)
		folder->ops->watch(folder, wanted);
}

static void watch_free(struct watch *watch)
{
	map_remove(&watch->instance->watches, &watch->by_number);
	list_remove(&watch->link);
	follow(watch->inode, false);
	follow(watch->folder, false);
	inode_put(watch->inode);
	inode_put(watch->folder);
	free(watch);
	watch_count--;
	notify_listeners--;
}

static void watch_end(struct watch *watch)
{
	enqueue(watch->instance, watch->number, (struct file_event){ .mask = IN_IGNORED });
	watch_free(watch);
}

static struct watch *find_watch(const struct instance *instance, int number)
{
	return map_find(&instance->watches, hash_number(number), struct watch, by_number);
}

static struct watch *watch_new(struct instance *instance, const struct dentry *dentry)
{
	struct watch *watch = alloc(struct watch);

	do
		instance->last_number = instance->last_number % INT_MAX + 1;
	while (find_watch(instance, instance->last_number));
	watch->instance = instance;
	watch->number = instance->last_number;
	watch->inode = inode_get(dentry->inode);
	watch->folder = dentry->parent ? inode_get(dentry->parent->inode) : NULL;
	map_insert(&instance->watches, &watch->by_number, hash_number(watch->number));
	list_append(&watch->inode->watches, &watch->link);
	watch_count++;
	notify_listeners++;
	follow(watch->inode, true);
	follow(watch->folder, true);
	return watch;
}

int inotify_watch(struct file *file, const struct path *path, uint32_t mask)
{
	struct instance *instance = file->data;

	list_for_each(watch, &path_inode(path)->watches, struct watch, link) {
		if (watch->instance != instance)
			continue;
		if (mask & IN_MASK_CREATE)
			return -EEXIST;
		watch->mask = (mask & IN_MASK_ADD ? watch->mask : 0) | (mask & WATCH_BITS);
		return watch->number;
	}
	if (watch_count >= INOTIFY_MAX_WATCHES)
		return -ENOSPC;

	struct watch *made = watch_new(instance, path->dentry);

	made->mask = mask & WATCH_BITS;
	return made->number;
}

int inotify_unwatch(struct file *file, int number)
{
	struct watch *watch = find_watch(file->data, number);

	if (!watch)
		return -EINVAL;
	watch_end(watch);
	return 0;
}

/* Events */

void inotify_raise(struct inode *inode, struct file_event event)
{
	if (!list_empty(&inode->notifiers))
		dnotify_raise(inode, event);
	list_for_each(watch, &inode->watches, struct watch, link) {
		if (!(watch->mask & event.mask & IN_ALL_EVENTS) ||
		    (event.unlinked && watch->mask & IN_EXCL_UNLINK))
			continue;
		enqueue(watch->instance, watch->number, event);
		if (watch->mask & IN_ONESHOT)
			watch_end(watch);
	}
}

void inotify_inode_gone(struct inode *inode)
{
	inotify_raise(inode, (struct file_event){ .mask = IN_DELETE_SELF });
	list_for_each(watch, &inode->watches, struct watch, link)
		watch_end(watch);
}

void inotify_overflow(void)
{
	list_for_each(instance, &instances, struct instance, link)
		enqueue(instance, -1, (struct file_event){ .mask = IN_Q_OVERFLOW });
}

uint32_t inotify_new_cookie(void)
{
	static uint32_t last;

	return last = last % (HOST_COOKIE - 1) + 1;
}

/* The file */

static ssize_t instance_read(struct file *file, struct io *io, off_t *position)
{
	struct instance *instance = file->data;
	ssize_t done = 0;

	if (!instance->event_count)
		return -EAGAIN;
	list_for_each(queued, &instance->events, struct queued_event, link) {
		ssize_t size = (ssize_t)event_size(&queued->event);

		if ((size_t)size > io->left)
			break;

		ssize_t copied = io_copy_out(io, &queued->event, size);

		dequeue(instance, queued);
		if (copied != size)
			return -EFAULT;
		done += size;
	}
	return done ?: -EINVAL;
}

static uint32_t instance_poll(struct file *file, struct poll_table *table)
{
	struct instance *instance = file->data;

	poll_wait(table, &instance->waiters);
	return instance->event_count ? POLLIN : 0;
}

static long instance_ioctl(struct task *t, struct file *file, unsigned request, uint64_t arg)
{
	const struct instance *instance = file->data;
	int bytes = (int)instance->event_bytes;

	if (request != FIONREAD)
		return -ENOTTY;
	return copy_to_guest(t, guest_addr_of(arg), &bytes, sizeof(bytes));
}

static void instance_release(struct file *file)
{
	struct instance *instance = file->data;

	map_for_each(watch, &instance->watches, struct watch, by_number)
		watch_free(watch);
	map_destroy(&instance->watches);
	list_for_each(queued, &instance->events, struct queued_event, link)
		free(queued);
	wait_queue_destroy(&instance->waiters);
	list_remove(&instance->link);
	free(instance);
	instance_count--;
}

static const struct file_ops instance_ops = {
	.read = instance_read,
	.poll = instance_poll,
	.ioctl = instance_ioctl,
	.release = instance_release,
};

bool file_is_inotify(const struct file *file)
{
	return file->ops == &instance_ops;
}

struct file *inotify_new(int flags)
{
	if (instance_count >= INOTIFY_MAX_INSTANCES)
		return NULL;

	struct instance *instance = alloc(struct instance);

	list_append(&instances, &instance->link);
	instance_count++;
	return file_new_anonymous("inotify", &instance_ops, instance, O_RDONLY | flags);
}
