#include "fs/pipe.h"

#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "fs/ring.h"

#define DEFAULT_CAPACITY      (64 * KIB)
#define UNPRIVILEGED_CAPACITY (1 * MIB) /* Linux's fs.pipe-max-size */
#define LARGEST_CAPACITY      (256 * MIB)

struct pipe_side {
	unsigned count; /* open files, and opens that wait for the other side */
	uint64_t opens; /* ever */
};

struct pipe {
	struct inode *inode;
	struct ring ring;
	size_t capacity;
	struct pipe_side readers, writers;
	struct wait_queue waiters;
};

/* One open of a pipe, finished or not. */
struct pipe_end {
	struct pipe *pipe;
	bool reads, writes;
	/* A FIFO's end that came alone has met nobody until the other side's `opens` reach this. */
	uint64_t awaited_opens;
};

static struct filesystem pipefs = { .type = "pipefs", .magic = PIPEFS_MAGIC };

static size_t room(const struct pipe *pipe)
{
	return pipe->capacity - pipe->ring.length;
}

static void join(struct pipe *pipe, struct pipe_side *side)
{
	side->opens++;
	if (!side->count++)
		wake_up(&pipe->waiters, POLLMSG); /* only opens wait for this */
}

static struct pipe_end *end_new(struct inode *inode, bool reads, bool writes)
{
	struct pipe_end *end = alloc(struct pipe_end);

	if (!inode->pipe) {
		inode->pipe = alloc(struct pipe);
		inode->pipe->inode = inode_get(inode);
		inode->pipe->capacity = DEFAULT_CAPACITY;
	}
	*end = (struct pipe_end){ .pipe = inode->pipe, .reads = reads, .writes = writes };
	if (reads)
		join(end->pipe, &end->pipe->readers);
	if (writes)
		join(end->pipe, &end->pipe->writers);
	return end;
}

static void end_free(void *pointer)
{
	scoped_free struct pipe_end *end = pointer;
	struct pipe *pipe = end->pipe;

	pipe->readers.count -= end->reads;
	pipe->writers.count -= end->writes;
	if (pipe->readers.count && pipe->writers.count)
		return;
	if (pipe->readers.count || pipe->writers.count) {
		wake_up(&pipe->waiters, POLLIN | POLLOUT | POLLHUP | POLLERR);
		return;
	}
	wait_queue_destroy(&pipe->waiters);
	ring_free(&pipe->ring);
	pipe->inode->pipe = NULL;
	inode_put(pipe->inode);
	free(pipe);
}

static const struct pipe_side *other_side(const struct pipe_end *end)
{
	return end->reads ? &end->pipe->writers : &end->pipe->readers;
}

static bool has_met_partner(const struct pipe_end *end)
{
	return other_side(end)->opens >= end->awaited_opens;
}

ssize_t pipe_peek(struct pipe *pipe, struct io *io)
{
	if (!pipe->ring.length)
		return pipe->writers.count ? -EAGAIN : 0;
	return ring_peek(&pipe->ring, io, 0, io->left);
}

void pipe_consume(struct pipe *pipe, size_t length)
{
	bool was_full = room(pipe) < PIPE_BUF;

	ring_drop(&pipe->ring, length);
	if (was_full && room(pipe) >= PIPE_BUF)
		wake_up(&pipe->waiters, POLLOUT);
}

ssize_t pipe_reserve(struct task *t, struct pipe *pipe, size_t wanted)
{
	if (!pipe->readers.count) {
		task_raise(t, SIGPIPE);
		return -EPIPE;
	}
	if (room(pipe) < (wanted <= PIPE_BUF ? wanted : 1))
		return -EAGAIN;
	wanted = min(wanted, room(pipe));
	return ring_reserve(&pipe->ring, wanted) ? (ssize_t)wanted : -ENOMEM;
}

static ssize_t pipe_read(struct file *file, struct io *io, off_t *position)
{
	struct pipe *pipe = file_pipe(file);
	ssize_t got = pipe_peek(pipe, io);

	if (got > 0)
		pipe_consume(pipe, got);
	return got;
}

static ssize_t pipe_write(struct file *file, struct io *io, off_t *position)
{
	struct pipe *pipe = file_pipe(file);
	ssize_t length = pipe_reserve(io->task, pipe, io->left);

	if (length < 0)
		return length;

	ssize_t written = ring_write(&pipe->ring, io, length);

	if (written <= 0)
		return written;
	if (written < length && length <= PIPE_BUF) {
		ring_unwrite(&pipe->ring, written);
		return -EFAULT;
	}
	wake_up(&pipe->waiters, POLLIN);
	return written;
}

