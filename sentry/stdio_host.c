/* sentry/stdio_host.c - guest files over a host pipe or a read-only host file.
 * A pipe is read only when a guest reads, and for no more than it asks, so the rest stays for
 * whoever reads it after Turret. Each has an inode, through which /dev/stdin and the like open
 * it again. Host syscalls: read, write, pread64, lseek, fstat, close, ioctl(FIONREAD). */
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/loop.h"
#include "sentry/stdio.h"

#define PIPE_BYTES (64 * KIB)

struct host_stream {
	struct inode inode;
	struct host_watch watch;
	bool watched;
	bool cut; /* its command has ended, and it is now like /dev/null */
	int access_mode;
	unsigned opens;
	uint64_t map_id;
	struct wait_queue waiters;
	struct text unread; /* taken from the pipe for a guest buffer that then faulted */
};

static struct filesystem stream_fs = { .type = "pipefs", .magic = PIPEFS_MAGIC };
static char bounce[PIPE_BYTES]; /* guarded by the kernel lock */

static struct host_stream *stream_of(struct inode *inode)
{
	return container_of(inode, struct host_stream, inode);
}

/* Pipes */

static ssize_t read_unread(struct text *unread, struct io *io)
{
	ssize_t copied = io_copy_out(io, unread->bytes, unread->length);

	if (copied > 0) {
		unread->length -= copied;
		memmove(unread->bytes, unread->bytes + copied, unread->length);
	}
	return copied;
}

static ssize_t host_pipe_read(struct file *file, struct io *io, off_t *position)
{
	struct host_stream *stream = file->data;

	if (stream->unread.length)
		return read_unread(&stream->unread, io);
	if (stream->cut)
		return 0;

	ssize_t got = read(stream->watch.fd, bounce, min(io->left, sizeof(bounce)));

	if (got < 0)
		return -errno;

	ssize_t copied = io_copy_out(io, bounce, got);
	ssize_t used = max(copied, 0L);

	if (used < got)
		text_add(&stream->unread, bounce + used, got - used);
	return copied;
}

static ssize_t write_chunk(struct host_stream *stream, struct io *io)
{
	struct io ahead = *io;
	ssize_t got = io_copy_in(&ahead, bounce, sizeof(bounce));

	if (got < 0)
		return got;

	ssize_t written = write(stream->watch.fd, bounce, got);

	if (written < 0)
		return -errno;
	io_skip(io, written);
	return written;
}

static ssize_t host_pipe_write(struct file *file, struct io *io, off_t *position)
{
	struct host_stream *stream = file->data;
	ssize_t done = 0, written = 0;

	if (stream->cut) {
		done = (ssize_t)io->left;
		io_skip(io, done);
		return done;
	}
	while (io->left && (written = write_chunk(stream, io)) > 0) {
		done += written;
		if (written < (ssize_t)sizeof(bounce))
			break;
	}
	if (written == -EPIPE)
		task_raise(io->task, SIGPIPE);
	return done ? done : written;
}

static void host_pipe_ready(struct host_watch *watch, uint32_t events)
{
	struct host_stream *stream = container_of(watch, struct host_stream, watch);

	wake_up(&stream->waiters, events & (POLLHUP | POLLERR) ? WAKE_ANY : events);
}

/* Most commands never wait for their streams, so the watch starts here. */
static uint32_t host_pipe_poll(struct file *file, struct poll_table *table)
{
	struct host_stream *stream = file->data;
	uint32_t events = file_readable(file) ? POLLIN | POLLRDNORM : POLLOUT | POLLWRNORM;

	if (stream->cut)
		return events;
	if (!stream->watched)
		stream->watched = !host_watch_start(&stream->watch, events);
	poll_wait(table, &stream->waiters);
	return host_poll(stream->watch.fd, events, 0) | (stream->unread.length ? events : 0);
}

static long host_pipe_ioctl(struct task *t, struct file *file, unsigned request, uint64_t arg)
{
	struct host_stream *stream = file->data;
	int count = 0;

	if (request != FIONREAD)
		return -ENOTTY;
	if (!stream->cut && ioctl(stream->watch.fd, FIONREAD, &count))
		return -errno;
	count += (int)stream->unread.length;
	return copy_to_guest(t, guest_addr_of(arg), &count, sizeof(count));
}

/* The pipe is the user's, and keeps its size. */
static long host_pipe_fcntl(struct task *t, struct file *file, int command, uint64_t arg)
{
	if (command != F_GETPIPE_SZ && command != F_SETPIPE_SZ)
		return -EINVAL;
	return command == F_SETPIPE_SZ && (unsigned)arg > PIPE_BYTES ? -EPERM : (long)PIPE_BYTES;
}

