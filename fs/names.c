/* fs/names.c - making, removing and moving names. Checks come in Linux's order. */
#include <stdio.h>
#include <unistd.h>

#include "fs/audit.h"
#include "fs/notify.h"
#include "fs/walk.h"

static struct inode *folder_of(const struct walk *walk)
{
	return walk->at.dentry->inode;
}

/* Borrowed. */
#define path_in(walk, entry) (&(struct path){ (walk)->at.mount, entry })

static int walk_to_parent(struct walk *walk, int dirfd, const char *name)
{
	int err = walk_start(walk, dirfd, name);

	return err ? err : walk_to_last(walk);
}

static int may_change_folder(const struct walk *walk)
{
	return inode_permission(walk->creds, folder_of(walk), W_OK | X_OK);
}

/* Finds the entry for a name that is about to be made. */
static int walk_to_new_name(struct walk *walk, int dirfd, const char *name, bool folder,
			    struct dentry **entry)
{
	int err = walk_to_parent(walk, dirfd, name);

	if (err)
		return err;
	if (walk->kind != NAME_PLAIN)
		return -EEXIST;
	err = walk_lookup(walk, entry);
	if (err)
		return err;
	if ((*entry)->inode)
		return -EEXIST;
	if (walk_has_slash(walk) && !folder)
		return -ENOENT;
	return folder_of(walk)->read_only ? -EROFS : 0;
}

static void set_owner_and_mode(const struct walk *walk, struct new_node *node)
{
	const struct attr *dir = &folder_of(walk)->attr;
	const struct creds *creds = walk->creds;

	node->uid = creds->uid.fs;
	node->gid = creds->gid.fs;
	if (dir->mode & S_ISGID) {
		node->gid = dir->gid;
		if (S_ISDIR(node->mode))
			node->mode |= S_ISGID;
		else if ((node->mode & S_IXGRP) && !creds_in_group(creds, dir->gid) &&
			 !creds_capable(creds, CAP_FSETID))
			node->mode &= ~S_ISGID;
	}
	if (!S_ISLNK(node->mode))
		node->mode &= ~walk->context->umask;
}

/* Character device 0:0 is a whiteout, which anybody may make. */
static bool is_device(const struct new_node *node)
{
	return S_ISBLK(node->mode) || (S_ISCHR(node->mode) && node->rdev);
}

int walk_create(struct walk *walk, struct dentry *entry, struct new_node node, struct inode **made)
{
	struct inode *dir = folder_of(walk);
	int err = may_change_folder(walk);

	if (err)
		return err;
	if (is_device(&node) && !creds_capable(walk->creds, CAP_MKNOD))
		return -EPERM;
	if (!dir->ops->create)
		return !entry ? -EOPNOTSUPP : S_ISREG(node.mode) ? -EACCES : -EPERM;
	set_owner_and_mode(walk, &node);
	err = dir->ops->create(walk->task, dir, entry ? entry->name : NULL, &node, made);
	if (!entry)
		return err;
	if (err)
		return dentry_refuted(entry, err);
	dentry_created(entry, *made);
	notify_created(entry, false);
	audit_created(walk->task, path_in(walk, entry), node.target);
	return 0;
}

static int make_node(struct task *t, int dirfd, const char *name, struct new_node node,
		     struct path *made)
{
	scoped_walk struct walk walk = walk_for(t);
	scoped_dentry struct dentry *entry = NULL;
	struct inode *inode;
	int err = walk_to_new_name(&walk, dirfd, name, S_ISDIR(node.mode), &entry);

	if (!err)
		err = walk_create(&walk, entry, node, &inode);
	if (err)
		return err;
	inode_put(inode);
	if (made)
		*made = (struct path){ walk.at.mount, take(entry) };
	return 0;
}

int vfs_mknod(struct task *t, int dirfd, const char *name, mode_t mode, dev_t rdev,
	      struct path *made)
{
	struct new_node node = { .mode = mode, .rdev = S_ISCHR(mode) || S_ISBLK(mode) ? rdev : 0 };

	return make_node(t, dirfd, name, node, made);
}

