/* fs/overlay/yield.c - an applied copy gives way to the host's later edit.
 * Recursion follows entries that were sent, and so is bounded by PATH_MAX. Host syscalls: none. */
#include "fs/dentry.h"
#include "fs/inotify.h"
#include "fs/overlay/live.h"

static bool guests_gone;

void overlay_expire(struct overlay *overlay)
{
	overlay->lower.expired = monotonic_now();
	dentries_expire(LOOKUP_LIFETIME);
}

static bool is_folder(const struct store_entry *entry)
{
	return entry->node && S_ISDIR(entry->node->attr.mode);
}

/* What is written to a dropped file would be lost. Kept, it ends as a conflict. */
static bool may_go(const struct store_entry *entry)
{
	const struct overlay_inode *inode = entry->node ? entry->node->user : NULL;

	if (inode && !guests_gone && (inode->vfs.writers || inode->mapped_writable))
		return false;
	return entry->mark == ENTRY_AGREED ||
	       (entry->mark == ENTRY_UNSENT && is_folder(entry) && entry->node->attr.scaffold);
}

/* Drops as much at and below `entry` as may go. Says if all went. */
static bool drop_tree(struct store *store, struct store_entry *entry)
{
	if (!may_go(entry))
		return false;
	if (is_folder(entry)) {
		list_for_each(child, &entry->node->entries, struct store_entry, sibling)
			drop_tree(store, child);
		if (store_has_entries(entry->node))
			return false;
	}

	struct overlay_inode *inode = entry->node ? entry->node->user : NULL;

	if (store_drop(store, entry))
		return false;
	if (inode && !inode->node->links) {
		inode_get(&inode->vfs);
		inode_update(inode);
		inotify_raise(&inode->vfs, (struct file_event){ .mask = IN_ATTRIB });
		inotify_inode_gone(&inode->vfs);
		inode_put(&inode->vfs);
	}
	return true;
}

/* A file that the host has edited in place is still the same file to those who have it open. */
static bool drop_copy(struct overlay_inode *folder, struct store_entry *entry, struct lower *host)
{
	struct store_node *node = entry->node;
	struct overlay_inode *inode = node ? node->user : NULL;

	if (!inode || !host || !S_ISREG(node->attr.mode) || !S_ISREG(host->stat.st_mode) ||
	    node->links > 1 || host->stat.st_ino != entry->covers.ino)
		return drop_tree(store_of(folder), entry);
	if (!may_go(entry) || store_drop(store_of(folder), entry))
		return false;
	inode_return_to_lower(inode, folder, host);
	return true;
}

static bool host_agrees(const struct store_entry *entry, const struct lower *host)
{
	if (!host || !entry->node)
		return !host && !entry->node;
	if (is_folder(entry))
		return S_ISDIR(host->stat.st_mode);

	struct store_stamp stamp = lower_stamp(host);

	return store_stamp_equal(&entry->covers, &stamp);
}

/* Gives NULL if the host has no such file. */
static int look(struct overlay_inode *folder, const char *name, struct lower **host)
{
	int err = inode_revalidate(folder);

	lower_put(take(*host));
	if (!err && folder->lower)
		err = lower_lookup(folder->lower, name, host);
	return err == -ENOENT ? 0 : err;
}

static void follow_mode(struct store *store, struct store_node *folder, const struct lower *host)
{
	struct store_stamp stamp = lower_stamp(host);

	if (folder->attr.scaffold || stamp.mode == folder->origin->stamp.mode ||
	    store_prepare(store, STORE_SHRINK))
		return;
	folder->attr.mode = stamp.mode;
	store_set_origin(store, folder, folder->origin->path, &stamp);
}

bool entry_yield(struct overlay_inode *folder, struct store_entry *entry)
{
	struct overlay *overlay = overlay_of(folder);
	scoped_lower struct lower *host = NULL;

	if (entry->mark != ENTRY_AGREED || !may_go(entry) || look(folder, entry->name, &host))
		return false;
	if (host_agrees(entry, host)) {
		/* Should its folder be removed, the box has seen the host's up to now. */
		if (host)
			entry->covers.taken = lower_stamp(host).taken;
		if (is_folder(entry))
			follow_mode(overlay->store, entry->node, host);
		return false;
	}

	bool dropped = drop_copy(folder, entry, host);

	/* No cached name may lead a guest to write to what was dropped. */
	dentries_expire(LOOKUP_LIFETIME);
	return dropped;
}

void folder_yield(struct overlay_inode *folder)
{
	struct timespec changed =
		folder->lower ? folder->lower->stat.st_ctim : (struct timespec){ 0 };

	if (!folder->node || !compare_times(changed, folder->yielded))
		return;
	folder->yielded = changed;
	list_for_each(entry, &folder->node->entries, struct store_entry, sibling)
		entry_yield(folder, entry);
}

void tree_yield(struct overlay *overlay, struct store_node *folder)
{
	struct overlay_inode *inode = inode_of_node(overlay, folder, NULL);

	guests_gone = true;
	list_for_each(entry, &folder->entries, struct store_entry, sibling) {
		if (!entry_yield(inode, entry) && is_folder(entry) && entry->mark != ENTRY_UNSENT)
			tree_yield(overlay, entry->node);
	}
	inode_put(&inode->vfs);
}
