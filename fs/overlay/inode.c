/* fs/overlay/inode.c - the life and the attributes of the overlay's inodes.
 * Reading a file leaves its atime alone, as under noatime. Host syscalls: none. */
#include <string.h>

#include "base/alloc.h"
#include "fs/overlay/private.h"

static struct overlay_inode *inode_new(struct overlay *overlay)
{
	struct overlay_inode *inode = alloc(struct overlay_inode);

	inode_init(&inode->vfs, &overlay->fs, &overlay_inode_ops);
	return inode;
}

void inode_set_lower(struct overlay_inode *inode, struct lower *lower)
{
	if (inode->opens && lower)
		lower_opened(lower);
	if (inode->opens && inode->lower)
		lower_closed(inode->lower);
	lower_put(inode->lower);
	inode->lower = lower;
}

/* Aliases */

static uint64_t alias_hash(const struct overlay_inode *folder, const char *name)
{
	return hash_bytes(name, strlen(name), (uintptr_t)folder);
}

struct alias *alias_find(const struct overlay_inode *folder, const char *name)
{
	map_for_each_match(alias, &overlay_of(folder)->aliases, alias_hash(folder, name),
			   struct alias, by_name) {
		if (alias->folder == folder && !strcmp(alias->lower->name, name))
			return alias;
	}
	return NULL;
}

static void alias_add(struct overlay_inode *inode, struct overlay_inode *folder,
		      struct lower *lower)
{
	struct alias *alias = alloc(struct alias);

	alias->inode = inode;
	alias->folder = overlay_inode(inode_get(&folder->vfs));
	alias->lower = lower_get(lower);
	list_append(&inode->aliases, &alias->link);
	map_insert(&overlay_of(inode)->aliases, &alias->by_name, alias_hash(folder, lower->name));
}

void alias_remove(struct alias *alias)
{
	list_remove(&alias->link);
	map_remove(&overlay_of(alias->inode)->aliases, &alias->by_name);
	lower_put(alias->lower);
	inode_put(&alias->folder->vfs);
	free(alias);
}

/* Finding */

static struct overlay_inode *find_hard_link(struct overlay *overlay, const struct lower *lower)
{
	map_for_each_match(inode, &overlay->hard_linked, hash_number(lower->stat.st_ino),
			   struct overlay_inode, by_host_ino) {
		const struct lower *other = inode->lower;

		if (other->stat.st_dev != lower->stat.st_dev || other->flags != lower->flags)
			continue;
		/* The host may have given the number to another file. */
		lower_refresh(inode->lower);
		if (other->named && other->stat.st_ino == lower->stat.st_ino &&
		    !((other->stat.st_mode ^ lower->stat.st_mode) & S_IFMT))
			return inode;
	}
	return NULL;
}

void inode_forget_host_ino(struct overlay_inode *inode)
{
	if (inode->hard_linked)
		map_remove(&overlay_of(inode)->hard_linked, &inode->by_host_ino);
	inode->hard_linked = false;
}

struct overlay_inode *inode_of_lower(struct overlay_inode *folder, struct lower *lower)
{
	struct overlay *overlay = overlay_of(folder);
	bool hard_linked = !S_ISDIR(lower->stat.st_mode) && lower->stat.st_nlink > 1;
	struct overlay_inode *inode = hard_linked ? find_hard_link(overlay, lower) : NULL;

	if (inode) {
		inode_get(&inode->vfs);
	} else {
		inode = inode_new(overlay);
		inode->lower = lower_get(lower);
		inode->hard_linked = hard_linked;
		if (hard_linked)
			map_insert(&overlay->hard_linked, &inode->by_host_ino,
				   hash_number(lower->stat.st_ino));
	}
	alias_add(inode, folder, lower);
	inode_update(inode);
	return inode;
}

void inode_return_to_lower(struct overlay_inode *inode, struct overlay_inode *folder,
			   struct lower *lower)
{
	inode->node->user = NULL;
	store_release(store_of(inode), take(inode->node));
	inode->map_id = 0;
	inode->removed_links = 0;
	inode->blocks_known = false;
	inode_set_lower(inode, lower_get(lower));
	alias_add(inode, folder, lower);
	inode_update(inode);
}

static bool shows_origin(const struct store_node *node)
{
	return node->origin && (S_ISDIR(node->attr.mode) || node->content == STORE_LOWER);
}

/* Gives NULL if the view no longer has a file of the node's type there. */
static int find_origin(struct overlay *overlay, const struct store_node *node, struct lower **found)
{
	scoped_lower struct lower *lower = NULL;
	int err = lower_walk(&overlay->lower, node->origin->path, &lower);

	*found = !err && !((lower->stat.st_mode ^ node->attr.mode) & S_IFMT) ? take(lower) : NULL;
	return err == -ENOENT || err == -EACCES ? 0 : err;
}

