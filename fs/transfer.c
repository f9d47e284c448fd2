#include "fs/transfer.h"

#include <limits.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "fs/audit.h"
#include "fs/notify.h"

off_t file_size(struct task *t, struct file *file)
{
	struct inode *inode = file->inode;
	int err = inode->ops->refresh ? inode->ops->refresh(t, inode) : 0;

	return err ? err : inode->attr.size;
}

off_t file_seek_regular(struct task *t, struct file *file, off_t offset, int whence)
{
	off_t base = whence == SEEK_CUR ? file->position : 0;

	if (whence != SEEK_SET && whence != SEEK_CUR) {
		base = file_size(t, file);
		if (base < 0)
			return base;
	}
	if (whence == SEEK_DATA || whence == SEEK_HOLE) {
		if (offset < 0 || offset >= base)
			return -ENXIO;
		offset = whence == SEEK_DATA ? offset : base;
	} else if (__builtin_add_overflow(base, offset, &offset) || offset < 0) {
		return -EINVAL;
	}
	file->position = offset;
	return offset;
}

/* Sockets and event files have a meaning of their own for a length of zero. */
static bool moves_nothing(const struct file *file, const struct io *io)
{
	mode_t mode = file->inode->attr.mode;

	return !io->left && (S_ISREG(mode) || S_ISCHR(mode) || S_ISFIFO(mode));
}

static bool range_valid(off_t position, size_t length)
{
	return position >= 0 && length <= (size_t)(INT64_MAX - position);
}

/* Passes on the result of a read or a write. */
static ssize_t announce(struct file *file, ssize_t moved, uint32_t mask)
{
	if (moved > 0)
		notify_file(file, mask);
	return moved;
}

ssize_t file_try_read(struct file *file, struct io *io, off_t *offset)
{
	off_t *position = offset ? offset : &file->position;

	if (S_ISDIR(file->inode->attr.mode))
		return -EISDIR;
	if (!file->ops->read || !range_valid(*position, io->left))
		return -EINVAL;
	if (moves_nothing(file, io))
		return 0;
	return announce(file, file->ops->read(file, io, position), IN_ACCESS);
}

ssize_t file_read_at(struct task *t, struct file *file, void *buffer, size_t length, off_t offset)
{
	struct io io = io_local(t, buffer, length);

	while (io.left) {
		ssize_t got = file_try_read(file, &io, &offset);

		if (got < 0)
			return got;
		if (!got)
			break;
	}
	return (ssize_t)(length - io.left);
}

static uint64_t size_limit(const struct task *t)
{
	return t ? task_rlimit(t, RLIMIT_FSIZE) : RLIM_INFINITY;
}

static ssize_t write_regular(struct file *file, struct io *io, off_t *position, int flags)
{
	struct task *t = io->task;
	struct inode *inode = file->inode;
	uint64_t limit = min(size_limit(t), (uint64_t)INT64_MAX);
	int err = inode_clear_setid(t, inode);

	if (err)
		return err;
	if (flags & RWF_APPEND) {
		off_t size = file_size(t, file);

		if (size < 0)
			return size;
		*position = size;
	}
	if ((uint64_t)*position >= limit) {
		if (limit == size_limit(t))
			task_raise(t, SIGXFSZ);
		return -EFBIG;
	}
	io->left = min(io->left, limit - *position);

	ssize_t written = announce(file, file->ops->write(file, io, position), IN_MODIFY);

	if (written > 0)
		audit_changed(t, &file->path);
	if (written > 0 && flags & (RWF_SYNC | RWF_DSYNC) && inode->ops->sync)
		err = inode->ops->sync(t, inode);
	return err ? err : written;
}

ssize_t file_try_write(struct file *file, struct io *io, off_t *offset, int flags)
{
	off_t *position = offset ? offset : &file->position;

	if (!file->ops->write || !range_valid(*position, io->left))
		return -EINVAL;
	if (moves_nothing(file, io))
		return 0;
	if (!S_ISREG(file->inode->attr.mode))
		return announce(file, file->ops->write(file, io, position), IN_MODIFY);
	if (file->flags & O_APPEND && !(flags & RWF_NOAPPEND))
		flags |= RWF_APPEND;
	if (file->flags & O_DSYNC)
		flags |= RWF_DSYNC;
	return write_regular(file, io, position, flags);
}

