/* fs/notify.c - which events an operation raises, on which files, in Linux's order. */
#include "fs/notify.h"

#define CHANGES (IN_MODIFY | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE)

size_t notify_listeners;

static uint32_t kind_of(const struct inode *inode)
{
	return S_ISDIR(inode->attr.mode) ? IN_ISDIR : 0;
}

static void tell_folder(const struct dentry *dentry, struct file_event event)
{
	struct inode *folder = dentry->parent->inode;

	if (folder->fs->changed && event.mask & CHANGES)
		folder->fs->changed(folder, dentry->name, event.mask);
	event.name = dentry->name;
	inotify_raise(folder, event);
}

void report_entry(const struct dentry *dentry, uint32_t mask, bool through_file)
{
	struct inode *inode = dentry->inode;
	struct file_event event = { mask | kind_of(inode),
				    .unlinked = through_file && dentry->removed };
	/* Or watching /dev would show when others type. */
	bool private = mask & (IN_ACCESS | IN_MODIFY) && !S_ISREG(inode->attr.mode) &&
		       !S_ISDIR(inode->attr.mode) && !S_ISLNK(inode->attr.mode);

	if (dentry->parent && !private)
		tell_folder(dentry, event);
	inotify_raise(inode, event);
}

static void links_changed(struct inode *inode)
{
	inotify_raise(inode, (struct file_event){ .mask = IN_ATTRIB | kind_of(inode) });
}

void report_created(const struct dentry *dentry, bool linked)
{
	if (linked)
		links_changed(dentry->inode);
	tell_folder(dentry, (struct file_event){ .mask = IN_CREATE | kind_of(dentry->inode) });
}

void report_removed(const struct dentry *dentry)
{
	uint32_t kind = kind_of(dentry->inode);

	if (!kind)
		links_changed(dentry->inode);
	if (dentry->refs == 1)
		notify_entry_released(dentry);
	tell_folder(dentry, (struct file_event){ .mask = IN_DELETE | kind });
}

static void report_move(const struct dentry *from, const struct dentry *to, struct inode *replaced)
{
	uint32_t kind = kind_of(from->inode), cookie = inotify_new_cookie();

	tell_folder(from, (struct file_event){ .mask = IN_MOVED_FROM | kind, .cookie = cookie });
	tell_folder(to, (struct file_event){ .mask = IN_MOVED_TO | kind, .cookie = cookie });
	if (replaced)
		links_changed(replaced);
	inotify_raise(from->inode, (struct file_event){ .mask = IN_MOVE_SELF });
}

void report_renamed(const struct dentry *from, const struct dentry *to, bool exchange)
{
	report_move(from, to, exchange ? NULL : to->inode);
	if (exchange)
		report_move(to, from, NULL);
}
