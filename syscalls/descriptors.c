/* syscalls/descriptors.c - making, closing and controlling descriptors. */
#include <limits.h>
#include <linux/close_range.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "fs/lock.h"
#include "fs/pipe.h"
#include "fs/sigio.h"
#include "fs/transfer.h"
#include "sentry/delegation.h"
#include "sentry/task.h"
#include "syscalls/syscalls.h"
#include "fs/dnotify.h"
#include "fs/lease.h"

#ifndef F_DUPFD_QUERY
#define F_DUPFD_QUERY 1027
#endif

/* Flags that mean something to open alone. */
#define OPEN_ONLY_FLAGS (O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_CLOEXEC)
#define SETTABLE_FLAGS	(O_APPEND | O_NONBLOCK | O_DIRECT | O_NOATIME)

long sys_close(struct task *t, const struct syscall_args *args)
{
	return fd_close(t, arg_fd(args, 0));
}

long sys_close_range(struct task *t, const struct syscall_args *args)
{
	unsigned first = arg_uint(args, 0), last = arg_uint(args, 1), flags = arg_uint(args, 2);

	if (flags & ~(CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC) || first > last)
		return -EINVAL;
	if (flags & CLOSE_RANGE_UNSHARE) {
		if (!task_may_unshare_files(t))
			return -ENOMEM;
		task_unshare_files(t);
	}

	struct fd_table *table = task_files(t);
	int fd = (int)min(first, (unsigned)FD_LIMIT);

	for (; (fd = fd_table_next(table, fd)) >= 0 && (unsigned)fd <= last; fd++) {
		if (flags & CLOSE_RANGE_CLOEXEC)
			fd_table_set_close_on_exec(table, fd, true);
		else
			fd_close(t, fd);
	}
	return 0;
}

long sys_dup(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get_any(t, arg_fd(args, 0));

	return file ? fd_install(t, file, false) : -EBADF;
}

long sys_dup2(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get_any(t, arg_fd(args, 0));
	int to = arg_fd(args, 1);

	if (!file)
		return -EBADF;
	return to == arg_fd(args, 0) ? to : fd_install_at(t, file, to, false);
}

long sys_dup3(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get_any(t, arg_fd(args, 0));
	int to = arg_fd(args, 1), flags = arg_int(args, 2);

	if (flags & ~O_CLOEXEC || to == arg_fd(args, 0))
		return -EINVAL;
	return file ? fd_install_at(t, file, to, flags) : -EBADF;
}

static long make_pipe(struct task *t, guest_addr fds, int flags)
{
	scoped_file struct file *reader = NULL;
	scoped_file struct file *writer = NULL;

	if (flags & ~(O_CLOEXEC | O_NONBLOCK | O_DIRECT))
		return -EINVAL;
	pipe_create(t, flags & ~O_CLOEXEC, &reader, &writer);
	return fd_install_pair(t, reader, writer, flags & O_CLOEXEC, fds);
}

long sys_pipe(struct task *t, const struct syscall_args *args)
{
	return make_pipe(t, arg_addr(args, 0), 0);
}

long sys_pipe2(struct task *t, const struct syscall_args *args)
{
	return make_pipe(t, arg_addr(args, 0), arg_int(args, 1));
}

static long set_status_flags(struct task *t, struct file *file, int fd, int flags)
{
	const struct creds *creds = task_creds(t);
	const struct attr *attr = &file->inode->attr;
	int added = flags & ~file->flags;

	if (added & O_NOATIME && creds->uid.fs != attr->uid && !creds_capable(creds, CAP_FOWNER))
		return -EPERM;
	if (added & O_DIRECT && !S_ISREG(attr->mode) && !file_pipe(file))
		return -EINVAL;
	if ((flags ^ file->flags) & O_ASYNC)
		sigio_enable(t, file, fd, flags & O_ASYNC);
	file->flags = (file->flags & ~SETTABLE_FLAGS) | (flags & SETTABLE_FLAGS);
	return 0;
}

static long set_owner(struct task *t, struct file *file, struct f_owner_ex owner)
{
	if (owner.type != F_OWNER_TID && owner.type != F_OWNER_PID && owner.type != F_OWNER_PGRP)
		return -EINVAL;
	if (owner.pid && !signal_target_exists(owner) &&
	    !signal_target_exists((struct f_owner_ex){ F_OWNER_PID, owner.pid }))
		return -ESRCH;
	sigio_set_owner(t, file, owner);
	return 0;
}

/* A process group is a negative number. */
static long set_owner_number(struct task *t, struct file *file, pid_t id)
{
	if (id == INT_MIN)
		return -EINVAL;
	return set_owner(t, file,
			 (struct f_owner_ex){ id < 0 ? F_OWNER_PGRP : F_OWNER_PID, abs(id) });
}

static pid_t owner_number(const struct file *file)
{
	struct f_owner_ex owner = sigio_owner(file);

	return owner.type == F_OWNER_PGRP ? -owner.pid : owner.pid;
}

static long control_owner(struct task *t, struct file *file, int command, uint64_t arg)
{
	struct f_owner_ex owner = sigio_owner(file);

	switch (command) {
	case F_GETOWN:
		return owner_number(file);
	case F_SETOWN:
		return set_owner_number(t, file, (pid_t)arg);
	case F_GETOWN_EX:
		return copy_to_guest(t, guest_addr_of(arg), &owner, sizeof(owner));
	case F_SETOWN_EX:
		if (copy_from_guest(t, &owner, guest_addr_of(arg), sizeof(owner)))
			return -EFAULT;
		return set_owner(t, file, owner);
	case F_GETSIG:
		return sigio_signal(file);
	default:
		if ((unsigned)arg > SIGNAL_MAX)
			return -EINVAL;
		sigio_set_signal(file, (int)arg);
		return 0;
	}
}