static bool may_wait(const struct file *file, int flags)
{
	return file->ops->poll && !(file->flags & O_NONBLOCK) && !(flags & RWF_NOWAIT);
}

long file_read(struct file *file, struct io *io, off_t *offset, int flags)
{
	struct task *t = io->task;
	ssize_t got = file_try_read(file, io, offset);

	return got == -EAGAIN && may_wait(file, flags) ? file_park(t, file, POLLIN) : got;
}

long file_write(struct file *file, struct io *io, off_t *offset, int flags)
{
	if (!may_wait(file, flags) && !call_state(io->task)->resumed)
		return file_try_write(file, io, offset, flags);

	struct call_state *state = call_state(io->task);
	struct io rest = *io;
	long result;

	io_skip(&rest, state->done);
	do {
		*io = rest;
		result = file_try_write(file, io, offset, flags);
		if (result <= 0)
			break;
		state->done += result;
		io_skip(&rest, result);
	} while (rest.left);

	if (result == -EAGAIN && may_wait(file, flags))
		result = file_park(io->task, file, POLLOUT);
	return progress_or(state->done, result);
}

static bool allocate_mode_valid(int mode)
{
	bool keep_size = mode & FALLOC_FL_KEEP_SIZE;

	switch (mode & ~FALLOC_FL_KEEP_SIZE) {
	case 0:
	case FALLOC_FL_ZERO_RANGE:
	case FALLOC_FL_UNSHARE_RANGE:
		return true;
	case FALLOC_FL_PUNCH_HOLE:
		return keep_size;
	case FALLOC_FL_COLLAPSE_RANGE:
	case FALLOC_FL_INSERT_RANGE:
		return !keep_size;
	default:
		return false;
	}
}

long file_allocate(struct task *t, struct file *file, int mode, off_t offset, off_t length)
{
	const struct attr *attr = &file->inode->attr;

	if (offset < 0 || length <= 0)
		return -EINVAL;
	if (!allocate_mode_valid(mode))
		return -EOPNOTSUPP;
	if (!file_writable(file))
		return -EBADF;
	if (!S_ISREG(attr->mode))
		return S_ISFIFO(attr->mode) ? -ESPIPE : -ENODEV;
	if (!range_valid(offset, length))
		return -EFBIG;
	if (!file->ops->allocate)
		return -EOPNOTSUPP;

	off_t end = offset + length;

	if (!(mode & FALLOC_FL_KEEP_SIZE) && end > attr->size && (uint64_t)end > size_limit(t)) {
		task_raise(t, SIGXFSZ);
		return -EFBIG;
	}

	int err = inode_clear_setid(t, file->inode);

	if (!err)
		err = file->ops->allocate(t, file, mode, offset, length);
	if (err)
		return err;
	notify_file(file, IN_MODIFY);
	audit_changed(t, &file->path);
	return 0;
}

int io_vector_import(struct task *t, struct io_vector *vector, guest_addr array, size_t count)
{
	if (count > IOV_MAX)
		return -EINVAL;
	if (!count)
		return 0;

	size_t size = count * sizeof(struct guest_iovec);

	vector->entries = size <= sizeof(vector->few) ? vector->few : alloc_bytes(size);
	if (copy_from_guest(t, vector->entries, array, size))
		return -EFAULT;
	for (size_t i = 0; i < count; i++) {
		if (vector->entries[i].length > SSIZE_MAX)
			return -EINVAL;
	}
	for (size_t i = 0; i < count; i++) {
		struct guest_iovec entry = vector->entries[i];

		if (!guest_range_valid(entry.base, entry.length))
			return -EFAULT;
		vector->total = min(vector->total + entry.length, IO_MAX_BYTES);
	}
	return 0;
}

void io_vector_free(struct io_vector *vector)
{
	if (vector->entries != vector->few)
		free(vector->entries);
}
