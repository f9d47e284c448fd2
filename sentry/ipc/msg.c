/* sentry/ipc/msg.c - System V message queues. */
#include <limits.h>
#include <sys/msg.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "sentry/ipc/ipc.h"

#define MAX_HELD_BYTES bounded(128 * MIB, 1) /* by all queues, with each message's header */

struct msg {
	struct list link;
	size_t length;
	long type; /* from here on, as a guest has it */
	char text[];
};

struct msg_queue {
	struct ipc_object object;
	struct list messages;
	size_t count, bytes, capacity;
	pid_t last_sender, last_receiver;
	time_t send_time, receive_time;
};

static struct ipc_table *queues(const struct task *t)
{
	return &task_ipc(t)->queues;
}

static struct msg_queue *queue_of(struct ipc_object *object)
{
	return container_of(object, struct msg_queue, object);
}

long msg_get(struct task *t, key_t key, int flags)
{
	struct ipc_object *object;
	int err = ipc_find_key(queues(t), key, flags, &object);

	if (err)
		return err;
	if (object)
		return ipc_permitted(t, object, flags) ? object->id : -EACCES;
	if ((size_t)queues(t)->count >= bounded(MSG_MAX_QUEUES, 256))
		return -ENOSPC;

	struct msg_queue *queue = alloc(struct msg_queue);

	queue->capacity = MSG_QUEUE_BYTES;
	return ipc_add(t, queues(t), &queue->object, key, flags);
}

static long await(struct task *t, struct msg_queue *queue, uint32_t event)
{
	task_wait_on(t, &queue->object.waiters, event);
	return task_park(t, -ERESTARTNOHAND);
}

long msg_send(struct task *t, int id, guest_addr message, size_t length, int flags)
{
	if (length > MSG_MAX_BYTES || id < 0)
		return -EINVAL;

	scoped_free struct msg *msg = alloc_zeroed(sizeof(*msg) + length);
	struct ipc_object *object;

	if (copy_from_guest(t, &msg->type, message, sizeof(msg->type) + length))
		return -EFAULT;

	int err = msg->type < 1 ? -EINVAL : ipc_find(t, queues(t), id, IPC_WRITE, &object);

	if (err)
		return err;

	struct msg_queue *queue = queue_of(object);

	if (queue->bytes + length > queue->capacity || queue->count >= queue->capacity)
		return flags & IPC_NOWAIT ? -EAGAIN : await(t, queue, POLLOUT);
	if (object->table->used > MAX_HELD_BYTES)
		return -ENOMEM;
	msg->length = length;
	object->table->used += sizeof(*msg) + length;
	list_append(&queue->messages, &take(msg)->link);
	queue->count++;
	queue->bytes += length;
	queue->last_sender = task_pid(t);
	queue->send_time = ipc_now();
	wake_up(&object->waiters, POLLIN);
	return 0;
}

static struct msg *choose(const struct msg_queue *queue, long type, int flags)
{
	struct msg *lowest = NULL;
	long position = 0;

	list_for_each(msg, &queue->messages, struct msg, link) {
		if (flags & MSG_COPY) {
			if (position++ == type)
				return msg;
		} else if (type < 0) {
			if (-msg->type >= type && (!lowest || msg->type < lowest->type))
				lowest = msg;
		} else if (!type || (msg->type == type) == !(flags & MSG_EXCEPT)) {
			return msg;
		}
	}
	return lowest;
}

static void discard(struct msg_queue *queue, struct msg *msg)
{
	queue->object.table->used -= sizeof(*msg) + msg->length;
	queue->count--;
	queue->bytes -= msg->length;
	list_remove(&msg->link);
	free(msg);
}

long msg_receive(struct task *t, int id, guest_addr buffer, size_t size, long type, int flags)
{
	struct ipc_object *object;

	if (size > LONG_MAX ||
	    ((flags & MSG_COPY) && (flags & (MSG_EXCEPT | IPC_NOWAIT)) != IPC_NOWAIT))
		return -EINVAL;

	int err = ipc_find(t, queues(t), id, IPC_READ, &object);

	if (err)
		return err;

	struct msg_queue *queue = queue_of(object);
	struct msg *msg = choose(queue, type, flags);

	if (!msg)
		return flags & IPC_NOWAIT ? -ENOMSG : await(t, queue, POLLIN);
	if (msg->length > size && !(flags & MSG_NOERROR))
		return -E2BIG;
	size = min(size, msg->length);
	err = copy_to_guest(t, buffer, &msg->type, sizeof(msg->type) + size);
	if (!(flags & MSG_COPY)) {
		discard(queue, msg);
		queue->last_receiver = task_pid(t);
		queue->receive_time = ipc_now();
		wake_up(&object->waiters, POLLOUT);
	}
	return err ?: (long)size;
}

