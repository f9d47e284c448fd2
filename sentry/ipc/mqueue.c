#include "sentry/ipc/mqueue.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "netstack/netlink.h"
#include "sentry/ipc/ipc.h"

#define MQUEUE_MAGIC	  0x19800202
#define HARD_MAX_MESSAGES 65536
#define HARD_MAX_BYTES	  (16L * MIB)
/* What all queues may hold when they are full, whatever RLIMIT_MSGQUEUE says. */
#define MAX_PROMISED_BYTES bounded(256 * MIB, 1)
#define MESSAGE_OVERHEAD   96 /* as Linux counts it */

enum { COOKIE_WOKEN = 1, COOKIE_REMOVED = 2 }; /* its last byte */

struct mq_message {
	struct list link;
	unsigned priority;
	size_t length;
	char bytes[];
};

struct mqueue {
	struct inode inode;
	char *name; /* NULL once unlinked */
	struct list link;
	uid_t charged_to;
	struct mq_attr attr;
	size_t bytes;
	struct list messages; /* the next one first */
	struct wait_queue waiters, receivers;

	struct process *notified; /* referenced; NULL if nobody has asked */
	const struct file *notified_through;
	struct mqueue_notice notice;
};

static struct mqueue *queue_of(struct inode *inode)
{
	return container_of(inode, struct mqueue, inode);
}

static void end_notice(struct mqueue *queue, char why)
{
	struct mqueue_notice *notice = &queue->notice;

	process_put(take(queue->notified));
	if (notice->socket) {
		notice->cookie[MQUEUE_COOKIE_BYTES - 1] = why;
		netlink_deliver(notice->socket, notice->cookie, sizeof(notice->cookie));
		file_put(notice->socket);
	}
	*notice = (struct mqueue_notice){ 0 };
}

static void give_notice(struct task *t, struct mqueue *queue)
{
	siginfo_t info = siginfo_user(t, queue->notice.signal, SI_MESGQ);

	info.si_value = queue->notice.value;
	if (queue->notice.kind == SIGEV_SIGNAL && info.si_signo)
		signal_send(queue->notified, NULL, &info);
	end_notice(queue, COOKIE_WOKEN);
}

int mqueue_notify(struct task *t, struct file *file, const struct mqueue_notice *notice)
{
	struct mqueue *queue = queue_of(file->inode);

	if (queue->notified &&
	    (queue->notified->state != PROCESS_ALIVE || (!notice && queue->notified == t->process)))
		end_notice(queue, COOKIE_REMOVED);
	if (!notice)
		return 0;
	if (queue->notified)
		return -EBUSY;
	queue->notified = process_get(t->process);
	queue->notified_through = file;
	queue->notice = *notice;
	if (notice->socket)
		file_get(notice->socket);
	return 0;
}

static long await(struct task *t, const struct file *file, struct wait_queue *waiters,
		  nanos deadline)
{
	if (file->flags & O_NONBLOCK)
		return -EAGAIN;
	if (monotonic_now() >= deadline)
		return -ETIMEDOUT;
	task_wait_on(t, waiters, POLLOUT);
	task_wait_until(t, deadline);
	return task_park(t, -ERESTARTSYS);
}

long mqueue_send(struct task *t, struct file *file, guest_addr bytes, size_t length,
		 unsigned priority, nanos deadline)
{
	struct mqueue *queue = queue_of(file->inode);

	if (length > (size_t)queue->attr.mq_msgsize)
		return -EMSGSIZE;

	scoped_free struct mq_message *message = alloc_bytes(sizeof(*message) + length);
	struct list *head = &queue->messages, *place = list_empty(head) ? head : head->prev;

	if (copy_from_guest(t, message->bytes, bytes, length))
		return -EFAULT;
	if (queue->attr.mq_curmsgs == queue->attr.mq_maxmsg)
		return await(t, file, &queue->waiters, deadline);
	message->priority = priority;
	message->length = length;
	while (place != head && container_of(place, struct mq_message, link)->priority < priority)
		place = place->prev;
	list_insert_after(place, &take(message)->link);
	queue->bytes += length;
	if (!queue->attr.mq_curmsgs++ && queue->notified && list_empty(&queue->receivers.waiters))
		give_notice(t, queue);
	wake_up(&queue->receivers, WAKE_ANY);
	wake_up(&queue->waiters, POLLIN);
	return 0;
}

