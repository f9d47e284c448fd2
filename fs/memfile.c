/* fs/memfile.c - file data in memory, and seals.
 *
 * A file starts on the heap, which costs no host descriptor, and moves to a host memfd for good
 * when it grows large or is mapped.
 *
 * That memfd is lent as it is, open for writing, whatever the mapping asks for: only /proc could
 * reopen it read-only, and the jail has none. mmap checks the guest's access mode, so only a
 * process that goes around it gains anything, and only over files of its own box.
 *
 * The sentry does not see a mapping end, so F_SEAL_WRITE looks through the guests' memory maps. It
 * then moves the data to a new memfd, out of reach of a mapping that was still being made. */
#include "fs/memfile.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "fs/xattr.h"

#define MAX_HEAP_BYTES (64 * KIB)
#define MAX_HOST_FILES 4096
#define BLOCK_BYTES    512

#ifndef F_SEAL_EXEC
#define F_SEAL_EXEC 0x20
#endif
#define WRITE_SEALS (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)
#define KNOWN_SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | WRITE_SEALS | F_SEAL_EXEC)
#define EXEC_BITS   (S_IXUSR | S_IXGRP | S_IXOTH)

struct memfile {
	struct inode inode;
	unsigned seals;

	/* Until there is a host file: the first `heap_size` bytes. Zeros follow them. */
	char *heap;
	size_t heap_size;

	int host_fd; /* or -1 */
	uint64_t map_id;
	dev_t host_dev;
	ino_t host_ino;
	bool lent_for_writing;
};

static uint64_t used_blocks; /* the sum of every file's attr.blocks */
static unsigned host_files;

static struct memfile *memfile_of(struct inode *inode)
{
	return container_of(inode, struct memfile, inode);
}

/* Half of the machine's memory, as for a tmpfs on Linux. */
static uint64_t allowed_bytes(void)
{
	static uint64_t allowed;
	struct sysinfo info;

	if (!allowed)
		allowed = sysinfo(&info) ? GIB : page_down(info.totalram / 2 * info.mem_unit);
	return min(allowed, page_down(box_limits[LIMIT_MEMORY] / 2));
}

static uint64_t free_bytes(void)
{
	return allowed_bytes() - min(allowed_bytes(), used_blocks * BLOCK_BYTES);
}

static void set_blocks(struct memfile *file, uint64_t blocks)
{
	used_blocks += blocks - file->inode.attr.blocks;
	file->inode.attr.blocks = blocks;
}

/* Pages that a mapping has filled count from the next call of this. */
static void count_blocks(struct memfile *file)
{
	struct stat host;

	if (file->host_fd < 0)
		set_blocks(file, page_up(file->heap_size) / BLOCK_BYTES);
	else if (!fstat(file->host_fd, &host))
		set_blocks(file, host.st_blocks);
}

static void data_changed(struct memfile *file, off_t end)
{
	struct attr *attr = &file->inode.attr;

	attr->size = max(attr->size, end);
	attr->mtime = attr->ctime = file_time_now();
	count_blocks(file);
}

static void resize_heap(struct memfile *file, size_t size)
{
	file->heap = alloc_array(file->heap, max(size, 1UL), 1);
	if (size > file->heap_size)
		memset(file->heap + file->heap_size, 0, size - file->heap_size);
	file->heap_size = size;
}

static void free_data(struct memfile *file)
{
	if (file->host_fd >= 0) {
		close(take_fd(&file->host_fd));
		host_files--;
	}
	free(take(file->heap));
	file->heap_size = 0;
}

static bool copy_data(const struct memfile *file, int fd)
{
	if (file->host_fd < 0)
		return !file->heap_size ||
		       pwrite(fd, file->heap, file->heap_size, 0) == (ssize_t)file->heap_size;

	for (off_t from = 0; (from = lseek(file->host_fd, from, SEEK_DATA)) >= 0;) {
		off_t to = from, hole = lseek(file->host_fd, from, SEEK_HOLE);

		if (hole < 0 || copy_file_range(file->host_fd, &from, fd, &to, hole - from, 0) <= 0)
			return false;
	}
	return errno == ENXIO;
}

static int move_to_new_host_file(struct memfile *file)
{
	scoped_fd int fd = memfd_create("turret-file", MFD_CLOEXEC);
	struct stat host;

	if (fd < 0 || fstat(fd, &host) || ftruncate(fd, file->inode.attr.size) ||
	    !copy_data(file, fd))
		return -ENOSPC;
	free_data(file);
	file->host_fd = take_fd(&fd);
	file->map_id = map_source_new_id();
	file->host_dev = host.st_dev;
	file->host_ino = host.st_ino;
	file->lent_for_writing = false;
	host_files++;
	return 0;
}

static int need_host_file(struct memfile *file)
{
	if (file->host_fd >= 0)
		return 0;
	return host_files < MAX_HOST_FILES ? move_to_new_host_file(file) : -ENOSPC;
}

