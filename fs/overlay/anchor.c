/* fs/overlay/anchor.c - making the box independent of host files that a live round may remove.
 * A file gets its own copy of its content. A folder that is new, or was moved, gets an entry for
 * all that it shows and a whiteout for all else that the host has at its path, and from then on
 * merges with the host's folder there. No step changes what a guest sees, but for one case: where
 * both sides have made a folder of one name, the host's files show too. Host syscalls: none. */
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "fs/overlay/live.h"

/* What the box knew of the host's folder that it is about to merge with. */
struct knowledge {
	struct lower *host;   /* NULL if there is none, or the box never saw it */
	struct timespec seen; /* later changes in it are news to the box */
};

static int pin_children(struct overlay_inode *folder)
{
	int err = inode_revalidate(folder) ?: folder->lower ? lower_list(folder->lower) : 0;
	struct lower_item item;

	for (size_t at = 0; !err && folder->lower && lower_next(folder->lower, &at, &item);) {
		struct inode *child;

		if (store_find(store_of(folder), folder->node, item.name))
			continue;
		err = overlay_lookup(NULL, &folder->vfs, item.name, &child);
		if (!err) {
			err = copy_up(overlay_inode(child), STORE_GROW);
			inode_put(child);
		} else if (err == -ENOENT) {
			err = 0;
		}
	}
	return err;
}

static int set_entry(struct overlay_inode *folder, const char *name, struct store_node *node,
		     const struct knowledge *known)
{
	scoped_lower struct lower *lower = NULL;
	struct store_stamp covers = { 0 };
	int err = known->host ? lower_lookup(known->host, name, &lower) : 0;

	if (err && err != -ENOENT)
		return err;
	/* What is in a subfolder is judged by `taken` in its turn. */
	if (lower &&
	    (S_ISDIR(lower->stat.st_mode) || compare_times(lower->stat.st_ctim, known->seen) <= 0))
		covers = store_stamp_of(&lower->stat, known->seen);
	err = store_prepare(store_of(folder), STORE_GROW);
	if (!err)
		store_set(store_of(folder), folder->node, name, node, &covers);
	return err;
}

static int cover_host(struct overlay_inode *folder, const struct knowledge *known)
{
	int err = known->host ? lower_list(known->host) : 0;
	struct lower_item item;

	list_for_each(entry, store_entries(folder->node), struct store_entry, sibling)
		err = err ?: set_entry(folder, entry->name, entry->node, known);
	for (size_t at = 0; !err && known->host && lower_next(known->host, &at, &item);) {
		if (!store_find(store_of(folder), folder->node, item.name))
			err = set_entry(folder, item.name, NULL, known);
	}
	return err;
}

static int anchor_folder(struct overlay_inode *folder, struct store_entry *entry)
{
	struct overlay *overlay = overlay_of(folder);
	scoped_free char *path = string_format("%s/%s", entry->folder->origin->path, entry->name);
	scoped_lower struct lower *host = NULL;
	int err =
		strlen(path) < PATH_MAX ? lower_walk(&overlay->lower, path, &host) : -ENAMETOOLONG;

	if (err && err != -ENOENT)
		return err;
	if (host && !S_ISDIR(host->stat.st_mode))
		lower_put(take(host));

	bool covered = S_ISDIR(entry->covers.mode);
	struct knowledge known = { covered || entry->mark != ENTRY_UNSENT ? host : NULL,
				   entry->covers.taken };
	struct store_stamp stamp = host ? lower_stamp(host) : (struct store_stamp){ 0 };

	err = pin_children(folder) ?: cover_host(folder, &known);
	err = err ?: store_prepare(overlay->store, STORE_GROW);
	if (err)
		return err;
	own_attributes(folder);
	store_set_origin(overlay->store, folder->node, path, &stamp);
	/* It must not pass for a leftover of a folder that the host has removed. */
	if (covered && !host)
		store_set(overlay->store, entry->folder, entry->name, folder->node, &stamp);
	inode_set_lower(folder, take(host));
	inode_update(folder);
	return 1;
}

int entry_anchor(struct overlay *overlay, struct store_entry *entry)
{
	struct store_node *node = entry->node;
	bool is_folder = node && S_ISDIR(node->attr.mode);

	if (!node || (is_folder ? store_merges_in_place(entry) : node->content != STORE_LOWER))
		return 0;

	struct overlay_inode *inode = inode_of_node(overlay, node, NULL);
	int result = is_folder ? anchor_folder(inode, entry) : copy_up_content(inode, WHOLE_FILE);

	inode_put(&inode->vfs);
	/* A file whose original is gone has nothing left to lose. */
	return result == -ESTALE && !is_folder ? 0 : result;
}
