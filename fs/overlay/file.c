/* fs/overlay/file.c - the overlay's open regular files.
 * An open file has no state of its own, and opening copies nothing: each operation asks the inode
 * where the content is now. Host syscalls: pread64, pwrite64, lseek, memfd_create, close. */
#include <sys/mman.h>

#include "base/alloc.h"
#include "fs/overlay/private.h"

/* Guarded by the kernel lock. */
static char bounce[128 * KIB];

static ssize_t read_host(struct overlay_inode *inode, struct io *io, off_t offset)
{
	struct lower *lower = inode->lower;

	/* This spares most readers the call that would find the end. */
	if (offset >= lower->stat.st_size && lower->stat.st_size && lower_fresh(lower))
		return 0;

	int fd = lower_fd(lower);

	if (fd < 0)
		return fd;

	size_t wanted = io->left;
	ssize_t got = io_read_host(io, fd, offset, wanted);
	off_t end = offset + max(got, 0);
	bool resized = got > 0 && (end > lower->stat.st_size ||
				   ((size_t)got < wanted && end < lower->stat.st_size));

	if (resized && !lower_restat(lower, fd))
		inode_update(inode);
	return got;
}

static ssize_t read_lower(struct overlay_inode *inode, struct io *io, off_t offset)
{
	const struct lower *lower = inode->lower;

	if (!lower)
		return -ESTALE;
	if (lower->on_host)
		return read_host(inode, io, offset);
	if (offset >= lower->stat.st_size)
		return 0;
	return io_copy_out(io, lower_text(lower) + offset, lower->stat.st_size - offset);
}

static ssize_t read_stored(struct overlay_inode *inode, struct io *io, off_t offset)
{
	ssize_t done = 0;

	while (io->left) {
		ssize_t got = store_read(store_of(inode), inode->node, bounce,
					 min(io->left, sizeof(bounce)), offset + done);
		ssize_t copied = got > 0 ? io_copy_out(io, bounce, got) : got;

		if (copied <= 0)
			return done ?: copied;
		done += copied;
		if (copied < got)
			break;
	}
	return done;
}

static ssize_t overlay_read(struct file *file, struct io *io, off_t *position)
{
	struct overlay_inode *inode = overlay_inode(file->inode);
	ssize_t got = has_lower_content(inode) ? read_lower(inode, io, *position)
					       : read_stored(inode, io, *position);

	if (got > 0)
		*position += got;
	return got;
}

/* A file that has a host file of its own may be mapped for writing. A masked one is reported when
 * it is read. */
static ssize_t overlay_read_ahead(struct file *file, void *buffer, size_t length)
{
	struct overlay_inode *inode = overlay_inode(file->inode);
	struct io io = io_local(NULL, buffer, length);

	if (!has_lower_content(inode))
		return inode->node->content == STORE_INLINE ? read_stored(inode, &io, 0) : -EAGAIN;
	return inode->lower && lower_prepare(inode->lower) ? read_host(inode, &io, 0) : -EAGAIN;
}

static ssize_t write_chunk(struct overlay_inode *inode, struct io *io, off_t offset)
{
	struct io ahead = *io;
	ssize_t got = io_copy_in(&ahead, bounce, sizeof(bounce));
	ssize_t put =
		got > 0 ? store_write(store_of(inode), inode->node, bounce, got, offset) : got;

	if (put > 0) {
		struct attr *attr = &inode->vfs.attr;
		bool dense = inode->blocks_known && offset <= attr->size &&
			     attr->blocks * S_BLKSIZE >= (uint64_t)attr->size;
		uint64_t blocks = max(attr->blocks, page_up(offset + put) / S_BLKSIZE);

		io_skip(io, put);
		inode_modified(inode);
		/* Without holes there is no need to ask the host after every write. */
		if (dense) {
			attr->blocks = blocks;
			inode->blocks_known = true;
		}
	}
	return put;
}

static ssize_t overlay_write(struct file *file, struct io *io, off_t *position)
{
	struct overlay_inode *inode = overlay_inode(file->inode);
	bool appending = file->flags & O_APPEND && *position == inode->vfs.attr.size;
	ssize_t done = 0;
	int err = io->left ? copy_up_content(inode, WHOLE_FILE) : 0;

	if (err)
		return err;
	/* Copy-up may have found that the host has added to the file. */
	if (appending)
		*position = inode->vfs.attr.size;
	while (io->left) {
		ssize_t put = write_chunk(inode, io, *position);

		if (put <= 0)
			return done ?: put;
		*position += put;
		done += put;
	}
	return done;
}

static off_t overlay_seek(struct task *t, struct file *file, off_t offset, int whence)
{
	struct overlay_inode *inode = overlay_inode(file->inode);

	if (whence != SEEK_DATA && whence != SEEK_HOLE)
		return file_seek_regular(t, file, offset, whence);
	if (!has_lower_content(inode))
		return store_seek(store_of(inode), inode->node, offset, whence);
	if (!inode->lower || !inode->lower->on_host)
		return file_seek_regular(t, file, offset, whence);

	int fd = lower_fd(inode->lower);

	if (fd < 0)
		return fd;

	off_t found = lseek(fd, offset, whence);

	return found < 0 ? -errno : found;
}

