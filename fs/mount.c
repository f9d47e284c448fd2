/* fs/mount.c - mounts, paths through them, and a task's root and working folder. */
#include <fcntl.h>

#include "base/alloc.h"
#include "fs/walk.h"

/* Of everything that is outside every tree. */
static struct mount anonymous_mount;

struct path path_get(const struct path *path)
{
	if (path->dentry)
		dentry_get(path->dentry);
	return *path;
}

void path_put(struct path *path)
{
	dentry_put(path->dentry);
	*path = (struct path){ 0 };
}

struct path program_path_get(const struct path *path)
{
	if (path->dentry)
		path->dentry->inode->running++;
	return path_get(path);
}

void program_path_put(struct path *path)
{
	if (path->dentry)
		path->dentry->inode->running--;
	path_put(path);
}

static void path_replace(struct path *path, struct path with)
{
	dentry_get(with.dentry);
	dentry_put(path->dentry);
	*path = with;
}

struct inode *path_inode(const struct path *path)
{
	return path->dentry ? path->dentry->inode : NULL;
}

struct path path_anonymous(struct inode *inode, const char *name)
{
	return (struct path){ &anonymous_mount, dentry_new_uncached(NULL, name, inode) };
}

bool path_is_anonymous(const struct path *path)
{
	return path->mount == &anonymous_mount;
}

int path_mount_id(const struct path *path)
{
	return path->mount->id;
}

bool path_is_mount_root(const struct path *path)
{
	return path->dentry == path->mount->root;
}

void path_enter_mounts(struct path *path)
{
	for (struct mount *mount = path->dentry->mounted; mount;) {
		if (mount->point.mount == path->mount) {
			path_replace(path, (struct path){ mount, mount->root });
			mount = mount->root->mounted;
		} else {
			mount = mount->next_here;
		}
	}
}

/* Moves a borrowed path out of the mounts that it is the root of, to where it has a name.
 * Returns false if it meets `root` or the top of the tree first. */
static bool find_name(struct path *at, const struct path *root)
{
	while (!path_equal(at, root)) {
		if (at->dentry->parent)
			return true;
		if (!at->mount->point.mount)
			break;
		*at = at->mount->point;
	}
	return false;
}

void path_go_up(struct path *path, const struct path *root)
{
	struct path at = *path;

	if (find_name(&at, root))
		path_replace(path, (struct path){ at.mount, at.dentry->parent });
	path_enter_mounts(path);
}

static void reverse_from(struct text *text, size_t start)
{
	for (size_t low = start, high = text->length; low + 1 < high; low++, high--) {
		char byte = text->bytes[low];

		text->bytes[low] = text->bytes[high - 1];
		text->bytes[high - 1] = byte;
	}
}

/* Returns whether `path` lies under `root`. Names come last first, so they go in backwards. */
static bool add_absolute_name(struct text *out, const struct path *path, const struct path *root)
{
	size_t start = out->length;
	struct path at = *path;

	for (; find_name(&at, root); at.dentry = at.dentry->parent) {
		text_add(out, at.dentry->name, at.dentry->length);
		reverse_from(out, out->length - at.dentry->length);
		text_add_string(out, "/");
	}
	if (out->length == start)
		text_add_string(out, "/");
	reverse_from(out, start);
	return path_equal(&at, root);
}

void path_describe(struct task *t, const struct path *path, struct text *out)
{
	if (path_is_anonymous(path))
		text_add_string(out, path->dentry->name);
	else
		add_absolute_name(out, path, &task_fs(t)->root);
	if (path->dentry->removed)
		text_add_string(out, " (deleted)");
}

int path_describe_folder(struct task *t, const struct path *path, struct text *out)
{
	scoped_text struct text name = { 0 };

	if (path->dentry->removed)
		return -ENOENT;
	if (!add_absolute_name(&name, path, &task_fs(t)->root))
		text_add_string(out, "(unreachable)");
	text_add(out, name.bytes, name.length);
	return 0;
}

static struct mount *mount_new(struct mount_table *table, struct filesystem *fs)
{
	const struct mount *last = list_last(&table->mounts, struct mount, link);
	struct mount *mount = alloc(struct mount);

	mount->id = last ? last->id + 1 : 1;
	mount->root = dentry_new_uncached(NULL, "", fs->root);
	list_append(&table->mounts, &mount->link);
	return mount;
}

int vfs_mount(struct fs_context *context, const char *where, struct filesystem *fs)
{
	static const struct creds almighty = { .effective = CAPS_ALL };
	scoped_walk struct walk walk = { .creds = &almighty, .context = context };
	int err = walk_start(&walk, AT_FDCWD, where);

	if (!err)
		err = walk_to_end(&walk, true);
	if (err)
		return err;
	if (dentry_is_folder(walk.at.dentry) != S_ISDIR(fs->root->attr.mode))
		return -ENOTDIR;

	struct mount *mount = mount_new(context->mounts, fs);

	path_enter_mounts(&walk.at);
	mount->point = path_get(&walk.at);
	mount->next_here = mount->point.dentry->mounted;
	mount->point.dentry->mounted = mount;
	return 0;
}

void vfs_for_each_mount(struct task *t,
			void (*visit)(const struct path *root, int id, int parent_id, void *arg),
			void *arg)
{
	list_for_each(mount, &task_fs(t)->mounts->mounts, struct mount, link) {
		const struct mount *parent = mount->point.mount ? mount->point.mount : mount;

		visit(&(struct path){ mount, mount->root }, mount->id, parent->id, arg);
	}
}

struct fs_context *fs_context_new(struct filesystem *root)
{
	struct mount_table *table = alloc(struct mount_table);
	struct mount *mount = mount_new(table, root);
	struct path top = { mount, mount->root };

	return fs_context_copy(
		&(struct fs_context){ .mounts = table, .root = top, .cwd = top, .umask = 022 });
}

struct fs_context *fs_context_copy(const struct fs_context *context)
{
	struct fs_context *copy = alloc_copy(context, sizeof(*context));

	copy->refs = 1;
	copy->root = path_get(&context->root);
	copy->cwd = path_get(&context->cwd);
	return copy;
}

struct fs_context *fs_context_get(struct fs_context *context)
{
	context->refs++;
	return context;
}

void fs_context_put(struct fs_context *context)
{
	if (!context || --context->refs)
		return;
	path_put(&context->root);
	path_put(&context->cwd);
	free(context);
}

static int may_enter(struct task *t, const struct path *folder)
{
	if (!dentry_is_folder(folder->dentry))
		return -ENOTDIR;
	return inode_permission(task_creds(t), folder->dentry->inode, X_OK);
}

int vfs_chdir(struct task *t, const struct path *folder)
{
	int err = may_enter(t, folder);

	if (!err)
		path_replace(&task_fs(t)->cwd, *folder);
	return err;
}

int vfs_chroot(struct task *t, const struct path *folder)
{
	int err = may_enter(t, folder);

	if (err)
		return err;
	if (!creds_capable(task_creds(t), CAP_SYS_CHROOT))
		return -EPERM;
	path_replace(&task_fs(t)->root, *folder);
	return 0;
}
