/* syscalls/clone.c - fork, clone and execve. */
#include <linux/sched.h>

#include "base/alloc.h"
#include "sentry/exec.h"
#include "sentry/run.h"
#include "syscalls/paths.h"

#define CLONE_NAMESPACES                                                               \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | \
	 CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWTIME)

static bool lacks(uint64_t flags, uint64_t given, uint64_t needed)
{
	return (flags & given) && !(flags & needed);
}

static long start_clone(struct task *t, const struct clone_request *request)
{
	uint64_t flags = request->flags;

	if (lacks(flags, CLONE_THREAD, CLONE_SIGHAND) || lacks(flags, CLONE_SIGHAND, CLONE_VM))
		return -EINVAL;
	if ((flags & CLONE_FS) && (flags & (CLONE_NEWNS | CLONE_NEWUSER)))
		return -EINVAL;
	if ((flags & CLONE_PIDFD) && (flags & (CLONE_THREAD | CLONE_DETACHED)))
		return -EINVAL;
	if (flags & CLONE_NAMESPACES)
		return -EPERM;
	if ((flags & CLONE_SETTLS) && request->tls >= GUEST_ADDR_END)
		return -EPERM;
	return clone_begin(t, request);
}

static long clone_simply(struct task *t, uint64_t flags)
{
	const struct clone_request request = { .flags = flags, .exit_signal = SIGCHLD };

	return call_state(t)->held ? clone_continue(t) : start_clone(t, &request);
}

long sys_fork(struct task *t, const struct syscall_args *args)
{
	return clone_simply(t, 0);
}

long sys_vfork(struct task *t, const struct syscall_args *args)
{
	return clone_simply(t, CLONE_VM | CLONE_VFORK);
}

long sys_clone(struct task *t, const struct syscall_args *args)
{
	int signal = arg_int(args, 0) & CSIGNAL;
	const struct clone_request request = {
		.flags = arg_uint(args, 0) & ~CSIGNAL,
		.exit_signal = signal_valid(signal) ? signal : 0,
		.stack = args->raw[1],
		.parent_tid = arg_addr(args, 2),
		.pidfd = arg_addr(args, 2),
		.child_tid = arg_addr(args, 3),
		.tls = args->raw[4],
	};

	if (call_state(t)->held)
		return clone_continue(t);
	if ((request.flags & CLONE_PIDFD) && (request.flags & CLONE_PARENT_SETTID))
		return -EINVAL;
	return start_clone(t, &request);
}

/* A newer caller's struct may be longer, if all that it adds is zero. */
static int copy_clone_args(struct task *t, struct clone_args *out, guest_addr address, size_t size)
{
	union {
		struct clone_args known;
		char bytes[PAGE_BYTES];
	} in = { .known = { 0 } };

	if (size > sizeof(in))
		return -E2BIG;
	if (size < CLONE_ARGS_SIZE_VER0)
		return -EINVAL;
	if (copy_from_guest(t, &in, address, size))
		return -EFAULT;
	for (size_t i = sizeof(in.known); i < size; i++) {
		if (in.bytes[i])
			return -E2BIG;
	}
	*out = in.known;
	return 0;
}

static int check_clone_args(const struct clone_args *in)
{
	if (in->flags &
	    ~((0xffffffffULL & ~CSIGNAL & ~CLONE_DETACHED) | CLONE_NEWTIME | CLONE_CLEAR_SIGHAND))
		return -EINVAL;
	if (in->exit_signal > SIGNAL_MAX ||
	    (in->exit_signal && (in->flags & (CLONE_THREAD | CLONE_PARENT))))
		return -EINVAL;
	if ((in->flags & CLONE_SIGHAND) && (in->flags & CLONE_CLEAR_SIGHAND))
		return -EINVAL;
	if (!in->stack != !in->stack_size ||
	    !guest_range_valid(guest_addr_of(in->stack), in->stack_size))
		return -EINVAL;
	if (!in->set_tid != !in->set_tid_size)
		return -EINVAL;
	if ((in->flags & CLONE_PIDFD) && (in->flags & CLONE_PARENT_SETTID) &&
	    in->pidfd == in->parent_tid)
		return -EINVAL;
	return in->set_tid ? -EPERM : 0;
}

long sys_clone3(struct task *t, const struct syscall_args *args)
{
	struct clone_args in;

	if (call_state(t)->held)
		return clone_continue(t);

	int error = copy_clone_args(t, &in, arg_addr(args, 0), arg_size(args, 1));

	error = error ? error : check_clone_args(&in);
	if (error)
		return error;

	const struct clone_request request = {
		.flags = in.flags,
		.exit_signal = (int)in.exit_signal,
		.stack = in.stack + in.stack_size,
		.parent_tid = guest_addr_of(in.parent_tid),
		.pidfd = guest_addr_of(in.pidfd),
		.child_tid = guest_addr_of(in.child_tid),
		.tls = in.tls,
	};

	return start_clone(t, &request);
}

long sys_unshare(struct task *t, const struct syscall_args *args)
{
	uint64_t flags = args->raw[0], of_threads = CLONE_THREAD | CLONE_SIGHAND | CLONE_VM;

	if (flags & ~(CLONE_NAMESPACES | of_threads | CLONE_FILES | CLONE_FS | CLONE_SYSVSEM))
		return -EINVAL;
	if ((flags & of_threads) && (t->process->thread_count > 1 || t->process->memory->refs > 1))
		return -EINVAL;
	if (flags & CLONE_NAMESPACES)
		return -EPERM;
	if ((flags & CLONE_FILES) && !task_may_unshare_files(t))
		return -ENOMEM;
	if (flags & CLONE_FILES)
		task_unshare_files(t);
	if (flags & CLONE_FS) {
		struct fs_context *shared = t->fs;

		t->fs = fs_context_copy(shared);
		fs_context_put(shared);
	}
	return 0;
}

static long execute(struct task *t, int dirfd, guest_addr path, guest_addr argv, guest_addr envp,
		    int flags)
{
	scoped(program_free) struct program program = { 0 };
	scoped_file struct file *file = NULL;
	size_t room = program_argument_room(t);
	char name[PATH_MAX];

	if (call_state(t)->held)
		return exec_continue(t);

	int error = copy_path(t, name, path, flags);

	if (!error && (flags & ~AT_LOOKUP_FLAGS))
		error = -EINVAL;
	error = error ? error : vfs_open_exec(t, dirfd, name, flags, &file);
	error = error ? error : strings_from_guest(t, &program.args, argv, &room);
	error = error ? error : strings_from_guest(t, &program.env, envp, &room);
	error = error ? error : program_open(t, &program, file, dirfd, name);
	/* The process may have been killed while a file was being opened. */
	if (error || t->dying)
		return error;
	return exec_begin(t, &program);
}

long sys_execve(struct task *t, const struct syscall_args *args)
{
	return execute(t, AT_FDCWD, arg_addr(args, 0), arg_addr(args, 1), arg_addr(args, 2), 0);
}

long sys_execveat(struct task *t, const struct syscall_args *args)
{
	return execute(t, arg_fd(args, 0), arg_addr(args, 1), arg_addr(args, 2), arg_addr(args, 3),
		       arg_int(args, 4));
}
