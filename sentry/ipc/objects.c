/* sentry/ipc/objects.c - keys, ids and permissions of System V objects.
 * An id is an index with a sequence number above it, so that a stale one finds nothing. */
#include "base/alloc.h"
#include "sentry/ipc/ipc.h"

#define INDEX_BITS    15
#define INDEX_OF(id)  ((id) & ((1 << INDEX_BITS) - 1))
#define SEQUENCE_MASK 0xffff

struct ipc_space *task_ipc(const struct task *t)
{
	struct pid_space *pids = t->process->pids;

	if (!pids->ipc)
		pids->ipc = alloc(struct ipc_space);
	return pids->ipc;
}

time_t ipc_now(void)
{
	/* The clock of time(2), with which programs compare these. */
	return clock_now(CLOCK_REALTIME_COARSE) / SECOND;
}

int ipc_find_key(struct ipc_table *table, key_t key, int flags, struct ipc_object **found)
{
	*found = map_find(&table->keys, hash_number(key), struct ipc_object, by_key);
	if (!*found)
		return key == IPC_PRIVATE || (flags & IPC_CREAT) ? 0 : -ENOENT;
	return (flags & IPC_CREAT) && (flags & IPC_EXCL) ? -EEXIST : 0;
}

static int free_index(struct ipc_table *table)
{
	int index = table->count == table->size ? table->size : 0;

	while (index < table->size && table->objects[index])
		index++;
	if (index == table->size)
		table->objects = alloc_array(table->objects, ++table->size, sizeof(void *));
	return index;
}

int ipc_add(struct task *t, struct ipc_table *table, struct ipc_object *object, key_t key,
	    int flags)
{
	int index = free_index(table);

	object->perm = (struct ipc_perm){
		.__key = key,
		.uid = t->creds->uid.effective,
		.gid = t->creds->gid.effective,
		.cuid = t->creds->uid.effective,
		.cgid = t->creds->gid.effective,
		.mode = flags & ACCESSPERMS,
		.__seq = table->sequence++ & SEQUENCE_MASK,
	};
	object->id = object->perm.__seq << INDEX_BITS | index;
	object->changed = ipc_now();
	object->table = table;
	table->objects[index] = object;
	table->count++;
	if (key != IPC_PRIVATE)
		map_insert(&table->keys, &object->by_key, hash_number(key));
	return object->id;
}

void ipc_forget_key(struct ipc_object *object)
{
	if (object->perm.__key != IPC_PRIVATE)
		map_remove(&object->table->keys, &object->by_key);
	object->perm.__key = IPC_PRIVATE;
}

void ipc_remove(struct ipc_object *object)
{
	struct ipc_table *table = object->table;

	ipc_forget_key(object);
	wait_queue_destroy(&object->waiters);
	table->objects[INDEX_OF(object->id)] = NULL;
	table->count--;
	while (table->size && !table->objects[table->size - 1])
		table->size--;
}

bool ipc_permitted(const struct task *t, const struct ipc_object *object, int access)
{
	const struct creds *creds = t->creds;
	const struct ipc_perm *perm = &object->perm;
	unsigned wanted = (access >> 6 | access >> 3 | access) & S_IRWXO, granted = perm->mode;

	if (creds->uid.effective == perm->uid || creds->uid.effective == perm->cuid)
		granted >>= 6;
	else if (creds_in_group(creds, perm->gid) || creds_in_group(creds, perm->cgid))
		granted >>= 3;
	return !(wanted & ~granted) || creds_capable(creds, CAP_IPC_OWNER);
}

bool ipc_owned(const struct task *t, const struct ipc_object *object, int capability)
{
	uid_t uid = t->creds->uid.effective;

	return uid == object->perm.uid || uid == object->perm.cuid ||
	       creds_capable(t->creds, capability);
}

static struct ipc_object *object_at(const struct ipc_table *table, int id)
{
	return id >= 0 && INDEX_OF(id) < table->size ? table->objects[INDEX_OF(id)] : NULL;
}

int ipc_find(struct task *t, struct ipc_table *table, int id, int access, struct ipc_object **found)
{
	*found = object_at(table, id);
	if (!*found || (*found)->id != id)
		return call_state(t)->resumed ? -EIDRM : -EINVAL;
	return ipc_permitted(t, *found, access) ? 0 : -EACCES;
}

int ipc_find_owned(struct task *t, struct ipc_table *table, int id, struct ipc_object **found)
{
	return ipc_find(t, table, id, 0, found) ?: ipc_owned(t, *found, CAP_SYS_ADMIN) ? 0 : -EPERM;
}

int ipc_find_for_stat(struct task *t, struct ipc_table *table, int id, int command, int by_index,
		      struct ipc_object **found)
{
	if (command == IPC_STAT)
		return ipc_find(t, table, id, IPC_READ, found);
	*found = object_at(table, id);
	if (!*found)
		return -EINVAL;
	return command != by_index || ipc_permitted(t, *found, IPC_READ) ? (*found)->id : -EACCES;
}

int ipc_set_owner(struct ipc_object *object, const struct ipc_perm *to)
{
	if (to->uid == (uid_t)-1 || to->gid == (gid_t)-1)
		return -EINVAL;
	object->perm.uid = to->uid;
	object->perm.gid = to->gid;
	object->perm.mode = (object->perm.mode & ~ACCESSPERMS) | (to->mode & ACCESSPERMS);
	object->changed = ipc_now();
	return 0;
}

long ipc_give_info(struct task *t, const struct ipc_table *table, guest_addr to, const void *info,
		   size_t size)
{
	return copy_to_guest(t, to, info, size) ?: max(table->size - 1, 0);
}
