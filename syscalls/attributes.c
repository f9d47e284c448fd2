/* syscalls/attributes.c - the calls that change a file's mode, owner, times and size. */
#include <unistd.h>
#include <utime.h>

#include "fs/audit.h"
#include "fs/notify.h"
#include "syscalls/paths.h"
#include "fs/lease.h"

/* Passes on the result of a change. */
static int announce(const struct path *path, uint32_t mask, int err)
{
	if (!err && mask)
		notify_entry(path->dentry, mask);
	return err;
}

static int set_mode(struct task *t, const struct path *path, mode_t mode)
{
	struct attr before = path_inode(path)->attr;
	int err = inode_chmod(t, path_inode(path), mode);

	audit_attributes(t, path, &before);
	return announce(path, IN_ATTRIB, err);
}

static int set_owner(struct task *t, const struct path *path, uid_t uid, gid_t gid)
{
	struct inode *inode = path_inode(path);
	struct attr before = inode->attr;
	int err = inode_chown(t, inode, uid, gid);
	bool changed = uid != (uid_t)-1 || gid != (gid_t)-1 || inode->attr.mode != before.mode;

	audit_attributes(t, path, &before);
	return announce(path, changed ? IN_ATTRIB : 0, err);
}

/* Setting one time alone passes for the access or the write that would have set it. */
static int set_times(struct task *t, const struct path *path, const struct timespec times[2])
{
	uint32_t mask = IN_ATTRIB;

	if (times[0].tv_nsec == UTIME_OMIT)
		mask = IN_MODIFY;
	else if (times[1].tv_nsec == UTIME_OMIT)
		mask = IN_ACCESS;

	struct attr before = path_inode(path)->attr;
	int err = inode_set_times(t, path_inode(path), times);

	audit_attributes(t, path, &before);
	return announce(path, mask, err);
}

static int set_size(struct task *t, const struct path *path, off_t length)
{
	int err = inode_truncate(t, path_inode(path), length);

	if (!err)
		audit_changed(t, path);
	return announce(path, IN_MODIFY, err);
}

static int lookup_at(struct task *t, int dirfd, guest_addr name, int flags, struct path *found)
{
	return flags & ~AT_LOOKUP_FLAGS ? -EINVAL : lookup_guest_path(t, dirfd, name, flags, found);
}

static long chmod_at(struct task *t, int dirfd, guest_addr name, mode_t mode, int flags)
{
	scoped_path struct path path = { 0 };
	int err = lookup_at(t, dirfd, name, flags, &path);

	return err ? err : set_mode(t, &path, mode);
}

long sys_chmod(struct task *t, const struct syscall_args *args)
{
	return chmod_at(t, AT_FDCWD, arg_addr(args, 0), arg_uint(args, 1), 0);
}

long sys_fchmodat(struct task *t, const struct syscall_args *args)
{
	return chmod_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_uint(args, 2), 0);
}

long sys_fchmodat2(struct task *t, const struct syscall_args *args)
{
	return chmod_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_uint(args, 2), arg_int(args, 3));
}

long sys_fchmod(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

	return file ? set_mode(t, &file->path, arg_uint(args, 1)) : -EBADF;
}

static long chown_at(struct task *t, int dirfd, guest_addr name, uid_t uid, gid_t gid, int flags)
{
	scoped_path struct path path = { 0 };
	int err = lookup_at(t, dirfd, name, flags, &path);

	return err ? err : set_owner(t, &path, uid, gid);
}

long sys_chown(struct task *t, const struct syscall_args *args)
{
	return chown_at(t, AT_FDCWD, arg_addr(args, 0), arg_uint(args, 1), arg_uint(args, 2), 0);
}

long sys_lchown(struct task *t, const struct syscall_args *args)
{
	return chown_at(t, AT_FDCWD, arg_addr(args, 0), arg_uint(args, 1), arg_uint(args, 2),
			AT_SYMLINK_NOFOLLOW);
}

