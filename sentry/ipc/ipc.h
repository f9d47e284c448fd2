/* sentry/ipc/ipc.h - System V shared memory, semaphores and message queues, after sysvipc(7).
 * The objects are the box's own, and end with it. A call that waits keeps no reference: it looks
 * its id up again, and an object that has gone meanwhile gives EIDRM.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <sys/ipc.h>

#include "sentry/proc/tree.h"

/* As /proc/sys/kernel shows them. */
#define SHM_MAX_BYTES	   18446744073692774399
#define SHM_MAX_SEGMENTS   4096
#define SEM_MAX_PER_SET	   32000
#define SEM_MAX_TOTAL	   4194304
#define SEM_MAX_OPERATIONS 500
#define SEM_MAX_SETS	   32000
#define MSG_MAX_BYTES	   8192
#define MSG_QUEUE_BYTES	   16384
#define MSG_MAX_QUEUES	   32000

#define IPC_READ  0444
#define IPC_WRITE 0222

/* The first member of a segment, a set or a queue. */
struct ipc_object {
	struct ipc_perm perm;
	int id;
	time_t changed;
	struct ipc_table *table;
	struct map_link by_key;
	struct wait_queue waiters;
};

struct ipc_table {
	struct ipc_object **objects; /* by index */
	int size, count;
	unsigned sequence;
	struct map keys;
	size_t used; /* pages, semaphores or bytes */
};

struct ipc_space {
	struct ipc_table segments, sets, queues;
	struct list posix_queues; /* see mqueue.h */
};

/* sentry/ipc/objects.c. Lookups return 0 or a negative errno. */

struct ipc_space *task_ipc(const struct task *t);
time_t ipc_now(void);
/* What the three calls that end in "get" share. `*found` is NULL if an object is to be made. */
must_check int ipc_find_key(struct ipc_table *table, key_t key, int flags,
			    struct ipc_object **found);
/* Returns the new object's id. The caller has seen to it that there is room. */
int ipc_add(struct task *t, struct ipc_table *table, struct ipc_object *object, key_t key,
	    int flags);
/* The object can then be found by its id alone. */
void ipc_forget_key(struct ipc_object *object);
void ipc_remove(struct ipc_object *object);
/* `access` is a mode, of which any class counts. */
bool ipc_permitted(const struct task *t, const struct ipc_object *object, int access);
bool ipc_owned(const struct task *t, const struct ipc_object *object, int capability);
must_check int ipc_find(struct task *t, struct ipc_table *table, int id, int access,
			struct ipc_object **found);
/* For IPC_SET and IPC_RMID. */
must_check int ipc_find_owned(struct task *t, struct ipc_table *table, int id,
			      struct ipc_object **found);
/* For IPC_STAT, and the two commands from `by_index` up that take an index. It returns what the
 * call does. */
must_check int ipc_find_for_stat(struct task *t, struct ipc_table *table, int id, int command,
				 int by_index, struct ipc_object **found);
must_check int ipc_set_owner(struct ipc_object *object, const struct ipc_perm *to);
/* Copies out the answer to IPC_INFO or its like, and returns what the call does. */
long ipc_give_info(struct task *t, const struct ipc_table *table, guest_addr to, const void *info,
		   size_t size);

/* sentry/ipc/shm.c */

long shm_get(struct task *t, key_t key, size_t size, int flags);
long shm_attach(struct task *t, int id, uint64_t address, int flags);
long shm_detach(struct task *t, uint64_t address);
long shm_control(struct task *t, int id, int command, guest_addr buffer);
/* For the copy that fork makes of a memory, and for a memory's end. */
void shm_inherit(struct memory *copy);
/* Whether the box has room for that. */
bool shm_may_inherit(const struct memory *memory);
void shm_detach_all(struct memory *memory);
tree_show shm_show;

/* sentry/ipc/sem.c */

long sem_get(struct task *t, key_t key, int count, int flags);
/* `timeout` may be null. */
long sem_operate(struct task *t, int id, guest_addr operations, size_t count, guest_addr timeout);
long sem_control(struct task *t, int id, int number, int command, uint64_t arg);
/* Takes back what the process has done with SEM_UNDO. */
void sem_undo_all(struct process *p);
tree_show sem_show;

/* sentry/ipc/msg.c */

long msg_get(struct task *t, key_t key, int flags);
long msg_send(struct task *t, int id, guest_addr message, size_t length, int flags);
long msg_receive(struct task *t, int id, guest_addr buffer, size_t size, long type, int flags);
long msg_control(struct task *t, int id, int command, guest_addr buffer);
tree_show msg_show;
