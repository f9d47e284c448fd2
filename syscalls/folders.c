/* syscalls/folders.c - the working folder, the root, the umask, and reading folders. */
#include "fs/folder.h"
#include "fs/notify.h"
#include "sentry/delegation.h"
#include "syscalls/paths.h"

long sys_chdir(struct task *t, const struct syscall_args *args)
{
	scoped_path struct path path = { 0 };
	int err = lookup_guest_path(t, AT_FDCWD, arg_addr(args, 0), 0, &path);

	return err ? err : vfs_chdir(t, &path);
}

long sys_fchdir(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get_any(t, arg_fd(args, 0));

	return file ? vfs_chdir(t, &file->path) : -EBADF;
}

long sys_chroot(struct task *t, const struct syscall_args *args)
{
	scoped_path struct path path = { 0 };
	int err = lookup_guest_path(t, AT_FDCWD, arg_addr(args, 0), 0, &path);

	return err ? err : vfs_chroot(t, &path);
}

long sys_getcwd(struct task *t, const struct syscall_args *args)
{
	scoped_text struct text name = { 0 };
	int err = path_describe_folder(t, &task_fs(t)->cwd, &name);
	size_t size = name.length + 1;

	if (err)
		return err;
	if (size > PATH_MAX)
		return -ENAMETOOLONG;
	if (size > arg_size(args, 1))
		return -ERANGE;
	return copy_to_guest(t, arg_addr(args, 0), name.bytes, size) ? -EFAULT : (long)size;
}

long sys_umask(struct task *t, const struct syscall_args *args)
{
	struct fs_context *context = task_fs(t);
	mode_t old = context->umask;

	context->umask = arg_uint(args, 0) & ACCESSPERMS;
	return old;
}

static long read_entries(struct task *t, const struct syscall_args *args, enum dirent_layout layout)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

	if (!file)
		return -EBADF;

	long result = folder_read(t, file, layout, arg_addr(args, 1), arg_uint(args, 2));

	if (result < 0)
		return result;
	notify_file(file, IN_ACCESS);
	delegate_after_listing(t, arg_fd(args, 0), file);
	return result;
}

long sys_getdents(struct task *t, const struct syscall_args *args)
{
	return read_entries(t, args, DIRENT_OLD);
}

long sys_getdents64(struct task *t, const struct syscall_args *args)
{
	return read_entries(t, args, DIRENT_64);
}
