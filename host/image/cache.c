#include "host/image/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/box/folders.h"
#include "host/box/scratch.h"
#include "host/cli/report.h"
#include "host/image/root.h"

#define SOURCE_PREFIX "from-"
#define WORK_PREFIX   "work-"
#define OPEN_FOLDERS  16

bool image_id_valid(const char *id)
{
	return strlen(id) == IMAGE_ID_LENGTH && strspn(id, "0123456789abcdef") == IMAGE_ID_LENGTH;
}

static char *cache_path(const char *prefix, const char *name)
{
	if (!cache_folder())
		die("there is no home folder to unpack images in; set HOME or XDG_CACHE_HOME");
	return string_format("%s/images/1/%s%s", cache_folder(), prefix, name);
}

char *image_path(const char *id, const char *name)
{
	scoped_free char *image = cache_path("", id);

	return path_join(image, name);
}

static no_return void die_of_cache(int error)
{
	die("cannot write to %s: %s; XDG_CACHE_HOME names another place for images",
	    shown(cache_folder()), strerror(error));
}

static int open_locked(const char *path, int lock)
{
	scoped_fd int fd = open(path, OPEN_OWN_FOLDER);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, lock)))
		return -errno;
	return folder_is_at(fd, path) ? take_fd(&fd) : -ENOENT;
}

int image_open(const char *id)
{
	scoped_free char *image = cache_path("", id);
	scoped_free char *path = path_join(image, "root");

	utimensat(AT_FDCWD, image, NULL, AT_SYMLINK_NOFOLLOW);
	return max(open_locked(path, LOCK_SH), -1);
}

/* Unpacking */

static char *archive_key(int fd, const char *archive)
{
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		die("--image '%s': %m; it takes a file, as from 'docker save -o FILE NAME'",
		    shown(archive));
	if (!S_ISREG(file.st_mode))
		die("--image '%s': not a regular file%s", shown(archive),
		    S_ISDIR(file.st_mode) ? "; --rootfs takes a folder" : "");
	return string_format("%lx-%lx-%lx-%lx.%lx-%lx.%lx", file.st_dev, file.st_ino, file.st_size,
			     file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec,
			     file.st_ctim.tv_nsec);
}

static char *read_id(const char *link)
{
	char id[IMAGE_ID_LENGTH + 2] = "";

	return readlink(link, id, sizeof(id) - 1) > 0 && image_id_valid(id) ? string_copy(id)
									    : NULL;
}

static int open_linked(const char *link, char **id)
{
	scoped_free char *found = read_id(link);
	int fd = found ? image_open(found) : -1;

	if (fd >= 0)
		*id = take(found);
	return fd;
}

/* Returns once `path` is a new folder, and this process holds its lock. */
static int claim_work(const char *path)
{
	scoped_free char *parent = path_parent(path);
	scoped_fd int parent_fd = folder_open_or_make(parent);

	if (parent_fd < 0)
		die_of_cache(-parent_fd);
	for (;;) {
		bool made = !mkdir(path, 0700);

		if (!made && errno != EEXIST)
			die_of_cache(errno);

		scoped_fd int fd = open_locked(path, LOCK_EX);

		if (fd >= 0 && made)
			return take_fd(&fd);

		int error = fd < 0 ? fd : tree_remove(AT_FDCWD, path);

		if (error && error != -ENOENT)
			die_of_cache(-error);
	}
}

/* Gives the helper's wait status. */
static int run_helper(int archive_fd, const char *archive, int work_fd)
{
	scoped_free char *helper = helper_require("turret-image");
	scoped_free char *name = string_visible(archive);
	char *argv[] = { "turret-image", name, NULL }, *no_environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	int status = 0;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, archive_fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, work_fd, STDOUT_FILENO);

	int error = posix_spawn(&pid, helper, &actions, NULL, argv, no_environment);

	posix_spawn_file_actions_destroy(&actions);
	if (error)
		die("cannot start %s: %s", shown(helper), strerror(error));
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status;
}

/* The helper leaves the link `id`, and the folder `image` unless the cache has that already. */
static int publish(const char *work, const char *source)
{
	scoped_free char *id_link = path_join(work, "id");
	scoped_free char *unpacked = path_join(work, "image");
	scoped_free char *id = read_id(id_link);

	if (!id)
		return -ENOENT;

	scoped_free char *image = cache_path("", id);

	if (rename(unpacked, image) && errno != ENOENT && errno != ENOTEMPTY && errno != EEXIST)
		return -errno;
	return rename(id_link, source) ? -errno : 0;
}

