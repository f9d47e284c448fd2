/* host/review/change.h - one path of the workspace, on the host and in the box. */
#pragma once

#include <sys/types.h>

#include "base/screen/mask.h"
#include "store/batch.h"

struct change {
	struct change *parent;
	struct change **children; /* sorted by name */
	size_t child_count;
	char *path; /* from the workspace, which is "" */
	const char *name;

	/* The host's side. A mode of 0 stands for no file, on either side. */
	struct store_stamp host;
	bool host_changed;    /* it is not what the box covered */
	struct timespec seen; /* when the box covered it */

	/* The box's side. */
	mode_t mode;
	off_t size;
	struct timespec mtime;
	struct store_entry *entry; /* NULL if the name comes from the parent's source */
	struct store_node *node;
	char *source; /* the host path that gives its bytes, its target or more names; or NULL */

	bool differs;	     /* in type, permissions or content; not in what a folder holds */
	bool differs_below;  /* in something that a folder holds */
	bool conflict;	     /* it differs, and writing it would undo a change on the host */
	bool same_but_marks; /* no difference, but for times, owner, set-id bits or xattrs */
	bool in_git;	     /* at or under a ".git" */
	bool ignored;	     /* at or under a "__pycache__", or a TEMPORARY_NAME */
	bool waits;	     /* it is applied only together with one that is in conflict */
	bool left_out;	     /* the user has asked for other paths */
	bool partly_read;    /* a snapshot has more at or under it than the tree shows */
	const char *problem; /* why it can never be applied, or NULL */

	/* See screen.h. */
	enum mask mask, source_mask; /* of the host's file at `path`, and at `source` */
	bool keeps_secret;	     /* the box has removed this folder, but a secret stays in it */
	bool secret;		     /* its `problem` is that it touches a secret */

	/* See held.h. */
	char *held;		/* why this path and all under it are held */
	struct change *held_by; /* the change whose `held` keeps this one back, or NULL */
	bool is_git_folder;
	bool dependencies;  /* it is held, and a tree of dependencies that git ignores */
	bool follows_trust; /* it is held only for other held files, and is applied with them */
};

#define change_for_each(child, folder)                                                \
	for (struct change **child##_at = (folder)->children, *child;                 \
	     child##_at && child##_at < (folder)->children + (folder)->child_count && \
	     (child = *child##_at);                                                   \
	     child##_at++)

/* With all below it. */
void change_free(struct change *change);
struct change *change_child(const struct change *folder, const char *name);
/* The change at `path` below `folder`, or NULL. */
struct change *change_find(const struct change *folder, const char *path);
/* The change after `change` in a walk of all, parents first; `descend` false skips its children. */
struct change *change_next(const struct change *change, bool descend);

/* Whether the box reads this from the host under its own path. For a folder, that means that only
 * its entries can differ, and that dropping one of them shows the host's file. */
bool change_in_place(const struct change *change);

/* Keeps back, with `culprit`, what is not yet held at and under `change`. */
void change_hold(struct change *change, struct change *culprit);
/* As git records `mode`: 0100644, 0100755, 0120000, or 0 for what it does not. */
mode_t change_git_mode(mode_t mode);

/* Whether `change` and all under it must not be written, held or not. */
bool change_stays(const struct change *change);
/* Whether anything at or under `change` is to be written. */
bool change_is_due(const struct change *change);
/* At or under `change`. */
bool change_has_conflict(const struct change *change);
/* Files that differ at and under `change`. A folder counts if nothing in it does, and with
 * `git_as_one` so does a whole ".git". */
size_t change_count(const struct change *change, bool git_as_one);

bool time_after(struct timespec a, struct timespec b);
bool time_equal(struct timespec a, struct timespec b);
/* Whether the host has another file than `covers` shows. A folder's content does not count. */
bool stamp_outdated(const struct store_stamp *covers, const struct store_stamp *host);
/* Whether a node has the owner and mode that the box would see on the host's file. */
bool node_marks_match(const struct store_node *node, const struct stat *host);

/* The permissions that leave a box. */
#define APPLIED_BITS 01777
