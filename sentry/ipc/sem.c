/* sentry/ipc/sem.c - System V semaphores. What SEM_UNDO will take back is kept for a process. */
#include <sys/sem.h>

#include "base/alloc.h"
#include "sentry/ipc/ipc.h"
#include "base/limits.h"

#define MAX_VALUE      32767
#define MAX_UNDO_BYTES bounded(64 * MIB, 2)

struct semaphore {
	int value;
	pid_t last_user;
};

struct sem_set {
	struct ipc_object object;
	time_t operated;
	struct list undos, sleepers;
	int count;
	struct semaphore semaphores[];
};

struct sem_undo {
	struct list set_link, process_link;
	struct sem_set *set;
	short adjustments[];
};

/* One call of semop. */
struct sem_request {
	struct list link; /* among a set's sleepers */
	const struct sembuf *blocked_at;
	bool alters, undoes;
	int highest;
	size_t count;
	struct sembuf operations[];
};

static size_t undo_bytes;

static struct ipc_table *sets(const struct task *t)
{
	return &task_ipc(t)->sets;
}

static struct sem_set *set_of(struct ipc_object *object)
{
	return container_of(object, struct sem_set, object);
}

/* Spreads a set's sleepers over the bits of an event mask. */
static uint32_t event_of(int number)
{
	return 1U << number % 32;
}

long sem_get(struct task *t, key_t key, int count, int flags)
{
	struct ipc_table *table = sets(t);
	struct ipc_object *object;

	if (count < 0 || count > SEM_MAX_PER_SET)
		return -EINVAL;

	int err = ipc_find_key(table, key, flags, &object);

	if (err)
		return err;
	if (object ? count > set_of(object)->count : !count)
		return -EINVAL;
	if (object)
		return ipc_permitted(t, object, flags) ? object->id : -EACCES;
	if ((size_t)table->count >= bounded(SEM_MAX_SETS, 512) ||
	    table->used + count > bounded(SEM_MAX_TOTAL, 2 * sizeof(struct semaphore)))
		return -ENOSPC;

	struct sem_set *set = alloc_zeroed(sizeof(*set) + count * sizeof(struct semaphore));

	set->count = count;
	table->used += count;
	return ipc_add(t, table, &set->object, key, flags);
}

static size_t undo_size(const struct sem_set *set)
{
	return sizeof(struct sem_undo) + set->count * sizeof(short);
}

/* NULL if there is no room for another. */
static struct sem_undo *undo_for(struct process *p, struct sem_set *set)
{
	list_for_each(undo, &p->sem_undos, struct sem_undo, process_link) {
		if (undo->set == set)
			return undo;
	}
	if (undo_bytes + undo_size(set) > MAX_UNDO_BYTES)
		return NULL;

	struct sem_undo *undo = alloc_zeroed(undo_size(set));

	undo_bytes += undo_size(set);
	undo->set = set;
	list_append(&set->undos, &undo->set_link);
	list_append(&p->sem_undos, &undo->process_link);
	return undo;
}

static void undo_free(struct sem_undo *undo)
{
	undo_bytes -= undo_size(undo->set);
	list_remove(&undo->set_link);
	list_remove(&undo->process_link);
	free(undo);
}

void sem_undo_all(struct process *p)
{
	list_for_each(undo, &p->sem_undos, struct sem_undo, process_link) {
		struct sem_set *set = undo->set;

		for (int i = 0; i < set->count; i++) {
			int value = set->semaphores[i].value + undo->adjustments[i];

			if (undo->adjustments[i])
				set->semaphores[i] =
					(struct semaphore){ min(max(value, 0), MAX_VALUE), p->pid };
		}
		set->operated = ipc_now();
		wake_up(&set->object.waiters, WAKE_ANY);
		undo_free(undo);
	}
}

static int check_operation(const struct sem_set *set, const struct sem_undo *undo,
			   const struct sembuf *operation)
{
	int value = set->semaphores[operation->sem_num].value + operation->sem_op;

	if (operation->sem_op ? value < 0 : value)
		return -EAGAIN;
	if (value > MAX_VALUE)
		return -ERANGE;
	if (!undo || !(operation->sem_flg & SEM_UNDO))
		return 0;

	int adjustment = undo->adjustments[operation->sem_num] - operation->sem_op;

	return adjustment < -MAX_VALUE - 1 || adjustment > MAX_VALUE ? -ERANGE : 0;
}

static void apply(struct sem_set *set, struct sem_undo *undo, const struct sembuf *operation,
		  int direction)
{
	int change = direction * operation->sem_op, number = operation->sem_num;

	set->semaphores[number].value += change;
	if (undo && (operation->sem_flg & SEM_UNDO))
		undo->adjustments[number] = (short)(undo->adjustments[number] - change);
}

