/* fs/walk.c - path resolution.
 * A symbolic link is followed by putting its text in front of what is left of the path, so there
 * is neither recursion nor a stack, and the limit on links bounds the text. The protected_*
 * settings are off, which is the kernel's default. */
#include "fs/walk.h"

#include "fs/audit.h"
#include "fs/file.h"

#define MAX_LINKS      40
#define RESOLVE_SCOPED (RESOLVE_BENEATH | RESOLVE_IN_ROOT)

/* path_get() for a path that is not empty. */
static struct path hold(const struct path *path)
{
	return (struct path){ path->mount, dentry_get(path->dentry) };
}

void walk_finish(struct walk *walk)
{
	dentry_put(walk->at.dentry);
	if (walk->expanded.bytes)
		text_free(&walk->expanded);
}

static int starting_point(const struct walk *walk, int dirfd, struct path *start)
{
	if (dirfd == AT_FDCWD) {
		*start = hold(&walk->context->cwd);
		return 0;
	}

	scoped_file struct file *file = fd_get_any(walk->task, dirfd);

	if (!file)
		return -EBADF;
	*start = hold(&file->path);
	return 0;
}

int walk_start(struct walk *walk, int dirfd, const char *name)
{
	if (!*name && !walk->empty_ok)
		return -ENOENT;
	walk->rest = name;
	walk->root = walk->context->root;
	walk->now = cache_time();
	if (*name == '/' && !(walk->resolve & RESOLVE_IN_ROOT)) {
		walk->at = hold(&walk->root);
		return walk->resolve & RESOLVE_BENEATH ? -EXDEV : 0;
	}

	int err = starting_point(walk, dirfd, &walk->at);

	if (err)
		return err;
	if (walk->resolve & RESOLVE_SCOPED)
		walk->root = walk->at;
	return *name && !dentry_is_folder(walk->at.dentry) ? -ENOTDIR : 0;
}

static const char *skip_slashes(const char *text)
{
	while (*text == '/')
		text++;
	return text;
}

static void take_component(struct walk *walk)
{
	const char *name = skip_slashes(walk->rest), *end = name;

	while (*end && *end != '/')
		end++;
	walk->name = name;
	walk->length = end - name;
	walk->rest = end;
	if (!walk->length)
		walk->kind = NAME_NONE;
	else if (name[0] != '.' || walk->length > 2 || end[-1] != '.')
		walk->kind = NAME_PLAIN;
	else
		walk->kind = walk->length == 1 ? NAME_DOT : NAME_DOTDOT;
}

int walk_lookup(struct walk *walk, struct dentry **entry)
{
	*entry = dentry_find(walk->at.dentry, walk->name, walk->length, walk->now);
	if (*entry)
		return 0;
	if (walk->resolve & RESOLVE_CACHED)
		return -EAGAIN;
	return dentry_fetch(walk->task, walk->at.dentry, walk->name, walk->length, entry);
}

/* Takes the reference to `to`. */
static int move_to(struct walk *walk, struct path to)
{
	bool crosses = to.mount != walk->at.mount;

	dentry_put(walk->at.dentry);
	walk->at = to;
	return crosses && (walk->resolve & RESOLVE_NO_XDEV) ? -EXDEV : 0;
}

static int go_up(struct walk *walk)
{
	if ((walk->resolve & RESOLVE_BENEATH) && path_equal(&walk->at, &walk->root))
		return -EXDEV;

	struct path parent = hold(&walk->at);

	path_go_up(&parent, &walk->root);
	return move_to(walk, parent);
}

static int follow_to_object(struct walk *walk, struct inode *link)
{
	struct path target = { 0 };
	int err = link->ops->follow(walk->task, link, &target);

	if (err)
		return err;
	err = move_to(walk, target);
	if (walk->resolve & RESOLVE_NO_MAGICLINKS)
		return -ELOOP;
	return walk->resolve & RESOLVE_SCOPED ? -EXDEV : err;
}

