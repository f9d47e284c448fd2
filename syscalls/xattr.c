/* syscalls/xattr.c - extended attributes. */
#include "fs/xattr.h"

#include <linux/limits.h>
#include <sys/xattr.h>

#include "base/alloc.h"
#include "fs/notify.h"
#include "syscalls/paths.h"

enum naming { BY_PATH, BY_LINK, BY_FD };

static int find_file(struct task *t, const struct syscall_args *args, enum naming naming,
		     struct path *path)
{
	if (naming != BY_FD)
		return lookup_guest_path(t, AT_FDCWD, arg_addr(args, 0),
					 naming == BY_LINK ? AT_SYMLINK_NOFOLLOW : 0, path);

	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

	if (file)
		*path = path_get(&file->path);
	return file ? 0 : -EBADF;
}

static int copy_name(struct task *t, const struct syscall_args *args, char name[XATTR_NAME_MAX + 1])
{
	long length = copy_string_from_guest(t, name, arg_addr(args, 1), XATTR_NAME_MAX + 1);

	return length > 0 ? 0 : length == -EFAULT ? -EFAULT : -ERANGE;
}

/* A buffer of no size asks for the length. */
static long give(struct task *t, guest_addr buffer, size_t size, const void *bytes, size_t length)
{
	if (size && size < length)
		return -ERANGE;
	return (size && length ? copy_to_guest(t, buffer, bytes, length) : 0) ?: (long)length;
}

static long list(struct task *t, const struct syscall_args *args, enum naming naming)
{
	scoped_path struct path path = { 0 };
	scoped_text struct text names = { 0 };
	int err = find_file(t, args, naming, &path);

	if (err)
		return err;
	xattr_list(t, path_inode(&path), &names);
	return give(t, arg_addr(args, 1), arg_size(args, 2), names.bytes, names.length);
}

static long get(struct task *t, const struct syscall_args *args, enum naming naming)
{
	scoped_path struct path path = { 0 };
	char name[XATTR_NAME_MAX + 1];
	struct xattr found;
	int err = copy_name(t, args, name) ?: find_file(t, args, naming, &path);

	err = err ?: xattr_get(t, path_inode(&path), name, &found);
	return err ?: give(t, arg_addr(args, 2), arg_size(args, 3), found.value, found.size);
}

static long change(struct task *t, const struct syscall_args *args, enum naming naming,
		   struct xattr xattr, int flags)
{
	scoped_path struct path path = { 0 };
	char name[XATTR_NAME_MAX + 1];
	int err = copy_name(t, args, name) ?: find_file(t, args, naming, &path);

	xattr.name = name;
	err = err ?: xattr_set(t, path_inode(&path), xattr, flags);
	if (!err)
		notify_entry(path.dentry, IN_ATTRIB);
	return err;
}

static long set(struct task *t, const struct syscall_args *args, enum naming naming)
{
	size_t size = arg_size(args, 3);
	int flags = arg_int(args, 4);

	if (flags & ~(XATTR_CREATE | XATTR_REPLACE))
		return -EINVAL;
	if (size > XATTR_SIZE_MAX)
		return -E2BIG;

	scoped_free char *value = alloc_bytes(size + 1);

	if (copy_from_guest(t, value, arg_addr(args, 2), size))
		return -EFAULT;
	return change(t, args, naming, (struct xattr){ .value = value, .size = size }, flags);
}

static long drop(struct task *t, const struct syscall_args *args, enum naming naming)
{
	return change(t, args, naming, (struct xattr){ 0 }, XATTR_REPLACE);
}

long sys_setxattr(struct task *t, const struct syscall_args *args)
{
	return set(t, args, BY_PATH);
}

long sys_lsetxattr(struct task *t, const struct syscall_args *args)
{
	return set(t, args, BY_LINK);
}

long sys_fsetxattr(struct task *t, const struct syscall_args *args)
{
	return set(t, args, BY_FD);
}

long sys_getxattr(struct task *t, const struct syscall_args *args)
{
	return get(t, args, BY_PATH);
}

long sys_lgetxattr(struct task *t, const struct syscall_args *args)
{
	return get(t, args, BY_LINK);
}

long sys_fgetxattr(struct task *t, const struct syscall_args *args)
{
	return get(t, args, BY_FD);
}

long sys_listxattr(struct task *t, const struct syscall_args *args)
{
	return list(t, args, BY_PATH);
}

long sys_llistxattr(struct task *t, const struct syscall_args *args)
{
	return list(t, args, BY_LINK);
}

long sys_flistxattr(struct task *t, const struct syscall_args *args)
{
	return list(t, args, BY_FD);
}

long sys_removexattr(struct task *t, const struct syscall_args *args)
{
	return drop(t, args, BY_PATH);
}

long sys_lremovexattr(struct task *t, const struct syscall_args *args)
{
	return drop(t, args, BY_LINK);
}

long sys_fremovexattr(struct task *t, const struct syscall_args *args)
{
	return drop(t, args, BY_FD);
}
