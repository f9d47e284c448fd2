/* syscalls/inotify.c - the calls of inotify(7). */
#include "fs/inotify.h"

#include <unistd.h>

#include "syscalls/paths.h"

#define KNOWN_BITS                                                                               \
	(IN_ALL_EVENTS | IN_UNMOUNT | IN_Q_OVERFLOW | IN_IGNORED | IN_ONLYDIR | IN_DONT_FOLLOW | \
	 IN_EXCL_UNLINK | IN_MASK_CREATE | IN_MASK_ADD | IN_ISDIR | IN_ONESHOT)

static long make_instance(struct task *t, int flags)
{
	if (flags & ~(IN_CLOEXEC | IN_NONBLOCK))
		return -EINVAL;

	scoped_file struct file *file = inotify_new(flags & IN_NONBLOCK);

	return file ? fd_install(t, file, flags & IN_CLOEXEC) : -EMFILE;
}

long sys_inotify_init(struct task *t, const struct syscall_args *args)
{
	return make_instance(t, 0);
}

long sys_inotify_init1(struct task *t, const struct syscall_args *args)
{
	return make_instance(t, arg_int(args, 0));
}

long sys_inotify_add_watch(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));
	scoped_path struct path path = { 0 };
	uint32_t mask = arg_uint(args, 2);

	if (!mask || mask & ~KNOWN_BITS)
		return -EINVAL;
	if (!file)
		return -EBADF;
	if ((mask & IN_MASK_ADD && mask & IN_MASK_CREATE) || !file_is_inotify(file))
		return -EINVAL;

	int err = lookup_guest_path(t, AT_FDCWD, arg_addr(args, 1),
				    mask & IN_DONT_FOLLOW ? AT_SYMLINK_NOFOLLOW : 0, &path);

	if (err)
		return err;
	if (mask & IN_ONLYDIR && !S_ISDIR(path_inode(&path)->attr.mode))
		return -ENOTDIR;
	return inode_permission(task_creds(t), path_inode(&path), R_OK)
		       ?: inotify_watch(file, &path, mask);
}

long sys_inotify_rm_watch(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

	if (!file)
		return -EBADF;
	return file_is_inotify(file) ? inotify_unwatch(file, arg_int(args, 1)) : -EINVAL;
}
