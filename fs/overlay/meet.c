/* fs/overlay/meet.c - where the view has grown since an earlier run, by --ro or a new toolchain.
 * A folder that the box made has no origin, and would hide all that the view now has in it. So at
 * the start of a run it gets the view's folder for one. The workspace is in every run's view, and
 * is left to the host side. Recursion follows lower folders, and so is bounded by PATH_MAX.
 * Host syscalls: none. */
#include "base/alloc.h"
#include "fs/overlay/private.h"

static bool is_own_folder(const struct store_entry *entry)
{
	const struct store_node *node = entry->node;

	return node && S_ISDIR(node->attr.mode) && !node->origin && !entry->covers.mode;
}

static void merge(struct store *store, struct store_node *folder, const struct lower *lower)
{
	scoped_free char *path = lower_path(lower);
	struct store_stamp stamp = lower_stamp(lower);
	int err = store_prepare(store, STORE_SHRINK);

	if (err)
		die("cannot show %s in the box: %s", path, store_strerror(err));
	/* The box has seen none of the host's files here, so any that it covers is stale. */
	stamp.taken = (struct timespec){ 0 };
	store_set_origin(store, folder, path, &stamp);
}

static void meet(struct store *store, struct store_node *folder, struct lower *lower, bool merged);

static void meet_at(struct store *store, struct store_entry *entry, struct lower *folder)
{
	scoped_lower struct lower *lower = NULL;

	if (lower_lookup(folder, entry->name, &lower) ||
	    lower->flags & (VIEW_WORKSPACE | VIEW_READ_ONLY))
		return;

	bool merging = S_ISDIR(lower->stat.st_mode) && is_own_folder(entry);

	if (merging)
		merge(store, entry->node, lower);
	if (store_merges_in_place(entry)) {
		meet(store, entry->node, lower, merging);
	} else if (lower->place && lower->place->fixed) {
		scoped_free char *path = lower_path(lower);

		die("the box has removed or replaced %s, which hides a --ro path; "
		    "`turret discard` with that folder brings it back",
		    path);
	}
}

static void meet(struct store *store, struct store_node *folder, struct lower *lower, bool merged)
{
	if (merged) {
		list_for_each(entry, store_entries(folder), struct store_entry, sibling) {
			if (is_own_folder(entry) || place_child(lower->place, entry->name))
				meet_at(store, entry, lower);
		}
	} else if (lower->place) {
		list_for_each(place, &lower->place->children, struct place, sibling) {
			struct store_entry *entry = store_find(store, folder, place->name);

			if (entry)
				meet_at(store, entry, lower);
		}
	}
}

void meet_view(struct overlay *overlay)
{
	meet(overlay->store, store_root(overlay->store), overlay->lower.root, false);
}

bool entry_under_read_only(const struct overlay_inode *folder, const struct store_entry *entry)
{
	const struct lower *lower = folder->lower;

	if (!lower || lower->flags & VIEW_WORKSPACE || !(lower->place || folder->vfs.read_only))
		return false;

	const struct view_entry *graft = place_entry(place_child(lower->place, entry->name));
	unsigned flags = graft ? graft->flags : lower->flags;

	return (flags & (VIEW_READ_ONLY | VIEW_WORKSPACE)) == VIEW_READ_ONLY &&
	       !store_merges_in_place(entry);
}
