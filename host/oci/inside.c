#include "host/oci/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "host/box/folders.h"

#define PASSWD_MAX_BYTES (4 * MIB)
/* Any rename or mount on the machine makes a walk through ".." fail. */
#define WALK_TRIES 64

static int find(int root_fd, const char *path, uint64_t flags, uint64_t resolve)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags, .resolve = resolve };
	int tries = 0;
	long fd;

	do
		fd = syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < WALK_TRIES);
	return fd < 0 ? -errno : (int)fd;
}

int inside_find(int root_fd, const char *path)
{
	return find(root_fd, path, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

int inside_find_plainly(int root_fd, const char *path)
{
	if (*path)
		return find(root_fd, path, O_NOFOLLOW, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);

	const int fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}

struct fd_path path_of_fd(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%u", (unsigned)fd);
	return path;
}

int inside_reopen(int place_fd, int flags)
{
	struct stat status;

	if (fstat(place_fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return -ENXIO;

	/* Without O_NONBLOCK, another's lease on the file would hold the keeper up. */
	const int fd = open(path_of_fd(place_fd).text, flags | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

static char *home_in_line(char *line, uid_t uid)
{
	enum { UID_FIELD = 2, HOME_FIELD = 5 };
	const char *fields[HOME_FIELD + 1];

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, ":") ?: "";
	if (!*fields[UID_FIELD] || strtoul(fields[UID_FIELD], NULL, 10) != uid)
		return NULL;
	return *fields[HOME_FIELD] ? string_copy(fields[HOME_FIELD]) : NULL;
}

char *inside_find_home(const char *root, uid_t uid)
{
	scoped_fd int root_fd = open(root, O_PATH | O_CLOEXEC);
	scoped_fd int fd = inside_find(root_fd, "/etc/passwd");
	scoped_text struct text accounts = { 0 };
	struct stat status;
	char *home = NULL;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    file_read_whole(AT_FDCWD, path_of_fd(fd).text, PASSWD_MAX_BYTES, &accounts))
		return NULL;
	for (char *rest = accounts.bytes, *line; !home && (line = strsep(&rest, "\n"));)
		home = home_in_line(line, uid);
	return home;
}