static void unpack(int archive_fd, const char *archive, const char *key, const char *source)
{
	scoped_free char *work = cache_path(WORK_PREFIX, key);
	scoped_fd int work_fd = claim_work(work);
	scoped_free char *id = NULL;
	scoped_fd int meanwhile = open_linked(source, &id);
	int status = meanwhile < 0 ? run_helper(archive_fd, archive, work_fd) : 0;
	int error = meanwhile < 0 && !status ? publish(work, source) : 0;

	tree_remove(AT_FDCWD, work);
	if (WIFSIGNALED(status))
		die("--image '%s': turret-image ended with: %s", shown(archive),
		    strsignal(WTERMSIG(status)));
	if (status)
		exit(EXIT_TURRET); /* it has said why */
	if (error)
		die_of_cache(-error);
}

int image_open_archive(const char *archive, char **id)
{
	scoped_fd int archive_fd = open(archive, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	scoped_free char *key = archive_key(archive_fd, archive);
	scoped_free char *source = cache_path(SOURCE_PREFIX, key);

	/* A prune may take the image away before it is locked. */
	for (int tries = 0; tries < 4; tries++) {
		int fd = open_linked(source, id);

		if (fd >= 0)
			return fd;
		unpack(archive_fd, archive, key, source);
	}
	die("--image '%s': its unpacked copy is damaged; remove %s/images", shown(archive),
	    shown(cache_folder()));
}

/* Pruning */

static uint64_t counted_bytes;

static int count_file(const char *path, const struct stat *file, int type, struct FTW *place)
{
	if (type != FTW_NS)
		counted_bytes += file->st_blocks * S_BLKSIZE /
				 (type == FTW_F ? max(file->st_nlink, 1UL) : 1);
	return 0;
}

static uint64_t disk_used(const char *path)
{
	counted_bytes = 0;
	nftw(path, count_file, OPEN_FOLDERS, FTW_PHYS);
	return counted_bytes;
}

/* It leaves its name first, so that a kill leaves no half image. */
static bool remove_image(const char *path)
{
	scoped_free char *key = string_format("%x-%" PRIx64, getpid(), monotonic_now());
	scoped_free char *work = cache_path(WORK_PREFIX, key);

	return !rename(path, work) && !tree_remove(AT_FDCWD, work);
}

static void prune_image(const char *id, nanos unused_since, bool dry_run,
			struct images_pruned *pruned)
{
	scoped_free char *path = cache_path("", id);
	scoped_free char *root = path_join(path, "root");
	scoped_fd int lock = open_locked(root, LOCK_EX | LOCK_NB);
	struct stat image;

	if (lock < 0 || stat(path, &image) || timespec_to_nanos(image.st_mtim) > unused_since)
		return;
	/* A run names the image in its box before it lets go of the lock. */
	if (root_image_is_named(id))
		return;

	uint64_t bytes = disk_used(path);

	if (dry_run || remove_image(path)) {
		pruned->count++;
		pruned->bytes += bytes;
	}
}

static uint64_t prune_work(const char *name, bool dry_run)
{
	scoped_free char *path = cache_path("", name);
	scoped_fd int lock = open_locked(path, LOCK_EX | LOCK_NB);
	uint64_t bytes = lock < 0 ? 0 : disk_used(path);

	return lock >= 0 && (dry_run || !tree_remove(AT_FDCWD, path)) ? bytes : 0;
}

struct images_pruned images_prune(nanos unused_since, bool dry_run)
{
	struct images_pruned pruned = { 0 };
	scoped_free char *path = cache_folder() ? cache_path("", "") : NULL;
	DIR *folder = path ? opendir(path) : NULL;
	const struct dirent *entry;

	if (!folder)
		return pruned;
	while ((entry = readdir(folder))) {
		if (image_id_valid(entry->d_name))
			prune_image(entry->d_name, unused_since, dry_run, &pruned);
		else if (!strncmp(entry->d_name, WORK_PREFIX, strlen(WORK_PREFIX)))
			pruned.bytes += prune_work(entry->d_name, dry_run);
	}
	for (rewinddir(folder); !dry_run && (entry = readdir(folder));) {
		if (!strncmp(entry->d_name, SOURCE_PREFIX, strlen(SOURCE_PREFIX)) &&
		    faccessat(dirfd(folder), entry->d_name, F_OK, 0))
			unlinkat(dirfd(folder), entry->d_name, 0);
	}
	closedir(folder);
	return pruned;
}