static long give_info(struct task *t, bool usage, guest_addr buffer)
{
	const struct ipc_table *table = queues(t);
	struct {
		int pool, map, max_bytes, queue_bytes, max_queues, segment_bytes, total, segments;
	} info = { MSG_MAX_QUEUES * (MSG_QUEUE_BYTES / KIB),
		   MSG_QUEUE_BYTES,
		   MSG_MAX_BYTES,
		   MSG_QUEUE_BYTES,
		   MSG_MAX_QUEUES,
		   16,
		   MSG_QUEUE_BYTES,
		   USHRT_MAX };

	_Static_assert(sizeof(info) == sizeof(struct msginfo), "the same, without padding");
	if (usage) {
		info.pool = table->count;
		info.map = info.total = 0;
	}
	for (int i = 0; usage && i < table->size; i++) {
		if (table->objects[i]) {
			info.map += (int)queue_of(table->objects[i])->count;
			info.total += (int)queue_of(table->objects[i])->bytes;
		}
	}
	return ipc_give_info(t, table, buffer, &info, sizeof(info));
}

static long give_status(struct task *t, int id, int command, guest_addr buffer)
{
	struct ipc_object *object;
	int result = ipc_find_for_stat(t, queues(t), id, command, MSG_STAT, &object);

	if (result < 0)
		return result;

	const struct msg_queue *queue = queue_of(object);
	const struct msqid_ds status = {
		.msg_perm = object->perm,
		.msg_stime = queue->send_time,
		.msg_rtime = queue->receive_time,
		.msg_ctime = object->changed,
		.__msg_cbytes = queue->bytes,
		.msg_qnum = queue->count,
		.msg_qbytes = queue->capacity,
		.msg_lspid = queue->last_sender,
		.msg_lrpid = queue->last_receiver,
	};

	return copy_to_guest(t, buffer, &status, sizeof(status)) ?: result;
}

static long set_status(struct task *t, int id, guest_addr buffer)
{
	struct ipc_object *object;
	struct msqid_ds status;

	if (copy_from_guest(t, &status, buffer, sizeof(status)))
		return -EFAULT;

	int err = ipc_find_owned(t, queues(t), id, &object);

	if (!err && status.msg_qbytes > MSG_QUEUE_BYTES &&
	    !creds_capable(t->creds, CAP_SYS_RESOURCE))
		return -EPERM;
	err = err ?: ipc_set_owner(object, &status.msg_perm);
	if (err)
		return err;
	queue_of(object)->capacity = status.msg_qbytes;
	wake_up(&object->waiters, WAKE_ANY);
	return 0;
}

static long destroy(struct msg_queue *queue)
{
	list_for_each(msg, &queue->messages, struct msg, link)
		discard(queue, msg);
	ipc_remove(&queue->object);
	free(queue);
	return 0;
}

long msg_control(struct task *t, int id, int command, guest_addr buffer)
{
	struct ipc_object *object;

	switch (id < 0 ? -1 : command) {
	case IPC_INFO:
	case MSG_INFO:
		return give_info(t, command == MSG_INFO, buffer);
	case IPC_STAT:
	case MSG_STAT:
	case MSG_STAT_ANY:
		return give_status(t, id, command, buffer);
	case IPC_SET:
		return set_status(t, id, buffer);
	case IPC_RMID:
		return ipc_find_owned(t, queues(t), id, &object) ?: destroy(queue_of(object));
	default:
		return -EINVAL;
	}
}

int msg_show(struct task *t, const struct subject *subject, struct text *out)
{
	const struct ipc_table *table = queues(t);

	text_add_string(out, "       key      msqid perms      cbytes       qnum lspid lrpid"
			     "   uid   gid  cuid  cgid      stime      rtime      ctime\n");
	for (int i = 0; i < table->size; i++) {
		if (!table->objects[i])
			continue;

		const struct msg_queue *queue = queue_of(table->objects[i]);
		const struct ipc_perm *perm = &queue->object.perm;

		text_printf(out, "%10d %10d  %4o  %10zu %10zu %5u %5u ", perm->__key,
			    queue->object.id, perm->mode, queue->bytes, queue->count,
			    queue->last_sender, queue->last_receiver);
		text_printf(out, "%5u %5u %5u %5u %10ld %10ld %10ld\n", perm->uid, perm->gid,
			    perm->cuid, perm->cgid, queue->send_time, queue->receive_time,
			    queue->object.changed);
	}
	return 0;
}
