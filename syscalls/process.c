/* syscalls/process.c - a process's ids, its end, waiting for it, and its threads' own settings. */
#include <asm/prctl.h>
#include <sys/wait.h>

#include "sentry/run.h"
#include "syscalls/syscalls.h"

#define WAIT_COMMON_OPTIONS    (WNOHANG | WSTOPPED | WCONTINUED | __WNOTHREAD | __WCLONE | __WALL)
#define WAIT_BY_PIDFD	       3
#define ROBUST_LIST_HEAD_BYTES 24

long sys_getpid(struct task *t, const struct syscall_args *args)
{
	return t->process->pid;
}

long sys_getppid(struct task *t, const struct syscall_args *args)
{
	return t->process->parent->pid;
}

long sys_gettid(struct task *t, const struct syscall_args *args)
{
	return t->tid;
}

/* 0 is the caller's, and a thread's id stands for its process. */
static struct process *named_process(const struct task *t, pid_t pid)
{
	if (!pid)
		return t->process;

	const struct task *named = task_find(t->process->pids, pid);

	return named ? named->process : process_find(t->process->pids, pid);
}

long sys_getpgrp(struct task *t, const struct syscall_args *args)
{
	return task_pgid(t);
}

long sys_getpgid(struct task *t, const struct syscall_args *args)
{
	const struct process *p = named_process(t, arg_int(args, 0));

	return p ? p->group->pgid : -ESRCH;
}

long sys_getsid(struct task *t, const struct syscall_args *args)
{
	const struct process *p = named_process(t, arg_int(args, 0));

	return p ? p->group->session->sid : -ESRCH;
}

long sys_setpgid(struct task *t, const struct syscall_args *args)
{
	struct process *own = t->process;
	pid_t pid = arg_int(args, 0) ? arg_int(args, 0) : own->pid;
	pid_t pgid = arg_int(args, 1) ? arg_int(args, 1) : pid;
	struct process *p = named_process(t, pid);
	struct process_group *group = group_find(own->pids, pgid);
	struct session *session = own->group->session;

	if (pgid < 0 || (p && p->pid != pid))
		return -EINVAL;
	if (!p || (p != own && p->parent != own))
		return -ESRCH;
	if (p->group->session != session)
		return -EPERM;
	if (p != own && p->has_executed)
		return -EACCES;
	if (session->sid == pid || (group ? group->session != session : pgid != pid))
		return -EPERM;
	if (group)
		group_join(p, group);
	else
		group_found(p, session);
	return 0;
}

long sys_setsid(struct task *t, const struct syscall_args *args)
{
	struct process *p = t->process;

	if (group_find(p->pids, p->pid))
		return -EPERM;
	group_found(p, NULL);
	p->tty = NULL;
	return p->pid;
}

long sys_exit(struct task *t, const struct syscall_args *args)
{
	task_kill(t, W_EXITCODE(arg_int(args, 0) & 0xff, 0));
	return 0;
}

long sys_exit_group(struct task *t, const struct syscall_args *args)
{
	process_kill(t->process, W_EXITCODE(arg_int(args, 0) & 0xff, 0));
	return 0;
}

static int put_if_wanted(struct task *t, guest_addr address, const void *value, size_t size)
{
	return address.raw ? copy_to_guest(t, address, value, size) : 0;
}

long sys_wait4(struct task *t, const struct syscall_args *args)
{
	pid_t pid = arg_int(args, 0);
	int options = arg_int(args, 2);
	struct wait_target target = { pid == -1 ? CHILD_ANY : CHILD_BY_PID, pid };
	struct child_news news;

	if (options & ~WAIT_COMMON_OPTIONS)
		return -EINVAL;
	if (pid == INT32_MIN)
		return -ESRCH;
	if (pid == 0 || pid < -1)
		target = (struct wait_target){ CHILD_BY_GROUP, pid ? -pid : task_pgid(t) };

	long error = wait_for_child(t, target, options | WEXITED, args->raw[3], &news);

	if (error || !news.info.si_pid)
		return error;
	if (put_if_wanted(t, arg_addr(args, 1), &news.status, sizeof(news.status)) ||
	    put_if_wanted(t, arg_addr(args, 3), &news.usage, sizeof(news.usage)))
		return -EFAULT;
	return news.info.si_pid;
}

