/* syscalls/mqueue.c - POSIX message queues. */
#include "sentry/ipc/mqueue.h"

#include "netstack/netlink.h"
#include "syscalls/paths.h"
#include "syscalls/time.h"

#define PRIORITY_LIMIT 32768

long sys_mq_open(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = NULL;
	bool has_attr = args->raw[3];
	struct mq_attr attr;
	char name[PATH_MAX];

	if (has_attr && copy_from_guest(t, &attr, arg_addr(args, 3), sizeof(attr)))
		return -EFAULT;

	int err = copy_path(t, name, arg_addr(args, 0), 0) ?: min(fd_lowest_free(t, 0), 0);

	if (!err)
		err = mqueue_open(t, name, arg_int(args, 1), arg_uint(args, 2),
				  has_attr ? &attr : NULL, &file);
	return err ?: fd_install(t, file, true);
}

long sys_mq_unlink(struct task *t, const struct syscall_args *args)
{
	char name[PATH_MAX];

	return copy_path(t, name, arg_addr(args, 0), 0) ?: mqueue_unlink(t, name);
}

long sys_mq_timedsend(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = call_file(t, arg_fd(args, 0));
	nanos deadline = read_deadline(t, arg_addr(args, 4), CLOCK_REALTIME);

	if (deadline < 0 || arg_uint(args, 3) >= PRIORITY_LIMIT)
		return deadline < 0 ? deadline : -EINVAL;
	if (!file || !file_is_mqueue(file) || !file_writable(file))
		return -EBADF;

	long result = mqueue_send(t, file, arg_addr(args, 1), arg_size(args, 2), arg_uint(args, 3),
				  deadline);

	return call_keep_file(t, arg_fd(args, 0), file, result);
}

long sys_mq_timedreceive(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = call_file(t, arg_fd(args, 0));
	nanos deadline = read_deadline(t, arg_addr(args, 4), CLOCK_REALTIME);

	if (deadline < 0)
		return deadline;
	if (!file || !file_is_mqueue(file) || !file_readable(file))
		return -EBADF;

	long result = mqueue_receive(t, file, arg_addr(args, 1), arg_size(args, 2),
				     arg_addr(args, 3), deadline);

	return call_keep_file(t, arg_fd(args, 0), file, result);
}

/* The caller puts the notice's socket. */
static int read_notice(struct task *t, guest_addr address, struct mqueue_notice *notice)
{
	struct sigevent event;

	if (copy_from_guest(t, &event, address, sizeof(event)))
		return -EFAULT;
	notice->kind = event.sigev_notify;
	notice->value = event.sigev_value;
	switch (notice->kind) {
	case SIGEV_NONE:
		return 0;
	case SIGEV_SIGNAL:
		notice->signal = event.sigev_signo;
		return !notice->signal || signal_valid(notice->signal) ? 0 : -EINVAL;
	case SIGEV_THREAD:
		if (copy_from_guest(t, notice->cookie,
				    guest_addr_of((uint64_t)notice->value.sival_ptr),
				    sizeof(notice->cookie)))
			return -EFAULT;
		notice->socket = fd_get(t, event.sigev_signo);
		return notice->socket ? netlink_check(notice->socket) : -EBADF;
	default:
		return -EINVAL;
	}
}

long sys_mq_notify(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));
	struct mqueue_notice notice = { 0 };
	int err = args->raw[1] ? read_notice(t, arg_addr(args, 1), &notice) : 0;

	if (!err && (!file || !file_is_mqueue(file)))
		err = -EBADF;
	err = err ?: mqueue_notify(t, file, args->raw[1] ? &notice : NULL);
	file_put_scoped(&notice.socket);
	return err;
}

long sys_mq_getsetattr(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));
	struct mq_attr wanted = { 0 };

	if (args->raw[1] && copy_from_guest(t, &wanted, arg_addr(args, 1), sizeof(wanted)))
		return -EFAULT;
	if (wanted.mq_flags & ~O_NONBLOCK)
		return -EINVAL;
	if (!file || !file_is_mqueue(file))
		return -EBADF;

	struct mq_attr old = mqueue_attr(file);

	if (args->raw[1])
		file->flags = (file->flags & ~O_NONBLOCK) | (int)wanted.mq_flags;
	return args->raw[2] ? copy_to_guest(t, arg_addr(args, 2), &old, sizeof(old)) : 0;
}
