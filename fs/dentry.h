/* fs/dentry.h - names and mounts as the VFS keeps them. For the VFS's own files only. */
#pragma once

#include "base/map.h"
#include "fs/vfs.h"

/* One name in one folder. There is at most one in the cache for each, and one that is in use
 * follows its file through renames. */
struct dentry {
	struct map_link link;  /* in the cache, by parent and name */
	struct dentry *parent; /* counted; NULL for a root */
	struct inode *inode;   /* counted; NULL if the name is known to be absent */
	struct dentry *recent; /* the cached child that was found last */
	char *name;
	nanos expires;	       /* see cache_time() */
	struct mount *mounted; /* the first of the mounts on this folder */
	unsigned refs;	       /* users, mounts and children; the cache does not count */
	unsigned length;
	bool cached;
	bool used;    /* since pruning last came by */
	bool removed; /* the name is gone, or is another file's now */
	struct list idle, sibling, children;
	char first_name[]; /* `name` until a rename */
};

/* Nothing unmounts, so a mount lasts as long as the box. */
struct mount {
	int id;
	struct dentry *root;
	struct path point;	 /* empty for the root of a table */
	struct mount *next_here; /* on the same dentry, reached through another parent */
	struct list link;	 /* in its table */
};

struct mount_table {
	struct list mounts;
};

extern nanos cache_time_ahead;

/* The clock that entries expire by: cheap, and right to a few milliseconds. */
static inline nanos cache_time(void)
{
	return clock_now(CLOCK_MONOTONIC_COARSE) + cache_time_ahead;
}

/* Ends the trust in every entry whose filesystem has no longer a `lookup_lifetime` than this. */
static inline void dentries_expire(nanos lifetime)
{
	cache_time_ahead += lifetime;
}

static inline struct dentry *dentry_get(struct dentry *dentry)
{
	dentry->refs++;
	return dentry;
}

void dentry_release(struct dentry *dentry);

static inline void dentry_put(struct dentry *dentry)
{
	if (dentry && !--dentry->refs)
		dentry_release(dentry);
}

static inline void dentry_put_scoped(struct dentry **dentry)
{
	dentry_put(*dentry);
}
#define scoped_dentry scoped(dentry_put_scoped)

static inline bool dentry_is_folder(const struct dentry *dentry)
{
	return dentry->inode && S_ISDIR(dentry->inode->attr.mode);
}

/* An entry that no lookup finds. It takes references of its own; `parent` may be NULL. */
struct dentry *dentry_new_uncached(struct dentry *parent, const char *name, struct inode *inode);

/* Each gives a reference to the entry for a name, which need not end with a NUL. The first looks
 * only in the cache and gives NULL on a miss; the second asks the filesystem. */
struct dentry *dentry_find(struct dentry *parent, const char *name, size_t length, nanos now);
must_check int dentry_fetch(struct task *t, struct dentry *parent, const char *name, size_t length,
			    struct dentry **found);

/* These record a change that the filesystem has made. The caller holds each entry once. */
/* Returns `err`, which the filesystem gave about this name. If it says that somebody outside has
 * made or removed the name, the entry is no longer trusted. */
int dentry_refuted(struct dentry *dentry, int err);
void dentry_created(struct dentry *absent, struct inode *inode);
void dentry_removed(struct dentry *dentry);
void dentry_renamed(struct dentry *from, struct dentry *to, bool exchange);

bool path_is_anonymous(const struct path *path);
/* Moves `path` to the root of whatever is mounted on it. */
void path_enter_mounts(struct path *path);
/* Moves `path` to its parent, out of mounts but not above `root`. */
void path_go_up(struct path *path, const struct path *root);

static inline bool path_equal(const struct path *a, const struct path *b)
{
	return a->dentry == b->dentry && a->mount == b->mount;
}
