/* syscalls/events.c - epoll, eventfd and timerfd. */
#include <limits.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "fs/epoll.h"
#include "fs/eventfd.h"
#include "fs/timerfd.h"
#include "syscalls/poll.h"
#include "syscalls/syscalls.h"

/* Takes over the caller's reference. */
static long install_new(struct task *t, struct file *made, int flags)
{
	scoped_file struct file *file = made;

	return fd_install(t, file, flags & O_CLOEXEC);
}

long sys_epoll_create(struct task *t, const struct syscall_args *args)
{
	return arg_int(args, 0) <= 0 ? -EINVAL : install_new(t, epoll_new(), 0);
}

long sys_epoll_create1(struct task *t, const struct syscall_args *args)
{
	int flags = arg_int(args, 0);

	return flags & ~EPOLL_CLOEXEC ? -EINVAL : install_new(t, epoll_new(), flags);
}

long sys_epoll_ctl(struct task *t, const struct syscall_args *args)
{
	int operation = arg_int(args, 1), fd = arg_fd(args, 2);
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));
	scoped_file struct file *target = fd_get(t, fd);
	struct epoll_event event = { 0 };

	if (operation != EPOLL_CTL_DEL &&
	    copy_from_guest(t, &event, arg_addr(args, 3), sizeof(event)))
		return -EFAULT;
	if (!file || !target)
		return -EBADF;
	return epoll_control(t, file, operation, target, fd, event);
}

static long wait_on_epoll(struct task *t, const struct syscall_args *args, nanos timeout)
{
	int fd = arg_fd(args, 0), count = arg_int(args, 2);
	size_t size = (size_t)count * sizeof(struct epoll_event);
	scoped_file struct file *file = call_file(t, fd);

	if (!file)
		return -EBADF;
	if (count <= 0 || size > INT_MAX)
		return -EINVAL;
	if (!guest_range_valid(arg_addr(args, 1), size))
		return -EFAULT;
	if (!file_is_epoll(file))
		return -EINVAL;

	struct io io = io_guest(t, arg_addr(args, 1), size);
	long stored = epoll_collect(file, &io);

	if (stored || !timeout)
		return stored;
	file_poll_task(t, file, POLLIN, true);
	return call_keep_file(t, fd, file, wait_for_events(t, timeout, -EINTR));
}

long sys_epoll_wait(struct task *t, const struct syscall_args *args)
{
	return wait_on_epoll(t, args, timeout_from_milliseconds(arg_int(args, 3)));
}

long sys_epoll_pwait(struct task *t, const struct syscall_args *args)
{
	int err = task_use_call_mask(t, arg_addr(args, 4), arg_size(args, 5));

	return err ? err : sys_epoll_wait(t, args);
}

long sys_epoll_pwait2(struct task *t, const struct syscall_args *args)
{
	nanos timeout;
	int err = timeout_from_timespec(t, arg_addr(args, 3), &timeout);

	if (!err)
		err = task_use_call_mask(t, arg_addr(args, 4), arg_size(args, 5));
	return err ? err : wait_on_epoll(t, args, timeout);
}

long sys_eventfd(struct task *t, const struct syscall_args *args)
{
	return install_new(t, eventfd_new(arg_uint(args, 0), false, 0), 0);
}

long sys_eventfd2(struct task *t, const struct syscall_args *args)
{
	int flags = arg_int(args, 1);

	if (flags & ~(EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE))
		return -EINVAL;
	return install_new(
		t, eventfd_new(arg_uint(args, 0), flags & EFD_SEMAPHORE, flags & O_NONBLOCK),
		flags);
}

long sys_timerfd_create(struct task *t, const struct syscall_args *args)
{
	clockid_t clock = arg_int(args, 0);
	int flags = arg_int(args, 1);

	if (flags & ~(TFD_CLOEXEC | TFD_NONBLOCK))
		return -EINVAL;
	if (clock == CLOCK_REALTIME_ALARM || clock == CLOCK_BOOTTIME_ALARM) {
		if (!creds_capable(task_creds(t), CAP_WAKE_ALARM))
			return -EPERM;
		clock = clock == CLOCK_REALTIME_ALARM ? CLOCK_REALTIME : CLOCK_BOOTTIME;
	}
	if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME)
		return -EINVAL;
	return install_new(t, timerfd_new(clock, flags & O_NONBLOCK), flags);
}

long sys_timerfd_settime(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));
	int flags = arg_int(args, 1);
	struct itimerspec setting;

	if (copy_from_guest(t, &setting, arg_addr(args, 2), sizeof(setting)))
		return -EFAULT;
	if (flags & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET) ||
	    !timespec_valid(setting.it_value) || !timespec_valid(setting.it_interval))
		return -EINVAL;
	if (!file)
		return -EBADF;
	if (!file_is_timerfd(file))
		return -EINVAL;

	struct itimerspec old = timerfd_get(file);

	timerfd_set(file, setting, flags & TFD_TIMER_ABSTIME);
	return args->raw[3] ? copy_to_guest(t, arg_addr(args, 3), &old, sizeof(old)) : 0;
}

long sys_timerfd_gettime(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));

	if (!file)
		return -EBADF;
	if (!file_is_timerfd(file))
		return -EINVAL;

	struct itimerspec setting = timerfd_get(file);

	return copy_to_guest(t, arg_addr(args, 1), &setting, sizeof(setting));
}
