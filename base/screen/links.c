/* base/screen/links.c - secret files that have other names in the workspace.
 * Nothing leads from an inode to its names, so this is the one search of the whole workspace. It
 * waits until a file with several links is opened, and is repeated only for a link made since.
 * Host syscalls: openat, getdents64, newfstatat, close. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/screen/screen.h"

#define DEPTH_MAX     64
#define LISTING_BYTES (32 * KIB)

struct secret_inode {
	struct map_link by_number;
	dev_t dev;
	enum mask mask;
};

static void consider(struct screen *screen, int folder_fd, const char *name, const char *path)
{
	struct stat status;
	struct suspect file = { .path = path, .status = &status, .folder_fd = folder_fd };

	if (fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode) ||
	    status.st_nlink < 2)
		return;

	enum mask mask = screen_examine(screen, &file, false);

	if (mask == MASK_NONE)
		return;

	struct secret_inode *inode = alloc(struct secret_inode);

	*inode = (struct secret_inode){ .dev = status.st_dev, .mask = mask };
	map_insert(&screen->links, &inode->by_number, hash_number(status.st_ino));
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static void search(struct screen *screen, int parent_fd, const char *name, const char *path,
		   int depth)
{
	scoped_fd int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	scoped_free char *listing = alloc_bytes(LISTING_BYTES);

	for (ssize_t length; fd >= 0 && (length = getdents64(fd, listing, LISTING_BYTES)) > 0;) {
		for (const struct dirent64 *item = (void *)listing; (char *)item < listing + length;
		     item = (const void *)((const char *)item + item->d_reclen)) {
			const char *child = item->d_name;
			bool enter = (item->d_type == DT_DIR || item->d_type == DT_UNKNOWN) &&
				     depth < DEPTH_MAX && strcmp(child, ".") != 0 &&
				     strcmp(child, "..") != 0 &&
				     !screen_is_packages(child, strlen(child));
			bool minded = item->d_type != DT_DIR && screen_minds(screen, child);
			scoped_free char *child_path =
				enter || minded ? string_format("%s/%s", path, child) : NULL;

			if (enter)
				search(screen, fd, child, child_path, depth + 1);
			if (minded)
				consider(screen, fd, child, child_path);
		}
	}
}

enum mask screen_linked(struct screen *screen, const struct stat *status)
{
	struct timespec made = status->st_ctim, found = screen->links_found;
	struct timespec now = nanos_to_timespec(clock_now(CLOCK_REALTIME_COARSE));
	bool newer = made.tv_sec == found.tv_sec ? made.tv_nsec >= found.tv_nsec
						 : made.tv_sec > found.tv_sec;

	/* A file server's clock may run ahead. */
	if (!found.tv_sec || (newer && made.tv_sec <= now.tv_sec)) {
		screen_free_links(screen);
		screen->links_found = now;
		search(screen, screen->workspace_fd, ".", screen->workspace, 0);
	}
	map_for_each_match(inode, &screen->links, hash_number(status->st_ino), struct secret_inode,
			   by_number) {
		if (inode->dev == status->st_dev)
			return inode->mask;
	}
	return MASK_NONE;
}

void screen_free_links(struct screen *screen)
{
	map_for_each(inode, &screen->links, struct secret_inode, by_number)
		free(inode);
	map_destroy(&screen->links);
}
