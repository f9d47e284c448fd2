#include "fs/lease.h"

#include "base/alloc.h"
#include "base/loop.h"
#include "fs/sigio.h"

struct lease {
	struct list link; /* on the inode */
	struct file *file;
	int type;
	int wanted; /* what it must become; the same unless it is being broken */
	struct timer patience;
	struct wait_queue breakers;
};

static struct lease *lease_of(const struct file *file)
{
	list_for_each(lease, &file->inode->leases, struct lease, link) {
		if (lease->file == file)
			return lease;
	}
	return NULL;
}

static void change(struct lease *lease, int type)
{
	bool settles = lease->wanted == lease->type || lease->wanted == type || type == F_UNLCK;

	lease->type = type;
	if (!settles)
		return;
	lease->wanted = type;
	timer_stop(&lease->patience);
	wait_queue_destroy(&lease->breakers);
	if (type == F_UNLCK) {
		list_remove(&lease->link);
		free(lease);
	}
}

static void lose_patience(struct timer *timer)
{
	struct lease *lease = container_of(timer, struct lease, patience);

	change(lease, lease->wanted);
}

int lease_get(const struct file *file)
{
	const struct lease *lease = lease_of(file);

	return lease ? lease->wanted : F_UNLCK;
}

static bool conflicts(const struct file *file, int type)
{
	const struct inode *inode = file->inode;

	if (type == F_RDLCK ? inode->writers : inode->openers > file->opened)
		return true;
	list_for_each(lease, &inode->leases, struct lease, link) {
		if (lease->file != file && (type == F_WRLCK || lease->wanted == F_UNLCK))
			return true;
	}
	return false;
}

int lease_set(struct task *t, struct file *file, int fd, int type)
{
	const struct creds *creds = task_creds(t);
	struct lease *lease = lease_of(file);

	if (!S_ISREG(file->inode->attr.mode) ||
	    (type != F_RDLCK && type != F_WRLCK && type != F_UNLCK))
		return -EINVAL;
	if (creds->uid.fs != file->inode->attr.uid && !creds_capable(creds, CAP_LEASE))
		return -EACCES;
	if (type == F_UNLCK ? !lease : conflicts(file, type))
		return -EAGAIN;
	if (!lease) {
		lease = alloc(struct lease);
		lease->file = file;
		lease->patience.fire = lose_patience;
		list_append(&file->inode->leases, &lease->link);
	}
	if (type != F_UNLCK)
		sigio_claim(t, file, fd);
	change(lease, type);
	return 0;
}

int leases_break(struct task *t, struct inode *inode, int flags)
{
	int allowed = flags & (O_ACCMODE | O_TRUNC) ? F_UNLCK : F_RDLCK;
	bool waits = false;

	list_for_each(lease, &inode->leases, struct lease, link) {
		if (lease->type == allowed)
			continue;
		waits = true;
		task_wait_on(t, &lease->breakers, WAKE_ANY);
		if (lease->wanted == allowed || lease->wanted == F_UNLCK)
			continue;
		lease->wanted = allowed;
		timer_start(&lease->patience, monotonic_now() + LEASE_BREAK_SECONDS * SECOND);
		sigio_announce(lease->file, POLL_MSG);
	}
	if (!waits)
		return 0;
	return flags & O_NONBLOCK ? -EWOULDBLOCK : (int)task_park(t, -ERESTARTSYS);
}

void lease_file_released(struct file *file)
{
	struct lease *lease = lease_of(file);

	if (lease)
		change(lease, F_UNLCK);
}
