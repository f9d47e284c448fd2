#include "host/oci/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/oci/inside.h"

#define SPECIAL_BITS (S_ISUID | S_ISGID | S_ISVTX)

static int outcome(int result)
{
	return result ? -errno : 0;
}

/* The folder that holds `path`, or a negative errno. */
static int open_parent(int volume_fd, const char *path, const char **name)
{
	const char *slash = strrchr(path, '/');
	scoped_free char *folder = string_format("%.*s", slash ? (int)(slash - path) : 0, path);

	*name = slash ? slash + 1 : path;
	if (!**name || !strcmp(*name, ".") || !strcmp(*name, ".."))
		return -EINVAL;
	return inside_find_plainly(volume_fd, folder);
}

/* A keeper that is not root has to lend itself the permission, which the guest may well have: it is
 * root in there, or has just made the file. */
static int reopen_own(int place_fd, int flags)
{
	const struct fd_path path = path_of_fd(place_fd);
	struct stat status;

	if (fstat(place_fd, &status) || chmod(path.text, status.st_mode | S_IRUSR | S_IWUSR))
		return -EACCES;

	const int fd = inside_reopen(place_fd, flags);

	chmod(path.text, status.st_mode);
	return fd;
}

static int open_file(const struct view_entry *volume, const struct container_request *request)
{
	const bool read_only = volume->flags & VIEW_READ_ONLY;
	const int flags = (int)request->flags;
	const bool writes = (flags & ~O_APPEND) == O_RDWR;

	if (flags != O_PATH && flags != O_RDONLY && !writes)
		return -EINVAL;
	if (writes && read_only)
		return -EROFS;

	scoped_fd int place = inside_find_plainly(volume->fd, request->path);

	if (place < 0 || flags == O_PATH)
		return take_fd(&place);

	const int fd = inside_reopen(place, flags);

	return fd == -EACCES && !read_only ? reopen_own(place, flags) : fd;
}

static int make_node(int folder, const char *name, const struct container_request *request)
{
	const mode_t type = request->mode & S_IFMT, mask = umask(0);
	int error = -EPERM;

	if (type == S_IFDIR)
		error = outcome(mkdirat(folder, name, request->mode & ACCESSPERMS));
	else if (type == S_IFLNK)
		error = outcome(symlinkat(request->other, folder, name));
	else if (type == S_IFREG || type == S_IFIFO || type == S_IFSOCK)
		error = outcome(mknodat(folder, name, type | (request->mode & ACCESSPERMS), 0));
	umask(mask);
	return error;
}

static int change_mode(int place, mode_t mode)
{
	struct stat status;

	if (fstat(place, &status))
		return -errno;
	if (S_ISLNK(status.st_mode))
		return -EOPNOTSUPP;
	return outcome(chmod(path_of_fd(place).text, mode & ALLPERMS));
}

static int create(int volume_fd, const struct container_request *request)
{
	const char *name;
	scoped_fd int folder = open_parent(volume_fd, request->path, &name);
	const int error = folder < 0 ? folder : make_node(folder, name, request);
	scoped_fd int place = error ?: inside_find_plainly(folder, name);

	if (place < 0)
		return place;
	/* Where the host will not give it away, it stays the keeper's, and without set-id bits. */
	if (fchownat(place, "", request->uid, request->gid, AT_EMPTY_PATH))
		return 0;
	return request->mode & SPECIAL_BITS ? change_mode(place, request->mode) : 0;
}

static int remove_name(int volume_fd, const struct container_request *request)
{
	const char *name;
	scoped_fd int folder = open_parent(volume_fd, request->path, &name);

	return folder < 0 ? folder
			  : outcome(unlinkat(folder, name, (int)request->flags & AT_REMOVEDIR));
}

static int link_or_rename(int volume_fd, const struct container_request *request)
{
	const char *old_name, *new_name;
	scoped_fd int from = open_parent(volume_fd, request->path, &old_name);
	scoped_fd int to = open_parent(volume_fd, request->other, &new_name);

	if (from < 0 || to < 0)
		return min(from, to);
	if (request->type == ASK_LINK)
		return outcome(linkat(from, old_name, to, new_name, 0));
	return outcome(renameat2(from, old_name, to, new_name,
				 request->flags & (RENAME_EXCHANGE | RENAME_NOREPLACE)));
}

static int change_size(int place, off_t size)
{
	scoped_fd int fd = inside_reopen(place, O_WRONLY);

	return fd < 0 ? fd : outcome(ftruncate(fd, size));
}

/* The owner comes first, as changing that clears set-id bits. */
static int change(int volume_fd, const struct container_request *request)
{
	scoped_fd int place = inside_find_plainly(volume_fd, request->path);
	int error = min(place, 0);

	if (!error && request->flags & CHANGE_OWNER)
		error = outcome(fchownat(place, "", request->uid, request->gid, AT_EMPTY_PATH));
	if (!error && request->flags & CHANGE_SIZE)
		error = change_size(place, request->size);
	if (!error && request->flags & CHANGE_MODE)
		error = change_mode(place, request->mode);
	if (!error && request->flags & CHANGE_TIMES)
		error = outcome(utimensat(place, "", request->times, AT_EMPTY_PATH));
	return error;
}

static bool makes_mount_point(const struct container_request *request)
{
	return request->type == ASK_CREATE && !request->mount &&
	       (request->mode == (S_IFDIR | 0755) || request->mode == (S_IFREG | 0644));
}

int files_serve(const struct boot *boot, const struct container_request *request, bool setting_up,
		int *fd)
{
	if (request->mount >= boot->view_count || boot->view[request->mount].fd < 0 ||
	    !memchr(request->path, '\0', PATH_MAX) || !memchr(request->other, '\0', PATH_MAX))
		return -EINVAL;

	const struct view_entry *volume = &boot->view[request->mount];

	if (request->type == ASK_OPEN) {
		const int opened = open_file(volume, request);

		*fd = max(opened, -1);
		return min(opened, 0);
	}
	if (volume->flags & VIEW_READ_ONLY && !(setting_up && makes_mount_point(request)))
		return -EROFS;
	switch (request->type) {
	case ASK_CREATE:
		return create(volume->fd, request);
	case ASK_REMOVE:
		return remove_name(volume->fd, request);
	case ASK_LINK:
	case ASK_RENAME:
		return link_or_rename(volume->fd, request);
	case ASK_CHANGE:
		return change(volume->fd, request);
	default:
		return -EINVAL;
	}
}
