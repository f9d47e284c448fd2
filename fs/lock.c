/* fs/lock.c - advisory locks.
 * All three kinds are ranges with an owner. POSIX and open file description locks share a list,
 * as they conflict with each other; flock has its own. One owner's ranges never overlap, and those
 * of one type never touch. Any change wakes all who wait for the file, and they try again. */
#include "fs/lock.h"

#include <sys/file.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "base/map.h"

#define MAX_LOCKS	    bounded(65536, 128)
#define MAX_DEADLOCK_LENGTH 12 /* Linux also gives up on long chains */
#define END_OF_FILE	    INT64_MAX

enum family { RECORD_LOCKS, WHOLE_FILE_LOCKS, FAMILY_COUNT };

struct lock {
	struct list link;
	const void *owner; /* a descriptor table or an open file */
	pid_t pid;	   /* -1 if the owner is an open file */
	int type;	   /* F_RDLCK or F_WRLCK; in a request also F_UNLCK */
	off_t first, last;
};

struct lock_set {
	struct list held[FAMILY_COUNT]; /* each by first byte */
	struct wait_queue waiters;
};

/* A parked F_SETLKW. Whom it waits for is worked out when needed, so it is never stale. */
struct blocked {
	struct map_link link; /* by owner */
	struct inode *inode;
	struct lock request;
};

static struct map blocked_requests;
static size_t lock_count;

static struct lock *find_conflict(const struct inode *inode, enum family family,
				  const struct lock *request)
{
	if (!inode->locks || request->type == F_UNLCK)
		return NULL;
	list_for_each(lock, &inode->locks->held[family], struct lock, link) {
		if (lock->first > request->last)
			break;
		if (lock->owner != request->owner && lock->last >= request->first &&
		    (lock->type == F_WRLCK || request->type == F_WRLCK))
			return lock;
	}
	return NULL;
}

static void add_lock(struct list *held, struct lock wanted)
{
	struct lock *lock = alloc_copy(&wanted, sizeof(wanted));
	struct list *place = list_empty(held) ? held : held->prev;

	while (place != held && container_of(place, struct lock, link)->first > lock->first)
		place = place->prev;
	list_insert_after(place, &lock->link);
	lock_count++;
}

static void free_lock(struct lock *lock)
{
	list_remove(&lock->link);
	free(lock);
	lock_count--;
}

/* Gives the owner exactly the request's type over its range. Returns whether it had any there. */
static bool replace_range(struct list *held, struct lock request)
{
	struct lock tail = { .type = F_UNLCK };
	bool changed = false;

	list_for_each(lock, held, struct lock, link) {
		int reach = lock->type == request.type; /* neighbours of one type merge */

		if (lock->first - 1 > request.last)
			break;
		if (lock->owner != request.owner || lock->last < request.first - reach ||
		    lock->first - reach > request.last)
			continue;
		changed = true;
		if (reach) {
			request.first = min(request.first, lock->first);
			request.last = max(request.last, lock->last);
		} else if (lock->last > request.last) {
			tail = *lock;
			tail.first = request.last + 1;
		}
		if (lock->first < request.first)
			lock->last = request.first - 1;
		else
			free_lock(lock);
	}
	if (request.type != F_UNLCK)
		add_lock(held, request);
	if (tail.type != F_UNLCK)
		add_lock(held, tail);
	return changed;
}

/* The request must conflict with nothing. */
static void grant(struct inode *inode, enum family family, const struct lock *request)
{
	if (!inode->locks) {
		if (request->type == F_UNLCK)
			return;
		inode_get(inode)->locks = alloc(struct lock_set);
	}

	struct lock_set *set = inode->locks;

	if (replace_range(&set->held[family], *request))
		wake_up(&set->waiters, WAKE_ANY);
	if (list_empty(&set->held[RECORD_LOCKS]) && list_empty(&set->held[WHOLE_FILE_LOCKS])) {
		wait_queue_destroy(&set->waiters);
		free(take(inode->locks));
		inode_put(inode);
	}
}