/* Does all of the request, or none. */
static int attempt(struct sem_set *set, struct sem_undo *undo, struct sem_request *request,
		   pid_t pid)
{
	uint32_t changed = 0;

	for (size_t i = 0; i < request->count; i++) {
		int err = check_operation(set, undo, &request->operations[i]);

		if (err) {
			request->blocked_at = &request->operations[i];
			while (i--)
				apply(set, undo, &request->operations[i], -1);
			return err;
		}
		apply(set, undo, &request->operations[i], 1);
	}
	for (size_t i = 0; i < request->count; i++) {
		set->semaphores[request->operations[i].sem_num].last_user = pid;
		if (request->operations[i].sem_op)
			changed |= event_of(request->operations[i].sem_num);
	}
	set->operated = ipc_now();
	wake_up(&set->object.waiters, changed);
	return 0;
}

static void request_free(void *held)
{
	struct sem_request *request = held;

	list_remove(&request->link);
	free(request);
}

static int read_request(struct task *t, guest_addr operations, size_t count, guest_addr timeout)
{
	struct timespec time;

	if (timeout.raw && copy_from_guest(t, &time, timeout, sizeof(time)))
		return -EFAULT;
	if (!count || count > SEM_MAX_OPERATIONS)
		return count ? -E2BIG : -EINVAL;

	struct sem_request *request =
		alloc_zeroed(sizeof(*request) + count * sizeof(struct sembuf));

	call_state(t)->held = request;
	call_state(t)->release = request_free;
	if (copy_from_guest(t, request->operations, operations, count * sizeof(struct sembuf)))
		return -EFAULT;
	if (timeout.raw && !timespec_valid(time))
		return -EINVAL;
	call_deadline(t, timeout.raw ? timespec_to_nanos(time) : NEVER);
	request->count = count;
	for (size_t i = 0; i < count; i++) {
		request->alters |= request->operations[i].sem_op != 0;
		request->undoes |= (request->operations[i].sem_flg & SEM_UNDO) != 0;
		request->highest = max(request->highest, (int)request->operations[i].sem_num);
	}
	return 0;
}

static long sleep_on(struct task *t, struct sem_set *set, struct sem_request *request)
{
	nanos deadline = call_state(t)->deadline;

	if ((request->blocked_at->sem_flg & IPC_NOWAIT) || monotonic_now() >= deadline)
		return -EAGAIN;
	if (!list_linked(&request->link))
		list_append(&set->sleepers, &request->link);
	task_wait_on(t, &set->object.waiters, event_of(request->blocked_at->sem_num));
	task_wait_until(t, deadline);
	return task_park(t, -EINTR);
}

long sem_operate(struct task *t, int id, guest_addr operations, size_t count, guest_addr timeout)
{
	struct call_state *state = call_state(t);
	struct ipc_object *object;
	int err = state->held ? 0 : read_request(t, operations, count, timeout);

	err = err ?: ipc_find(t, sets(t), id, 0, &object);
	if (err)
		return err;

	struct sem_set *set = set_of(object);
	struct sem_request *request = call_state(t)->held;

	if (request->highest >= set->count)
		return -EFBIG;
	if (!state->resumed && !ipc_permitted(t, object, request->alters ? IPC_WRITE : IPC_READ))
		return -EACCES;

	struct sem_undo *undo = request->undoes ? undo_for(t->process, set) : NULL;

	if (request->undoes && !undo)
		return -ENOMEM;
	err = attempt(set, undo, request, task_pid(t));
	return err == -EAGAIN ? sleep_on(t, set, request) : err;
}

static void set_value(struct task *t, struct sem_set *set, int number, int value)
{
	set->semaphores[number] = (struct semaphore){ value, task_pid(t) };
	list_for_each(undo, &set->undos, struct sem_undo, set_link)
		undo->adjustments[number] = 0;
}

static long values_changed(struct sem_set *set)
{
	set->object.changed = ipc_now();
	wake_up(&set->object.waiters, WAKE_ANY);
	return 0;
}

static long transfer_all(struct task *t, struct sem_set *set, guest_addr array, bool sets_them)
{
	size_t size = set->count * sizeof(uint16_t);
	scoped_free uint16_t *values = alloc_bytes(size);

	if (!sets_them) {
		for (int i = 0; i < set->count; i++)
			values[i] = set->semaphores[i].value;
		return copy_to_guest(t, array, values, size);
	}
	if (copy_from_guest(t, values, array, size))
		return -EFAULT;
	for (int i = 0; i < set->count; i++) {
		if (values[i] > MAX_VALUE)
			return -ERANGE;
	}
	for (int i = 0; i < set->count; i++)
		set_value(t, set, i, values[i]);
	return values_changed(set);
}

