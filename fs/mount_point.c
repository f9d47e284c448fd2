/* fs/mount_point.c - makes the places that a container's mounts need, before any guest runs. */
#include <fcntl.h>

#include "fs/walk.h"

/* Makes the component that a failed walk has in hand, on a read-only filesystem too. */
static int make_missing(struct walk *walk, bool folder)
{
	struct inode *dir = path_inode(&walk->at), *made;
	const struct new_node node = { .mode = folder || *walk->rest ? S_IFDIR | 0755
								     : S_IFREG | 0644 };
	scoped_dentry struct dentry *entry = NULL;
	int err = walk->kind == NAME_PLAIN ? walk_lookup(walk, &entry) : -ENOENT;

	if (err || entry->inode || !dir->ops->create)
		return err ?: -ENOENT;
	err = dir->ops->create(NULL, dir, entry->name, &node, &made);
	/* Another container that starts on this folder may have been quicker. */
	if (err)
		return dentry_refuted(entry, err) == -EEXIST ? 0 : err;
	dentry_created(entry, made);
	inode_put(made);
	return 0;
}

int vfs_find_mount_point(struct fs_context *context, const char *where, mode_t make)
{
	static const struct creds almighty = { .effective = CAPS_ALL };

	for (;;) {
		scoped_walk struct walk walk = { .creds = &almighty, .context = context };
		int err = walk_start(&walk, AT_FDCWD, where);

		if (err)
			return err;
		err = walk_to_end(&walk, true);
		if (!err)
			return (int)(path_inode(&walk.at)->attr.mode & S_IFMT);
		if (err == -ENOENT && make)
			err = make_missing(&walk, S_ISDIR(make));
		if (err)
			return err;
	}
}