static void unlock_all(struct inode *inode, enum family family, const void *owner)
{
	grant(inode, family,
	      &(struct lock){ .owner = owner, .type = F_UNLCK, .last = END_OF_FILE });
}

static long wait_for_change(struct task *t, struct inode *inode)
{
	task_wait_on(t, &inode->locks->waiters, WAKE_ANY);
	return task_park(t, -ERESTARTSYS);
}

static uint64_t hash_owner(const void *owner)
{
	return hash_number((uintptr_t)owner);
}

static bool would_deadlock(const struct lock *request, const struct lock *obstacle)
{
	for (int length = 0; obstacle && length < MAX_DEADLOCK_LENGTH; length++) {
		if (obstacle->owner == request->owner)
			return true;

		const struct blocked *next = map_find(
			&blocked_requests, hash_owner(obstacle->owner), struct blocked, link);

		obstacle = next ? find_conflict(next->inode, RECORD_LOCKS, &next->request) : NULL;
	}
	return false;
}

static void blocked_free(void *held)
{
	struct blocked *blocked = held;

	map_remove(&blocked_requests, &blocked->link);
	inode_put(blocked->inode);
	free(blocked);
}

static void note_blocked(struct task *t, struct inode *inode, const struct lock *request)
{
	struct call_state *call = call_state(t);
	struct blocked *blocked = alloc(struct blocked);

	blocked->inode = inode_get(inode);
	blocked->request = *request;
	map_insert(&blocked_requests, &blocked->link, hash_owner(request->owner));
	if (call->held)
		call->release(call->held);
	call->held = blocked;
	call->release = blocked_free;
}

/* Unlocking is refused only where it splits a range, so that there is always a way back. */
static bool has_room(const struct inode *inode, const struct lock *request)
{
	if (lock_count < MAX_LOCKS)
		return true;
	if (request->type != F_UNLCK)
		return false;
	if (!inode->locks)
		return true;
	list_for_each(lock, &inode->locks->held[RECORD_LOCKS], struct lock, link) {
		if (lock->owner == request->owner && lock->first < request->first &&
		    lock->last > request->last)
			return false;
	}
	return true;
}

static long set_record_lock(struct task *t, struct inode *inode, const struct lock *request,
			    bool wait)
{
	const struct lock *obstacle = find_conflict(inode, RECORD_LOCKS, request);

	if (!obstacle) {
		if (!has_room(inode, request))
			return -ENOLCK;
		grant(inode, RECORD_LOCKS, request);
		return 0;
	}
	if (!wait)
		return -EAGAIN;
	if (request->pid != -1) {
		if (would_deadlock(request, obstacle))
			return -EDEADLK;
		note_blocked(t, inode, request);
	}
	return wait_for_change(t, inode);
}

static long test_record_lock(struct task *t, const struct inode *inode, const struct lock *request,
			     struct flock *answer, guest_addr address)
{
	const struct lock *obstacle = find_conflict(inode, RECORD_LOCKS, request);

	answer->l_type = (short)(obstacle ? obstacle->type : F_UNLCK);
	if (obstacle) {
		answer->l_whence = SEEK_SET;
		answer->l_start = obstacle->first;
		answer->l_len =
			obstacle->last == END_OF_FILE ? 0 : obstacle->last - obstacle->first + 1;
		answer->l_pid = obstacle->pid;
	}
	return copy_to_guest(t, address, answer, sizeof(*answer));
}

static int decode_range(struct task *t, struct file *file, const struct flock *given,
			struct lock *request)
{
	off_t base = given->l_whence == SEEK_CUR ? file->position : 0;

	if (given->l_whence == SEEK_END) {
		int err = inode_refresh(t, file->inode);

		if (err)
			return err;
		base = file->inode->attr.size;
	} else if (given->l_whence != SEEK_SET && given->l_whence != SEEK_CUR) {
		return -EINVAL;
	}
	if (__builtin_add_overflow(base, given->l_start, &request->first))
		return -EOVERFLOW;
	if (request->first < 0)
		return -EINVAL;
	request->last = END_OF_FILE;
	if (given->l_len < 0) {
		request->last = request->first - 1;
		request->first += given->l_len;
		return request->first < 0 ? -EINVAL : 0;
	}
	if (given->l_len &&
	    __builtin_add_overflow(request->first, given->l_len - 1, &request->last))
		return -EOVERFLOW;
	return 0;
}