int vfs_symlink(struct task *t, const char *target, int dirfd, const char *name)
{
	struct new_node node = { .mode = S_IFLNK | ACCESSPERMS, .target = target };

	return *target ? make_node(t, dirfd, name, node, NULL) : -ENOENT;
}

int vfs_link(struct task *t, const struct path *old, int dirfd, const char *name)
{
	scoped_walk struct walk walk = walk_for(t);
	scoped_dentry struct dentry *entry = NULL;
	struct inode *inode = path_inode(old);
	int err = walk_to_new_name(&walk, dirfd, name, false, &entry);

	if (err)
		return err;
	/* A read-only part of a tree stands for a mount of its own, so programs copy instead. */
	if (old->mount != walk.at.mount || inode->read_only)
		return -EXDEV;
	err = may_change_folder(&walk);
	if (err)
		return err;

	struct inode *dir = folder_of(&walk);

	if (!dir->ops->link || S_ISDIR(inode->attr.mode))
		return -EPERM;
	if (!inode->attr.nlink && !inode->linkable)
		return -ENOENT;
	err = dir->ops->link(t, dir, entry->name, inode);
	if (err)
		return dentry_refuted(entry, err);
	inode->linkable = false;
	dentry_created(entry, inode);
	notify_created(entry, true);
	audit_linked(t, path_in(&walk, entry), old);
	return 0;
}

/* Finds the entry for the name in hand, which must exist and is about to go. */
static int lookup_victim(struct walk *walk, struct dentry **entry)
{
	int err = folder_of(walk)->read_only ? -EROFS : walk_lookup(walk, entry);

	return !err && !(*entry)->inode ? walk_missed(walk, -ENOENT) : err;
}

static int may_remove(const struct walk *walk, const struct dentry *entry, bool as_folder)
{
	const struct attr *dir = &folder_of(walk)->attr;
	int err = may_change_folder(walk);

	if (err)
		return err;
	if ((dir->mode & S_ISVTX) && dir->uid != walk->creds->uid.fs &&
	    !inode_owned(walk->creds, entry->inode))
		return -EPERM;
	if (dentry_is_folder(entry) != as_folder)
		return as_folder ? -ENOTDIR : -EISDIR;
	return entry->inode->read_only ? -EROFS : 0;
}

static int remove_name(struct walk *walk, bool as_folder)
{
	scoped_dentry struct dentry *entry = NULL;
	struct inode *dir = folder_of(walk);
	int err = lookup_victim(walk, &entry);

	if (err)
		return err;
	if (!as_folder && walk_has_slash(walk))
		return dentry_is_folder(entry) ? -EISDIR : -ENOTDIR;
	err = may_remove(walk, entry, as_folder);
	if (err)
		return err;
	if (!dir->ops->remove)
		return -EPERM;
	if (entry->mounted)
		return -EBUSY;
	err = dir->ops->remove(walk->task, dir, entry->name, entry->inode);
	if (err)
		return dentry_refuted(entry, err);
	dentry_removed(entry);
	notify_removed(entry);
	audit_removed(walk->task, path_in(walk, entry));
	return 0;
}

int vfs_unlink(struct task *t, int dirfd, const char *name)
{
	scoped_walk struct walk walk = walk_for(t);
	int err = walk_to_parent(&walk, dirfd, name);

	if (err)
		return err;
	return walk.kind == NAME_PLAIN ? remove_name(&walk, false) : -EISDIR;
}

int vfs_rmdir(struct task *t, int dirfd, const char *name)
{
	static const int refusal[] = {
		[NAME_DOT] = -EINVAL,
		[NAME_DOTDOT] = -ENOTEMPTY,
		[NAME_NONE] = -EBUSY,
	};
	scoped_walk struct walk walk = walk_for(t);
	int err = walk_to_parent(&walk, dirfd, name);

	if (err)
		return err;
	return walk.kind == NAME_PLAIN ? remove_name(&walk, true) : refusal[walk.kind];
}

struct rename_side {
	struct walk walk; /* at the folder */
	struct dentry *entry;
};

static void rename_side_finish(struct rename_side *side)
{
	dentry_put(side->entry);
	walk_finish(&side->walk);
}