static uint32_t pipe_poll(struct file *file, struct poll_table *table)
{
	const struct pipe_end *end = file->data;
	struct pipe *pipe = end->pipe;
	uint32_t events = 0;

	poll_wait(table, &pipe->waiters);
	if (end->reads && pipe->ring.length)
		events |= POLLIN;
	if (!pipe->writers.count && has_met_partner(end))
		events |= POLLHUP;
	if (end->writes && room(pipe) >= PIPE_BUF)
		events |= POLLOUT;
	if (!pipe->readers.count)
		events |= POLLERR;
	return events;
}

static long pipe_ioctl(struct task *t, struct file *file, unsigned request, uint64_t arg)
{
	int length = (int)file_pipe(file)->ring.length;

	if (request != FIONREAD)
		return -ENOTTY;
	return copy_to_guest(t, guest_addr_of(arg), &length, sizeof(length));
}

static long set_capacity(struct task *t, struct pipe *pipe, unsigned wanted)
{
	size_t capacity = PAGE_BYTES;

	if (wanted > 1U << 31)
		return -EINVAL;
	while (capacity < wanted)
		capacity *= 2;
	if (capacity > max(pipe->capacity, UNPRIVILEGED_CAPACITY) &&
	    !creds_capable(task_creds(t), CAP_SYS_RESOURCE))
		return -EPERM;
	if (capacity > LARGEST_CAPACITY)
		return -ENOMEM;
	if (capacity < pipe->ring.length)
		return -EBUSY;
	pipe->capacity = capacity;
	wake_up(&pipe->waiters, POLLOUT);
	return (long)capacity;
}

static long pipe_fcntl(struct task *t, struct file *file, int command, uint64_t arg)
{
	switch (command) {
	case F_GETPIPE_SZ:
		return (long)file_pipe(file)->capacity;
	case F_SETPIPE_SZ:
		return set_capacity(t, file_pipe(file), (unsigned)arg);
	default:
		return -EINVAL;
	}
}

static void pipe_release(struct file *file)
{
	end_free(file->data);
}

static const struct file_ops pipe_ops = {
	.read = pipe_read,
	.write = pipe_write,
	.poll = pipe_poll,
	.ioctl = pipe_ioctl,
	.fcntl = pipe_fcntl,
	.release = pipe_release,
};

struct pipe *file_pipe(const struct file *file)
{
	return file->ops == &pipe_ops ? ((struct pipe_end *)file->data)->pipe : NULL;
}

/* The end that an earlier run of this open left waiting, if it still names the same FIFO. */
static struct pipe_end *resume_open(struct task *t, const struct inode *inode)
{
	struct call_state *state = call_state(t);

	if (!state->held || state->release != end_free)
		return NULL;

	struct pipe_end *end = take(state->held);

	state->release = NULL;
	if (end->pipe->inode == inode)
		return end;
	end_free(end);
	return NULL;
}

/* A waiting open counts as a reader or a writer already, which lets its partner's succeed. */
int fifo_open(struct task *t, struct inode *inode, struct file *file)
{
	bool reads = file_readable(file), writes = file_writable(file);
	bool named = inode->fs != &pipefs, waits = !(file->flags & O_NONBLOCK);
	struct pipe_end *end = resume_open(t, inode);

	if (!end) {
		if (!reads && !writes)
			return -EINVAL;
		if (named && !reads && !waits && !(inode->pipe && inode->pipe->readers.count))
			return -ENXIO;
		end = end_new(inode, reads, writes);
		if (named && !other_side(end)->count)
			end->awaited_opens = other_side(end)->opens + 1;
	}
	if (waits && !has_met_partner(end)) {
		call_state(t)->held = end;
		call_state(t)->release = end_free;
		task_wait_on(t, &end->pipe->waiters, POLLMSG);
		return (int)task_park(t, -ERESTARTSYS);
	}
	file->ops = &pipe_ops;
	file->data = end;
	return 0;
}

void pipe_create(struct task *t, int flags, struct file **reader, struct file **writer)
{
	static const struct inode_ops ops = { .open = fifo_open,
					      .set_attr = pseudo_inode_set_attr };
	struct inode *inode = pseudo_inode_new(t, &pipefs, &ops, S_IFIFO | 0600);

	*reader = file_new_pseudo(inode, "pipe", O_RDONLY | flags);
	*writer = file_new(&(*reader)->path, O_WRONLY | flags);
	(*reader)->ops = (*writer)->ops = &pipe_ops;
	(*reader)->data = end_new(inode, true, false);
	(*writer)->data = end_new(inode, false, true);
	inode_put(inode);
}