static int decode_request(struct task *t, struct file *file, int command, const struct flock *given,
			  struct lock *request)
{
	bool by_file = command == F_OFD_GETLK || command == F_OFD_SETLK || command == F_OFD_SETLKW;
	bool test = command == F_GETLK || command == F_OFD_GETLK;
	const int type = given->l_type;

	*request =
		by_file ? (struct lock){ .owner = file, .pid = -1, .type = type }
			: (struct lock){ .owner = task_files(t), .pid = task_pid(t), .type = type };

	int err = decode_range(t, file, given, request);

	if (err)
		return err;
	if (type != F_RDLCK && type != F_WRLCK && (test || type != F_UNLCK))
		return -EINVAL;
	if (!test && type != F_UNLCK &&
	    !(type == F_RDLCK ? file_readable(file) : file_writable(file)))
		return -EBADF;
	return by_file && given->l_pid ? -EINVAL : 0;
}

long lock_fcntl(struct task *t, struct file *file, int command, guest_addr flock)
{
	struct lock request;
	struct flock given;
	int err = copy_from_guest(t, &given, flock, sizeof(given))
			  ?: decode_request(t, file, command, &given, &request);

	if (err)
		return err;
	if (command == F_GETLK || command == F_OFD_GETLK)
		return test_record_lock(t, file->inode, &request, &given, flock);
	return set_record_lock(t, file->inode, &request,
			       command == F_SETLKW || command == F_OFD_SETLKW);
}

long lock_set_now(struct task *t, struct file *file, const struct flock *given)
{
	struct lock request;

	return decode_request(t, file, F_SETLK, given, &request)
		       ?: set_record_lock(t, file->inode, &request, false);
}

bool locks_are_certain(struct task *t, const struct file *file, size_t count)
{
	const struct lock all = { .owner = task_files(t), .type = F_WRLCK, .last = END_OF_FILE };
	const struct lock_set *set = file->inode->locks;

	/* One request adds at most two ranges. */
	return lock_count + 2 * count < MAX_LOCKS &&
	       (!set || (list_empty(&set->waiters.waiters) &&
			 !find_conflict(file->inode, RECORD_LOCKS, &all)));
}

long lock_flock(struct task *t, struct file *file, int operation)
{
	struct lock request = { .owner = file, .pid = -1, .last = END_OF_FILE };
	struct inode *inode = file->inode;

	switch (operation & ~LOCK_NB) {
	case LOCK_SH:
		request.type = F_RDLCK;
		break;
	case LOCK_EX:
		request.type = F_WRLCK;
		break;
	case LOCK_UN:
		unlock_all(inode, WHOLE_FILE_LOCKS, file);
		return 0;
	default:
		return -EINVAL;
	}
	if (!file_readable(file) && !file_writable(file))
		return -EBADF;
	if (find_conflict(inode, WHOLE_FILE_LOCKS, &request)) {
		/* A conversion that cannot happen at once loses the old lock, as on Linux. */
		unlock_all(inode, WHOLE_FILE_LOCKS, file);
		return operation & LOCK_NB ? -EAGAIN : wait_for_change(t, inode);
	}
	if (!has_room(inode, &request))
		return -ENOLCK;
	grant(inode, WHOLE_FILE_LOCKS, &request);
	return 0;
}

void locks_descriptor_closed(struct file *file, const struct fd_table *owner)
{
	if (file->inode->locks)
		unlock_all(file->inode, RECORD_LOCKS, owner);
}

void locks_file_released(struct file *file)
{
	if (!file->inode->locks)
		return;
	unlock_all(file->inode, RECORD_LOCKS, file);
	unlock_all(file->inode, WHOLE_FILE_LOCKS, file);
}
