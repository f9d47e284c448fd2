/* fs/inotify.h - inotify(7). Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <sys/inotify.h>

#include "base/limits.h"
#include "fs/file.h"

/* Of the whole box; they stand for Linux's limits for one user. */
#define INOTIFY_MAX_INSTANCES 128
#define INOTIFY_MAX_WATCHES   bounded(524288, 512)
/* Of one instance. */
#define INOTIFY_MAX_EVENTS 16384

struct file_event {
	uint32_t mask, cookie;
	const char *name; /* in the folder; NULL for an event of the file itself */
	bool unlinked;	  /* what IN_EXCL_UNLINK leaves out */
};

/* NULL if the box has as many as it may. */
struct file *inotify_new(int flags);
bool file_is_inotify(const struct file *file);
/* The watch's number, or a negative errno. The caller has checked `mask` and the permission. */
int inotify_watch(struct file *file, const struct path *path, uint32_t mask);
int inotify_unwatch(struct file *file, int number);

/* Tells those who watch `inode`. That may end watches: the caller holds a reference. */
void inotify_raise(struct inode *inode, struct file_event event);
/* Raises IN_DELETE_SELF and ends the inode's watches. */
void inotify_inode_gone(struct inode *inode);
/* Tells every instance that events were lost. */
void inotify_overflow(void);
/* Never 0, and without the top bit, which marks the host's cookies. */
uint32_t inotify_new_cookie(void);

#define HOST_COOKIE 0x80000000U
