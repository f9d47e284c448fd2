#include "host/box/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/box/folders.h"
#include "host/cli/report.h"

/* Deeper than an image may be. */
#define DEPTH_MAX 256

char *state_path(const char *name)
{
	if (!state_folder())
		die("there is no home folder to keep boxes in; set HOME or XDG_STATE_HOME");
	return path_join(state_folder(), name);
}

static no_return void die_of_state_folder(int error)
{
	die("cannot write to %s: %s; XDG_STATE_HOME names another place for boxes",
	    shown(state_folder()), strerror(error));
}

char *scratch_path(void)
{
	scoped_free char *parent = state_path("scratch");
	scoped_fd int fd = folder_open_or_make(parent);

	if (fd < 0)
		die_of_state_folder(-fd);
	return string_format("%s/%lx-%x", parent, clock_now(CLOCK_REALTIME), getpid());
}

bool folder_is_at(int fd, const char *path)
{
	struct stat opened, named;

	return !fstat(fd, &opened) && !lstat(path, &named) && opened.st_dev == named.st_dev &&
	       opened.st_ino == named.st_ino;
}

int scratch_make(char **path)
{
	/* Until it is locked, another process's sweep may take the new folder away. */
	for (;;) {
		scoped_free char *candidate = scratch_path();

		if (mkdir(candidate, 0700)) {
			if (errno == EEXIST)
				continue;
			die_of_state_folder(errno);
		}

		scoped_fd int fd = open(candidate, OPEN_OWN_FOLDER);

		if (fd < 0 && errno == ENOENT)
			continue;
		if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)))
			die_of_state_folder(errno);
		if (folder_is_at(fd, candidate)) {
			*path = take(candidate);
			return take_fd(&fd);
		}
	}
}

static bool is_dot(const struct dirent *entry)
{
	return !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..");
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static int remove_folder(int dir_fd, const char *name, int depth)
{
	if (!unlinkat(dir_fd, name, AT_REMOVEDIR) || errno == ENOENT)
		return 0;
	if (errno == ENOTDIR)
		return unlinkat(dir_fd, name, 0) ? -errno : 0;
	if ((errno != ENOTEMPTY && errno != EEXIST) || depth > DEPTH_MAX)
		return -errno;

	/* The failed rmdir has shown that this is no link. */
	fchmodat(dir_fd, name, 0700, 0);

	scoped_fd int fd = openat(dir_fd, name, OPEN_OWN_FOLDER);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	int error = 0;

	if (!folder)
		return -errno;
	take_fd(&fd);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (!is_dot(entry) && unlinkat(dirfd(folder), entry->d_name, 0))
			error = remove_folder(dirfd(folder), entry->d_name, depth + 1) ?: error;
	}
	closedir(folder);
	return error ?: unlinkat(dir_fd, name, AT_REMOVEDIR) ? -errno : 0;
}

int tree_remove(int dir_fd, const char *name)
{
	return remove_folder(dir_fd, name, 0);
}

void scratch_sweep(void)
{
	scoped_free char *parent = state_path("scratch");
	struct stat status;

	/* A file system that counts a folder's links gives two to one without folders in it. */
	DIR *folder = stat(parent, &status) || status.st_nlink == 2 ? NULL : opendir(parent);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (is_dot(entry))
			continue;

		scoped_fd int fd = openat(dirfd(folder), entry->d_name, OPEN_OWN_FOLDER);

		if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
			tree_remove(dirfd(folder), entry->d_name);
	}
	closedir(folder);
}
