/* fs/file.c - the life of an open file description, and waiting for one.
 * Runs under the kernel lock. Host syscalls: none. */
#include "fs/file.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "fs/epoll.h"
#include "fs/lock.h"
#include "fs/notify.h"
#include "fs/sigio.h"
#include "fs/lease.h"
#include "fs/dnotify.h"

/* Linux's fs.file-max. */
#define OPEN_FILES_MAX bounded(1 << 20, 512)

static size_t open_files;

uint64_t map_source_new_id(void)
{
	static uint64_t last;

	return ++last;
}

bool files_exhausted(void)
{
	return open_files > OPEN_FILES_MAX;
}

struct file *file_new(const struct path *path, int flags)
{
	static const struct file_ops no_ops;
	struct file *file = alloc(struct file);

	file->ops = &no_ops;
	file->refs = 1;
	file->flags = flags;
	file->path = path_get(path);
	file->inode = path_inode(path);
	open_files++;
	return file;
}

void pseudo_inode_init(struct task *t, struct inode *inode, struct filesystem *fs,
		       const struct inode_ops *ops, mode_t mode)
{
	static uint64_t last_number;
	struct attr *attr = &inode->attr;

	if (!fs->dev)
		fs->dev = filesystem_new_dev();
	inode_init(inode, fs, ops);
	attr->ino = ++last_number;
	attr->mode = mode;
	attr->nlink = 1;
	attr->atime = attr->mtime = attr->ctime = file_time_now();
	if (t) {
		attr->uid = task_creds(t)->uid.fs;
		attr->gid = task_creds(t)->gid.fs;
	}
}

struct inode *pseudo_inode_new(struct task *t, struct filesystem *fs, const struct inode_ops *ops,
			       mode_t mode)
{
	struct inode *inode = alloc(struct inode);

	pseudo_inode_init(t, inode, fs, ops, mode);
	return inode;
}

int pseudo_inode_set_attr(struct task *t, struct inode *inode, unsigned fields,
			  const struct attr *to)
{
	inode_store_attr(inode, fields & ~ATTR_SIZE, to);
	return 0;
}

static struct file *file_new_named(struct inode *inode, const char *name, int flags)
{
	scoped_path struct path path = path_anonymous(inode, name);

	return file_new(&path, flags);
}

struct file *file_new_pseudo(struct inode *inode, const char *kind, int flags)
{
	char name[64];

	snprintf(name, sizeof(name), "%s:[%" PRIu64 "]", kind, inode->attr.ino);
	return file_new_named(inode, name, flags);
}

static int refuse_open(struct task *t, struct inode *inode, struct file *file)
{
	return -ENXIO;
}

struct file *file_new_anonymous(const char *name, const struct file_ops *ops, void *data, int flags)
{
	static struct filesystem fs = { .type = "anon_inodefs", .magic = ANON_INODE_FS_MAGIC };
	static const struct inode_ops inode_ops = { .open = refuse_open };
	static struct inode *inode; /* one for all, and of no type, as on Linux */
	char description[64];

	if (!inode)
		inode = pseudo_inode_new(NULL, &fs, &inode_ops, 0600);
	snprintf(description, sizeof(description), "anon_inode:%s", name);

	struct file *file = file_new_named(inode, description, flags);

	file->ops = ops;
	file->data = data;
	return file;
}

struct file *file_get(struct file *file)
{
	file->refs++;
	return file;
}

void file_put(struct file *file)
{
	if (--file->refs) {
		if (file->refs == file->in_flight && file->ops->stranded)
			file->ops->stranded(file);
		return;
	}
	if (file->opened)
		notify_file(file, file_writable(file) ? IN_CLOSE_WRITE : IN_CLOSE_NOWRITE);
	epoll_file_released(file);
	lease_file_released(file);
	dnotify_file_released(file);
	sigio_file_released(file);
	locks_file_released(file);
	if (file->ops->release)
		file->ops->release(file);
	file->inode->openers -= file->opened;
	file->inode->writers -= file->is_writer;
	path_put(&file->path);
	free(file);
	open_files--;
}

bool file_readable(const struct file *file)
{
	int mode = file->flags & (O_ACCMODE | O_PATH);

	return mode == O_RDONLY || mode == O_RDWR;
}

bool file_writable(const struct file *file)
{
	int mode = file->flags & (O_ACCMODE | O_PATH);

	return mode == O_WRONLY || mode == O_RDWR;
}

uint32_t file_poll(struct file *file, struct poll_table *table)
{
	uint32_t events = file->ops->poll ? file->ops->poll(file, table) : POLLIN | POLLOUT;

	if (events & POLLIN)
		events |= POLLRDNORM;
	if (events & POLLOUT)
		events |= POLLWRNORM;
	return events;
}

uint32_t poll_wake_mask(uint32_t events)
{
	if (events & (POLLRDNORM | POLLRDBAND))
		events |= POLLIN;
	if (events & (POLLWRNORM | POLLWRBAND))
		events |= POLLOUT;
	return events | POLLERR | POLLHUP;
}

static void add_task_wait(struct poll_table *table, struct wait_queue *queue)
{
	task_wait_on(table->task, queue, table->events);
}

uint32_t file_poll_task(struct task *t, struct file *file, uint32_t events, bool wait)
{
	struct poll_table table = { wait ? add_task_wait : NULL, t, poll_wake_mask(events) };

	return file_poll(file, &table);
}

long file_park(struct task *t, struct file *file, uint32_t events)
{
	nanos timeout = events & POLLOUT ? file->write_timeout : file->read_timeout;

	if (!file->ops->poll)
		return -EAGAIN;
	if (timeout) {
		nanos deadline = call_deadline(t, timeout);

		if (monotonic_now() >= deadline)
			return -EAGAIN;
		task_wait_until(t, deadline);
	}
	file_poll_task(t, file, events, true);
	return task_park(t, timeout ? -EINTR : -ERESTARTSYS);
}

struct kept_files {
	size_t count;
	int fds[2];
	struct file *files[2];
};

static void release_kept_files(void *held)
{
	struct kept_files *kept = held;

	for (size_t i = 0; i < kept->count; i++)
		file_put(kept->files[i]);
	free(kept);
}

static struct file *kept_file(const struct call_state *state, int fd)
{
	const struct kept_files *kept = state->held;

	if (!kept || state->release != release_kept_files)
		return NULL;
	for (size_t i = 0; i < kept->count; i++) {
		if (kept->fds[i] == fd)
			return kept->files[i];
	}
	return NULL;
}

struct file *call_file(struct task *t, int fd)
{
	struct file *file = kept_file(call_state(t), fd);

	return file ? file_get(file) : fd_get(t, fd);
}

long call_keep_file(struct task *t, int fd, struct file *file, long result)
{
	if (result != -EPARKED)
		return result;

	struct call_state *state = call_state(t);

	if (!state->held) {
		state->held = alloc(struct kept_files);
		state->release = release_kept_files;
	}
	if (state->release == release_kept_files && !kept_file(state, fd)) {
		struct kept_files *kept = state->held;

		kept->fds[kept->count] = fd;
		kept->files[kept->count++] = file_get(file);
	}
	return result;
}
