/* syscalls/xattr.c - extended attributes, of which no filesystem here has any.
 * Each call finds its file, and then answers as Linux does for such a filesystem. */
#include <linux/limits.h>
#include <sys/xattr.h>

#include "syscalls/paths.h"

enum naming { BY_PATH, BY_LINK, BY_FD };

static long list(struct task *t, const struct syscall_args *args, enum naming naming)
{
	if (naming == BY_FD) {
		scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

		return file ? 0 : -EBADF;
	}

	scoped_path struct path path = { 0 };
	int flags = naming == BY_LINK ? AT_SYMLINK_NOFOLLOW : 0;

	return lookup_guest_path(t, AT_FDCWD, arg_addr(args, 0), flags, &path);
}

/* For the calls that name one attribute. */
static long refuse(struct task *t, const struct syscall_args *args, enum naming naming)
{
	char name[XATTR_NAME_MAX + 1];
	long length = copy_string_from_guest(t, name, arg_addr(args, 1), sizeof(name));

	if (length <= 0)
		return length == -EFAULT ? -EFAULT : -ERANGE;

	long err = list(t, args, naming);

	return err ? err : -EOPNOTSUPP;
}

static long set(struct task *t, const struct syscall_args *args, enum naming naming)
{
	if (arg_int(args, 4) & ~(XATTR_CREATE | XATTR_REPLACE))
		return -EINVAL;
	return arg_size(args, 3) > XATTR_SIZE_MAX ? -E2BIG : refuse(t, args, naming);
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
	return refuse(t, args, BY_PATH);
}

long sys_lgetxattr(struct task *t, const struct syscall_args *args)
{
	return refuse(t, args, BY_LINK);
}

long sys_fgetxattr(struct task *t, const struct syscall_args *args)
{
	return refuse(t, args, BY_FD);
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
	return refuse(t, args, BY_PATH);
}

long sys_lremovexattr(struct task *t, const struct syscall_args *args)
{
	return refuse(t, args, BY_LINK);
}

long sys_fremovexattr(struct task *t, const struct syscall_args *args)
{
	return refuse(t, args, BY_FD);
}
