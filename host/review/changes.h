/* host/review/changes.h - the workspace as a box sees it, beside the workspace on the host.
 *
 * The tree has every path at which the store has a say, with renamed and removed folders spelled
 * out file by file, so nothing that uses it knows about renames. The store is hostile: the only
 * host files read on its word lie beneath the workspace. Paths are shorter than PATH_MAX, and that
 * bounds every recursion over the tree. */
#pragma once

#include "host/box/box.h"
#include "host/review/beneath.h"
#include "host/review/change.h"

/* New commits, in columns. The strings are the box's word. */
struct commits {
	struct names repositories, ids, authors, subjects;
};

struct changes {
	const struct box *box;
	struct store *store;
	struct store_base base;
	bool partial; /* see changes_open_lazily() */
	struct bases *bases;
	struct beneath workspace;
	struct change *root; /* NULL until changes_scan() has succeeded */

	struct commits commits; /* found by held_judge() */

	/* A folder whose content is not known in full. Applying around it could remove files that
	 * it needs. */
	struct change *unread;

	struct names own_folders; /* Turret's, where they lie in the workspace; no box sees them */
	struct map borrowed;	  /* host paths that the box shows under another name */
	struct store_entry *git_entry; /* of the box's `git_folder`, or NULL */
	struct era *eras;	       /* see screen.c for these three */
	size_t era_count;
	struct names kept_secrets;
	bool unscreened;    /* the store is not a box's, but holds the host's own files */
	bool is_no_project; /* the workspace may be any folder, and is not searched whole */
	bool hidden_links;  /* a changed file has names that the store does not list */
};

/* Opens the store. Whatever the result, changes_close() must follow. */
must_check int changes_open(struct changes *changes, const struct box *box, int store_fd,
			    bool writable);
/* The same, but of a snapshot that the store stands on, the tree will have only what the box has
 * changed and what the caller has fetched. Such a tree may be counted and tidied, not applied. */
must_check int changes_open_lazily(struct changes *changes, const struct box *box, int store_fd,
				   bool writable);
/* The same for a writable store that is not the box's own, and stands on nothing. */
must_check int changes_open_other(struct changes *changes, const struct box *box, int store_fd);
/* Builds the tree. The box must have a workspace. */
must_check int changes_scan(struct changes *changes);
int changes_close(struct changes *changes);

/* Whether the box shows the host's `path` under another name. */
bool changes_borrow(const struct changes *changes, const char *path);
