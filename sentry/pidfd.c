/* sentry/pidfd.c - descriptors that stand for processes, after pidfd_open(2). */
#include "sentry/run.h"

static uint32_t pidfd_poll(struct file *file, struct poll_table *table)
{
	struct process *p = file->data;

	poll_wait(table, &p->exit_waiters);
	if (p->state == PROCESS_REAPED)
		return POLLIN | POLLRDNORM | POLLHUP;
	return p->state == PROCESS_ZOMBIE ? POLLIN | POLLRDNORM : 0;
}

static void pidfd_release(struct file *file)
{
	process_put(file->data);
}

static const struct file_ops pidfd_ops = {
	.poll = pidfd_poll,
	.release = pidfd_release,
};

int pidfd_install(struct task *t, struct process *p, int flags)
{
	scoped_file struct file *file =
		file_new_anonymous("[pidfd]", &pidfd_ops, process_get(p), O_RDWR | flags);

	return fd_install(t, file, true);
}

struct process *pidfd_process(const struct file *file)
{
	return file->ops == &pidfd_ops ? file->data : NULL;
}
