/* sentry/signalfd.c - signals read from a descriptor, after signalfd(2).
 * The file holds only a mask: the signals are those of whichever task reads it. */
#include <sys/signalfd.h>

#include "base/alloc.h"
#include "sentry/run.h"

static struct signalfd_siginfo convert(const siginfo_t *info)
{
	struct signalfd_siginfo out = {
		.ssi_signo = info->si_signo,
		.ssi_errno = info->si_errno,
		.ssi_code = info->si_code,
	};

	if (info->si_code == SI_TIMER) {
		out.ssi_tid = info->si_timerid;
		out.ssi_overrun = info->si_overrun;
	} else {
		out.ssi_pid = info->si_pid;
		out.ssi_uid = info->si_uid;
	}
	if (info->si_code < 0) {
		out.ssi_int = info->si_int;
		out.ssi_ptr = (uintptr_t)info->si_ptr;
	} else if (info->si_signo == SIGCHLD && info->si_code != SI_USER) {
		out.ssi_status = info->si_status;
		out.ssi_utime = info->si_utime;
		out.ssi_stime = info->si_stime;
	}
	return out;
}

static ssize_t signalfd_read(struct file *file, struct io *io, off_t *position)
{
	const sigbits *mask = file->data;
	ssize_t done = 0;
	siginfo_t info;

	if (io->left < sizeof(struct signalfd_siginfo))
		return -EINVAL;
	while (io->left >= sizeof(struct signalfd_siginfo) && signal_take(io->task, *mask, &info)) {
		struct signalfd_siginfo out = convert(&info);

		if (io_copy_out(io, &out, sizeof(out)) != sizeof(out))
			return done ? done : -EFAULT;
		done += sizeof(out);
	}
	return done ? done : -EAGAIN;
}

static uint32_t signalfd_poll(struct file *file, struct poll_table *table)
{
	const sigbits *mask = file->data;

	if (!table || !table->task)
		return 0;
	poll_wait(table, &table->task->process->signal_waiters);
	return signals_pending(table->task) & *mask ? POLLIN : 0;
}

static void signalfd_release(struct file *file)
{
	free(file->data);
}

static const struct file_ops signalfd_ops = {
	.read = signalfd_read,
	.poll = signalfd_poll,
	.release = signalfd_release,
};

struct file *signalfd_new(sigbits mask, int flags)
{
	mask &= ~SIGBITS_UNBLOCKABLE;
	return file_new_anonymous("[signalfd]", &signalfd_ops, alloc_copy(&mask, sizeof(mask)),
				  O_RDWR | flags);
}

int signalfd_set_mask(struct task *t, struct file *file, sigbits mask)
{
	if (file->ops != &signalfd_ops)
		return -EINVAL;
	*(sigbits *)file->data = mask & ~SIGBITS_UNBLOCKABLE;
	wake_up(&t->process->signal_waiters, POLLIN);
	return 0;
}
