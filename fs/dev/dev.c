/* fs/dev/dev.c - /dev, and the character devices behind its nodes. None is the host's.
 * Runs under the kernel lock. Host syscalls: getrandom. */
#include "fs/dev/dev.h"

#include <linux/random.h>
#include <sys/random.h>
#include <sys/sysmacros.h>

#include "fs/tty/pty.h"

/* The most that one read makes up, so that a huge one cannot hold the kernel lock for long. */
#define RANDOM_READ_LIMIT (32 * MIB)

static ssize_t read_nothing(struct file *file, struct io *io, off_t *position)
{
	return 0;
}

static ssize_t read_zeroes(struct file *file, struct io *io, off_t *position)
{
	return io_zero_out(io, io->left);
}

static ssize_t read_random(struct file *file, struct io *io, off_t *position)
{
	uint8_t bytes[16 * KIB];
	size_t done = 0;

	while (io->left && done < RANDOM_READ_LIMIT) {
		ssize_t got = getrandom(bytes, min(io->left, sizeof(bytes)), 0);
		ssize_t copied = got < 0 ? -errno : io_copy_out(io, bytes, got);

		if (copied < 0)
			return done ? (ssize_t)done : copied;
		done += copied;
	}
	return (ssize_t)done;
}

static ssize_t write_away(struct file *file, struct io *io, off_t *position)
{
	size_t length = io->left;

	io_skip(io, length);
	return (ssize_t)length;
}

static ssize_t write_full(struct file *file, struct io *io, off_t *position)
{
	return -ENOSPC;
}

/* The bytes must be readable, but a box does not stir the host's pool. */
static ssize_t write_random(struct file *file, struct io *io, off_t *position)
{
	uint8_t bytes[16 * KIB];
	ssize_t done = 0;

	while (io->left) {
		ssize_t got = io_copy_in(io, bytes, sizeof(bytes));

		if (got < 0)
			return done ? done : got;
		done += got;
	}
	return done;
}

static off_t seek_nowhere(struct task *t, struct file *file, off_t offset, int whence)
{
	return 0;
}

static int map_zeroes(struct task *t, struct file *file, bool shared, bool shared_write,
		      struct map_source *source)
{
	*source = (struct map_source){ .host_fd = -1 };
	return 0;
}

static uint32_t poll_random(struct file *file, struct poll_table *table)
{
	return POLLIN | POLLRDNORM;
}

static long ioctl_random(struct task *t, struct file *file, unsigned request, uint64_t arg)
{
	const int full_pool_bits = 256;

	switch (request) {
	case RNDGETENTCNT:
		return copy_to_guest(t, guest_addr_of(arg), &full_pool_bits, sizeof(int));
	case RNDADDTOENTCNT:
	case RNDADDENTROPY:
	case RNDZAPENTCNT:
	case RNDCLEARPOOL:
	case RNDRESEEDCRNG:
		return -EPERM;
	default:
		return -EINVAL;
	}
}

static const struct file_ops null_ops = {
	.read = read_nothing,
	.write = write_away,
	.seek = seek_nowhere,
};

static const struct file_ops zero_ops = {
	.read = read_zeroes,
	.write = write_away,
	.seek = seek_nowhere,
	.map = map_zeroes,
};

static const struct file_ops full_ops = {
	.read = read_zeroes,
	.write = write_full,
	.seek = seek_nowhere,
};

static const struct file_ops random_ops = {
	.read = read_random,
	.write = write_random,
	.seek = seek_nowhere,
	.poll = poll_random,
	.ioctl = ioctl_random,
};

static const struct file_ops urandom_ops = {
	.read = read_random,
	.write = write_random,
	.seek = seek_nowhere,
	.ioctl = ioctl_random,
};

static const struct device {
	const char *name;
	unsigned major, minor;
	const struct file_ops *ops; /* or, for one with state: */
	int (*open)(struct task *t, struct file *file);
} devices[] = {
	{ "null", 1, 3, .ops = &null_ops },	   { "zero", 1, 5, .ops = &zero_ops },
	{ "full", 1, 7, .ops = &full_ops },	   { "random", 1, 8, .ops = &random_ops },
	{ "urandom", 1, 9, .ops = &urandom_ops },  { "tty", 5, 0, .open = tty_open_controlling },
	{ "ptmx", 5, 2, .open = pty_open_master },
};

static const struct {
	const char *name, *target;
} links[] = {
	{ "fd", "/proc/self/fd" },
	{ "stdin", "/proc/self/fd/0" },
	{ "stdout", "/proc/self/fd/1" },
	{ "stderr", "/proc/self/fd/2" },
};

int device_open(struct task *t, struct inode *inode, struct file *file)
{
	if (!S_ISCHR(inode->attr.mode))
		return -ENXIO;
	if (major(inode->attr.rdev) == PTY_SLAVE_MAJOR)
		return pty_open_slave(t, inode, file);

	for (const struct device *d = devices; d < devices + ARRAY_SIZE(devices); d++) {
		if (inode->attr.rdev != makedev(d->major, d->minor))
			continue;
		if (d->open)
			return d->open(t, file);
		file->ops = d->ops;
		return 0;
	}
	return -ENXIO;
}

struct filesystem *devfs_new(void)
{
	struct filesystem *fs = tmpfs_new(0755);
	const struct new_node folder = { .mode = S_IFDIR | 0755 };

	for (const struct device *d = devices; d < devices + ARRAY_SIZE(devices); d++) {
		struct new_node node = { .mode = S_IFCHR | 0666,
					 .rdev = makedev(d->major, d->minor) };

		tmpfs_add(fs->root, d->name, &node);
	}
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		struct new_node node = { .mode = S_IFLNK | 0777, .target = links[i].target };

		tmpfs_add(fs->root, links[i].name, &node);
	}
	tmpfs_add(fs->root, "pts", &folder);
	tmpfs_add(fs->root, "shm", &folder);
	return fs;
}