long mqueue_receive(struct task *t, struct file *file, guest_addr buffer, size_t size,
		    guest_addr priority, nanos deadline)
{
	struct mqueue *queue = queue_of(file->inode);

	if (size < (size_t)queue->attr.mq_msgsize)
		return -EMSGSIZE;
	if (!queue->attr.mq_curmsgs)
		return await(t, file, &queue->receivers, deadline);

	scoped_free struct mq_message *message =
		list_first(&queue->messages, struct mq_message, link);

	list_remove(&message->link);
	queue->attr.mq_curmsgs--;
	queue->bytes -= message->length;
	wake_up(&queue->waiters, POLLOUT);
	if (priority.raw && copy_to_guest(t, priority, &message->priority, sizeof(unsigned)))
		return -EFAULT;
	return copy_to_guest(t, buffer, message->bytes, message->length) ?: (long)message->length;
}

struct mq_attr mqueue_attr(const struct file *file)
{
	struct mq_attr attr = queue_of(file->inode)->attr;

	attr.mq_flags = file->flags & O_NONBLOCK;
	return attr;
}

static ssize_t mqueue_read(struct file *file, struct io *io, off_t *position)
{
	const struct mqueue *queue = queue_of(file->inode);
	scoped_text struct text line = { 0 };

	text_printf(&line, "QSIZE:%-10zu NOTIFY:%-5d SIGNO:%-5d NOTIFY_PID:%-6d\n", queue->bytes,
		    queue->notice.kind, queue->notice.signal,
		    queue->notified ? queue->notified->pid : 0);
	if (*position >= (off_t)line.length)
		return 0;

	ssize_t copied = io_copy_out(io, line.bytes + *position, line.length - *position);

	*position += max(copied, 0L);
	return copied;
}

static uint32_t mqueue_poll(struct file *file, struct poll_table *table)
{
	struct mqueue *queue = queue_of(file->inode);

	poll_wait(table, &queue->waiters);
	return (queue->attr.mq_curmsgs ? POLLIN : 0) |
	       (queue->attr.mq_curmsgs < queue->attr.mq_maxmsg ? POLLOUT : 0);
}

static void mqueue_close(struct file *file)
{
	struct mqueue *queue = queue_of(file->inode);

	if (queue->notified && queue->notified_through == file)
		end_notice(queue, COOKIE_REMOVED);
}

static const struct file_ops mqueue_ops = {
	.read = mqueue_read,
	.seek = file_seek_regular,
	.poll = mqueue_poll,
	.release = mqueue_close,
};

bool file_is_mqueue(const struct file *file)
{
	return file->ops == &mqueue_ops;
}

static int open_inode(struct task *t, struct inode *inode, struct file *file)
{
	file->ops = &mqueue_ops;
	return 0;
}

static void release_inode(struct inode *inode)
{
	struct mqueue *queue = queue_of(inode);

	list_for_each(message, &queue->messages, struct mq_message, link)
		free(message);
	wait_queue_destroy(&queue->waiters);
	wait_queue_destroy(&queue->receivers);
	list_remove(&queue->link);
	free(queue);
}

static uint64_t promise(const struct mq_attr *attr)
{
	return (uint64_t)attr->mq_maxmsg * (attr->mq_msgsize + MESSAGE_OVERHEAD);
}

