/* syscalls/io.c - reading, writing and seeking. */
#include <unistd.h>

#include "fs/transfer.h"
#include "sentry/delegation.h"
#include "sentry/usage.h"
#include "syscalls/syscalls.h"

/* Which of the read and write family a call is. All start with a descriptor, an address and a
 * count; an offset is the fourth argument. */
enum form {
	READ = 0,
	WRITE = 1,
	VECTOR = 2,
	AT_OFFSET = 4,
};

static long transfer(struct task *t, const struct syscall_args *args, unsigned form, int flags)
{
	int fd = arg_fd(args, 0);
	guest_addr address = arg_addr(args, 1);
	size_t count = arg_size(args, 2);
	off_t offset = arg_long(args, 3), *at = form & AT_OFFSET ? &offset : NULL;
	scoped_file struct file *file = call_file(t, fd);
	scoped_io_vector struct io_vector vector = { 0 };
	struct io io;

	if (at && offset < 0)
		return -EINVAL;
	if (!file)
		return -EBADF;
	if (at && !file->ops->seek)
		return -ESPIPE;
	if (!(form & WRITE ? file_writable(file) : file_readable(file)))
		return -EBADF;
	if (form & VECTOR) {
		int err = io_vector_import(t, &vector, address, (unsigned)count);

		if (err || !vector.total)
			return err;
		io = io_guest_vector(t, vector.entries, vector.total);
	} else {
		if (!guest_range_valid(address, count))
			return -EFAULT;
		io = io_guest(t, address, min(count, IO_MAX_BYTES));
	}
	if (flags & ~KNOWN_RWF_FLAGS)
		return -EOPNOTSUPP;
	if (flags & RWF_APPEND && flags & RWF_NOAPPEND)
		return -EINVAL;

	long result =
		form & WRITE ? file_write(file, &io, at, flags) : file_read(file, &io, at, flags);

	usage_count_io(t, form & WRITE, result);
	if (form == READ && result >= 0 && (size_t)result < count)
		delegate_after_read(t, fd, file);
	return call_keep_file(t, fd, file, result);
}

long sys_read(struct task *t, const struct syscall_args *args)
{
	return transfer(t, args, READ, 0);
}

long sys_write(struct task *t, const struct syscall_args *args)
{
	return transfer(t, args, WRITE, 0);
}

long sys_pread64(struct task *t, const struct syscall_args *args)
{
	return transfer(t, args, READ | AT_OFFSET, 0);
}

long sys_pwrite64(struct task *t, const struct syscall_args *args)
{
	return transfer(t, args, WRITE | AT_OFFSET, 0);
}

long sys_readv(struct task *t, const struct syscall_args *args)
{
	return transfer(t, args, READ | VECTOR, 0);
}

long sys_writev(struct task *t, const struct syscall_args *args)
{
	return transfer(t, args, WRITE | VECTOR, 0);
}

long sys_preadv(struct task *t, const struct syscall_args *args)
{
	return transfer(t, args, READ | VECTOR | AT_OFFSET, 0);
}

long sys_pwritev(struct task *t, const struct syscall_args *args)
{
	return transfer(t, args, WRITE | VECTOR | AT_OFFSET, 0);
}

static unsigned optional_offset(const struct syscall_args *args)
{
	return arg_long(args, 3) == -1 ? 0 : AT_OFFSET;
}

long sys_preadv2(struct task *t, const struct syscall_args *args)
{
	return transfer(t, args, READ | VECTOR | optional_offset(args), arg_int(args, 5));
}

long sys_pwritev2(struct task *t, const struct syscall_args *args)
{
	return transfer(t, args, WRITE | VECTOR | optional_offset(args), arg_int(args, 5));
}

long sys_lseek(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));
	unsigned whence = arg_uint(args, 2);

	if (!file)
		return -EBADF;
	if (whence > SEEK_HOLE)
		return -EINVAL;
	if (file->ops->seek)
		return file->ops->seek(t, file, arg_long(args, 1), (int)whence);
	/* Event files, which have no type, stay at 0. */
	return file->inode->attr.mode & S_IFMT ? -ESPIPE : 0;
}

long sys_fallocate(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

	if (!file)
		return -EBADF;
	return file_allocate(t, file, arg_int(args, 1), arg_long(args, 2), arg_long(args, 3));
}

/* The next three only advise a page cache, which is the host's. */

long sys_fadvise64(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

	if (!file)
		return -EBADF;
	if (S_ISFIFO(file->inode->attr.mode))
		return -ESPIPE;
	return arg_long(args, 2) < 0 || arg_uint(args, 3) > POSIX_FADV_NOREUSE ? -EINVAL : 0;
}

long sys_readahead(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

	if (!file || !file_readable(file))
		return -EBADF;
	return S_ISREG(file->inode->attr.mode) && arg_long(args, 2) >= 0 ? 0 : -EINVAL;
}

long sys_sync_file_range(struct task *t, const struct syscall_args *args)
{
	const unsigned known =
		SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));
	off_t offset = arg_long(args, 1), length = arg_long(args, 2);
	unsigned flags = arg_uint(args, 3);

	if (!file)
		return -EBADF;
	if (flags & ~known || offset < 0 || length < 0 || length > INT64_MAX - offset)
		return -EINVAL;

	struct inode *inode = file->inode;

	if (!S_ISREG(inode->attr.mode) && !S_ISDIR(inode->attr.mode))
		return -ESPIPE;
	/* Only a caller that waits for its writes can tell whether they happened. */
	if (flags & SYNC_FILE_RANGE_WAIT_AFTER && inode->ops->sync)
		return inode->ops->sync(t, inode);
	return 0;
}
