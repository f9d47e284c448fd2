/* syscalls/names.c - the calls that make, remove and move names. */
#include <stdio.h>

#include "syscalls/paths.h"

static long make_node(struct task *t, int dirfd, guest_addr address, mode_t mode, dev_t rdev)
{
	char name[PATH_MAX];
	int err = copy_path(t, name, address, 0);

	return err ? err : vfs_mknod(t, dirfd, name, mode, rdev, NULL);
}

static long mkdir_at(struct task *t, int dirfd, guest_addr address, mode_t mode)
{
	return make_node(t, dirfd, address, S_IFDIR | (mode & (ACCESSPERMS | S_ISVTX)), 0);
}

long sys_mkdir(struct task *t, const struct syscall_args *args)
{
	return mkdir_at(t, AT_FDCWD, arg_addr(args, 0), arg_uint(args, 1));
}

long sys_mkdirat(struct task *t, const struct syscall_args *args)
{
	return mkdir_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_uint(args, 2));
}

static long mknod_at(struct task *t, int dirfd, guest_addr address, mode_t mode, unsigned rdev)
{
	mode_t type = mode & S_IFMT ? mode & S_IFMT : S_IFREG;

	if (S_ISDIR(type))
		return -EPERM;
	if (!S_ISREG(type) && !S_ISCHR(type) && !S_ISBLK(type) && !S_ISFIFO(type) &&
	    !S_ISSOCK(type))
		return -EINVAL;
	return make_node(t, dirfd, address, type | (mode & ALLPERMS), rdev);
}

long sys_mknod(struct task *t, const struct syscall_args *args)
{
	return mknod_at(t, AT_FDCWD, arg_addr(args, 0), arg_uint(args, 1), arg_uint(args, 2));
}

long sys_mknodat(struct task *t, const struct syscall_args *args)
{
	return mknod_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_uint(args, 2),
			arg_uint(args, 3));
}

static long symlink_at(struct task *t, guest_addr target_address, int dirfd, guest_addr address)
{
	char target[PATH_MAX], name[PATH_MAX];
	int err = copy_path(t, target, target_address, 0);

	if (!err)
		err = copy_path(t, name, address, 0);
	return err ? err : vfs_symlink(t, target, dirfd, name);
}

long sys_symlink(struct task *t, const struct syscall_args *args)
{
	return symlink_at(t, arg_addr(args, 0), AT_FDCWD, arg_addr(args, 1));
}

long sys_symlinkat(struct task *t, const struct syscall_args *args)
{
	return symlink_at(t, arg_addr(args, 0), arg_fd(args, 1), arg_addr(args, 2));
}

/* AT_EMPTY_PATH needs no capability, as it allows nothing that /proc/self/fd does not. */
static long link_at(struct task *t, int old_dirfd, guest_addr old_address, int new_dirfd,
		    guest_addr new_address, int flags)
{
	scoped_path struct path old = { 0 };
	char name[PATH_MAX];

	if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
		return -EINVAL;
	if (!(flags & AT_SYMLINK_FOLLOW))
		flags |= AT_SYMLINK_NOFOLLOW;

	int err = lookup_guest_path(t, old_dirfd, old_address, flags, &old);

	if (!err)
		err = copy_path(t, name, new_address, 0);
	return err ? err : vfs_link(t, &old, new_dirfd, name);
}

long sys_link(struct task *t, const struct syscall_args *args)
{
	return link_at(t, AT_FDCWD, arg_addr(args, 0), AT_FDCWD, arg_addr(args, 1), 0);
}

long sys_linkat(struct task *t, const struct syscall_args *args)
{
	return link_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_fd(args, 2), arg_addr(args, 3),
		       arg_int(args, 4));
}

static long unlink_at(struct task *t, int dirfd, guest_addr address, int flags)
{
	char name[PATH_MAX];
	int err = flags & ~AT_REMOVEDIR ? -EINVAL : copy_path(t, name, address, 0);

	if (err)
		return err;
	return flags ? vfs_rmdir(t, dirfd, name) : vfs_unlink(t, dirfd, name);
}

long sys_unlink(struct task *t, const struct syscall_args *args)
{
	return unlink_at(t, AT_FDCWD, arg_addr(args, 0), 0);
}

long sys_rmdir(struct task *t, const struct syscall_args *args)
{
	return unlink_at(t, AT_FDCWD, arg_addr(args, 0), AT_REMOVEDIR);
}

long sys_unlinkat(struct task *t, const struct syscall_args *args)
{
	return unlink_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_int(args, 2));
}

static long rename_at(struct task *t, int old_dirfd, guest_addr old_address, int new_dirfd,
		      guest_addr new_address, unsigned flags)
{
	char old_name[PATH_MAX], new_name[PATH_MAX];

	if (flags && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
		return -EINVAL;

	int err = copy_path(t, old_name, old_address, 0);

	if (!err)
		err = copy_path(t, new_name, new_address, 0);
	return err ? err : vfs_rename(t, old_dirfd, old_name, new_dirfd, new_name, flags);
}

long sys_rename(struct task *t, const struct syscall_args *args)
{
	return rename_at(t, AT_FDCWD, arg_addr(args, 0), AT_FDCWD, arg_addr(args, 1), 0);
}

long sys_renameat(struct task *t, const struct syscall_args *args)
{
	return rename_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_fd(args, 2), arg_addr(args, 3),
			 0);
}

long sys_renameat2(struct task *t, const struct syscall_args *args)
{
	return rename_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_fd(args, 2), arg_addr(args, 3),
			 arg_uint(args, 4));
}