/* Whether a shared, read-only mapping should expect writes, which it can see only in a copy.
 * Outside the workspace it takes a writer that is there already: else root would copy the locale
 * archive whenever a program starts. */
static bool expects_writes(struct task *t, const struct overlay_inode *inode)
{
	if (inode->vfs.writers)
		return true;
	return !inode->vfs.read_only && inode->lower && inode->lower->flags & VIEW_WORKSPACE &&
	       !inode_permission(task_creds(t), &inode->vfs, W_OK);
}

/* A scratch copy that only mappings ever read. */
static int text_fd(struct lower *lower)
{
	int open_fd = cached_fd_use(&lower->fd);

	if (open_fd >= 0)
		return open_fd;

	scoped_fd int fd = memfd_create("view", MFD_CLOEXEC);

	if (fd < 0 || pwrite(fd, lower_text(lower), lower->stat.st_size, 0) != lower->stat.st_size)
		return -ENOMEM;
	lower->map_id = 0;
	cached_fd_set(&lower->fd, take_fd(&fd));
	return lower->fd.fd;
}

static int map_lower(struct lower *lower, struct map_source *source)
{
	if (!lower)
		return -ESTALE;

	int fd = lower->on_host ? lower_fd(lower) : text_fd(lower);

	if (fd < 0)
		return fd;
	lower->map_id = lower->map_id ?: map_source_new_id();
	*source = (struct map_source){ fd, lower->map_id, lower->on_host && !lower->is_copy };
	return 0;
}

static int overlay_map(struct task *t, struct file *file, bool shared, bool shared_write,
		       struct map_source *source)
{
	struct overlay_inode *inode = overlay_inode(file->inode);

	if (has_lower_content(inode) && !shared_write && !(shared && expects_writes(t, inode)))
		return map_lower(inode->lower, source);

	int err = copy_up_content(inode, WHOLE_FILE);

	/* Later writes never reach a snapshot's file, as they never reach the host's. */
	if (!err && shared && inode->node->frozen && expects_writes(t, inode))
		err = store_thaw(store_of(inode), inode->node, WHOLE_FILE);

	int fd = err ?: store_lend(store_of(inode), inode->node, shared_write);

	if (fd < 0)
		return fd;
	/* The writes themselves go unseen. */
	if (shared_write)
		inode_modified(inode);
	inode->mapped_writable |= shared_write;
	if (!inode->map_id || inode->map_frozen != inode->node->frozen)
		inode->map_id = map_source_new_id();
	inode->map_frozen = inode->node->frozen;
	inode->blocks_known = false;
	*source = (struct map_source){ fd, inode->map_id, false };
	return 0;
}

static int overlay_allocate(struct task *t, struct file *file, int mode, off_t offset, off_t length)
{
	struct overlay_inode *inode = overlay_inode(file->inode);
	int err = copy_up_content(inode, WHOLE_FILE);

	if (err)
		return err;
	err = store_allocate(store_of(inode), inode->node, mode, offset, length);
	if (err)
		inode_update(inode);
	else
		inode_modified(inode);
	return err;
}

static void overlay_file_release(struct file *file)
{
	struct overlay_inode *inode = overlay_inode(file->inode);

	if (!--inode->opens && inode->lower)
		lower_closed(inode->lower);
}

static const struct file_ops overlay_file_ops = {
	.read = overlay_read,
	.read_ahead = overlay_read_ahead,
	.write = overlay_write,
	.seek = overlay_seek,
	.map = overlay_map,
	.allocate = overlay_allocate,
	.release = overlay_file_release,
};

/* The guest may have rights that the sentry lacks, and should hear of that from open. */
static int check_readable(struct lower *lower)
{
	if (!lower || !lower->on_host)
		return 0;

	bool own = lower->stat.st_uid == lower->layer->boot->host_uid;

	if (lower->stat.st_mode & (own ? S_IRUSR : S_IROTH))
		return 0;
	return min(lower_fd(lower), 0);
}

void overlay_prepare(struct inode *vfs)
{
	struct overlay_inode *inode = overlay_inode(vfs);

	if (S_ISDIR(vfs->attr.mode) && inode->lower)
		lower_list_ahead(inode->lower);
	else if (!inode->node)
		lower_prepare(inode->lower);
}

int overlay_open(struct task *t, struct inode *vfs, struct file *file)
{
	struct overlay_inode *inode = overlay_inode(vfs);

	if (!S_ISREG(vfs->attr.mode))
		return -ENXIO;

	int err = file_readable(file) ? check_readable(inode->lower) : 0;

	if (err)
		return err;
	if (inode->lower)
		lower_audit_open(t, inode->lower);
	if (!inode->opens++ && inode->lower)
		lower_opened(inode->lower);
	file->ops = &overlay_file_ops;
	return 0;
}