static void host_pipe_release(struct file *file)
{
	struct host_stream *stream = file->data;

	if (--stream->opens || stream->cut)
		return;
	host_watch_stop(&stream->watch);
	close(take_fd(&stream->watch.fd));
}

static const struct file_ops host_pipe_ops = {
	.read = host_pipe_read,
	.write = host_pipe_write,
	.poll = host_pipe_poll,
	.ioctl = host_pipe_ioctl,
	.fcntl = host_pipe_fcntl,
	.release = host_pipe_release,
};

/* Regular files */

static ssize_t host_file_read(struct file *file, struct io *io, off_t *position)
{
	struct host_stream *stream = file->data;
	ssize_t copied = io_read_host(io, stream->watch.fd, *position, io->left);

	if (copied > 0)
		*position += copied;
	return copied;
}

static int host_file_map(struct task *t, struct file *file, bool shared, bool shared_write,
			 struct map_source *source)
{
	struct host_stream *stream = file->data;

	if (shared_write)
		return -EACCES;
	*source = (struct map_source){ .host_fd = stream->watch.fd, .id = stream->map_id };
	return 0;
}

static const struct file_ops host_file_ops = {
	.read = host_file_read,
	.seek = file_seek_regular,
	.map = host_file_map,
};

/* Their inodes */

static int stream_refresh(struct task *t, struct inode *inode)
{
	struct stat st;

	if (!S_ISREG(inode->attr.mode))
		return 0;
	if (fstat(stream_of(inode)->watch.fd, &st))
		return -errno;
	inode->attr.size = st.st_size;
	inode->attr.blocks = st.st_blocks;
	inode->attr.mtime = st.st_mtim;
	return 0;
}

static int stream_open(struct task *t, struct inode *inode, struct file *file)
{
	struct host_stream *stream = stream_of(inode);
	int mode = file->flags & O_ACCMODE;

	if (stream->watch.fd < 0 && !stream->cut)
		return -ENXIO;
	if (mode != stream->access_mode && mode != O_RDWR)
		return -EACCES;
	file->flags = (file->flags & ~O_ACCMODE) | stream->access_mode;
	file->ops = S_ISREG(inode->attr.mode) ? &host_file_ops : &host_pipe_ops;
	file->data = stream;
	stream->opens++;
	return 0;
}

static void stream_release(struct inode *inode)
{
	struct host_stream *stream = stream_of(inode);

	close_scoped(&stream->watch.fd);
	wait_queue_destroy(&stream->waiters);
	text_free(&stream->unread);
	free(stream);
}

static const struct inode_ops stream_inode_ops = {
	.refresh = stream_refresh,
	.open = stream_open,
	.release = stream_release,
};

static struct file *stream_file(int fd, int access_mode, mode_t mode, const struct creds *owner)
{
	struct host_stream *stream = alloc(struct host_stream);
	struct timespec now = file_time_now();
	char name[32];

	if (!stream_fs.dev)
		stream_fs.dev = filesystem_new_dev();
	inode_init(&stream->inode, &stream_fs, &stream_inode_ops);
	stream->inode.attr = (struct attr){ .ino = fd,
					    .mode = mode,
					    .nlink = 1,
					    .uid = owner->uid.fs,
					    .gid = owner->gid.fs,
					    .atime = now,
					    .mtime = now,
					    .ctime = now };
	stream->watch = (struct host_watch){ .fd = fd, .ready = host_pipe_ready };
	stream->access_mode = access_mode;
	snprintf(name, sizeof(name), "%s:[%d]", S_ISREG(mode) ? "file" : "pipe", fd);

	scoped_path struct path path = path_anonymous(&stream->inode, name);
	struct file *file = file_new(&path, access_mode);

	stream_open(NULL, &stream->inode, file);
	inode_put(&stream->inode);
	return file;
}

struct file *host_pipe_file(int fd, int access_mode, const struct creds *owner)
{
	return stream_file(fd, access_mode, S_IFIFO | 0600, owner);
}

void host_pipe_cut(struct inode *inode)
{
	struct host_stream *stream = stream_of(inode);

	if (stream->watch.fd < 0)
		return;
	stream->cut = true;
	host_watch_stop(&stream->watch);
	close(take_fd(&stream->watch.fd));
	wake_up(&stream->waiters, WAKE_ANY);
}

struct file *host_regular_file(int fd, const struct creds *owner)
{
	struct file *file = stream_file(fd, O_RDONLY, S_IFREG | 0400, owner);

	stream_of(file->inode)->map_id = map_source_new_id();
	file->inode->read_only = true;
	file->position = max(lseek(fd, 0, SEEK_CUR), 0L);
	stream_refresh(NULL, file->inode);
	return file;
}

void host_regular_file_finish(struct file *file)
{
	lseek(stream_of(file->inode)->watch.fd, file->position, SEEK_SET);
}
