/* syscalls/splice.c - the calls that move bytes between two descriptors. */
#include "fs/splice.h"
#include "fs/pipe.h"
#include "fs/transfer.h"
#include "sentry/usage.h"
#include "syscalls/syscalls.h"

#define KNOWN_SPLICE_FLAGS (SPLICE_F_MOVE | SPLICE_F_NONBLOCK | SPLICE_F_MORE | SPLICE_F_GIFT)

/* A descriptor, and the offset that the guest may have given for it. */
struct side {
	int fd;
	struct file *file;
	guest_addr address;
	off_t offset;
};

static struct side side_get(struct task *t, int fd, guest_addr address)
{
	return (struct side){ .fd = fd, .file = call_file(t, fd), .address = address };
}

static void side_put(struct side *side)
{
	file_put_scoped(&side->file);
}
#define scoped_side scoped(side_put)

static int load_offset(struct task *t, struct side *side)
{
	if (!side->address.raw) {
		side->offset = side->file->position;
		return 0;
	}
	if (copy_from_guest(t, &side->offset, side->address, sizeof(side->offset)))
		return -EFAULT;
	return 0;
}

static int store_offset(struct task *t, const struct side *side)
{
	if (!side->address.raw)
		return 0;
	return copy_to_guest(t, side->address, &side->offset, sizeof(side->offset));
}

static mode_t type_of(const struct side *side)
{
	return side->file->inode->attr.mode & S_IFMT;
}

static bool modes_allow(const struct side *in, const struct side *out)
{
	return file_readable(in->file) && file_writable(out->file);
}

/* The offsets go back to the guest also when the call parks: its next run starts from them. */
static long run(struct task *t, struct side *in, struct side *out, struct splice splice)
{
	if (in->offset < 0 || out->offset < 0)
		return -EINVAL;
	splice.in = in->file;
	splice.out = out->file;
	splice.in_offset = in->address.raw ? &in->offset : NULL;
	splice.out_offset = out->address.raw ? &out->offset : NULL;

	long result = splice_files(t, &splice);

	if (store_offset(t, in) || store_offset(t, out))
		return -EFAULT;
	call_keep_file(t, in->fd, in->file, result);
	return call_keep_file(t, out->fd, out->file, result);
}

/* Unlike splice and tee, these count as a read and a write. */
static long copy(struct task *t, struct side *in, struct side *out, struct splice splice)
{
	long result = run(t, in, out, splice);

	usage_count_io(t, false, result);
	usage_count_io(t, true, result);
	return result;
}

long sys_sendfile(struct task *t, const struct syscall_args *args)
{
	scoped_side struct side out = side_get(t, arg_fd(args, 0), guest_addr_of(0));
	scoped_side struct side in = side_get(t, arg_fd(args, 1), arg_addr(args, 2));

	if (in.address.raw && load_offset(t, &in))
		return -EFAULT;
	if (!in.file || !file_readable(in.file))
		return -EBADF;
	if (in.address.raw && !in.file->ops->seek)
		return -ESPIPE;
	if (!out.file || !file_writable(out.file))
		return -EBADF;

	bool to_pipe = type_of(&out) == S_IFIFO;

	if (arg_long(args, 3) < 0 || type_of(&in) == S_IFIFO || type_of(&in) == S_IFDIR ||
	    (out.file->flags & O_APPEND && !to_pipe))
		return -EINVAL;
	return copy(t, &in, &out,
		    (struct splice){ .length = arg_size(args, 3), .whole = !to_pipe });
}

/* As Linux does, cuts the range at the end of the input before it looks for an overlap. */
static long copy_range_length(struct task *t, const struct side *in, const struct side *out,
			      size_t length)
{
	uint64_t from = in->offset, to = out->offset;
	off_t size = file_size(t, in->file);

	if (size < 0)
		return size;
	if (from + length < from || to + length < to)
		return -EOVERFLOW;
	if (in->offset < 0 || out->offset < 0)
		return -EINVAL;
	length = in->offset < size ? min(length, size - from) : 0;
	if (in->file->inode == out->file->inode && to + length > from && to < from + length)
		return -EINVAL;
	return (long)length;
}