struct overlay_inode *inode_of_node(struct overlay *overlay, struct store_node *node,
				    const struct overlay_inode *folder)
{
	struct overlay_inode *inode = node->user;

	if (inode)
		return overlay_inode(inode_get(&inode->vfs));
	inode = inode_new(overlay);
	inode->node = node;
	inode->vfs.read_only = folder && folder->vfs.read_only;
	node->user = inode;
	store_hold(node);

	scoped_lower struct lower *origin = NULL;

	/* Once the host has let go of the origin's number, it may give it to another file. */
	if (node->origin && !find_origin(overlay, node, &origin) &&
	    (!origin || lower_attr(origin).ino != node->attr.ino))
		node->attr.ino = 0;
	if (origin && origin->flags & VIEW_READ_ONLY)
		inode->vfs.read_only = true;
	if (shows_origin(node))
		inode->lower = take(origin);
	inode_update(inode);
	return inode;
}

int inode_revalidate(struct overlay_inode *inode)
{
	if (!inode->node) {
		lower_refresh(inode->lower);
	} else if (shows_origin(inode->node) && !(inode->lower && lower_fresh(inode->lower))) {
		struct lower *origin;
		int err = find_origin(overlay_of(inode), inode->node, &origin);

		if (err)
			return err;
		/* A file's old descriptor is better than nothing. */
		if (origin || S_ISDIR(inode->node->attr.mode))
			inode_set_lower(inode, origin);
	}
	inode_update(inode);
	return 0;
}

void overlay_release(struct inode *vfs)
{
	struct overlay_inode *inode = overlay_inode(vfs);

	list_for_each(alias, &inode->aliases, struct alias, link)
		alias_remove(alias);
	inode_forget_host_ino(inode);
	lower_put(inode->lower);
	if (inode->node && store_of(inode)) {
		inode->node->user = NULL;
		store_release(store_of(inode), inode->node);
	}
	free(inode);
}

/* Attributes */

uint64_t node_ino(const struct store_node *node)
{
	const struct overlay_inode *inode = node->user;

	if (node->attr.scaffold && inode && inode->lower)
		return lower_attr(inode->lower).ino;
	return node->attr.ino ?: INO_TAG_STORE << INO_TAG_SHIFT | node->id;
}

/* What root makes in the system's folders stays root's when another user has the box. */
uint32_t owner_to_store(uint32_t id, uint32_t user_id, bool users_place)
{
	return id == user_id && (id || users_place) ? STORE_BOX_USER : id;
}

static struct timespec later(struct timespec a, struct timespec b)
{
	return compare_times(a, b) < 0 ? b : a;
}

static uint32_t folder_links(const struct overlay_inode *inode)
{
	const struct store_node *node = inode->node;
	int64_t links = inode->lower ? lower_attr(inode->lower).nlink : 2;

	if (!node->links && node != store_root(store_of(inode)))
		return 0;
	/* Some filesystems do not count subfolders, and say so with 1. */
	if (links < 2)
		return 1;
	return max(links - node->covered_folders, 2) + node->subfolders;
}

/* What a node still takes from its origin. */
static void merge_origin(const struct overlay_inode *inode, struct attr *attr)
{
	const struct store_node *node = inode->node;
	struct attr origin = lower_attr(inode->lower);

	attr->size = origin.size;
	attr->blocks = origin.blocks;
	if (node->attr.scaffold) {
		attr->mode = origin.mode;
		attr->uid = origin.uid;
		attr->gid = origin.gid;
	}
	if (!inode->lower->on_host)
		return;
	if (node->attr.scaffold)
		attr->mtime = later(attr->mtime, origin.mtime);
	else if (!compare_times(attr->mtime, node->origin->stamp.mtime))
		attr->mtime = origin.mtime;
	attr->ctime = later(attr->ctime, origin.ctime);
}

static struct attr node_attr(const struct overlay_inode *inode)
{
	const struct boot *boot = overlay_of(inode)->boot;
	const struct store_node *node = inode->node;
	const struct store_attr *stored = &node->attr;
	struct attr attr = {
		.ino = node_ino(node),
		.mode = stored->mode,
		.nlink = node->links + stored->lower_links,
		.uid = stored->uid == STORE_BOX_USER ? boot->uid : stored->uid,
		.gid = stored->gid == STORE_BOX_USER ? boot->gid : stored->gid,
		.rdev = stored->rdev,
		.size = node->target ? (off_t)strlen(node->target) : node->size,
		.atime = stored->atime,
		.mtime = stored->mtime,
		.ctime = stored->ctime,
	};

