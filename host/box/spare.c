#include "host/box/spare.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/box/scratch.h"
#include "store/format.h"

#define NAME	    "spare"
#define MODE_IN_USE 0700
#define MODE_FREE   (MODE_IN_USE | S_ISVTX)

/* Returns -1 if it is absent or in use. Only the holder of its lock removes it. */
static int open_locked(const char *path)
{
	scoped_fd int fd = open(path, OPEN_OWN_FOLDER);

	return fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB) && folder_is_at(fd, path) ? take_fd(&fd)
										  : -1;
}

static bool is_empty(int fd)
{
	struct dirent64 entries[2];
	ssize_t length = lseek(fd, 0, SEEK_SET);

	while (length >= 0 && (length = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < length;) {
			const struct dirent64 *entry = (const void *)((const char *)entries + at);

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				return false;
			at += entry->d_reclen;
		}
	}
	return !length;
}

/* One that has held many files stays large, and slow to list. */
static bool is_fit(int fd, mode_t mode)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_uid == geteuid() &&
	       (status.st_mode & (ACCESSPERMS | S_ISVTX)) == mode &&
	       status.st_size <= status.st_blksize && is_empty(fd);
}

int spare_take(char **path)
{
	scoped_free char *spare = state_path(NAME);
	scoped_fd int fd = open_locked(spare);

	if (fd < 0 && errno == ENOENT && !mkdir(spare, MODE_FREE))
		fd = open_locked(spare);
	/* After a crash of the host, the mode may be older than the files. */
	if (fd < 0 || !is_fit(fd, MODE_FREE) || fchmod(fd, MODE_IN_USE))
		return -1;
	*path = take(spare);
	return take_fd(&fd);
}

int spare_give_back(int fd, const char *path)
{
	/* A store begins with its journal. What else a fallen sentry has left, the next run finds. */
	const bool untouched = unlinkat(fd, JOURNAL_NAME, 0) && errno == ENOENT;

	if ((untouched || is_fit(fd, MODE_IN_USE)) && !fchmod(fd, MODE_FREE))
		return 0;
	/* If the user has deleted it meanwhile, the name may be another run's by now. */
	return folder_is_at(fd, path) ? tree_remove(AT_FDCWD, path) : 0;
}

void spare_sweep(void)
{
	scoped_free char *spare = state_path(NAME);
	scoped_fd int fd = open_locked(spare);

	if (fd >= 0 && !is_fit(fd, MODE_FREE))
		tree_remove(AT_FDCWD, spare);
}
