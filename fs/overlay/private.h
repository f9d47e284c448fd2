/* fs/overlay/private.h - what the overlay's own files share.
 *
 * An inode starts with only a lower file, or with only a node of the store. Copy-up adds a node to
 * the same inode, so open files, locks and cached names carry on. It takes two steps: metadata for
 * any change, and content only for a change to that. */
#pragma once

#include "base/loop.h"
#include "fs/file.h"
#include "fs/overlay/lower.h"

struct overlay {
	struct filesystem fs;
	const struct boot *boot;
	struct store *store; /* NULL once closed */
	struct lower_layer lower;
	struct map aliases;
	struct map hard_linked; /* inodes without a node, by their number on the host */
	struct timer flush_timer;
};

struct overlay_inode {
	struct inode vfs;
	struct store_node *node; /* held; NULL before copy-up */
	struct lower *lower;	 /* what it shows of the view: entries, content or all; or NULL */

	/* Before copy-up. */
	struct list aliases;
	struct map_link by_host_ino;
	bool hard_linked;
	uint32_t removed_links;

	unsigned opens;
	bool blocks_known;
	uint64_t map_id; /* of the node's own file */
	bool map_frozen; /* `map_id` was given while that was the base's */

	/* See live.h. */
	bool mapped_writable;
	struct timespec yielded; /* the host folder's ctime at the last folder_yield() */
	unsigned followers;	 /* watches that need the host's events in this folder */
	int host_watch;		 /* or 0 */
	uint64_t watched_ino;
	struct map_link by_host_watch;
};

/* A name under which an inode without a node was found: where copy-up must put it. */
struct alias {
	struct overlay_inode *inode;
	struct overlay_inode *folder; /* referenced */
	struct lower *lower;	      /* referenced; has the name */
	struct list link;
	struct map_link by_name;
};

static inline struct overlay_inode *overlay_inode(struct inode *inode)
{
	return container_of(inode, struct overlay_inode, vfs);
}

static inline struct overlay *overlay_of(const struct overlay_inode *inode)
{
	return container_of(inode->vfs.fs, struct overlay, fs);
}

static inline struct store *store_of(const struct overlay_inode *inode)
{
	return overlay_of(inode)->store;
}

static inline bool has_lower_content(const struct overlay_inode *inode)
{
	return !inode->node || inode->node->content == STORE_LOWER;
}

static inline int compare_times(struct timespec a, struct timespec b)
{
	if (a.tv_sec != b.tv_sec)
		return a.tv_sec < b.tv_sec ? -1 : 1;
	return (int)(a.tv_nsec - b.tv_nsec);
}

extern const struct inode_ops overlay_inode_ops;

/* inode.c. The first two give a reference; `folder` is NULL for the root. */
struct overlay_inode *inode_of_node(struct overlay *overlay, struct store_node *node,
				    const struct overlay_inode *folder);
struct overlay_inode *inode_of_lower(struct overlay_inode *folder, struct lower *lower);
struct alias *alias_find(const struct overlay_inode *folder, const char *name);
void alias_remove(struct alias *alias);
void inode_forget_host_ino(struct overlay_inode *inode);
/* Takes over the reference to `lower`, which may be NULL. */
void inode_set_lower(struct overlay_inode *inode, struct lower *lower);
/* Makes a file that has just lost its only entry show the host's of that name again. */
void inode_return_to_lower(struct overlay_inode *inode, struct overlay_inode *folder,
			   struct lower *lower);
/* Catches up with the host, if it is time to. */
must_check int inode_revalidate(struct overlay_inode *inode);
/* Works `vfs.attr` out again. */
void inode_update(struct overlay_inode *inode);
void inode_modified(struct overlay_inode *inode);
uint64_t node_ino(const struct store_node *node);
/* How to store a uid or gid, if `user_id` is that of the box's user. */
uint32_t owner_to_store(uint32_t id, uint32_t user_id, bool users_place);
int overlay_refresh(struct task *t, struct inode *vfs);
int overlay_set_attr(struct task *t, struct inode *vfs, unsigned fields, const struct attr *to);
const struct xattrs *overlay_xattrs(struct inode *vfs);
int overlay_set_xattrs(struct inode *vfs, const struct xattrs *xattrs);
int overlay_read_link(struct task *t, struct inode *vfs, struct text *target);
void overlay_release(struct inode *vfs);

/* copy_up.c. Each does nothing if there is no need. */
must_check int copy_up(struct overlay_inode *inode, enum store_intent intent);
/* Also copies the first `length` bytes of a regular file; the rest is lost. */
must_check int copy_up_content(struct overlay_inode *inode, off_t length);
/* For a node that is about to be touched: makes the attributes that it shows its own. */
void own_attributes(struct overlay_inode *inode);
/* Gives `node` one more of its origin's hard links. */
must_check int copy_up_link(struct store_node *node, struct overlay_inode *folder,
			    const struct lower *name);

#define WHOLE_FILE INT64_MAX

/* folder.c */
int overlay_lookup(struct task *t, struct inode *dir, const char *name, struct inode **found);
void overlay_peek(struct inode *dir, struct peek *peeks, size_t count);
int overlay_list(struct task *t, struct inode *dir, struct listing *listing);
int overlay_create(struct task *t, struct inode *dir, const char *name, const struct new_node *what,
		   struct inode **made);
int overlay_link(struct task *t, struct inode *dir, const char *name, struct inode *vfs);
int overlay_remove(struct task *t, struct inode *dir, const char *name, struct inode *vfs);
int overlay_rename(struct task *t, const struct rename_end *from, const struct rename_end *to,
		   unsigned flags);

/* meet.c. Call the first before any inode is made. */
void meet_view(struct overlay *overlay);
/* Like a mount, a read-only graft outside the workspace covers what the box has there. */
bool entry_under_read_only(const struct overlay_inode *folder, const struct store_entry *entry);

/* file.c */
void overlay_prepare(struct inode *vfs);
int overlay_open(struct task *t, struct inode *vfs, struct file *file);
