#include "sentry/delegation.h"

#include <string.h>

#include "fs/folder.h"
#include "fs/lock.h"
#include "fs/notify.h"
#include "sentry/run.h"

/* A small file is mostly read whole. Of a larger one, a reader often wants just the header. */
#define WHOLE_FILE_BYTES (32 * KIB)
#define HEADER_BYTES	 KIB
#define UNREAD_MAX	 4

/* The slot is the guest's to write, so this is the record of what was granted. */
static struct {
	struct task *task; /* NULL while there is none */
	struct file *file; /* counted */
	int fd;
	unsigned rights;
	struct delegation *shared;
} held;

static void settle_locks(uint64_t count)
{
	for (uint64_t i = 0; i < min(count, DELEGATED_LOCKS + 0UL); i++) {
		const struct delegated_lock *shared = &held.shared->locks[i];
		const struct flock lock = { .l_type = READ_ONCE(shared->type),
					    .l_start = READ_ONCE(shared->start),
					    .l_len = READ_ONCE(shared->length) };

		/* Only one that the guest has forged can fail. */
		lock_set_now(held.task, held.file, &lock);
	}
}

static void settle(uint64_t state)
{
	struct task *t = held.task;

	if (held.rights & MAY_LOCK)
		settle_locks(state & DELEGATION_VALUE);
	if (held.rights & MAY_READ) {
		const uint32_t reads = READ_ONCE(held.shared->reads);

		held.file->position = (off_t)(state & DELEGATION_VALUE);
		if (reads)
			t->habits.unread = 0;
		t->io.reads += reads;
		t->io.bytes_read += READ_ONCE(held.shared->bytes_read);
	}
	if (held.rights & MAY_CLOSE && state & DELEGATION_CLOSED &&
	    fd_table_peek(t->files, held.fd, NULL) == held.file)
		fd_close(t, held.fd);
}

void delegation_recall(void)
{
	if (!held.task)
		return;
	settle(__atomic_exchange_n(&held.shared->state, DELEGATION_RECALLED, __ATOMIC_SEQ_CST));
	held.task = NULL;
	file_put(take(held.file));
}

/* NULL if there can be none. `*room` is for content. */
static struct delegation *grant(struct task *t, int fd, struct file *file, unsigned rights,
				char **content, size_t *room)
{
	/* A handler that has let go of the kernel lock may find one that is newer than its call. */
	delegation_recall();
	if (!rights || !task_unwatched(t) || (uint64_t)file->position > DELEGATION_VALUE)
		return NULL;

	struct delegation *shared = context_delegation(t->context, content, room);

	if (!shared)
		return NULL;
	held.task = t;
	held.file = file_get(file);
	held.fd = shared->fd = fd;
	held.rights = shared->rights = rights;
	held.shared = shared;
	shared->stat_size = shared->content_length = shared->reads = shared->bytes_read = 0;
	shared->end = UINT64_MAX;
	shared->state = rights & MAY_READ ? file->position : 0;
	return shared;
}

static struct delegation *grant_without_content(struct task *t, int fd, struct file *file,
						unsigned rights)
{
	char *content;
	size_t room;

	return grant(t, fd, file, rights, &content, &room);
}

bool file_is_plain(const struct file *file)
{
	const struct inode *inode = file->inode;

	return (S_ISREG(inode->attr.mode) || S_ISDIR(inode->attr.mode)) && inode->ops &&
	       inode->ops->peek && file_readable(file) && !file_writable(file);
}

static unsigned rights_to(const struct file *file)
{
	const struct inode *inode = file->inode;
	const bool awaited = notify_listeners || inode->locks || !list_empty(&inode->leases);

	if (!file_is_plain(file))
		return 0;
	return (S_ISREG(inode->attr.mode) ? MAY_READ : 0) | (awaited ? 0 : MAY_CLOSE);
}

static void give_content(struct delegation *shared, struct file *file, char *content, size_t room)
{
	const bool small = file->inode->attr.size < (off_t)WHOLE_FILE_BYTES;
	const size_t wanted = min(small ? WHOLE_FILE_BYTES : HEADER_BYTES, room);
	const ssize_t got = file->ops->read_ahead(file, content, wanted);

	if (got < 0)
		return;
	shared->content_length = got;
	if ((size_t)got < wanted && got == file->inode->attr.size)
		shared->end = got;
}

void delegate_after_open(struct task *t, int fd, struct file *file, const void *stat,
			 size_t stat_size)
{
	const off_t size = file->inode->attr.size;
	char *content;
	size_t room;
	struct delegation *shared = grant(t, fd, file, rights_to(file), &content, &room);

	/* A read is an event to those who listen. */
	if (shared && file->ops->read_ahead && !notify_listeners && t->habits.unread < UNREAD_MAX) {
		t->habits.unread++;
		give_content(shared, file, content, room);
	}
	/* Reading may have shown that the host has changed the file. */
	if (shared && size == file->inode->attr.size) {
		memcpy(shared->stat, stat, stat_size);
		shared->stat_size = stat_size;
	}
}

void delegate_after_read(struct task *t, int fd, struct file *file)
{
	struct delegation *shared = grant_without_content(t, fd, file, rights_to(file));

	t->habits.unread = 0;
	if (shared && file->position == file->inode->attr.size)
		shared->end = file->position;
}

void delegate_after_listing(struct task *t, int fd, struct file *file)
{
	if (rights_to(file) & MAY_CLOSE && folder_is_read(file))
		grant_without_content(t, fd, file, MAY_END_LISTING | MAY_CLOSE);
}

void delegate_after_mmap(struct task *t, int fd, struct file *file)
{
	grant_without_content(t, fd, file, rights_to(file) & MAY_CLOSE);
}

void delegate_after_lock(struct task *t, int fd, struct file *file)
{
	if (file_readable(file) && file_writable(file) &&
	    locks_are_certain(t, file, DELEGATED_LOCKS))
		grant_without_content(t, fd, file, MAY_LOCK);
}