static int follow_text(struct walk *walk, struct inode *link)
{
	scoped_text struct text text = { 0 };
	int err = link->ops->read_link ? link->ops->read_link(walk->task, link, &text) : -EINVAL;

	if (err)
		return err;
	if (!text.length)
		return -ENOENT;
	if (text.bytes[0] == '/') {
		err = walk->resolve & RESOLVE_BENEATH ? -EXDEV : move_to(walk, hold(&walk->root));
		if (err)
			return err;
	}
	text_add_string(&text, walk->rest);

	struct text previous = walk->expanded;

	walk->expanded = text;
	walk->rest = text.bytes;
	text = previous;
	return WALK_AGAIN;
}

static int follow_link(struct walk *walk, struct inode *link)
{
	if (++walk->links > MAX_LINKS || (walk->resolve & RESOLVE_NO_SYMLINKS))
		return -ELOOP;
	return link->ops->follow ? follow_to_object(walk, link) : follow_text(walk, link);
}

int walk_missed(const struct walk *walk, int err)
{
	audit_missed(walk->task, &walk->at, walk->name);
	return err;
}

static int go_down(struct walk *walk, bool follow)
{
	scoped_dentry struct dentry *entry = NULL;
	int err = walk_lookup(walk, &entry);

	if (err)
		return err;
	if (!entry->inode)
		return walk_missed(walk, -ENOENT);
	if (follow && S_ISLNK(entry->inode->attr.mode))
		return follow_link(walk, entry->inode);

	if (!entry->mounted)
		return move_to(walk, (struct path){ walk->at.mount, take(entry) });

	struct path child = { walk->at.mount, take(entry) };

	path_enter_mounts(&child);
	return move_to(walk, child);
}

int walk_step(struct walk *walk, bool follow)
{
	if (walk->kind != NAME_PLAIN)
		return walk->kind == NAME_DOTDOT ? go_up(walk) : 0;

	bool needs_folder = *walk->rest == '/';
	int result = go_down(walk, follow || needs_folder);

	return !result && needs_folder && !dentry_is_folder(walk->at.dentry) ? -ENOTDIR : result;
}

static int may_search(const struct walk *walk)
{
	const mode_t everybody = S_IXUSR | S_IXGRP | S_IXOTH;
	const struct inode *folder = walk->at.dentry->inode;

	if ((folder->attr.mode & everybody) == everybody)
		return 0;
	return inode_permission(walk->creds, folder, X_OK);
}

int walk_to_last(struct walk *walk)
{
	for (;;) {
		take_component(walk);
		if (walk->kind == NAME_NONE)
			return 0;

		int err = may_search(walk);

		if (err)
			return walk_missed(walk, err);
		if (!*skip_slashes(walk->rest))
			return 0;
		err = walk_step(walk, true);
		if (err < 0)
			return err;
	}
}

int walk_to_end(struct walk *walk, bool follow)
{
	int result;

	do {
		result = walk_to_last(walk);
		if (!result)
			result = walk_step(walk, follow);
	} while (result == WALK_AGAIN);
	return result;
}

int vfs_lookup_as(struct task *t, const struct creds *creds, int dirfd, const char *name,
		  int at_flags, struct path *found)
{
	scoped_walk struct walk walk = walk_for(t);

	walk.creds = creds;
	walk.empty_ok = at_flags & AT_EMPTY_PATH;

	int err = walk_start(&walk, dirfd, name);

	if (!err)
		err = walk_to_end(&walk, !(at_flags & AT_SYMLINK_NOFOLLOW));
	if (!err)
		*found = (struct path){ walk.at.mount, take(walk.at.dentry) };
	return err;
}

int vfs_lookup(struct task *t, int dirfd, const char *name, int at_flags, struct path *found)
{
	return vfs_lookup_as(t, task_creds(t), dirfd, name, at_flags, found);
}
