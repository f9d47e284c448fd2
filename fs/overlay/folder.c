/* fs/overlay/folder.c - the names in the overlay's folders.
 * An operation first copies up all that it needs, which changes nothing that a guest can see, and
 * then prepares the store once and cannot fail. Host syscalls: none. */
#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "fs/overlay/live.h"

static struct store_entry *entry_in(const struct overlay_inode *folder, const char *name)
{
	struct store_entry *entry =
		folder->node ? store_find(store_of(folder), folder->node, name) : NULL;

	return entry && !entry_under_read_only(folder, entry) ? entry : NULL;
}

static bool lies_in(const char *path, const char *folder)
{
	size_t length = folder ? strlen(folder) : 0;

	return folder && !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

static bool path_in_workspace(const struct overlay *overlay, const char *path)
{
	return lies_in(path, overlay->lower.workspace) || lies_in(path, overlay->lower.git_folder);
}

/* The node of a file that was copied up under another of its hard links, or NULL. */
static struct store_node *copy_of_hard_link(struct overlay *overlay, const struct lower *lower)
{
	if (S_ISDIR(lower->stat.st_mode) || lower->stat.st_nlink < 2 ||
	    lower->flags & VIEW_READ_ONLY)
		return NULL;

	struct store_stamp stamp = lower_stamp(lower);
	struct store_node *node = store_find_origin(overlay->store, &stamp);
	bool in_workspace = lower->flags & VIEW_WORKSPACE;

	return node && path_in_workspace(overlay, node->origin->path) == in_workspace ? node : NULL;
}

static int lookup_lower(struct overlay_inode *folder, const char *name,
			struct overlay_inode **found)
{
	struct overlay *overlay = overlay_of(folder);
	scoped_lower struct lower *lower = NULL;
	int err = folder->node ? inode_revalidate(folder) : 0;

	if (!err)
		err = folder->lower ? lower_lookup(folder->lower, name, &lower) : -ENOENT;
	if (err && err != -ENOENT)
		return err;

	struct alias *alias = alias_find(folder, name);

	if (alias && alias->lower == lower) {
		*found = overlay_inode(inode_get(&alias->inode->vfs));
		/* Its other names may be gone, and its content within reach by this one only. */
		if (!(*found)->node && !(*found)->lower->named)
			inode_set_lower(*found, lower_get(lower));
		return 0;
	}
	if (alias)
		alias_remove(alias);
	if (err)
		return err;

	struct store_node *copy = copy_of_hard_link(overlay, lower);

	if (!copy) {
		*found = inode_of_lower(folder, lower);
		return 0;
	}
	err = copy_up_link(copy, folder, lower);
	if (!err)
		*found = inode_of_node(overlay, copy, folder);
	return err;
}

int overlay_lookup(struct task *t, struct inode *dir, const char *name, struct inode **found)
{
	struct overlay_inode *folder = overlay_inode(dir);
	struct store_entry *entry = entry_in(folder, name);
	struct overlay_inode *inode = NULL;
	int err = 0;

	if (!entry || entry_yield(folder, entry))
		err = lookup_lower(folder, name, &inode);
	else if (entry->node)
		inode = inode_of_node(overlay_of(folder), entry->node, folder);
	else
		err = -ENOENT;
	if (err)
		return err;
	err = inode_revalidate(inode);
	if (err)
		inode_put(&inode->vfs);
	else
		*found = &inode->vfs;
	return err;
}

void overlay_peek(struct inode *dir, struct peek *peeks, size_t count)
{
	struct overlay_inode *folder = overlay_inode(dir);

	for (size_t i = 0; i < count; i++)
		peeks[i].wanted &= !entry_in(folder, peeks[i].name);
	if (folder->lower)
		lower_peek(folder->lower, peeks, count);
}

/* Adds the folder's entries to `listing`; without one, stops at the first with -ENOTEMPTY. */
static int list_merged(struct overlay_inode *folder, struct listing *listing)
{
	int err = inode_revalidate(folder);

	if (!err && folder->vfs.fs->changed)
		folder_yield(folder);
	if (!err && folder->lower)
		err = lower_list(folder->lower);
	if (err)
		return err;

	struct lower_item item;

	for (size_t at = 0; folder->lower && lower_next(folder->lower, &at, &item);) {
		if (entry_in(folder, item.name))
			continue;
		if (!listing)
			return -ENOTEMPTY;
		listing_add(listing, item.name, item.ino, item.type);
	}
	if (!folder->node)
		return 0;
	list_for_each(entry, store_entries(folder->node), struct store_entry, sibling) {
		if (!entry->node || entry_under_read_only(folder, entry))
			continue;
		if (!listing)
			return -ENOTEMPTY;
		listing_add(listing, entry->name, node_ino(entry->node),
			    IFTODT(entry->node->attr.mode));
	}
	return 0;
}

int overlay_list(struct task *t, struct inode *dir, struct listing *listing)
{
	return list_merged(overlay_inode(dir), listing);
}

static void status_changed(struct overlay_inode *inode)
{
	if (inode->node && inode->node->links) {
		inode->node->attr.ctime = file_time_now();
		store_touch(store_of(inode), inode->node);
	}
	inode_update(inode);
}

/* The workspace and the home are the user's, and so is what anybody leaves in /tmp. */
static bool is_users_place(const struct overlay_inode *folder)
{
	if (folder->vfs.attr.mode & S_IWOTH)
		return true;
	if (folder->lower && (!folder->node || folder->node->attr.scaffold))
		return folder->lower->flags & VIEW_OWNED;
	return folder->node->attr.uid == STORE_BOX_USER;
}

/* Under --live a folder goes when the host removes it, though a guest may still be in it. */
static int copy_up_destination(struct overlay_inode *folder)
{
	return copy_up(folder, STORE_GROW) ?: folder->vfs.attr.nlink ? 0 : -ENOENT;
}

int overlay_create(struct task *t, struct inode *dir, const char *name, const struct new_node *what,
		   struct inode **made)
{
	struct overlay_inode *folder = overlay_inode(dir);
	struct overlay *overlay = overlay_of(folder);
	int err = name ? copy_up_destination(folder) : 0;

	if (!err && S_ISDIR(what->mode) && !store_fits(folder->node, NULL))
		err = -ENAMETOOLONG;
	if (!err)
		err = store_prepare(overlay->store, STORE_GROW);
	if (err)
		return err;

	struct timespec now = file_time_now();
	bool users_place = is_users_place(folder);
	struct store_attr attr = {
		.mode = what->mode,
		.uid = owner_to_store(what->uid, overlay->boot->uid, users_place),
		.gid = owner_to_store(what->gid, overlay->boot->gid, users_place),
		.rdev = what->rdev,
		.atime = now,
		.mtime = now,
		.ctime = now,
	};
	struct store_node *node =
		store_create(overlay->store, &attr, S_ISLNK(what->mode) ? what->target : NULL);

	if (name) {
		store_set(overlay->store, folder->node, name, node, NULL);
		inode_modified(folder);
	}
	*made = &inode_of_node(overlay, node, folder)->vfs;
	store_release(overlay->store, node);
	return 0;
}

/* An origin never crosses the workspace's edge, so the nearest one tells the side. */
static bool folder_in_workspace(const struct overlay_inode *folder)
{
	const struct store_node *node = folder->node;

	if (!node)
		return folder->lower->flags & VIEW_WORKSPACE;
	while (!node->origin && node->entry)
		node = node->entry->folder;
	return node->origin && path_in_workspace(overlay_of(folder), node->origin->path);
}

static bool holds_origins(const struct store_node *top)
{
	for (struct store_entry *entry = NULL; (entry = store_walk(top, entry));) {
		if (entry->node && entry->node->origin)
			return true;
	}
	return false;
}

/* `turret apply` reads origins and removes them, so it accepts none from outside the workspace,
 * and a file that leaves the workspace cannot keep one. */
static int check_folder_move(const struct overlay_inode *inode, const struct overlay_inode *to)
{
	const struct store_node *node = inode->node;

	if (folder_in_workspace(inode) == folder_in_workspace(to))
		return 0;
	return !node || node->origin || holds_origins(node) ? -EXDEV : 0;
}

/* Makes `inode` ready for a name in `folder`. */
static int copy_up_for(struct overlay_inode *inode, struct overlay_inode *folder)
{
	struct overlay *overlay = overlay_of(inode);
	bool is_folder = S_ISDIR(inode->vfs.attr.mode);
	int err = is_folder ? check_folder_move(inode, folder) : 0;

	if (!err)
		err = copy_up_destination(folder) ?: copy_up(inode, STORE_GROW);
	if (err)
		return err;

	struct store_node *node = inode->node;

	if (is_folder)
		return store_fits(folder->node, node) ? 0 : -ENAMETOOLONG;
	if (!node->origin ||
	    path_in_workspace(overlay, node->origin->path) == folder_in_workspace(folder))
		return 0;
	err = copy_up_content(inode, WHOLE_FILE) ?: store_prepare(overlay->store, STORE_GROW);
	if (err)
		return err;
	/* Without an origin, nothing would notice when the host reuses its number. */
	node->attr.ino = 0;
	node->attr.lower_links = 0;
	store_set_origin(overlay->store, node, NULL, NULL);
	return 0;
}

int overlay_link(struct task *t, struct inode *dir, const char *name, struct inode *vfs)
{
	struct overlay_inode *folder = overlay_inode(dir);
	struct overlay_inode *inode = overlay_inode(vfs);
	int err = copy_up_for(inode, folder) ?: store_prepare(store_of(folder), STORE_GROW);

	if (err)
		return err;
	store_set(store_of(folder), folder->node, name, inode->node, NULL);
	status_changed(inode);
	inode_modified(folder);
	return 0;
}

/* Like a mount point, the workspace or a read-only graft stays where it is. */
static int check_movable(const struct overlay_inode *inode)
{
	const struct place *place = inode->lower ? inode->lower->place : NULL;

	return place && place->fixed ? -EBUSY : 0;
}

static int check_removable(struct overlay_inode *inode)
{
	int err = check_movable(inode);

	return !err && S_ISDIR(inode->vfs.attr.mode) ? list_merged(inode, NULL) : err;
}

/* The stamp for a folder that the box has seen through until now, but for the names in it that
 * it had covered: of those it knows only what they were back then. */
static struct store_stamp parting_stamp(const struct overlay_inode *folder)
{
	struct store_stamp stamp = lower_stamp(folder->lower);

	for (struct store_entry *entry = NULL; (entry = store_walk(folder->node, entry));) {
		if (entry->covers.mode && !store_merges_in_place(entry) &&
		    compare_times(entry->covers.taken, stamp.taken) < 0)
			stamp.taken = entry->covers.taken;
	}
	return stamp;
}

/* Puts `node`, or nothing, in place of `old`, which may be NULL. The store is prepared. */
static void replace(struct overlay_inode *folder, const char *name, struct overlay_inode *old,
		    struct store_node *node)
{
	struct store *store = store_of(folder);
	struct store_entry *entry = entry_in(folder, name);
	struct alias *alias = alias_find(folder, name);
	struct store_stamp covers = { 0 };

	if (entry && old && old->lower && store_merges_in_place(entry)) {
		covers = parting_stamp(old);
	} else if (entry) {
		covers = entry->covers;
	} else if (alias) {
		covers = lower_stamp(alias->lower);
		alias->inode->removed_links++;
	}
	if (alias)
		alias_remove(alias);

	/* The host may be getting what was sent of it at this very moment. */
	if (node || covers.mode || (entry && entry->mark != ENTRY_UNSENT))
		store_set(store, folder->node, name, node, &covers);
	else if (entry)
		store_clear(store, entry);
}

int overlay_remove(struct task *t, struct inode *dir, const char *name, struct inode *vfs)
{
	struct overlay_inode *folder = overlay_inode(dir);
	struct overlay_inode *inode = overlay_inode(vfs);
	int err = check_removable(inode);

	if (!err)
		err = copy_up(folder, STORE_SHRINK)
			      ?: store_prepare(store_of(folder), STORE_SHRINK);
	if (err)
		return err;
	replace(folder, name, inode, NULL);
	status_changed(inode);
	inode_modified(folder);
	return 0;
}

static void moved(struct overlay_inode *inode)
{
	own_attributes(inode);
	status_changed(inode);
}

int overlay_rename(struct task *t, const struct rename_end *from, const struct rename_end *to,
		   unsigned flags)
{
	const bool exchange = flags & RENAME_EXCHANGE;
	struct overlay_inode *old_folder = overlay_inode(from->dir);
	struct overlay_inode *new_folder = overlay_inode(to->dir);
	struct overlay_inode *inode = overlay_inode(from->inode);
	struct overlay_inode *other = to->inode ? overlay_inode(to->inode) : NULL;
	int err = check_movable(inode);

	if (!err && other)
		err = exchange ? check_movable(other) : check_removable(other);
	if (!err)
		err = copy_up_for(inode, new_folder) ?: copy_up(old_folder, STORE_GROW);
	if (!err && other && exchange)
		err = copy_up_for(other, old_folder);
	if (!err)
		err = store_prepare(store_of(inode), STORE_GROW);
	if (err)
		return err;

	replace(old_folder, from->name, inode, other && exchange ? other->node : NULL);
	replace(new_folder, to->name, other, inode->node);
	moved(inode);
	if (other && exchange)
		moved(other);
	else if (other)
		status_changed(other);
	inode_modified(old_folder);
	inode_modified(new_folder);
	return 0;
}