long sys_fchownat(struct task *t, const struct syscall_args *args)
{
	return chown_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_uint(args, 2), arg_uint(args, 3),
			arg_int(args, 4));
}

long sys_fchown(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

	return file ? set_owner(t, &file->path, arg_uint(args, 1), arg_uint(args, 2)) : -EBADF;
}

static const struct timespec both_now[2] = { { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_NOW } };

/* A null `name` means the descriptor itself. */
static long set_times_at(struct task *t, int dirfd, guest_addr name, const struct timespec times[2],
			 int flags)
{
	if (name.raw || dirfd == AT_FDCWD) {
		scoped_path struct path path = { 0 };
		int err = lookup_at(t, dirfd, name, flags, &path);

		return err ? err : set_times(t, &path, times);
	}
	if (flags)
		return -EINVAL;

	scoped_file struct file *file = fd_get(t, dirfd);

	return file ? set_times(t, &file->path, times) : -EBADF;
}

long sys_utimensat(struct task *t, const struct syscall_args *args)
{
	struct timespec times[2] = { both_now[0], both_now[1] };
	guest_addr given = arg_addr(args, 2);

	if (given.raw && copy_from_guest(t, times, given, sizeof(times)))
		return -EFAULT;
	if (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT)
		return 0;
	return set_times_at(t, arg_fd(args, 0), arg_addr(args, 1), times, arg_int(args, 3));
}

static long set_timevals_at(struct task *t, int dirfd, guest_addr name, guest_addr address)
{
	struct timeval given[2];
	struct timespec times[2];

	if (!address.raw)
		return set_times_at(t, dirfd, name, both_now, 0);
	if (copy_from_guest(t, given, address, sizeof(given)))
		return -EFAULT;
	for (int i = 0; i < 2; i++) {
		if (given[i].tv_usec < 0 || given[i].tv_usec >= SECOND / MICROSECOND)
			return -EINVAL;
		times[i] = (struct timespec){ given[i].tv_sec, given[i].tv_usec * MICROSECOND };
	}
	return set_times_at(t, dirfd, name, times, 0);
}

long sys_utimes(struct task *t, const struct syscall_args *args)
{
	return set_timevals_at(t, AT_FDCWD, arg_addr(args, 0), arg_addr(args, 1));
}

long sys_futimesat(struct task *t, const struct syscall_args *args)
{
	return set_timevals_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_addr(args, 2));
}

long sys_utime(struct task *t, const struct syscall_args *args)
{
	struct utimbuf given;

	if (!arg_addr(args, 1).raw)
		return set_times_at(t, AT_FDCWD, arg_addr(args, 0), both_now, 0);
	if (copy_from_guest(t, &given, arg_addr(args, 1), sizeof(given)))
		return -EFAULT;

	struct timespec times[2] = { { .tv_sec = given.actime }, { .tv_sec = given.modtime } };

	return set_times_at(t, AT_FDCWD, arg_addr(args, 0), times, 0);
}

long sys_truncate(struct task *t, const struct syscall_args *args)
{
	scoped_path struct path path = { 0 };
	off_t length = arg_long(args, 1);
	int err =
		length < 0 ? -EINVAL : lookup_guest_path(t, AT_FDCWD, arg_addr(args, 0), 0, &path);

	if (err)
		return err;

	struct inode *inode = path_inode(&path);

	if (!S_ISREG(inode->attr.mode))
		return S_ISDIR(inode->attr.mode) ? -EISDIR : -EINVAL;
	err = inode_permission(task_creds(t), inode, W_OK);
	if (err)
		return err;
	if (inode->running)
		return -ETXTBSY;
	return leases_break(t, inode, O_WRONLY) ?: set_size(t, &path, length);
}

long sys_ftruncate(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));
	off_t length = arg_long(args, 1);

	if (length < 0)
		return -EINVAL;
	if (!file)
		return -EBADF;
	if (!S_ISREG(file->inode->attr.mode) || !file_writable(file))
		return -EINVAL;
	return set_size(t, &file->path, length);
}
