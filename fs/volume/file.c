/* fs/volume/file.c - a volume's open regular files.
 * All that have one file open share its descriptors. The one for reading is also what a
 * mapping gets that must not become writable.
 * Host syscalls: pread64, pwrite64, lseek, fallocate, newfstatat, close. */
#include "base/alloc.h"
#include "fs/volume/private.h"

static size_t descriptors;

/* The name may lead to another file by now: the host has replaced it, or an overlay below has just
 * copied it up. Only readers of the old one stand in the way of going along. */
static int open_as(struct node *node, int flags)
{
	struct stat status;

	if (descriptors >= volume_of(node)->options.files_max)
		return -ENFILE;

	scoped_fd int fd = volume_ask_open(node, NULL, flags);

	if (fd < 0 || fstat(fd, &status))
		return fd < 0 ? fd : -errno;
	if (!S_ISREG(status.st_mode) || (!node_is(node, &status) && node->opens && flags != O_RDWR))
		return -ESTALE;
	node_update(node, &status);
	descriptors++;
	return take_fd(&fd);
}

/* Borrowed. */
static int descriptor(struct node *node, bool writable)
{
	int *slot = writable ? &node->write_fd : &node->read_fd;
	const int fd = *slot >= 0 ? *slot : open_as(node, writable ? O_RDWR : O_RDONLY);

	*slot = max(fd, -1);
	return fd;
}

/* Others may be adding to the file too, so the host has to find its end. A file that has lost its
 * name cannot be opened again, and makes do with the plain descriptor. */
static int appending_descriptor(struct node *node)
{
	if (node->append_fd < 0)
		node->append_fd = max(open_as(node, O_RDWR | O_APPEND), -1);
	return node->append_fd >= 0 ? node->append_fd : node->write_fd;
}

static int any_descriptor(const struct node *node)
{
	return node->write_fd >= 0 ? node->write_fd : node->read_fd;
}

void volume_hold_open(struct node *node)
{
	if (node->opens)
		descriptor(node, false);
}

static ssize_t volume_read(struct file *file, struct io *io, off_t *position)
{
	struct attr *attr = &file->inode->attr;
	ssize_t got = io_read_host(io, any_descriptor(node_of(file->inode)), *position, io->left);

	if (got > 0) {
		*position += got;
		attr->size = max(attr->size, *position);
	}
	return got;
}

static ssize_t volume_write(struct file *file, struct io *io, off_t *position)
{
	struct node *node = node_of(file->inode);
	const int fd = file->flags & O_APPEND ? appending_descriptor(node) : node->write_fd;
	struct stat status;

	if (file->flags & O_APPEND && !fstat(fd, &status))
		*position = status.st_size;

	ssize_t put = io_write_host(io, fd, *position, io->left);

	if (put > 0) {
		*position += put;
		node->vfs.attr.size = max(node->vfs.attr.size, *position);
	}
	return put;
}

static off_t volume_seek(struct task *t, struct file *file, off_t offset, int whence)
{
	if (whence != SEEK_DATA && whence != SEEK_HOLE)
		return file_seek_regular(t, file, offset, whence);

	off_t found = lseek(any_descriptor(node_of(file->inode)), offset, whence);

	return found < 0 ? -errno : found;
}

static int volume_map(struct task *t, struct file *file, bool shared, bool shared_write,
		      struct map_source *source)
{
	struct node *node = node_of(file->inode);
	const int fd = shared_write ? node->write_fd : descriptor(node, false);

	if (fd < 0)
		return shared_write ? -EACCES : fd;
	node->map_id = node->map_id ?: map_source_new_id();
	*source = (struct map_source){ fd, node->map_id, !shared && !node->written };
	return 0;
}

static int volume_allocate(struct task *t, struct file *file, int mode, off_t offset, off_t length)
{
	if (fallocate(node_of(file->inode)->write_fd, mode, offset, length))
		return -errno;
	return inode_refresh(t, file->inode);
}

static void close_descriptor(int *slot)
{
	if (*slot < 0)
		return;
	close(take_fd(slot));
	descriptors--;
}

static void volume_file_release(struct file *file)
{
	struct node *node = node_of(file->inode);

	if (--node->opens)
		return;
	close_descriptor(&node->read_fd);
	close_descriptor(&node->write_fd);
	close_descriptor(&node->append_fd);
}

static const struct file_ops volume_file_ops = {
	.read = volume_read,
	.write = volume_write,
	.seek = volume_seek,
	.map = volume_map,
	.allocate = volume_allocate,
	.release = volume_file_release,
};

int volume_open(struct task *t, struct inode *inode, struct file *file)
{
	struct node *node = node_of(inode);
	const bool writes = file_writable(file);

	if (!S_ISREG(inode->attr.mode))
		return -ENXIO;

	const int fd = writes || !node->opens ? descriptor(node, writes) : 0;

	if (fd < 0)
		return fd;
	if (writes && !node->written)
		node->map_id = 0;
	node->written |= writes;
	node->opens++;
	if (writes && file->flags & O_APPEND)
		appending_descriptor(node);
	file->ops = &volume_file_ops;
	return 0;
}
