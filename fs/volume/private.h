/* fs/volume/private.h - what the files of this folder share. */
#pragma once

#include "base/container.h"
#include "base/map.h"
#include "fs/file.h"
#include "fs/volume/volume.h"
#include "store/fd_cache.h"

struct volume {
	struct filesystem fs;
	struct volume_options options;
	dev_t host_dev;
	struct map nodes;
};

/* One file of the host's. The host side knows files only by their paths, so a node keeps the names
 * that have led to it. A folder has one, and the root and a removed file have none. */
struct node {
	struct inode vfs;
	struct map_link by_identity;
	bool indexed;
	dev_t host_dev;
	ino_t host_ino;
	struct list names; /* the latest first */
	size_t name_count;

	struct cached_fd folder_fd;
	int read_fd, write_fd, append_fd; /* only while a guest has it open; else -1 */
	unsigned opens;
	bool written;
	uint64_t map_id; /* 0 until it is mapped, and again after a change */
};

struct node_name {
	struct list link;
	struct node *folder; /* counted */
	char text[];
};

extern const struct inode_ops volume_inode_ops;

static inline struct node *node_of(struct inode *inode)
{
	return container_of(inode, struct node, vfs);
}

static inline struct volume *volume_of(const struct node *node)
{
	return container_of(node->vfs.fs, struct volume, fs);
}

static inline bool node_is_root(const struct node *node)
{
	return &node->vfs == node->vfs.fs->root;
}

/* node.c */

/* A reference to the node for the file that `status` describes. */
struct node *node_get(struct volume *volume, const struct stat *status);
bool node_is(const struct node *node, const struct stat *status);
/* Takes the attributes, and the identity too. */
void node_update(struct node *node, const struct stat *status);
/* False if that would put a folder inside itself, as renames on the host can make it seem. */
bool node_add_name(struct node *node, struct node *folder, const char *text);
void node_drop_name(struct node *node, const struct node *folder, const char *text);
/* The name is gone from the host too. */
void node_unlinked(struct node *node, const struct node *folder, const char *text);
void node_release(struct inode *inode);
/* Of `name` in the folder `node`, or with NULL of `node` itself. */
must_check int node_path(const struct node *node, const char *name, char path[PATH_MAX]);
/* Fills in a request's type, mount and path. */
must_check int node_address(const struct node *node, const char *name, enum container_ask type,
			    struct container_request *request);

/* look.c. Each returns 0 or a descriptor, or a negative errno. */

/* The caller closes it. */
must_check int volume_ask_open(const struct node *node, const char *name, int flags);
must_check int volume_stat_name(struct node *folder, const char *name, struct stat *status);
must_check int volume_stat(struct node *node, struct stat *status);
/* An O_PATH descriptor, which the caller closes. */
must_check int volume_find_name(struct node *folder, const char *name);

/* folder.c */
int volume_lookup(struct task *t, struct inode *dir, const char *name, struct inode **found);
int volume_list(struct task *t, struct inode *dir, struct listing *listing);
int volume_create(struct task *t, struct inode *dir, const char *name,
		  const struct new_node *wanted, struct inode **made);
int volume_link(struct task *t, struct inode *dir, const char *name, struct inode *inode);
int volume_remove(struct task *t, struct inode *dir, const char *name, struct inode *inode);
int volume_rename(struct task *t, const struct rename_end *from, const struct rename_end *to,
		  unsigned flags);

/* file.c */
int volume_open(struct task *t, struct inode *inode, struct file *file);
/* Before a name goes: gets what an open file could need later, and not ask for then. */
void volume_hold_open(struct node *node);
