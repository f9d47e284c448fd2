/* Three stores are walked side by side: the box's, the same as the box began, and the new one. A
 * node's `user` is its copy in the last. Recursion is bounded by STORE_MAX_DEPTH. */
#include "host/snapshot/carry.h"

#include <errno.h>

#include "base/alloc.h"
#include "host/box/from.h"

struct carrier {
	struct store *box, *begun, *into;
};

static bool is_folder(const struct store_entry *entry)
{
	return entry && entry->node && S_ISDIR(entry->node->attr.mode);
}

static int copy_content(struct carrier *carrier, struct store_node *node)
{
	if (!S_ISREG(node->attr.mode) || node->content == STORE_LOWER)
		return 0;
	if (node->content == STORE_OWN_FILE) {
		const int fd = store_lend(carrier->box, node, false);

		return fd < 0 ? fd : store_copy_in(carrier->into, node->user, fd, NULL, node->size);
	}

	scoped_free char *bytes = alloc_bytes(node->size + 1);
	const ssize_t got = store_read(carrier->box, node, bytes, node->size, 0);

	return got < 0 ? (int)got : store_copy_in(carrier->into, node->user, -1, bytes, got);
}

/* Its folder has a copy. */
static int copy_entry(struct carrier *carrier, const struct store_entry *entry)
{
	struct store_node *node = entry->node;
	const int error = store_prepare(carrier->into, STORE_GROW);
	const bool is_new = node && !node->user;

	if (error)
		return error;
	if (is_new) {
		node->user = store_create(carrier->into, &node->attr, node->target);
		store_set_xattrs(carrier->into, node->user, node->xattrs);
		if (node->origin)
			store_set_origin(carrier->into, node->user, node->origin->path,
					 &node->origin->stamp);
	}
	store_set(carrier->into, entry->folder->user, entry->name, node ? node->user : NULL,
		  &entry->covers);
	if (!is_new)
		return 0;
	store_release(carrier->into, node->user);
	return copy_content(carrier, node);
}

/* Whether the folder neither hides the view's of that name, nor shows another. */
static bool can_merge(const struct store_entry *entry)
{
	return entry->node->origin ? store_merges_in_place(entry) : !entry->covers.mode;
}

/* Gives `folder` a counterpart: the new store's own if the two can merge, or else a copy. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int reach(struct carrier *carrier, struct store_node *folder, bool merges)
{
	const struct store_entry *entry = folder->entry;
	const int error = folder->user ? 0 : reach(carrier, entry->folder, true);

	if (error || folder->user)
		return error;

	const struct store_entry *there =
		store_find(carrier->into, entry->folder->user, entry->name);

	if (!merges || !is_folder(there))
		return copy_entry(carrier, entry);
	folder->user = there->node;
	return 0;
}

static bool is_as_begun(const struct store_entry *entry, const struct store_entry *begun)
{
	const struct store_node *node = entry->node, *first = begun ? begun->node : NULL;

	if (!node || !first)
		return begun && !node && !first;
	if (node->id != first->id)
		return false;
	return node->inherited || S_ISDIR(node->attr.mode) ||
	       (node->frozen && node->attr.mode == first->attr.mode);
}

/* Only its times differ from the host's file, which the new store may have reason to cover. */
static bool is_only_touched(const struct store_node *node)
{
	return node && node->content == STORE_LOWER && node->links == 1 &&
	       node->attr.mode == node->origin->stamp.mode;
}

static int carry_file(struct carrier *carrier, const struct store_entry *entry)
{
	const int error = reach(carrier, entry->folder, true);

	if (error)
		return error;
	if (is_only_touched(entry->node) && entry->covers.ino == entry->node->origin->stamp.ino &&
	    store_find(carrier->into, entry->folder->user, entry->name))
		return 0;
	return copy_entry(carrier, entry);
}

/* `begun` is NULL for a folder that the box has made or moved here. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int carry_folder(struct carrier *carrier, struct store_node *folder,
			struct store_node *begun)
{
	struct list *entries = begun ? &folder->entries : store_entries(folder);

	list_for_each(entry, entries, struct store_entry, sibling) {
		const struct store_entry *first =
			begun ? store_find(carrier->begun, begun, entry->name) : NULL;
		const bool same = is_as_begun(entry, first);
		int error = 0;

		if (!same)
			error = is_folder(entry) ? reach(carrier, entry->node, can_merge(entry))
						 : carry_file(carrier, entry);
		if (!error && is_folder(entry))
			error = carry_folder(carrier, entry->node, same ? first->node : NULL);
		if (error)
			return error;
	}
	return 0;
}

int carry_changes(const struct box *box, struct store *into)
{
	struct store_options options = { .base = box_from_open(box),
					 .lazy = true,
					 .read_only = true };
	struct carrier carrier = { .into = into };
	int error = store_open(box->store_fd, &options, &carrier.box);

	/* The box's folder has no journal, and so is a store without changes. */
	error = error ?: store_open(box->fd, &options, &carrier.begun);
	if (!error) {
		store_root(carrier.box)->user = store_root(into);
		error = carry_folder(&carrier, store_root(carrier.box), store_root(carrier.begun));
	}
	if (!error && (store_met_damage(carrier.box) || store_met_damage(carrier.begun)))
		error = -EUCLEAN;
	if (carrier.begun)
		store_close(carrier.begun);
	if (carrier.box)
		store_close(carrier.box);
	box_from_close(&options.base);
	return error;
}
