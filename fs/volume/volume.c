/* Host syscalls: newfstatat, fstatfs, readlinkat, ftruncate, fsync, close. */
#include "fs/volume/volume.h"

#include "base/alloc.h"
#include "base/loop.h"
#include "fs/volume/private.h"

/* A file that has lost its name keeps the attributes that it had. */
static int volume_refresh(struct task *t, struct inode *inode)
{
	struct node *node = node_of(inode);
	struct stat status;

	if (volume_stat(node, &status))
		return 0;
	if (!inode->attr.nlink) {
		status.st_mode = inode->attr.mode;
		status.st_uid = inode->attr.uid;
		status.st_gid = inode->attr.gid;
	}
	node_update(node, &status);
	return 0;
}

static struct container_request change_of(unsigned fields, const struct attr *to)
{
	const struct timespec same = { .tv_nsec = UTIME_OMIT };
	/* Truncating sets the time by itself. */
	const bool times = fields & (ATTR_ATIME | ATTR_MTIME) && !(fields & ATTR_SIZE);

	return (struct container_request){
		.flags = (fields & ATTR_MODE ? CHANGE_MODE : 0) |
			 (fields & (ATTR_UID | ATTR_GID) ? CHANGE_OWNER : 0) |
			 (fields & ATTR_SIZE ? CHANGE_SIZE : 0) | (times ? CHANGE_TIMES : 0),
		.mode = to->mode,
		.uid = fields & ATTR_UID ? to->uid : (uid_t)-1,
		.gid = fields & ATTR_GID ? to->gid : (gid_t)-1,
		.size = to->size,
		.times = { fields & ATTR_ATIME ? to->atime : same,
			   fields & ATTR_MTIME ? to->mtime : same },
	};
}

static int volume_set_attr(struct task *t, struct inode *inode, unsigned fields,
			   const struct attr *to)
{
	struct node *node = node_of(inode);
	struct container_request request = change_of(fields, to);
	int error = 0;

	if (fields & ATTR_SIZE && node->write_fd >= 0) {
		if (ftruncate(node->write_fd, to->size))
			return -errno;
		request.flags &= ~CHANGE_SIZE;
	}
	if (request.flags && (inode->attr.nlink || request.flags & CHANGE_SIZE))
		error = node_address(node, NULL, ASK_CHANGE, &request) ?: container_ask(&request);
	if (!error)
		inode_store_attr(inode, fields, to);
	return error;
}

static int volume_read_link(struct task *t, struct inode *inode, struct text *target)
{
	const struct node_name *name = list_first(&node_of(inode)->names, struct node_name, link);
	scoped_fd int fd = name ? volume_find_name(name->folder, name->text) : -ENOENT;
	char text[PATH_MAX];

	if (fd < 0)
		return fd;

	const ssize_t length = readlinkat(fd, "", text, sizeof(text));

	if (length < 0)
		return -errno;
	text_add(target, text, length);
	return 0;
}

/* The caller has the file open, so its descriptors stay while the lock is let go. */
static int volume_sync(struct task *t, struct inode *inode)
{
	struct node *node = node_of(inode);
	scoped_fd int own = node->opens ? -1 : volume_ask_open(node, NULL, O_RDONLY);
	const int fd = !node->opens ? own : node->write_fd >= 0 ? node->write_fd : node->read_fd;

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	host_io_begin();

	const int error = fsync(fd) ? -errno : 0;

	host_io_end();
	return error;
}

static int volume_statfs(struct filesystem *fs, struct statfs *out)
{
	return fstatfs(container_of(fs, struct volume, fs)->options.fd, out) ? -errno : 0;
}

const struct inode_ops volume_inode_ops = {
	.lookup = volume_lookup,
	.list = volume_list,
	.refresh = volume_refresh,
	.set_attr = volume_set_attr,
	.create = volume_create,
	.link = volume_link,
	.remove = volume_remove,
	.rename = volume_rename,
	.read_link = volume_read_link,
	.open = volume_open,
	.sync = volume_sync,
	.release = node_release,
};

struct filesystem *volume_new(const struct volume_options *options)
{
	struct stat status;
	struct statfs host;

	if (fstat(options->fd, &status) || fstatfs(options->fd, &host))
		return NULL;

	struct volume *volume = alloc(struct volume);

	volume->options = *options;
	volume->host_dev = status.st_dev;
	volume->fs = (struct filesystem){
		.type = "volume",
		.magic = host.f_type,
		.dev = filesystem_new_dev(),
		.lookup_lifetime = options->lookup_lifetime,
		.statfs = volume_statfs,
	};
	volume->fs.root = &node_get(volume, &status)->vfs;
	return &volume->fs;
}
