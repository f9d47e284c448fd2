/* fs/notify.h - where the VFS tells of what happens to files. Masks are inotify(7)'s.
 * Each call follows the change that it tells of. While nobody listens, it costs one comparison.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/dentry.h"
#include "fs/inotify.h"

/* Watches, and filesystems that have a `changed` operation. */
extern size_t notify_listeners;

#define notify_if_heard(call)         \
	do {                          \
		if (notify_listeners) \
			call;         \
	} while (0)

/* Something was done to the file at a name, or through an open file. */
#define notify_entry(dentry, mask) notify_if_heard(report_entry(dentry, mask, false))
#define notify_file(file, mask)	   notify_if_heard(report_entry((file)->path.dentry, mask, true))
/* These two follow the dentry function of the same name. */
#define notify_created(dentry, linked) notify_if_heard(report_created(dentry, linked))
#define notify_removed(dentry)	       notify_if_heard(report_removed(dentry))
/* This one goes ahead of dentry_renamed(). */
#define notify_renamed(from, to, exchange) notify_if_heard(report_renamed(from, to, exchange))

void report_entry(const struct dentry *dentry, uint32_t mask, bool through_file);
void report_created(const struct dentry *dentry, bool linked);
void report_removed(const struct dentry *dentry);
void report_renamed(const struct dentry *from, const struct dentry *to, bool exchange);

/* Ends the watches on a file that has no name left, when the last user of its entry goes. */
static inline void notify_entry_released(const struct dentry *dentry)
{
	if (notify_listeners && dentry->removed && dentry->inode && !dentry->inode->attr.nlink)
		inotify_inode_gone(dentry->inode);
}