static ssize_t read_heap(const struct memfile *file, struct io *io, size_t offset, size_t length)
{
	if (offset >= file->heap_size)
		return io_zero_out(io, length);

	size_t held = min(length, file->heap_size - offset);
	ssize_t copied = io_copy_out(io, file->heap + offset, held);

	if (copied != (ssize_t)held)
		return copied;
	return copied + max(io_zero_out(io, length - held), 0L);
}

static ssize_t memfile_read(struct file *open_file, struct io *io, off_t *position)
{
	struct memfile *file = memfile_of(open_file->inode);

	if (*position >= file->inode.attr.size)
		return 0;

	size_t length = min(io->left, (size_t)(file->inode.attr.size - *position));
	ssize_t got = file->host_fd < 0 ? read_heap(file, io, *position, length)
					: io_read_host(io, file->host_fd, *position, length);

	if (got > 0)
		*position += got;
	return got;
}

static ssize_t write_heap(struct memfile *file, struct io *io, size_t offset, size_t length)
{
	size_t before = file->heap_size;

	if (offset + length > before)
		resize_heap(file, offset + length);

	ssize_t written = io_copy_in(io, file->heap + offset, length);

	file->heap_size = max(before, written > 0 ? offset + written : 0);
	return written;
}

/* How many of `length` bytes at `offset` the allowance has room for. */
static size_t room_for(const struct memfile *file, off_t offset, size_t length)
{
	const struct attr *attr = &file->inode.attr;
	bool has_holes = attr->blocks * BLOCK_BYTES < (uint64_t)attr->size;
	size_t in_place = has_holes || offset > attr->size ? 0 : attr->size - offset;

	return min(length, in_place + free_bytes());
}

static ssize_t memfile_write(struct file *open_file, struct io *io, off_t *position)
{
	struct memfile *file = memfile_of(open_file->inode);
	off_t offset = *position, end;

	if (!io->left)
		return 0;
	if (__builtin_add_overflow(offset, io->left, &end))
		return -EFBIG;
	if ((file->seals & WRITE_SEALS) ||
	    ((file->seals & F_SEAL_GROW) && end > file->inode.attr.size))
		return -EPERM;

	size_t length = room_for(file, offset, io->left);

	if (!length || ((size_t)end > MAX_HEAP_BYTES && need_host_file(file)))
		return -ENOSPC;

	ssize_t written = file->host_fd < 0 ? write_heap(file, io, offset, length)
					    : io_write_host(io, file->host_fd, offset, length);

	if (written > 0) {
		*position += written;
		data_changed(file, *position);
	}
	return written;
}

static off_t memfile_seek(struct task *t, struct file *open_file, off_t offset, int whence)
{
	const struct memfile *file = memfile_of(open_file->inode);

	if (file->host_fd < 0 || (whence != SEEK_DATA && whence != SEEK_HOLE))
		return file_seek_regular(t, open_file, offset, whence);
	offset = lseek(file->host_fd, offset, whence);
	if (offset < 0)
		return -errno;
	open_file->position = offset;
	return offset;
}

static int memfile_map(struct task *t, struct file *open_file, bool shared, bool shared_write,
		       struct map_source *source)
{
	struct memfile *file = memfile_of(open_file->inode);

	if (shared_write && (file->seals & WRITE_SEALS))
		return -EPERM;
	if (need_host_file(file))
		return -ENOMEM;
	file->lent_for_writing |= shared_write;
	*source = (struct map_source){ .host_fd = file->host_fd, .id = file->map_id };
	return 0;
}

static int memfile_allocate(struct task *t, struct file *open_file, int mode, off_t offset,
			    off_t length)
{
	struct memfile *file = memfile_of(open_file->inode);
	off_t end;

	if (mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE))
		return -EOPNOTSUPP;
	if (__builtin_add_overflow(offset, length, &end))
		return -EFBIG;
	if (mode & FALLOC_FL_PUNCH_HOLE) {
		if (file->seals & WRITE_SEALS)
			return -EPERM;
	} else if ((file->seals & F_SEAL_GROW) && end > file->inode.attr.size) {
		return -EPERM;
	} else if (room_for(file, offset, length) < (size_t)length) {
		return -ENOSPC;
	}

	int err = need_host_file(file);

	if (err)
		return err;
	if (fallocate(file->host_fd, mode, offset, length))
		return -errno;
	data_changed(file, mode & FALLOC_FL_KEEP_SIZE ? 0 : end);
	return 0;
}

static int add_seals(struct memfile *file, unsigned seals)
{
	if (seals & ~KNOWN_SEALS)
		return -EINVAL;
	if (file->seals & F_SEAL_SEAL)
		return -EPERM;
	if ((seals & F_SEAL_EXEC) && (file->inode.attr.mode & EXEC_BITS))
		seals |= F_SEAL_SHRINK | F_SEAL_GROW | WRITE_SEALS;
	if ((seals & F_SEAL_WRITE) && file->lent_for_writing &&
	    (memfile_mapped_shared(&file->inode) || move_to_new_host_file(file)))
		return -EBUSY;
	file->seals |= seals;
	return 0;
}

