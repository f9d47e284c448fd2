/* Every name is new and is made by itself, in a folder that was made just before. */
#include "host/image/place.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/owners.h"
#include "host/box/scratch.h"
#include "host/cli/report.h"
#include "host/review/progress.h"

/* The user can read and remove all of it, and nothing is set-id. */
static mode_t host_mode(mode_t mode)
{
	return (mode & (S_IFMT | ACCESSPERMS)) | (S_ISDIR(mode) ? S_IRWXU : S_IRUSR);
}

static void note_owner(struct text *owners, const struct tree_node *node, uint64_t hash)
{
	const struct tree_file *file = node->file;
	const struct tree_file *above =
		node->parent ? node->parent->file : &(struct tree_file){ 0 };
	const struct root_owner owner = { hash, file->uid, file->gid, file->mode, 0 };

	if (file->uid != above->uid || file->gid != above->gid ||
	    file->mode != host_mode(file->mode))
		text_add(owners, &owner, sizeof(owner));
}

static int make_file(int folder, const char *name, struct tree_file *file)
{
	if (file->target)
		return symlinkat(file->target, folder, name);
	if (S_ISFIFO(file->mode))
		return mkfifoat(folder, name, host_mode(file->mode) & ACCESSPERMS);
	if (chmod(file->spool, host_mode(file->mode) & ACCESSPERMS))
		return -1;
	if (file->names > 1)
		return linkat(AT_FDCWD, file->spool, folder, name, 0);
	if (renameat(AT_FDCWD, file->spool, folder, name))
		return -1;
	free(take(file->spool));
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by the tree's depth */
static void place(const struct tree_node *node, int folder, const char *name, uint64_t hash,
		  struct text *owners)
{
	struct tree_file *file = node->file;
	const struct timespec times[] = { file->mtime, file->mtime };
	bool is_folder = S_ISDIR(file->mode);

	if (!is_folder && !file->spool && !file->target && !S_ISFIFO(file->mode))
		return;
	if (is_folder ? mkdirat(folder, name, host_mode(file->mode) & ACCESSPERMS)
		      : make_file(folder, name, file))
		die("cannot make '%s' in the cache: %m", shown(name));

	scoped_fd int fd = is_folder ? openat(folder, name, OPEN_OWN_FOLDER) : -1;

	list_for_each(child, &node->children, struct tree_node, sibling)
		place(child, fd, child->name, owner_hash(hash, child->name), owners);
	utimensat(folder, name, times, AT_SYMLINK_NOFOLLOW);
	note_owner(owners, node, hash);
	progress_step();
}

void place_tree(const struct tree *tree, int image_fd, struct text *owners)
{
	umask(0);
	place(tree->root, image_fd, "root", OWNER_HASH_ROOT, owners);
	if (owners->length)
		qsort(owners->bytes, owners->length / sizeof(struct root_owner),
		      sizeof(struct root_owner), owner_compare);
}