static int lookup_sides(struct rename_side *from, struct rename_side *to, unsigned flags)
{
	if (from->walk.at.mount != to->walk.at.mount)
		return -EXDEV;
	if (from->walk.kind != NAME_PLAIN)
		return -EBUSY;
	if (to->walk.kind != NAME_PLAIN)
		return flags & RENAME_NOREPLACE ? -EEXIST : -EBUSY;

	int err = lookup_victim(&from->walk, &from->entry);

	if (!err)
		err = walk_lookup(&to->walk, &to->entry);
	if (err)
		return err;
	if (to->entry->inode)
		return flags & RENAME_NOREPLACE ? -EEXIST : 0;
	return flags & RENAME_EXCHANGE ? -ENOENT : 0;
}

/* By inode, since a rename on the host can leave a folder with two entries for a while. */
static bool contains(const struct dentry *folder, const struct dentry *entry)
{
	if (!dentry_is_folder(folder))
		return false;
	do
		entry = entry->parent;
	while (entry && entry->inode != folder->inode);
	return entry;
}

static int check_shape(const struct rename_side *from, const struct rename_side *to, bool exchange)
{
	if (walk_has_slash(&from->walk) && !dentry_is_folder(from->entry))
		return -ENOTDIR;
	if (walk_has_slash(&to->walk) && !dentry_is_folder(exchange ? to->entry : from->entry))
		return -ENOTDIR;
	if (contains(from->entry, to->entry))
		return -EINVAL;
	if (contains(to->entry, from->entry))
		return exchange ? -EINVAL : -ENOTEMPTY;
	return 0;
}

/* A folder that gets another parent has its ".." rewritten. */
static int may_move(const struct rename_side *side, const struct rename_side *other)
{
	if (!dentry_is_folder(side->entry) || folder_of(&side->walk) == folder_of(&other->walk))
		return 0;
	return inode_permission(side->walk.creds, side->entry->inode, W_OK);
}

static int may_rename(const struct rename_side *from, const struct rename_side *to, bool exchange)
{
	int err = may_remove(&from->walk, from->entry, dentry_is_folder(from->entry));

	if (err)
		return err;
	if (to->entry->inode)
		err = may_remove(&to->walk, to->entry,
				 dentry_is_folder(exchange ? to->entry : from->entry));
	else
		err = may_change_folder(&to->walk);
	if (err)
		return err;
	if (!folder_of(&from->walk)->ops->rename)
		return -EPERM;
	err = may_move(from, to);
	if (!err && exchange)
		err = may_move(to, from);
	return !err && (from->entry->mounted || to->entry->mounted) ? -EBUSY : err;
}

static struct rename_end end_of(const struct rename_side *side)
{
	return (struct rename_end){ folder_of(&side->walk), side->entry->name, side->entry->inode };
}

int vfs_rename(struct task *t, int old_dirfd, const char *old_name, int new_dirfd,
	       const char *new_name, unsigned flags)
{
	scoped(rename_side_finish) struct rename_side from = { .walk = walk_for(t) };
	scoped(rename_side_finish) struct rename_side to = { .walk = walk_for(t) };
	bool exchange = flags & RENAME_EXCHANGE;
	int err = walk_to_parent(&from.walk, old_dirfd, old_name);

	if (!err)
		err = walk_to_parent(&to.walk, new_dirfd, new_name);
	if (!err)
		err = lookup_sides(&from, &to, flags);
	if (!err)
		err = check_shape(&from, &to, exchange);
	if (err || from.entry->inode == to.entry->inode)
		return err;
	err = may_rename(&from, &to, exchange);
	if (err)
		return err;

	struct rename_end source = end_of(&from), destination = end_of(&to);

	err = source.dir->ops->rename(t, &source, &destination, flags);
	if (err)
		return dentry_refuted(from.entry, dentry_refuted(to.entry, err));
	notify_renamed(from.entry, to.entry, exchange);
	audit_renamed(t, path_in(&from.walk, from.entry), path_in(&to.walk, to.entry), exchange);
	dentry_renamed(from.entry, to.entry, exchange);
	return 0;
}
