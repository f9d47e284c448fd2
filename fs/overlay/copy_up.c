/* fs/overlay/copy_up.c - bringing a file of the view into the store.
 * Each step leaves the tree looking as it did, so a failure or a crash between two does no harm.
 * Recursion follows lower folders, and so is bounded by PATH_MAX. Host syscalls: none. */
#include "base/alloc.h"
#include "fs/overlay/private.h"

/* What `inode` shows, as the store keeps it. */
static void take_attributes(const struct overlay_inode *inode, struct store_attr *stored)
{
	const struct attr *attr = &inode->vfs.attr;

	stored->ino = attr->ino;
	stored->mode = attr->mode;
	stored->uid = lower_uid_mapped(inode->lower) ? STORE_BOX_USER : attr->uid;
	stored->gid = lower_gid_mapped(inode->lower) ? STORE_BOX_USER : attr->gid;
	stored->atime = attr->atime;
	stored->mtime = attr->mtime;
	stored->ctime = attr->ctime;
}

void own_attributes(struct overlay_inode *inode)
{
	struct store_attr *stored = &inode->node->attr;

	if (stored->scaffold && inode->lower)
		take_attributes(inode, stored);
	stored->scaffold = false;
}

/* The store is prepared. */
static void add_name(struct store_node *node, struct overlay_inode *folder,
		     const struct lower *name)
{
	struct store *store = store_of(folder);
	struct store_stamp stamp = lower_stamp(name);

	store_set(store, folder->node, name->name, node, &stamp);
	if (node->attr.lower_links) {
		node->attr.lower_links--;
		store_touch(store, node);
	}
}

int copy_up_link(struct store_node *node, struct overlay_inode *folder, const struct lower *name)
{
	int err = copy_up(folder, STORE_SHRINK) ?: store_prepare(store_of(folder), STORE_SHRINK);

	if (!err)
		add_name(node, folder, name);
	return err;
}

static void add_node(struct overlay_inode *inode)
{
	struct store *store = store_of(inode);
	struct lower *lower = inode->lower;
	bool is_folder = S_ISDIR(lower->stat.st_mode);
	struct store_attr attr = { .scaffold = is_folder };
	struct store_stamp stamp = lower_stamp(lower);
	scoped_free char *path = lower_path(lower);

	inode_update(inode);
	take_attributes(inode, &attr);
	if (!is_folder && lower->stat.st_nlink > 1)
		attr.lower_links = inode->vfs.attr.nlink;
	inode->node = store_create(store, &attr, S_ISLNK(attr.mode) ? lower->target : NULL);
	inode->node->user = inode;
	store_set_origin(store, inode->node, path, &stamp);
	inode_forget_host_ino(inode);
	if (!is_folder && !S_ISREG(attr.mode))
		inode_set_lower(inode, NULL);
}

/* Brings in the folders that the inode's names are in. */
static int copy_up_folders(struct overlay_inode *inode, enum store_intent intent)
{
	bool is_folder = S_ISDIR(inode->vfs.attr.mode);

	if (is_folder && list_empty(&inode->aliases))
		return -ENOENT;
	list_for_each(alias, &inode->aliases, struct alias, link) {
		int err = copy_up(alias->folder, intent);

		if (err)
			return err;
		if (is_folder && !store_fits(alias->folder->node, NULL))
			return -ENAMETOOLONG;
	}
	return 0;
}

int copy_up(struct overlay_inode *inode, enum store_intent intent)
{
	struct store *store = store_of(inode);

	if (inode->node && list_empty(&inode->aliases))
		return 0;

	int err = copy_up_folders(inode, intent) ?: store_prepare(store, intent);

	if (!err && !inode->node && S_ISLNK(inode->vfs.attr.mode))
		err = lower_read_link(inode->lower);
	if (err)
		return err;
	if (!inode->node)
		add_node(inode);
	list_for_each(alias, &inode->aliases, struct alias, link) {
		add_name(inode->node, alias->folder, alias->lower);
		alias_remove(alias);
		err = list_empty(&inode->aliases) ? 0 : store_prepare(store, intent);
		if (err)
			break;
	}
	inode_update(inode);
	return err;
}

/* The source's descriptor, or 0 where none is needed. */
static int open_source(struct overlay_inode *inode, off_t length)
{
	if (!length)
		return 0;
	if (!inode->lower)
		return -ESTALE;
	if (!inode->lower->on_host)
		return 0;

	int fd = lower_fd(inode->lower);

	return fd < 0 ? fd : lower_restat(inode->lower, fd) ?: fd;
}

int copy_up_content(struct overlay_inode *inode, off_t length)
{
	if (!has_lower_content(inode))
		return 0;

	int fd = inode_revalidate(inode) ?: open_source(inode, length);
	int err = fd < 0 ? fd : copy_up(inode, STORE_GROW);

	if (err)
		return err;

	struct store *store = store_of(inode);
	struct store_node *node = inode->node;
	struct lower *lower = inode->lower;

	if (!lower)
		return store_copy_in(store, node, -1, "", 0);

	struct store_stamp stamp = lower_stamp(lower);

	err = store_copy_in(store, node, fd, lower_text(lower), min(length, stamp.size));
	if (err)
		return err;
	node->attr.mtime = inode->vfs.attr.mtime;
	if (lower->masked)
		node->attr.atime = lower->stat.st_atim;
	store_set_origin(store, node, node->origin->path, &stamp);
	inode_set_lower(inode, NULL);
	inode_update(inode);
	return 0;
}