long sys_copy_file_range(struct task *t, const struct syscall_args *args)
{
	scoped_side struct side in = side_get(t, arg_fd(args, 0), arg_addr(args, 1));
	scoped_side struct side out = side_get(t, arg_fd(args, 2), arg_addr(args, 3));

	if (!in.file || !out.file)
		return -EBADF;
	if (load_offset(t, &in) || load_offset(t, &out))
		return -EFAULT;
	if (arg_uint(args, 5))
		return -EINVAL;
	if (type_of(&in) == S_IFDIR || type_of(&out) == S_IFDIR)
		return -EISDIR;
	if (type_of(&in) != S_IFREG || type_of(&out) != S_IFREG)
		return -EINVAL;
	if (!modes_allow(&in, &out) || out.file->flags & O_APPEND)
		return -EBADF;
	/* A file of /proc has more than its size says. Callers fall back to read on EXDEV. */
	if (in.file->inode->fs != out.file->inode->fs && !in.file->ops->map)
		return -EXDEV;

	long length = copy_range_length(t, &in, &out, arg_size(args, 4));

	return length <= 0 ? length : copy(t, &in, &out, (struct splice){ .length = length });
}

static bool both_pipes_nonblocking(const struct side *in, const struct side *out)
{
	return type_of(in) == type_of(out) && (in->file->flags | out->file->flags) & O_NONBLOCK;
}

long sys_splice(struct task *t, const struct syscall_args *args)
{
	scoped_side struct side in = side_get(t, arg_fd(args, 0), arg_addr(args, 1));
	scoped_side struct side out = side_get(t, arg_fd(args, 2), arg_addr(args, 3));
	struct splice splice = { .length = arg_size(args, 4) };
	unsigned flags = arg_uint(args, 5);

	if (!splice.length)
		return 0;
	if (flags & ~KNOWN_SPLICE_FLAGS)
		return -EINVAL;
	if (!in.file || !out.file)
		return -EBADF;

	bool from_pipe = type_of(&in) == S_IFIFO, to_pipe = type_of(&out) == S_IFIFO;

	if ((from_pipe && in.address.raw) || (to_pipe && out.address.raw))
		return -ESPIPE;
	if (load_offset(t, &in) || load_offset(t, &out))
		return -EFAULT;
	if (!modes_allow(&in, &out))
		return -EBADF;
	if ((!from_pipe && !to_pipe) || in.file->inode == out.file->inode)
		return -EINVAL;
	if ((in.address.raw && !in.file->ops->seek) || (out.address.raw && !out.file->ops->seek))
		return -EINVAL;
	if (!to_pipe && out.file->flags & O_APPEND)
		return -EINVAL;
	splice.nonblocking = flags & SPLICE_F_NONBLOCK || both_pipes_nonblocking(&in, &out);
	return run(t, &in, &out, splice);
}

long sys_tee(struct task *t, const struct syscall_args *args)
{
	scoped_side struct side in = side_get(t, arg_fd(args, 0), guest_addr_of(0));
	scoped_side struct side out = side_get(t, arg_fd(args, 1), guest_addr_of(0));
	struct splice splice = { .length = arg_size(args, 2), .keep_input = true };
	unsigned flags = arg_uint(args, 3);

	if (flags & ~KNOWN_SPLICE_FLAGS)
		return -EINVAL;
	if (!splice.length)
		return 0;
	if (!in.file || !out.file || !modes_allow(&in, &out))
		return -EBADF;
	if (!file_pipe(in.file) || type_of(&out) != S_IFIFO || in.file->inode == out.file->inode)
		return -EINVAL;
	splice.nonblocking = flags & SPLICE_F_NONBLOCK || both_pipes_nonblocking(&in, &out);
	return run(t, &in, &out, splice);
}

long sys_vmsplice(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = call_file(t, arg_fd(args, 0));
	scoped_io_vector struct io_vector vector = { 0 };
	unsigned flags = arg_uint(args, 3);

	if (flags & ~KNOWN_SPLICE_FLAGS)
		return -EINVAL;
	if (!file)
		return -EBADF;

	long result = io_vector_import(t, &vector, arg_addr(args, 1), arg_size(args, 2));

	if (result || !vector.total)
		return result;
	if (!S_ISFIFO(file->inode->attr.mode))
		return -EBADF;

	struct io io = io_guest_vector(t, vector.entries, vector.total);
	bool writes = file_writable(file);

	result = writes ? file_try_write(file, &io, NULL, 0) : file_try_read(file, &io, NULL);
	if (result == -EAGAIN && !(flags & SPLICE_F_NONBLOCK))
		result = file_park(t, file, writes ? POLLOUT : POLLIN);
	return call_keep_file(t, arg_fd(args, 0), file, result);
}
