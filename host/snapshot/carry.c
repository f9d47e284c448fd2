/* Three stores are walked side by side: the box's, the same as the box began, and the new one. A
 * node's `user` is its copy in the last. Recursion is bounded by STORE_MAX_DEPTH. */
#include "host/snapshot/carry.h"

#include <errno.h>

#include "base/alloc.h"
#include "host/box/from.h"
#include "host/snapshot/move.h"

struct carrier {
	struct store *box, *begun, *into;
};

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
	int error = folder->user ? 0 : reach(carrier, entry->folder, true);

	if (error || folder->user)
		return error;

	struct store_node *there =
		store_folder_at(store_find(carrier->into, entry->folder->user, entry->name));

	if (!merges || !there)
		return copy_entry(carrier, entry);
	folder->user = there;
	if (there->origin || !store_merges_in_place(entry))
		return 0;
	/* The box goes on seeing the host's files in it. */
	error = store_prepare(carrier->into, STORE_GROW);
	if (!error)
		store_set_origin(carrier->into, there, folder->origin->path,
				 &folder->origin->stamp);
	return error;
}

static int carry_mode(struct carrier *carrier, const struct store_node *folder)
{
	struct store_node *there = folder->user;
	const int error = store_prepare(carrier->into, STORE_GROW);

	if (error || there->attr.mode == folder->attr.mode)
		return error;
	there->attr.mode = folder->attr.mode;
	there->attr.scaffold = false;
	store_touch(carrier->into, there);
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

/* Only the folder itself. `begun` is NULL if the box has made it, or moved it here. */
static int carry_folder(struct carrier *carrier, const struct store_entry *entry,
			const struct store_node *begun)
{
	struct store_node *folder = entry->node;

	if (begun && begun->attr.mode == folder->attr.mode)
		return 0;

	const int error = reach(carrier, folder, begun || can_merge(entry));

	return error || folder->attr.scaffold ? error : carry_mode(carrier, folder);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int carry_below(struct carrier *carrier, struct store_node *folder, struct store_node *begun)
{
	struct list *entries = begun ? &folder->entries : store_entries(folder);

	list_for_each(entry, entries, struct store_entry, sibling) {
		const struct store_entry *first =
			begun ? store_find(carrier->begun, begun, entry->name) : NULL;
		const bool same = is_as_begun(entry, first);
		struct store_node *as_begun = same ? store_folder_at(first) : NULL;
		int error;

		if (store_folder_at(entry))
			error = carry_folder(carrier, entry, as_begun)
					?: carry_below(carrier, entry->node, as_begun);
		else
			error = same ? 0 : carry_file(carrier, entry);
		if (error)
			return error;
	}
	return 0;
}

int carry_changes(const struct box *box, int empty_fd, struct store *into)
{
	struct store_options options = { .base = box_from_open(box), .lazy = true };
	struct carrier carrier = { .into = into };
	int error = store_open(empty_fd, &options, &carrier.begun);

	if (!error && options.base.moved_from)
		error = move_place(carrier.begun, options.base.moved_from, options.base.moved_to);
	options.read_only = true;
	error = error ?: store_open(box->store_fd, &options, &carrier.box);
	if (!error) {
		store_root(carrier.box)->user = store_root(into);
		error = carry_below(&carrier, store_root(carrier.box), store_root(carrier.begun));
	}
	if (!error && store_met_damage(carrier.box))
		error = -EUCLEAN;
	if (carrier.begun)
		store_close(carrier.begun);
	if (carrier.box)
		store_close(carrier.box);
	box_from_close(&options.base);
	return error;
}