	if (S_ISDIR(attr.mode)) {
		attr.nlink = folder_links(inode);
		attr.size = PAGE_BYTES;
	}
	if (inode->blocks_known)
		attr.blocks = inode->vfs.attr.blocks;
	else if (!node->target)
		attr.blocks = page_up(attr.size) / S_BLKSIZE;
	if (inode->lower)
		merge_origin(inode, &attr);
	return attr;
}

void inode_update(struct overlay_inode *inode)
{
	struct attr *attr = &inode->vfs.attr;

	if (inode->node) {
		*attr = node_attr(inode);
		if (inode->lower && inode->node->attr.scaffold)
			inode->vfs.read_only = inode->lower->flags & VIEW_READ_ONLY;
		return;
	}
	*attr = lower_attr(inode->lower);
	if (S_ISDIR(attr->mode) && list_empty(&inode->aliases))
		attr->nlink = 0;
	attr->nlink -= min(attr->nlink, inode->removed_links);
	inode->vfs.read_only = inode->lower->flags & VIEW_READ_ONLY;
}

void inode_modified(struct overlay_inode *inode)
{
	store_set_modified(store_of(inode), inode->node, file_time_now());
	inode->blocks_known = false;
	inode_update(inode);
}

int overlay_refresh(struct task *t, struct inode *vfs)
{
	struct overlay_inode *inode = overlay_inode(vfs);

	if (inode->node && inode->node->content == STORE_OWN_FILE && !inode->blocks_known) {
		vfs->attr.blocks = store_blocks(store_of(inode), inode->node);
		/* Writes through a mapping fill holes unseen. */
		inode->blocks_known = !inode->map_id;
		return 0;
	}
	return inode_revalidate(inode);
}

static int resize(struct overlay_inode *inode, off_t size)
{
	int err = copy_up_content(inode, size);

	if (!err)
		err = store_truncate(store_of(inode), inode->node, size);
	if (!err)
		inode_modified(inode);
	return err;
}

int overlay_set_attr(struct task *t, struct inode *vfs, unsigned fields, const struct attr *to)
{
	struct overlay_inode *inode = overlay_inode(vfs);
	const struct boot *boot = overlay_of(inode)->boot;
	int err = fields & ATTR_SIZE ? resize(inode, to->size) :
				       copy_up(inode, STORE_GROW) ?:
					       store_prepare(store_of(inode), STORE_SHRINK);

	if (err)
		return err;

	struct store_attr *attr = &inode->node->attr;

	own_attributes(inode);
	if (fields & ATTR_MODE)
		attr->mode = (attr->mode & S_IFMT) | (to->mode & ALLPERMS);
	if (fields & ATTR_UID)
		attr->uid = owner_to_store(to->uid, boot->uid, attr->uid == STORE_BOX_USER);
	if (fields & ATTR_GID)
		attr->gid = owner_to_store(to->gid, boot->gid, attr->gid == STORE_BOX_USER);
	if (fields & ATTR_ATIME)
		attr->atime = to->atime;
	if (fields & ATTR_MTIME)
		attr->mtime = to->mtime;
	attr->ctime = file_time_now();
	store_touch(store_of(inode), inode->node);
	inode_update(inode);
	return 0;
}

/* The host's own are out of the sentry's reach. */
const struct xattrs *overlay_xattrs(struct inode *vfs)
{
	const struct store_node *node = overlay_inode(vfs)->node;

	return node ? node->xattrs : NULL;
}

int overlay_set_xattrs(struct inode *vfs, const struct xattrs *xattrs)
{
	struct overlay_inode *inode = overlay_inode(vfs);
	bool grows = xattrs_length(xattrs) > xattrs_length(overlay_xattrs(vfs));
	int err = copy_up(inode, STORE_GROW)
			  ?: store_prepare(store_of(inode), grows ? STORE_GROW : STORE_SHRINK);

	if (err)
		return err;
	own_attributes(inode);
	inode->node->attr.ctime = file_time_now();
	store_set_xattrs(store_of(inode), inode->node, xattrs);
	inode_update(inode);
	return 0;
}

int overlay_read_link(struct task *t, struct inode *vfs, struct text *target)
{
	struct overlay_inode *inode = overlay_inode(vfs);
	int err = inode->node ? 0 : lower_read_link(inode->lower);

	if (!err)
		text_add_string(target, inode->node ? inode->node->target : inode->lower->target);
	return err;
}