static long memfile_fcntl(struct task *t, struct file *open_file, int command, uint64_t arg)
{
	struct memfile *file = memfile_of(open_file->inode);

	switch (command) {
	case F_GET_SEALS:
		return file->seals;
	case F_ADD_SEALS:
		return file_writable(open_file) ? add_seals(file, arg) : -EPERM;
	case F_GETPIPE_SZ:
	case F_SETPIPE_SZ:
		return -EBADF;
	default:
		return -EINVAL;
	}
}

static const struct file_ops memfile_file_ops = {
	.read = memfile_read,
	.write = memfile_write,
	.seek = memfile_seek,
	.map = memfile_map,
	.allocate = memfile_allocate,
	.fcntl = memfile_fcntl,
};

static int resize(struct memfile *file, off_t size)
{
	off_t old = file->inode.attr.size;

	if (size != old && (file->seals & (size < old ? F_SEAL_SHRINK : F_SEAL_GROW)))
		return -EPERM;
	if (file->host_fd >= 0 && ftruncate(file->host_fd, size))
		return -errno;
	if ((size_t)size < file->heap_size)
		resize_heap(file, size);
	count_blocks(file);
	return 0;
}

static int memfile_set_attr(struct task *t, struct inode *inode, unsigned fields,
			    const struct attr *to)
{
	struct memfile *file = memfile_of(inode);

	if ((fields & ATTR_MODE) && (file->seals & F_SEAL_EXEC) &&
	    ((to->mode ^ inode->attr.mode) & EXEC_BITS))
		return -EPERM;

	int err = fields & ATTR_SIZE ? resize(file, to->size) : 0;

	if (!err)
		inode_store_attr(inode, fields, to);
	return err;
}

static int memfile_refresh(struct task *t, struct inode *inode)
{
	count_blocks(memfile_of(inode));
	return 0;
}

static int memfile_open(struct task *t, struct inode *inode, struct file *file)
{
	file->ops = &memfile_file_ops;
	return 0;
}

static int memfile_sync(struct task *t, struct inode *inode)
{
	return 0; /* there is no disk behind it */
}

static void memfile_release(struct inode *inode)
{
	struct memfile *file = memfile_of(inode);

	set_blocks(file, 0);
	free_data(file);
	free(file);
}

static const struct inode_ops memfile_inode_ops = {
	.refresh = memfile_refresh,
	.set_attr = memfile_set_attr,
	.xattrs = memory_xattrs,
	.set_xattrs = memory_set_xattrs,
	.open = memfile_open,
	.sync = memfile_sync,
	.release = memfile_release,
};

struct inode *memfile_new(struct filesystem *fs)
{
	struct memfile *file = alloc(struct memfile);

	inode_init(&file->inode, fs, &memfile_inode_ops);
	file->seals = F_SEAL_SEAL;
	file->host_fd = -1;
	return &file->inode;
}

int memfile_statfs(struct filesystem *fs, struct statfs *out)
{
	out->f_blocks = allowed_bytes() / PAGE_BYTES;
	out->f_bfree = out->f_bavail = free_bytes() / PAGE_BYTES;
	return 0;
}

bool memfile_lives_in(struct inode *inode, dev_t host_dev, ino_t host_ino)
{
	return memfile_of(inode)->host_dev == host_dev && memfile_of(inode)->host_ino == host_ino;
}

struct file *memfile_new_unnamed(const struct creds *creds, const char *description, off_t size)
{
	static struct filesystem fs = { "tmpfs", TMPFS_MAGIC, .statfs = memfile_statfs };
	static uint64_t last_ino;

	if (!fs.dev)
		fs.dev = filesystem_new_dev();

	struct inode *inode = memfile_new(&fs);
	struct attr *attr = &inode->attr;

	attr->ino = ++last_ino;
	attr->mode = S_IFREG | ACCESSPERMS;
	attr->size = size;
	attr->uid = creds->uid.fs;
	attr->gid = creds->gid.fs;
	attr->atime = attr->mtime = attr->ctime = file_time_now();

	scoped_path struct path path = path_anonymous(inode, description);
	struct file *file = file_new(&path, O_RDWR | LINUX_O_LARGEFILE);

	inode_put(inode);
	file->ops = &memfile_file_ops;
	return file;
}

struct file *memfd_new(const struct creds *creds, const char *name, unsigned flags)
{
	scoped_free char *description = string_format("/memfd:%s (deleted)", name);
	struct file *file = memfile_new_unnamed(creds, description, 0);

	if (flags & MFD_NOEXEC_SEAL)
		file->inode->attr.mode &= ~EXEC_BITS;
	if (flags & (MFD_NOEXEC_SEAL | MFD_ALLOW_SEALING))
		memfile_of(file->inode)->seals = flags & MFD_NOEXEC_SEAL ? F_SEAL_EXEC : 0;
	return file;
}
