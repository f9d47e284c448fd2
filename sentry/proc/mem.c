/* sentry/proc/mem.c - /proc/PID/mem. An open one stays with the program that ran at the time. */
#include "base/alloc.h"
#include "sentry/proc/files.h"
#include "sentry/remote.h"

struct memory_file {
	struct process *process; /* the inode holds the reference */
	unsigned exec_count;
};

static ssize_t transfer(struct file *file, struct io *io, off_t *position, bool write)
{
	const struct memory_file *opened = file->data;
	struct process *p = opened->process;

	if (!io->left || p->state != PROCESS_ALIVE || p->exec_count != opened->exec_count)
		return 0;

	ssize_t moved =
		remote_transfer(p, io, guest_addr_of(*position), io->left, write, REMOTE_BY_FORCE);

	*position += max(moved, 0);
	return moved ?: -EIO;
}

static ssize_t memory_read(struct file *file, struct io *io, off_t *position)
{
	return transfer(file, io, position, false);
}

static ssize_t memory_write(struct file *file, struct io *io, off_t *position)
{
	return transfer(file, io, position, true);
}

static void memory_release(struct file *file)
{
	free(file->data);
}

static const struct file_ops memory_ops = {
	.read = memory_read,
	.write = memory_write,
	.seek = tree_seek,
	.release = memory_release,
};

int proc_open_mem(struct task *t, const struct subject *subject, struct file *file)
{
	const struct memory_file opened = { subject->process, subject->process->exec_count };

	if (!subject_task(subject))
		return -ESRCH;
	file->ops = &memory_ops;
	file->data = alloc_copy(&opened, sizeof(opened));
	return 0;
}
