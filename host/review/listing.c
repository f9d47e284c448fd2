#include "host/review/listing.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "host/review/content.h"
#include "host/review/gitignore.h"
#include "host/review/renames.h"

#define MAX_FILE_BYTES (256 * MIB)
#define BIG_TREE_FILES 100

static void add(struct listing *listing, const struct change *change, size_t folded)
{
	if (listing->count == listing->capacity) {
		listing->capacity = 2 * listing->capacity + 8;
		listing->items =
			alloc_array(listing->items, listing->capacity, sizeof(struct item));
	}
	listing->items[listing->count++] = (struct item){ .change = change, .folded = folded };
}

/* Many edits to the project's own files are the very thing to read, and never fold. */
static size_t files_to_fold(struct changes *changes, const struct change *folder)
{
	size_t count = folder->parent && folder->differs_below ? change_count(folder, false) : 0;
	bool is_whole = !folder->mode || !folder->host.mode;

	if (folder->dependencies ||
	    (count > BIG_TREE_FILES && (is_whole || gitignore_covers(changes, folder))))
		return count;
	return 0;
}

static void add_tree(struct listing *listing, struct changes *changes, const struct change *change,
		     bool fold)
{
	if (change->in_git || change->ignored)
		return;

	bool unreadable = change->problem && !S_ISCHR(change->mode) && !S_ISBLK(change->mode);
	size_t folded = fold && !unreadable ? files_to_fold(changes, change) : 0;

	if (folded || unreadable ||
	    (change->differs &&
	     (change_git_mode(change->mode) || change_git_mode(change->host.mode))))
		add(listing, change, folded);
	if (folded || change->problem)
		return;
	change_for_each(child, change)
		add_tree(listing, changes, child, fold);
}

void listing_make(struct listing *listing, struct changes *changes, bool fold)
{
	*listing = (struct listing){ 0 };
	add_tree(listing, changes, changes->root, fold);
	renames_pair(listing, changes);
}

void listing_free(struct listing *listing)
{
	free(listing->items);
}

int item_patch(struct changes *changes, const struct item *item, enum patch_style style,
	       struct text *patch, struct patch_counts *counts)
{
	const struct change *before = item->from ?: item->change, *after = item->change;
	struct version old = { .path = before->path, .mode = change_git_mode(before->host.mode) };
	struct version new = { .path = after->path,
			       .mode = change_git_mode(after->mode),
			       .similarity = item->similarity };

	if (after->problem && !S_ISCHR(after->mode) && !S_ISBLK(after->mode))
		return -EIO;

	int error = content_load(changes, before, HOST_SIDE, MAX_FILE_BYTES, &old.bytes)
			    ?: content_load(changes, after, BOX_SIDE, MAX_FILE_BYTES, &new.bytes);

	if (!error)
		patch_add(patch, &old, &new, style, counts);
	text_free(&old.bytes);
	text_free(&new.bytes);
	return error;
}

const char *item_status(const struct item *item)
{
	const struct change *change = item->change;

	if (item->from)
		return "renamed";
	if (item->folded ? !change->host.mode : !change_git_mode(change->host.mode))
		return "added";
	return (item->folded ? change->mode : change_git_mode(change->mode)) ? "modified"
									     : "removed";
}
