/* fs/volume/look.c - looking at the host's files.
 * The sentry has no capability, so a folder that is closed to its uid takes the host side's help.
 * Host syscalls: openat with O_PATH, newfstatat, close. */
#include "base/alloc.h"
#include "fs/volume/private.h"

int volume_ask_open(const struct node *node, const char *name, int flags)
{
	struct container_request request = { .flags = flags };

	return node_address(node, name, ASK_OPEN, &request) ?: container_ask_for_file(&request);
}

static int open_folder_fd(struct node *folder)
{
	return node_is_root(folder) ? volume_of(folder)->options.fd
				    : cached_fd_use(&folder->folder_fd);
}

/* Borrowed. */
static int folder_fd(struct node *folder)
{
	const struct node_name *name = list_first(&folder->names, struct node_name, link);
	int fd = open_folder_fd(folder);

	if (fd >= 0 || !name)
		return fd >= 0 ? fd : -ENOENT;

	const int parent_fd = open_folder_fd(name->folder);

	fd = parent_fd < 0 ? -EACCES : open_in_folder(parent_fd, name->text, O_PATH | O_DIRECTORY);
	if (fd == -EACCES)
		fd = volume_ask_open(folder, NULL, O_PATH);
	if (fd >= 0)
		cached_fd_set(&folder->folder_fd, fd);
	return fd;
}

int volume_find_name(struct node *folder, const char *name)
{
	int fd = folder_fd(folder);

	if (fd >= 0)
		fd = open_in_folder(fd, name, O_PATH);
	return fd == -EACCES ? volume_ask_open(folder, name, O_PATH) : fd;
}

static int stat_fd(int fd, struct stat *status)
{
	return fd < 0 ? fd : fstat(fd, status) ? -errno : 0;
}

int volume_stat_name(struct node *folder, const char *name, struct stat *status)
{
	const int at = folder_fd(folder);

	if (at < 0)
		return at;
	if (!fstatat(at, name, status, AT_SYMLINK_NOFOLLOW))
		return 0;
	if (errno != EACCES)
		return -errno;

	scoped_fd int fd = volume_ask_open(folder, name, O_PATH);

	return stat_fd(fd, status);
}

/* Forgets the names that lead elsewhere by now, as long as there are others to try. */
static int stat_by_name(struct node *node, struct stat *status)
{
	list_for_each(name, &node->names, struct node_name, link) {
		int error = volume_stat_name(name->folder, name->text, status);

		if (!error && node_is(node, status))
			return 0;
		if (node->name_count == 1)
			return error ?: -ESTALE;
		node_drop_name(node, name->folder, name->text);
	}
	return -ENOENT;
}

int volume_stat(struct node *node, struct stat *status)
{
	if (node->opens)
		return stat_fd(node->write_fd >= 0 ? node->write_fd : node->read_fd, status);
	if (node_is_root(node))
		return stat_fd(volume_of(node)->options.fd, status);
	return stat_by_name(node, status);
}
