/* syscalls/sync.c - bringing files to the disk, and flock. */
#include "fs/lock.h"
#include "syscalls/syscalls.h"

long sys_fsync(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

	if (!file)
		return -EBADF;

	struct inode *inode = file->inode;
	bool is_stored = S_ISREG(inode->attr.mode) || S_ISDIR(inode->attr.mode);

	return is_stored && inode->ops->sync ? inode->ops->sync(t, inode) : -EINVAL;
}

long sys_fdatasync(struct task *t, const struct syscall_args *args)
{
	return sys_fsync(t, args);
}

static int sync_filesystem(struct filesystem *fs)
{
	return fs->sync ? fs->sync(fs) : 0;
}

long sys_syncfs(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

	return file ? sync_filesystem(file->inode->fs) : -EBADF;
}

static void sync_mount(const struct path *root, int id, int parent_id, void *arg)
{
	sync_filesystem(path_inode(root)->fs);
}

long sys_sync(struct task *t, const struct syscall_args *args)
{
	vfs_for_each_mount(t, sync_mount, NULL);
	return 0;
}

long sys_flock(struct task *t, const struct syscall_args *args)
{
	int fd = arg_fd(args, 0);
	scoped_file struct file *file = call_file(t, fd);

	return file ? call_keep_file(t, fd, file, lock_flock(t, file, arg_int(args, 1))) : -EBADF;
}
