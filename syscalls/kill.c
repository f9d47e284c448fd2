/* syscalls/kill.c - the calls that send signals. */
#include "sentry/proc/files.h"
#include "sentry/run.h"
#include "syscalls/syscalls.h"

/* Linux keeps this much of a guest's siginfo. */
#define SIGINFO_KEPT 48

static int send_checked(const struct task *sender, struct process *p, struct task *t,
			const siginfo_t *info)
{
	if (!p)
		return -ESRCH;
	if (info->si_signo && !signal_valid(info->si_signo))
		return -EINVAL;
	if (!signal_permitted(sender, p, info->si_signo))
		return -EPERM;
	return info->si_signo ? signal_send(p, t, info) : 0;
}

static int send_to_process(const struct task *sender, pid_t pid, const siginfo_t *info)
{
	const struct task *named = task_find(sender->process->pids, pid);

	return send_checked(sender,
			    named ? named->process : process_find(sender->process->pids, pid), NULL,
			    info);
}

static int send_to_group(const struct task *sender, pid_t pgid, const siginfo_t *info)
{
	struct process_group *group = group_find(sender->process->pids, pgid);
	int result = -ESRCH;

	if (!group)
		return -ESRCH;
	list_for_each(p, &group->members, struct process, group_link) {
		int error = send_checked(sender, p, NULL, info);

		result = result ? error : 0;
	}
	return result;
}

static int send_to_all(const struct task *sender, const siginfo_t *info)
{
	int result = -ESRCH;

	map_for_each(p, &sender->process->pids->processes, struct process, link) {
		if (p->pid == INIT_PID || p == sender->process)
			continue;

		int error = send_checked(sender, p, NULL, info);

		result = error == -EPERM ? 0 : error;
	}
	return result;
}

/* A `pid` of 0 is whichever the thread is in. A leader that has ended takes signals in silence. */
static int send_to_thread(const struct task *sender, pid_t pid, pid_t tid, const siginfo_t *info)
{
	struct task *t = task_find(sender->process->pids, tid);
	struct process *p = t ? t->process : process_find(sender->process->pids, tid);

	if (!p || (pid && p->pid != pid))
		return -ESRCH;
	if (t)
		return send_checked(sender, p, t, info);
	return signal_permitted(sender, p, info->si_signo) ? 0 : -EPERM;
}

long sys_kill(struct task *t, const struct syscall_args *args)
{
	siginfo_t info = siginfo_user(t, arg_int(args, 1), SI_USER);
	pid_t pid = arg_int(args, 0);

	if (pid > 0)
		return send_to_process(t, pid, &info);
	if (pid == -1)
		return send_to_all(t, &info);
	return pid == INT32_MIN ? -ESRCH : send_to_group(t, pid ? -pid : task_pgid(t), &info);
}

long sys_tkill(struct task *t, const struct syscall_args *args)
{
	siginfo_t info = siginfo_user(t, arg_int(args, 1), SI_TKILL);

	return arg_int(args, 0) > 0 ? send_to_thread(t, 0, arg_int(args, 0), &info) : -EINVAL;
}

long sys_tgkill(struct task *t, const struct syscall_args *args)
{
	siginfo_t info = siginfo_user(t, arg_int(args, 2), SI_TKILL);

	if (arg_int(args, 0) <= 0 || arg_int(args, 1) <= 0)
		return -EINVAL;
	return send_to_thread(t, arg_int(args, 0), arg_int(args, 1), &info);
}

/* Only to itself may a task send what looks like the kernel's signal, or kill's. */
static int copy_siginfo(struct task *t, siginfo_t *info, guest_addr address, pid_t target)
{
	*info = siginfo_kernel(0);
	if (copy_from_guest(t, info, address, SIGINFO_KEPT))
		return -EFAULT;
	return (info->si_code >= 0 || info->si_code == SI_TKILL) && target != t->tid ? -EPERM : 0;
}

long sys_rt_sigqueueinfo(struct task *t, const struct syscall_args *args)
{
	siginfo_t info;
	int error = copy_siginfo(t, &info, arg_addr(args, 2), arg_int(args, 0));

	info.si_signo = arg_int(args, 1);
	return error ? error : send_to_process(t, arg_int(args, 0), &info);
}

long sys_rt_tgsigqueueinfo(struct task *t, const struct syscall_args *args)
{
	siginfo_t info;
	int error = copy_siginfo(t, &info, arg_addr(args, 3), arg_int(args, 1));

	if (error != -EFAULT && (arg_int(args, 0) <= 0 || arg_int(args, 1) <= 0))
		return -EINVAL;
	info.si_signo = arg_int(args, 2);
	return error ? error : send_to_thread(t, arg_int(args, 0), arg_int(args, 1), &info);
}

/* An open /proc/PID serves as well as a pidfd. */
static struct process *process_of(const struct file *file)
{
	const struct subject *subject = tree_subject(file->inode, &proc_processes.member);

	return subject ? subject->process : pidfd_process(file);
}

long sys_pidfd_send_signal(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get(t, arg_fd(args, 0));
	struct process *p = file ? process_of(file) : NULL;
	siginfo_t info = siginfo_user(t, arg_int(args, 1), SI_USER);

	if (arg_uint(args, 3))
		return -EINVAL;
	if (!p)
		return -EBADF;

	int error = args->raw[2] ? copy_siginfo(t, &info, arg_addr(args, 2), p->pid) : 0;

	if (error != -EFAULT && info.si_signo != arg_int(args, 1))
		return -EINVAL;
	return error ? error : send_checked(t, p->state == PROCESS_REAPED ? NULL : p, NULL, &info);
}
