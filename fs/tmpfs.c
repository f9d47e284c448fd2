/* fs/tmpfs.c - a filesystem in memory: its folders, links and special nodes.
 * Regular files are fs/memfile.c's. A name holds a reference to its inode, and a folder is empty
 * by the time it goes, so freeing never recurses. */
#include <dirent.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "base/map.h"
#include "fs/memfile.h"
#include "fs/xattr.h"

#define MAX_NAMES  bounded(131072, 1024)
#define ENTRY_SIZE 20 /* what a name adds to its folder's size, as on Linux */

struct tmpfs {
	struct filesystem fs;
	uint64_t last_ino;
	size_t names;
};

struct node {
	struct inode inode;
	struct map entries; /* of a folder */
	char *target;	    /* of a symbolic link */
};

struct entry {
	struct map_link link;
	struct inode *inode;
	char name[];
};

static const struct inode_ops node_ops;

static struct tmpfs *tmpfs_of(struct filesystem *fs)
{
	return container_of(fs, struct tmpfs, fs);
}

static struct node *node_of(struct inode *inode)
{
	return container_of(inode, struct node, inode);
}

static uint64_t hash_name(const struct inode *dir, const char *name)
{
	return hash_bytes(name, strlen(name), dir->attr.ino);
}

static struct entry *find_entry(struct inode *dir, const char *name)
{
	map_for_each_match(entry, &node_of(dir)->entries, hash_name(dir, name), struct entry,
			   link) {
		if (!strcmp(entry->name, name))
			return entry;
	}
	return NULL;
}

/* Accounts for a name that was added (1) or removed (-1). */
static void count_name(struct inode *dir, struct inode *inode, int change)
{
	tmpfs_of(dir->fs)->names += change;
	dir->attr.size += (off_t)change * ENTRY_SIZE;
	dir->attr.mtime = dir->attr.ctime = inode->attr.ctime = file_time_now();
	if (S_ISDIR(inode->attr.mode))
		dir->attr.nlink += change;
	inode->attr.nlink += change;
}

static void add_name(struct inode *dir, const char *name, struct inode *inode)
{
	size_t size = strlen(name) + 1;
	struct entry *entry = alloc_bytes(sizeof(*entry) + size);

	entry->inode = inode_get(inode);
	memcpy(entry->name, name, size);
	map_insert(&node_of(dir)->entries, &entry->link, hash_name(dir, name));
	count_name(dir, inode, 1);
}

static void remove_name(struct inode *dir, const char *name)
{
	struct entry *entry = find_entry(dir, name);

	map_remove(&node_of(dir)->entries, &entry->link);
	count_name(dir, entry->inode, -1);
	inode_put(entry->inode);
	free(entry);
}

static struct inode *node_new(struct filesystem *fs, const struct new_node *wanted)
{
	struct node *node = alloc(struct node);

	inode_init(&node->inode, fs, &node_ops);
	if (wanted->target) {
		node->target = string_copy(wanted->target);
		node->inode.attr.size = (off_t)strlen(wanted->target);
	} else if (S_ISDIR(wanted->mode)) {
		node->inode.attr.size = 2L * ENTRY_SIZE;
		node->inode.attr.nlink = 1; /* for its "." */
	}
	return &node->inode;
}

static struct inode *inode_new(struct filesystem *fs, const struct new_node *wanted)
{
	struct inode *inode = S_ISREG(wanted->mode) ? memfile_new(fs) : node_new(fs, wanted);
	struct attr *attr = &inode->attr;

	attr->ino = ++tmpfs_of(fs)->last_ino;
	attr->mode = wanted->mode;
	attr->uid = wanted->uid;
	attr->gid = wanted->gid;
	attr->rdev = wanted->rdev;
	attr->atime = attr->mtime = attr->ctime = file_time_now();
	return inode;
}

static int tmpfs_lookup(struct task *t, struct inode *dir, const char *name, struct inode **found)
{
	const struct entry *entry = find_entry(dir, name);

	if (!entry)
		return -ENOENT;
	*found = inode_get(entry->inode);
	return 0;
}

