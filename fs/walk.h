/* fs/walk.h - resolving a path, step by step. For the VFS's own files only. */
#pragma once

#include "fs/dentry.h"

enum name_kind { NAME_PLAIN, NAME_DOT, NAME_DOTDOT, NAME_NONE /* as in "/" */ };

/* Fill in the first group, zero the rest, and call walk_start(). */
struct walk {
	struct task *task; /* NULL while the box is set up */
	const struct creds *creds;
	const struct fs_context *context;
	unsigned resolve; /* RESOLVE_* */
	bool empty_ok;	  /* "" names the starting point */

	struct path at;
	struct path root; /* borrowed, from the context or the starting descriptor */
	nanos now;
	unsigned links; /* followed so far */

	/* The component in hand, which names something in `at`, and what comes after it. */
	enum name_kind kind;
	const char *name, *rest;
	size_t length;
	struct text expanded; /* holds them once a link has been followed */
};

static inline struct walk walk_for(struct task *t)
{
	return (struct walk){ .task = t, .creds = task_creds(t), .context = task_fs(t) };
}

void walk_finish(struct walk *walk);
#define scoped_walk scoped(walk_finish)

/* `name` must outlive the walk. */
must_check int walk_start(struct walk *walk, int dirfd, const char *name);
/* Goes on until the last component is in hand, and `at` is a folder that may be searched. */
must_check int walk_to_last(struct walk *walk);
/* A reference to the entry, present or absent, for the plain name in hand. */
must_check int walk_lookup(struct walk *walk, struct dentry **entry);
/* Returns `err`, which is why the walk cannot get past the component in hand. */
int walk_missed(const struct walk *walk, int err);

/* Returned where a link was followed, and its text is still to be walked. */
#define WALK_AGAIN 1

/* Moves onto the component in hand. A trailing slash overrides `follow`. */
must_check int walk_step(struct walk *walk, bool follow);
/* Goes on until `at` is what the whole path names. */
must_check int walk_to_end(struct walk *walk, bool follow);

/* With the last component in hand. */
static inline bool walk_has_slash(const struct walk *walk)
{
	return *walk->rest == '/';
}

/* Makes a node in the folder that the walk is at, if the caller may: for the absent `entry`, or
 * without a name if that is NULL. Fills in the owner, applies the umask, and gives a reference. */
must_check int walk_create(struct walk *walk, struct dentry *entry, struct new_node node,
			   struct inode **made);