static int check_room(struct task *t, const struct mq_attr *attr)
{
	bool privileged = creds_capable(t->creds, CAP_SYS_RESOURCE);
	uint64_t count = 0, of_user = 0, of_all = 0;

	list_for_each(queue, &task_ipc(t)->posix_queues, struct mqueue, link) {
		count++;
		of_all += promise(&queue->attr);
		of_user += queue->charged_to == t->creds->uid.real ? promise(&queue->attr) : 0;
	}
	if (count >= (privileged ? 16UL : 1UL) * MQUEUE_MAX_QUEUES)
		return -ENOSPC;
	if (attr->mq_maxmsg <= 0 || attr->mq_msgsize <= 0 ||
	    attr->mq_maxmsg > (privileged ? HARD_MAX_MESSAGES : MQUEUE_MAX_MESSAGES) ||
	    attr->mq_msgsize > (privileged ? (long)HARD_MAX_BYTES : MQUEUE_MAX_BYTES))
		return -EINVAL;
	if (of_user + promise(attr) > task_rlimit(t, RLIMIT_MSGQUEUE))
		return -EMFILE;
	return of_all + promise(attr) > MAX_PROMISED_BYTES ? -ENOMEM : 0;
}

static int create(struct task *t, const char *name, mode_t mode, const struct mq_attr *wanted,
		  struct mqueue **made)
{
	static struct filesystem fs = { .type = "mqueue", .magic = MQUEUE_MAGIC };
	static const struct inode_ops ops = { .open = open_inode,
					      .set_attr = pseudo_inode_set_attr,
					      .release = release_inode };
	const struct mq_attr attr = { .mq_maxmsg = wanted ? wanted->mq_maxmsg : MQUEUE_MAX_MESSAGES,
				      .mq_msgsize =
					      wanted ? wanted->mq_msgsize : MQUEUE_MAX_BYTES };
	int err = check_room(t, &attr);

	if (err)
		return err;

	struct mqueue *queue = alloc(struct mqueue);

	pseudo_inode_init(t, &queue->inode, &fs, &ops, S_IFREG | (mode & ALLPERMS & ~t->fs->umask));
	queue->name = string_copy(name);
	queue->attr = attr;
	queue->charged_to = t->creds->uid.real;
	list_append(&task_ipc(t)->posix_queues, &queue->link);
	*made = queue;
	return 0;
}

static int find(struct task *t, const char *name, struct mqueue **found)
{
	if (strchr(name, '/') || !strcmp(name, ".") || !strcmp(name, ".."))
		return -EACCES;
	if (strlen(name) > NAME_MAX)
		return -ENAMETOOLONG;
	list_for_each(queue, &task_ipc(t)->posix_queues, struct mqueue, link) {
		if (queue->name && !strcmp(queue->name, name)) {
			*found = queue;
			return 0;
		}
	}
	return -ENOENT;
}

static int may_open(const struct task *t, const struct mqueue *queue, int flags)
{
	static const int wants[] = { [O_RDONLY] = R_OK, [O_WRONLY] = W_OK, [O_RDWR] = R_OK | W_OK };

	if ((flags & O_CREAT) && (flags & O_EXCL))
		return -EEXIST;
	if ((flags & O_ACCMODE) == O_ACCMODE)
		return -EINVAL;
	return inode_permission(t->creds, &queue->inode, wants[flags & O_ACCMODE]);
}

int mqueue_open(struct task *t, const char *name, int flags, mode_t mode,
		const struct mq_attr *wanted, struct file **opened)
{
	struct mqueue *queue;
	int err = find(t, name, &queue);

	if (err == -ENOENT && (flags & O_CREAT))
		err = create(t, name, mode, wanted, &queue);
	else if (!err)
		err = may_open(t, queue, flags);
	if (err)
		return err;

	scoped_free char *description = string_format("/%s", name);
	scoped_path struct path path = path_anonymous(&queue->inode, description);

	*opened = file_new(&path, flags & (O_ACCMODE | O_NONBLOCK));
	return open_inode(t, &queue->inode, *opened);
}

int mqueue_unlink(struct task *t, const char *name)
{
	struct mqueue *queue;
	int err = find(t, name, &queue);

	if (err)
		return err;
	if (!inode_owned(t->creds, &queue->inode))
		return -EPERM;
	free(take(queue->name));
	queue->inode.attr.nlink = 0;
	inode_put(&queue->inode);
	return 0;
}