static long set_process_lock(struct task *t, struct file *file, int fd, int command,
			     guest_addr flock)
{
	const long result = lock_fcntl(t, file, command, flock);

	if (!result)
		delegate_after_lock(t, fd, file);
	return result;
}

/* The commands that an O_PATH file refuses. */
static long control_file(struct task *t, struct file *file, int fd, int command, uint64_t arg)
{
	switch (command) {
	case F_SETFL:
		return set_status_flags(t, file, fd, (int)arg);
	case F_SETLK:
	case F_SETLKW:
		return set_process_lock(t, file, fd, command, guest_addr_of(arg));
	case F_GETLK:
	case F_OFD_GETLK:
	case F_OFD_SETLK:
	case F_OFD_SETLKW:
		return lock_fcntl(t, file, command, guest_addr_of(arg));
	case F_GETOWN:
	case F_SETOWN:
	case F_GETOWN_EX:
	case F_SETOWN_EX:
	case F_GETSIG:
	case F_SETSIG:
		return control_owner(t, file, command, arg);
	case F_GETLEASE:
		return lease_get(file);
	case F_SETLEASE:
		return lease_set(t, file, fd, (int)arg);
	case F_NOTIFY:
		return dnotify_set(t, file, fd, (unsigned)arg);
	case F_GETPIPE_SZ:
	case F_SETPIPE_SZ:
		if (!S_ISFIFO(file->inode->attr.mode))
			return -EBADF;
		break;
	default:
		break;
	}
	return file->ops->fcntl ? file->ops->fcntl(t, file, command, arg) : -EINVAL;
}

long sys_fcntl(struct task *t, const struct syscall_args *args)
{
	int fd = arg_fd(args, 0), command = arg_int(args, 1), number = arg_int(args, 2);
	scoped_file struct file *file = fd_get_any(t, fd);
	struct fd_table *table = task_files(t);
	bool close_on_exec = false;

	if (!file)
		return -EBADF;
	switch (command) {
	case F_DUPFD:
	case F_DUPFD_CLOEXEC:
		if (number < 0 || (uint64_t)number >= task_rlimit(t, RLIMIT_NOFILE))
			return -EINVAL;
		return fd_install_from(t, file, number, command == F_DUPFD_CLOEXEC);
	case F_DUPFD_QUERY:
		if (!fd_table_peek(table, number, NULL))
			return -EBADF;
		return fd_table_peek(table, number, NULL) == file;
	case F_GETFD:
		fd_table_peek(table, fd, &close_on_exec);
		return close_on_exec ? FD_CLOEXEC : 0;
	case F_SETFD:
		fd_table_set_close_on_exec(table, fd, number & FD_CLOEXEC);
		return 0;
	case F_GETFL:
		return file->flags & ~OPEN_ONLY_FLAGS;
	default:
		return file->flags & O_PATH ? -EBADF
					    : control_file(t, file, fd, command, args->raw[2]);
	}
}

static long switch_status_flag(struct task *t, struct file *file, int fd, int flag,
			       guest_addr address)
{
	int on;

	if (copy_from_guest(t, &on, address, sizeof(on)))
		return -EFAULT;
	if (flag == O_ASYNC && on && !file->ops->poll)
		return -ENOTTY;
	return set_status_flags(t, file, fd, on ? file->flags | flag : file->flags & ~flag);
}

static long report_unread(struct task *t, struct file *file, guest_addr address)
{
	off_t size = file_size(t, file);

	if (size < 0)
		return size;

	int unread = (int)(size - file->position);

	return copy_to_guest(t, address, &unread, sizeof(unread));
}

static long control_socket_owner(struct task *t, struct file *file, unsigned request,
				 guest_addr address)
{
	pid_t id = owner_number(file);

	if (!S_ISSOCK(file->inode->attr.mode))
		return -ENOTTY;
	if (request == FIOGETOWN || request == SIOCGPGRP)
		return copy_to_guest(t, address, &id, sizeof(id));
	return copy_from_guest(t, &id, address, sizeof(id)) ?: set_owner_number(t, file, id);
}

long sys_ioctl(struct task *t, const struct syscall_args *args)
{
	int fd = arg_fd(args, 0);
	unsigned request = arg_uint(args, 1);
	scoped_file struct file *file = call_file(t, fd);

	if (!file)
		return -EBADF;
	switch (request) {
	case FIOCLEX:
	case FIONCLEX:
		if (!fd_table_peek(task_files(t), fd, NULL))
			return -EBADF;
		fd_table_set_close_on_exec(task_files(t), fd, request == FIOCLEX);
		return 0;
	case FIONBIO:
		return switch_status_flag(t, file, fd, O_NONBLOCK, arg_addr(args, 2));
	case FIOASYNC:
		return switch_status_flag(t, file, fd, O_ASYNC, arg_addr(args, 2));
	case FIOGETOWN:
	case FIOSETOWN:
	case SIOCGPGRP:
	case SIOCSPGRP:
		return control_socket_owner(t, file, request, arg_addr(args, 2));
	case FICLONE:
	case FICLONERANGE:
	case FIDEDUPERANGE:
		return -EOPNOTSUPP;
	case FIONREAD:
		if (S_ISREG(file->inode->attr.mode))
			return report_unread(t, file, arg_addr(args, 2));
		break;
	default:
		break;
	}
	if (!file->ops->ioctl)
		return -ENOTTY;
	return call_keep_file(t, fd, file, file->ops->ioctl(t, file, request, args->raw[2]));
}
