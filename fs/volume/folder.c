/* fs/volume/folder.c - a volume's names. Host syscalls: getdents64, close. */
#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "fs/volume/private.h"

int volume_lookup(struct task *t, struct inode *dir, const char *name, struct inode **found)
{
	struct stat status;
	int error = volume_stat_name(node_of(dir), name, &status);

	if (error)
		return error;

	struct node *node = node_get(volume_of(node_of(dir)), &status);

	if (!node_add_name(node, node_of(dir), name)) {
		inode_put(&node->vfs);
		return -ELOOP;
	}
	*found = &node->vfs;
	return 0;
}

int volume_list(struct task *t, struct inode *dir, struct listing *listing)
{
	/* Guarded by the kernel lock. */
	static _Alignas(struct dirent64) char entries[32 * KIB];
	scoped_fd int fd = volume_ask_open(node_of(dir), NULL, O_RDONLY);
	ssize_t got;

	if (fd < 0)
		return fd;
	while ((got = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < got;) {
			const struct dirent64 *entry = (const void *)(entries + at);

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				listing_add(listing, entry->d_name, entry->d_ino, entry->d_type);
			at += entry->d_reclen;
		}
	}
	return got ? -errno : 0;
}

int volume_create(struct task *t, struct inode *dir, const char *name,
		  const struct new_node *wanted, struct inode **made)
{
	struct container_request request = { .mode = wanted->mode,
					     .uid = wanted->uid,
					     .gid = wanted->gid };

	if (!name)
		return -EOPNOTSUPP;
	if (wanted->target && snprintf(request.other, PATH_MAX, "%s", wanted->target) >= PATH_MAX)
		return -ENAMETOOLONG;

	int error =
		node_address(node_of(dir), name, ASK_CREATE, &request) ?: container_ask(&request);

	return error ?: volume_lookup(t, dir, name, made);
}

int volume_link(struct task *t, struct inode *dir, const char *name, struct inode *inode)
{
	struct container_request request = { 0 };
	int error = node_address(node_of(inode), NULL, ASK_LINK, &request);

	error = error ?: node_path(node_of(dir), name, request.other);
	error = error ?: container_ask(&request);
	if (error)
		return error;
	inode->attr.nlink++;
	node_add_name(node_of(inode), node_of(dir), name);
	return 0;
}

int volume_remove(struct task *t, struct inode *dir, const char *name, struct inode *inode)
{
	struct container_request request = { .flags =
						     S_ISDIR(inode->attr.mode) ? AT_REMOVEDIR : 0 };

	volume_hold_open(node_of(inode));

	int error =
		node_address(node_of(dir), name, ASK_REMOVE, &request) ?: container_ask(&request);

	if (!error)
		node_unlinked(node_of(inode), node_of(dir), name);
	return error;
}

static void move_name(const struct rename_end *from, const struct rename_end *to)
{
	node_drop_name(node_of(from->inode), node_of(from->dir), from->name);
	node_add_name(node_of(from->inode), node_of(to->dir), to->name);
}

int volume_rename(struct task *t, const struct rename_end *from, const struct rename_end *to,
		  unsigned flags)
{
	const bool exchange = flags & RENAME_EXCHANGE;
	struct container_request request = { .flags = flags };
	int error = node_address(node_of(from->dir), from->name, ASK_RENAME, &request);

	if (to->inode && !exchange)
		volume_hold_open(node_of(to->inode));
	error = error ?: node_path(node_of(to->dir), to->name, request.other);
	error = error ?: container_ask(&request);
	if (error)
		return error;
	if (exchange)
		move_name(to, from);
	else if (to->inode)
		node_unlinked(node_of(to->inode), node_of(to->dir), to->name);
	move_name(from, to);
	return 0;
}