/* `*nonblocking` is set for a pidfd that is. */
static int decode_wait_target(struct task *t, int type, pid_t id, struct wait_target *target,
			      bool *nonblocking)
{
	if (type == P_ALL) {
		*target = (struct wait_target){ CHILD_ANY, 0 };
	} else if (type == P_PID && id > 0) {
		*target = (struct wait_target){ CHILD_BY_PID, id };
	} else if (type == P_PGID && id >= 0) {
		*target = (struct wait_target){ CHILD_BY_GROUP, id ? id : task_pgid(t) };
	} else if (type == WAIT_BY_PIDFD && id >= 0) {
		scoped_file struct file *file = fd_get(t, id);
		const struct process *p = file ? pidfd_process(file) : NULL;

		if (!p)
			return -EBADF;
		*target = (struct wait_target){ CHILD_BY_PID,
						p->state == PROCESS_REAPED ? 0 : p->pid };
		*nonblocking = file->flags & O_NONBLOCK;
	} else {
		return -EINVAL;
	}
	return 0;
}

long sys_waitid(struct task *t, const struct syscall_args *args)
{
	int options = arg_int(args, 3);
	bool nonblocking = false;
	struct wait_target target;
	struct child_news news;

	if ((options & ~(WAIT_COMMON_OPTIONS | WEXITED | WNOWAIT)) ||
	    !(options & (WEXITED | WSTOPPED | WCONTINUED)))
		return -EINVAL;

	long error =
		decode_wait_target(t, arg_int(args, 0), arg_int(args, 1), &target, &nonblocking);

	error = error ? error
		      : wait_for_child(t, target, options | (nonblocking ? WNOHANG : 0),
				       args->raw[4], &news);
	if (error)
		return error;
	if (!news.info.si_pid && !(options & WNOHANG))
		return -EAGAIN;
	if (news.info.si_pid &&
	    put_if_wanted(t, arg_addr(args, 4), &news.usage, sizeof(news.usage)))
		return -EFAULT;
	return put_if_wanted(t, arg_addr(args, 2), &news.info,
			     offsetof(siginfo_t, si_status) + sizeof(news.info.si_status));
}

long sys_pidfd_open(struct task *t, const struct syscall_args *args)
{
	pid_t pid = arg_int(args, 0);
	struct process *p = named_process(t, pid);

	if ((arg_uint(args, 1) & ~O_NONBLOCK) || pid <= 0)
		return -EINVAL;
	if (!p)
		return -ESRCH;
	return p->pid == pid ? pidfd_install(t, p, arg_int(args, 1)) : -EINVAL;
}

long sys_pidfd_getfd(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *pidfd = fd_get(t, arg_fd(args, 0));
	const struct process *p = pidfd ? pidfd_process(pidfd) : NULL;
	bool close_on_exec;

	if (arg_uint(args, 2))
		return -EINVAL;
	if (!p)
		return -EBADF;
	if (!process_leader(p))
		return -ESRCH;
	if (!task_may_inspect(t, p))
		return -EPERM;

	struct file *file =
		fd_table_peek(process_leader(p)->files, arg_fd(args, 1), &close_on_exec);

	return file ? fd_install(t, file, true) : -EBADF;
}

long sys_set_tid_address(struct task *t, const struct syscall_args *args)
{
	t->tid_word = arg_addr(args, 0);
	return t->tid;
}

long sys_set_robust_list(struct task *t, const struct syscall_args *args)
{
	if (arg_size(args, 1) != ROBUST_LIST_HEAD_BYTES)
		return -EINVAL;
	t->robust_list = arg_addr(args, 0);
	return 0;
}

long sys_get_robust_list(struct task *t, const struct syscall_args *args)
{
	const struct task *named =
		arg_int(args, 0) ? task_find(t->process->pids, arg_int(args, 0)) : t;
	const size_t size = ROBUST_LIST_HEAD_BYTES;

	if (!named)
		return -ESRCH;
	if (!task_may_inspect(t, named->process))
		return -EPERM;
	if (copy_to_guest(t, arg_addr(args, 2), &size, sizeof(size)))
		return -EFAULT;
	return copy_to_guest(t, arg_addr(args, 1), &named->robust_list, sizeof(named->robust_list));
}

long sys_arch_prctl(struct task *t, const struct syscall_args *args)
{
	const uint64_t no_base = 0;

	switch (arg_int(args, 0)) {
	case ARCH_SET_FS:
		if (args->raw[1] >= GUEST_ADDR_END)
			return -EPERM;
		t->fs_base = args->raw[1];
		order_set_fs_base(t->context, t->fs_base);
		return 0;
	case ARCH_GET_FS:
		return copy_to_guest(t, arg_addr(args, 1), &t->fs_base, sizeof(t->fs_base));
	case ARCH_SET_GS:
		return -EPERM;
	case ARCH_GET_GS:
		return copy_to_guest(t, arg_addr(args, 1), &no_base, sizeof(no_base));
	default:
		return -EINVAL;
	}
}
