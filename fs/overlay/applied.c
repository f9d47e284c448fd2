/* fs/overlay/applied.c - the overlay's side of `turret apply` on a running box.
 * The host side applies from a copy of the store. Before that, the box stops leaning on the host's
 * files that the apply may remove. Afterwards it learns which of its copies the host has too, so
 * that a later change on either side is no conflict. Host syscalls: pread64. */
#include <string.h>

#include "base/alloc.h"
#include "base/screen/mask.h"
#include "fs/notify.h"
#include "fs/overlay/live.h"
#include "fs/overlay/overlay.h"
#include "store/batch.h"

struct store_entry *entry_below(struct store *store, struct store_node *folder, const char *path)
{
	scoped_free char *copy = string_copy(path);
	struct store_entry *entry = NULL;

	for (char *rest = copy; rest; folder = entry->node) {
		entry = folder ? store_find(store, folder, strsep(&rest, "/")) : NULL;
		if (!entry)
			break;
	}
	return entry;
}

/* The view hides some files, also those that the box itself has made. */
static bool view_has(struct overlay *overlay, const struct store_entry *entry)
{
	scoped_free char *path = string_format("%s/%s", entry->folder->origin->path, entry->name);
	scoped_lower struct lower *lower = NULL;
	struct overlay_inode *folder = entry->folder->user;

	if (folder && !inode_revalidate(folder) && folder->lower)
		return !lower_lookup(folder->lower, entry->name, &lower);
	return !lower_walk(&overlay->lower, path, &lower);
}

void entry_agree(struct overlay *overlay, struct store_entry *entry, const struct store_stamp *host)
{
	store_set(overlay->store, entry->folder, entry->name, entry->node, host);
	if (!entry->node || host->ino == STAMP_OUTDATED.ino || view_has(overlay, entry))
		entry->mark = ENTRY_AGREED;
}

/* The store's folder for a workspace or its git folder; else NULL. */
static struct store_node *applied_top(struct overlay *overlay, const struct view_entry *place)
{
	const struct store_entry *entry =
		place->flags & VIEW_WORKSPACE
			? entry_below(overlay->store, store_root(overlay->store), place->path + 1)
			: NULL;

	return entry ? entry->node : NULL;
}

static void mark_changed(struct store_entry *entry)
{
	if (entry->mark == ENTRY_AGREED)
		entry->mark = ENTRY_CHANGED;
}

static void on_change(struct inode *dir, const char *name, uint32_t mask)
{
	struct overlay_inode *folder = overlay_inode(dir);
	struct store_entry *entry =
		folder->node ? store_find(store_of(folder), folder->node, name) : NULL;

	if (!entry)
		return;
	mark_changed(entry);
	if (!(mask & IN_MOVED_TO) || !entry->node)
		return;
	for (struct store_entry *below = NULL; (below = store_walk(entry->node, below));)
		mark_changed(below);
}

int overlay_prepare_apply(struct filesystem *fs)
{
	struct overlay *overlay = container_of(fs, struct overlay, fs);

	overlay_expire(overlay);
	for (size_t i = 0; i < overlay->boot->view_count; i++) {
		struct store_node *top = applied_top(overlay, &overlay->boot->view[i]);

		for (struct store_entry *entry = NULL; top && (entry = store_walk(top, entry));) {
			int result = entry_anchor(overlay, entry);

			if (result < 0)
				return result;
		}
	}
	if (!fs->changed) {
		fs->changed = on_change;
		notify_listeners++;
	}
	return 0;
}

static int take_applied(struct overlay *overlay, const char *path, const struct store_stamp *host)
{
	struct store_entry *entry =
		entry_below(overlay->store, store_root(overlay->store), path + 1);
	struct store_node *node = entry ? entry->node : NULL;
	struct overlay_inode *inode = node ? node->user : NULL;

	if (!entry || !entry->folder->origin)
		return 0;

	int err = store_prepare(overlay->store, STORE_SHRINK);

	if (err)
		return err;
	entry_agree(overlay, entry, host);
	/* These can change without a word under this name. */
	if (node && (node->links > 1 || (inode && inode->mapped_writable)))
		entry->mark = ENTRY_CHANGED;
	if (node && S_ISDIR(node->attr.mode) && node->origin && S_ISDIR(host->mode)) {
		store_set_origin(overlay->store, node, node->origin->path, host);
		if (inode)
			host_events_follow(inode);
	}
	return 0;
}

int overlay_take_applied(struct filesystem *fs, int fd)
{
	struct overlay *overlay = container_of(fs, struct overlay, fs);
	scoped_text struct text list = { 0 };
	struct store_stamp host;
	int err = mask_read(fd, SIZE_MAX / 2, &list);

	overlay_expire(overlay);
	for (size_t at = 0; !err && at + sizeof(host) < list.length;) {
		const char *path = list.bytes + at + sizeof(host);

		memcpy(&host, list.bytes + at, sizeof(host));
		at += sizeof(host) + strlen(path) + 1;
		if (path[0] == '/' && store_stamp_valid(&host))
			err = take_applied(overlay, path, &host);
	}
	return err;
}

/* Left in the store, copies that the host has moved on from would look like conflicts. */
void applied_finish(struct overlay *overlay)
{
	overlay_expire(overlay);
	for (size_t i = 0; i < overlay->boot->view_count; i++) {
		struct store_node *top = applied_top(overlay, &overlay->boot->view[i]);

		if (top)
			tree_yield(overlay, top);
	}
}
