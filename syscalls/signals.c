/* syscalls/signals.c - the calls that block, catch and wait for signals. */
#include <sys/signalfd.h>

#include "sentry/run.h"
#include "syscalls/syscalls.h"

#define ACTION_FLAGS                                                                       \
	(SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | \
	 SA_RESETHAND | 0x04000000 /* SA_RESTORER */ | 0x800 /* SA_EXPOSE_TAGBITS */)

static int copy_sigbits(struct task *t, sigbits *set, guest_addr address, size_t size)
{
	return size == sizeof(*set) ? copy_from_guest(t, set, address, size) : -EINVAL;
}

long sys_rt_sigaction(struct task *t, const struct syscall_args *args)
{
	int signal = arg_int(args, 0);
	bool changing = args->raw[1];
	struct signal_action action = { 0 };

	if (arg_size(args, 3) != sizeof(sigbits))
		return -EINVAL;
	if (changing && copy_from_guest(t, &action, arg_addr(args, 1), sizeof(action)))
		return -EFAULT;
	if (!signal_valid(signal) || (changing && (SIGBIT(signal) & SIGBITS_UNBLOCKABLE)))
		return -EINVAL;

	struct signal_action old = t->process->actions->of[signal];

	action.flags &= (uint32_t)ACTION_FLAGS;
	if (changing)
		signal_set_action(t->process, signal, &action);
	return args->raw[2] ? copy_to_guest(t, arg_addr(args, 2), &old, sizeof(old)) : 0;
}

long sys_rt_sigprocmask(struct task *t, const struct syscall_args *args)
{
	sigbits old = t->blocked, set;
	int how = arg_int(args, 0);

	if (arg_size(args, 3) != sizeof(set))
		return -EINVAL;
	if (args->raw[1]) {
		if (copy_from_guest(t, &set, arg_addr(args, 1), sizeof(set)))
			return -EFAULT;
		if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
			return -EINVAL;
		signal_set_mask(t, how == SIG_BLOCK	? old | set
				   : how == SIG_UNBLOCK ? old & ~set
							: set);
	}
	return args->raw[2] ? copy_to_guest(t, arg_addr(args, 2), &old, sizeof(old)) : 0;
}

long sys_rt_sigpending(struct task *t, const struct syscall_args *args)
{
	sigbits pending = signals_pending(t) & t->blocked;

	if (arg_size(args, 1) > sizeof(pending))
		return -EINVAL;
	return copy_to_guest(t, arg_addr(args, 0), &pending, arg_size(args, 1));
}

long sys_rt_sigreturn(struct task *t, const struct syscall_args *args)
{
	return frame_pop(t);
}

long sys_sigaltstack(struct task *t, const struct syscall_args *args)
{
	struct alt_stack stack;
	struct guest_regs regs;

	context_get_regs(t->context, &regs);

	struct alt_stack old = alt_stack_get(t, regs.rsp);

	if (args->raw[0]) {
		int error = copy_from_guest(t, &stack, arg_addr(args, 0), sizeof(stack));

		error = error ? error : alt_stack_set(t, &stack, regs.rsp);
		if (error)
			return error;
	}
	return args->raw[1] ? copy_to_guest(t, arg_addr(args, 1), &old, sizeof(old)) : 0;
}

long sys_pause(struct task *t, const struct syscall_args *args)
{
	return task_park(t, -ERESTARTNOHAND);
}

long sys_rt_sigsuspend(struct task *t, const struct syscall_args *args)
{
	if (!args->raw[0])
		return arg_size(args, 1) == sizeof(sigbits) ? -EFAULT : -EINVAL;

	int error = task_use_call_mask(t, arg_addr(args, 0), arg_size(args, 1));

	return error ? error : task_park(t, -ERESTARTNOHAND);
}

long sys_rt_sigtimedwait(struct task *t, const struct syscall_args *args)
{
	struct timespec timeout = { 0 };
	siginfo_t info;
	sigbits set;
	int error = copy_sigbits(t, &set, arg_addr(args, 0), arg_size(args, 3));

	if (!error && args->raw[2])
		error = copy_from_guest(t, &timeout, arg_addr(args, 2), sizeof(timeout));
	if (error || !timespec_valid(timeout))
		return error ? error : -EINVAL;
	set &= ~SIGBITS_UNBLOCKABLE;

	nanos deadline = call_deadline(t, args->raw[2] ? timespec_to_nanos(timeout) : NEVER);
	int signal = signal_take(t, set, &info);

	if (signal)
		return args->raw[1] && copy_to_guest(t, arg_addr(args, 1), &info, sizeof(info))
			       ? -EFAULT
			       : signal;
	if (monotonic_now() >= deadline)
		return -EAGAIN;
	t->awaited = set;
	task_wait_until(t, deadline);
	return task_park(t, -EINTR);
}

static long open_signalfd(struct task *t, const struct syscall_args *args, int flags)
{
	sigbits mask;
	int fd = arg_fd(args, 0),
	    error = copy_sigbits(t, &mask, arg_addr(args, 1), arg_size(args, 2));

	if (error || (flags & ~(SFD_CLOEXEC | SFD_NONBLOCK)))
		return error ? error : -EINVAL;

	scoped_file struct file *file =
		fd == -1 ? signalfd_new(mask, flags & SFD_NONBLOCK) : fd_get(t, fd);

	if (fd == -1)
		return fd_install(t, file, flags & SFD_CLOEXEC);
	error = file ? signalfd_set_mask(t, file, mask) : -EBADF;
	return error ? error : fd;
}

long sys_signalfd(struct task *t, const struct syscall_args *args)
{
	return open_signalfd(t, args, 0);
}

long sys_signalfd4(struct task *t, const struct syscall_args *args)
{
	return open_signalfd(t, args, arg_int(args, 3));
}