static long count_sleepers(const struct sem_set *set, int number, bool for_zero)
{
	long count = 0;

	list_for_each(request, &set->sleepers, struct sem_request, link)
		count += request->blocked_at->sem_num == number &&
			 !request->blocked_at->sem_op == for_zero;
	return count;
}

static long access_values(struct task *t, int id, int number, int command, uint64_t arg)
{
	bool writes = command == SETVAL || command == SETALL;
	struct ipc_object *object;

	if (command == SETVAL && (unsigned)arg > MAX_VALUE)
		return -ERANGE;

	int err = ipc_find(t, sets(t), id, writes ? IPC_WRITE : IPC_READ, &object);

	if (err)
		return err;

	struct sem_set *set = set_of(object);

	if (command == GETALL || command == SETALL)
		return transfer_all(t, set, guest_addr_of(arg), writes);
	if (number < 0 || number >= set->count)
		return -EINVAL;
	switch (command) {
	case SETVAL:
		set_value(t, set, number, (int)arg);
		return values_changed(set);
	case GETVAL:
		return set->semaphores[number].value;
	case GETPID:
		return set->semaphores[number].last_user;
	default:
		return count_sleepers(set, number, command == GETZCNT);
	}
}

static long give_info(struct task *t, bool usage, guest_addr buffer)
{
	const struct ipc_table *table = sets(t);
	const struct seminfo info = {
		.semmap = SEM_MAX_TOTAL,
		.semmni = SEM_MAX_SETS,
		.semmns = SEM_MAX_TOTAL,
		.semmnu = SEM_MAX_TOTAL,
		.semmsl = SEM_MAX_PER_SET,
		.semopm = SEM_MAX_OPERATIONS,
		.semume = SEM_MAX_OPERATIONS,
		.semusz = usage ? table->count : (int)sizeof(struct sem_undo),
		.semvmx = MAX_VALUE,
		.semaem = usage ? (int)table->used : MAX_VALUE,
	};

	return ipc_give_info(t, table, buffer, &info, sizeof(info));
}

static long give_status(struct task *t, int id, int command, guest_addr buffer)
{
	struct ipc_object *object;
	int result = ipc_find_for_stat(t, sets(t), id, command, SEM_STAT, &object);

	if (result < 0)
		return result;

	const struct semid_ds status = {
		.sem_perm = object->perm,
		.sem_otime = set_of(object)->operated,
		.sem_ctime = object->changed,
		.sem_nsems = set_of(object)->count,
	};

	return copy_to_guest(t, buffer, &status, sizeof(status)) ?: result;
}

static long destroy(struct sem_set *set)
{
	list_for_each(undo, &set->undos, struct sem_undo, set_link)
		undo_free(undo);
	list_for_each(request, &set->sleepers, struct sem_request, link)
		list_remove(&request->link);
	set->object.table->used -= set->count;
	ipc_remove(&set->object);
	free(set);
	return 0;
}

long sem_control(struct task *t, int id, int number, int command, uint64_t arg)
{
	struct ipc_object *object;
	struct semid_ds status;

	switch (id < 0 ? -1 : command) {
	case IPC_INFO:
	case SEM_INFO:
		return give_info(t, command == SEM_INFO, guest_addr_of(arg));
	case IPC_STAT:
	case SEM_STAT:
	case SEM_STAT_ANY:
		return give_status(t, id, command, guest_addr_of(arg));
	case IPC_SET:
		if (copy_from_guest(t, &status, guest_addr_of(arg), sizeof(status)))
			return -EFAULT;
		return ipc_find_owned(t, sets(t), id, &object)
			       ?: ipc_set_owner(object, &status.sem_perm);
	case IPC_RMID:
		return ipc_find_owned(t, sets(t), id, &object) ?: destroy(set_of(object));
	case GETPID ... SETALL:
		return access_values(t, id, number, command, arg);
	default:
		return -EINVAL;
	}
}

int sem_show(struct task *t, const struct subject *subject, struct text *out)
{
	const struct ipc_table *table = sets(t);

	text_add_string(out, "       key      semid perms      nsems   uid   gid  cuid  cgid"
			     "      otime      ctime\n");
	for (int i = 0; i < table->size; i++) {
		if (!table->objects[i])
			continue;

		const struct sem_set *set = set_of(table->objects[i]);
		const struct ipc_perm *perm = &set->object.perm;

		text_printf(out, "%10d %10d  %4o %10d %5u %5u %5u %5u %10ld %10ld\n", perm->__key,
			    set->object.id, perm->mode, set->count, perm->uid, perm->gid,
			    perm->cuid, perm->cgid, set->operated, set->object.changed);
	}
	return 0;
}
