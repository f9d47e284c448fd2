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

/* The wake-up for opens: an event that no poll of a pipe reports. */
#define PARTNER_CAME POLLMSG

struct pipe_side {
	unsigned count; /* open files, and opens that wait for the other side */
	uint64_t opens; /* ever */
};

/* What one write with O_DIRECT has put in the ring. It takes a page of the capacity. */
struct packet {
	struct list link;
	uint64_t start; /* counted as `consumed` is */
	size_t length;
};

struct pipe {
	struct ring ring;
	uint64_t consumed; /* ever */
	struct list packets;
	size_t slack; /* what packets take beyond their bytes */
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

static const struct file_ops pipe_ops;
static struct filesystem pipefs = { .type = "pipefs", .magic = PIPEFS_MAGIC };

static size_t room(const struct pipe *pipe)
{
	return pipe->capacity - pipe->ring.length - pipe->slack;
}

static struct packet *first_packet(const struct pipe *pipe)
{
	return list_first(&pipe->packets, struct packet, link);
}

/* How many bytes lie ahead of the packet's end. */
static size_t through(const struct pipe *pipe, const struct packet *packet)
{
	return packet->start + packet->length - pipe->consumed;
}

static void add_packet(struct pipe *pipe, size_t length)
{
	struct packet *packet = alloc(struct packet);

	packet->start = pipe->consumed + pipe->ring.length - length;
	packet->length = length;
	list_append(&pipe->packets, &packet->link);
	pipe->slack += PAGE_BYTES - length;
}

static void drop_bytes(struct pipe *pipe, size_t length)
{
	list_for_each(packet, &pipe->packets, struct packet, link) {
		if (through(pipe, packet) > length)
			break;
		pipe->slack -= PAGE_BYTES - packet->length;
		list_remove(&packet->link);
		free(packet);
	}
	ring_drop(&pipe->ring, length);
	pipe->consumed += length;
}

static void join(struct pipe *pipe, struct pipe_side *side)
{
	side->opens++;
	if (!side->count++)
		wake_up(&pipe->waiters, PARTNER_CAME);
}

static struct pipe_end *attach(struct file *file, bool reads, bool writes)
{
	struct inode *inode = file->inode;
	struct pipe_end *end = alloc(struct pipe_end);

	if (!inode->pipe) {
		inode->pipe = alloc(struct pipe);
		inode->pipe->capacity = DEFAULT_CAPACITY;
	}
	*end = (struct pipe_end){ .pipe = inode->pipe, .reads = reads, .writes = writes };
	if (reads)
		join(end->pipe, &end->pipe->readers);
	if (writes)
		join(end->pipe, &end->pipe->writers);
	file->ops = &pipe_ops;
	file->data = end;
	return end;
}

static void pipe_release(struct file *file)
{
	scoped_free struct pipe_end *end = file->data;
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
	drop_bytes(pipe, pipe->ring.length);
	ring_free(&pipe->ring);
	free(take(file->inode->pipe));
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

	drop_bytes(pipe, length);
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
	const struct packet *packet = first_packet(pipe);
	ssize_t got = packet ? ring_peek(&pipe->ring, io, 0, min(io->left, through(pipe, packet)))
			     : pipe_peek(pipe, io);

	/* What does not fit of a packet is lost. */
	if (got > 0)
		pipe_consume(pipe, packet && pipe->consumed + got > packet->start
					   ? through(pipe, packet)
					   : (size_t)got);
	return got;
}

static ssize_t write_bytes(struct pipe *pipe, struct io *io, bool as_packet)
{
	ssize_t length = pipe_reserve(io->task, pipe, as_packet ? PAGE_BYTES : io->left);

	if (length < 0)
		return length;
	length = min(length, (ssize_t)io->left);

	ssize_t written = ring_write(&pipe->ring, io, length);

	if (written <= 0)
		return written;
	if (written < length && length <= PIPE_BUF) {
		ring_unwrite(&pipe->ring, written);
		return -EFAULT;
	}
	if (as_packet)
		add_packet(pipe, written);
	wake_up(&pipe->waiters, POLLIN);
	return written;
}

static ssize_t pipe_write(struct file *file, struct io *io, off_t *position)
{
	size_t done = 0;
	ssize_t written;

	if (!(file->flags & O_DIRECT))
		return write_bytes(file_pipe(file), io, false);
	do {
		written = write_bytes(file_pipe(file), io, true);
		done += max(written, 0L);
	} while (written > 0 && io->left);
	return done ? (ssize_t)done : written;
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
	if (capacity < pipe->ring.length + pipe->slack)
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

static void release_opening(void *file)
{
	file_put(file);
}

static int await_partner(struct task *t, struct file *file)
{
	struct pipe_end *end = file->data;

	if (has_met_partner(end))
		return 0;
	task_wait_on(t, &end->pipe->waiters, PARTNER_CAME);
	return (int)task_park(t, -ERESTARTSYS);
}

/* A waiting open counts as a reader or a writer already, which lets its partner's succeed. */
int fifo_open(struct task *t, struct inode *inode, struct file *file)
{
	bool reads = file_readable(file), writes = file_writable(file);
	bool named = inode->fs != &pipefs, waits = !(file->flags & O_NONBLOCK);

	if (!reads && !writes)
		return -EINVAL;
	if (named && !reads && !waits && !(inode->pipe && inode->pipe->readers.count))
		return -ENXIO;

	struct pipe_end *end = attach(file, reads, writes);

	if (named && !other_side(end)->count)
		end->awaited_opens = other_side(end)->opens + 1;

	int result = waits ? await_partner(t, file) : 0;

	if (result == -EPARKED) {
		call_state(t)->held = file_get(file);
		call_state(t)->release = release_opening;
	}
	return result;
}

bool fifo_open_parked(struct task *t)
{
	return call_state(t)->release == release_opening;
}

int fifo_open_resume(struct task *t, struct file **opened)
{
	struct file *file = call_state(t)->held;
	int result = await_partner(t, file);

	if (!result)
		*opened = file_get(file);
	return result;
}

void pipe_create(struct task *t, int flags, struct file **reader, struct file **writer)
{
	static const struct inode_ops ops = { .open = fifo_open,
					      .set_attr = pseudo_inode_set_attr };
	struct inode *inode = pseudo_inode_new(t, &pipefs, &ops, S_IFIFO | 0600);

	*reader = file_new_pseudo(inode, "pipe", O_RDONLY | (flags & ~O_DIRECT));
	*writer = file_new(&(*reader)->path, O_WRONLY | flags);
	attach(*reader, true, false);
	attach(*writer, false, true);
	inode_put(inode);
}