static int tmpfs_list(struct task *t, struct inode *dir, struct listing *listing)
{
	map_for_each(entry, &node_of(dir)->entries, struct entry, link) {
		const struct attr *attr = &entry->inode->attr;

		listing_add(listing, entry->name, attr->ino, IFTODT(attr->mode));
	}
	return 0;
}

static int tmpfs_set_attr(struct task *t, struct inode *inode, unsigned fields,
			  const struct attr *to)
{
	inode_store_attr(inode, fields, to);
	return 0;
}

static int tmpfs_create(struct task *t, struct inode *dir, const char *name,
			const struct new_node *node, struct inode **made)
{
	if (tmpfs_of(dir->fs)->names >= MAX_NAMES)
		return -ENOSPC;
	*made = inode_new(dir->fs, node);
	if (name)
		add_name(dir, name, *made);
	return 0;
}

static int tmpfs_link(struct task *t, struct inode *dir, const char *name, struct inode *inode)
{
	if (tmpfs_of(dir->fs)->names >= MAX_NAMES)
		return -ENOSPC;
	add_name(dir, name, inode);
	return 0;
}

static int tmpfs_remove(struct task *t, struct inode *dir, const char *name, struct inode *inode)
{
	if (S_ISDIR(inode->attr.mode)) {
		if (node_of(inode)->entries.count)
			return -ENOTEMPTY;
		inode->attr.nlink--;
	}
	remove_name(dir, name);
	return 0;
}

static int tmpfs_rename(struct task *t, const struct rename_end *from, const struct rename_end *to,
			unsigned flags)
{
	const bool exchange = flags & RENAME_EXCHANGE;

	if (exchange) {
		remove_name(to->dir, to->name);
	} else if (to->inode) {
		int err = tmpfs_remove(t, to->dir, to->name, to->inode);

		if (err)
			return err;
	}
	remove_name(from->dir, from->name);
	add_name(to->dir, to->name, from->inode);
	if (exchange)
		add_name(from->dir, from->name, to->inode);
	return 0;
}

static int tmpfs_read_link(struct task *t, struct inode *inode, struct text *target)
{
	text_add_string(target, node_of(inode)->target);
	return 0;
}

static int tmpfs_sync(struct task *t, struct inode *inode)
{
	return 0; /* there is no disk behind it */
}

static void tmpfs_release(struct inode *inode)
{
	struct node *node = node_of(inode);

	map_destroy(&node->entries);
	free(node->target);
	free(node);
}

static const struct inode_ops node_ops = {
	.lookup = tmpfs_lookup,
	.list = tmpfs_list,
	.set_attr = tmpfs_set_attr,
	.xattrs = memory_xattrs,
	.set_xattrs = memory_set_xattrs,
	.create = tmpfs_create,
	.link = tmpfs_link,
	.remove = tmpfs_remove,
	.rename = tmpfs_rename,
	.read_link = tmpfs_read_link,
	.sync = tmpfs_sync,
	.release = tmpfs_release,
};

static int tmpfs_statfs(struct filesystem *fs, struct statfs *out)
{
	out->f_files = MAX_NAMES;
	out->f_ffree = MAX_NAMES - tmpfs_of(fs)->names;
	return memfile_statfs(fs, out);
}

struct filesystem *tmpfs_new(mode_t mode)
{
	struct filesystem *fs = &alloc(struct tmpfs)->fs;

	fs->type = "tmpfs";
	fs->magic = TMPFS_MAGIC;
	fs->dev = filesystem_new_dev();
	fs->lookup_lifetime = NEVER;
	fs->statfs = tmpfs_statfs;
	fs->root = inode_new(fs, &(struct new_node){ .mode = S_IFDIR | (mode & ALLPERMS) });
	fs->root->attr.nlink++; /* its ".." stands in for a name */
	return fs;
}

struct inode *tmpfs_add(struct inode *dir, const char *name, const struct new_node *node)
{
	struct inode *inode = inode_new(dir->fs, node);

	add_name(dir, name, inode);
	inode_put(inode);
	return inode;
}
