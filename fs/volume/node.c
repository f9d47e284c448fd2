/* fs/volume/node.c - which file of the host's an inode is, and how it is reached.
 * Host syscalls: close. */
#include <string.h>

#include "base/alloc.h"
#include "fs/dentry.h"
#include "fs/volume/private.h"

/* Of one file. A hard link whose name was forgotten gets it back at its next lookup. */
#define NAMES_MAX 64

static uint64_t hash_identity(dev_t dev, ino_t ino)
{
	return hash_number(ino ^ hash_number(dev));
}

static void unindex(struct node *node)
{
	if (node->indexed)
		map_remove(&volume_of(node)->nodes, &node->by_identity);
	node->indexed = false;
}

bool node_is(const struct node *node, const struct stat *status)
{
	return node->host_dev == status->st_dev && node->host_ino == status->st_ino &&
	       !((node->vfs.attr.mode ^ status->st_mode) & S_IFMT);
}

/* A volume has one device number, so files of other devices get other inode numbers. */
static uint64_t shown_ino(const struct volume *volume, const struct stat *status)
{
	if (status->st_dev == volume->host_dev)
		return status->st_ino;
	return status->st_ino ^ ((hash_number(status->st_dev) % 4095 + 1) << 40);
}

void node_update(struct node *node, const struct stat *status)
{
	struct volume *volume = volume_of(node);
	struct attr *attr = &node->vfs.attr;

	if (!node_is(node, status)) {
		unindex(node);
		node->host_dev = status->st_dev;
		node->host_ino = status->st_ino;
		map_insert(&volume->nodes, &node->by_identity,
			   hash_identity(node->host_dev, node->host_ino));
		node->indexed = true;
		node->map_id = 0;
	}
	if (attr->ctime.tv_sec != status->st_ctim.tv_sec ||
	    attr->ctime.tv_nsec != status->st_ctim.tv_nsec)
		node->map_id = 0;
	*attr = (struct attr){
		.ino = shown_ino(volume, status),
		.mode = status->st_mode,
		.nlink = status->st_nlink,
		.uid = status->st_uid,
		.gid = status->st_gid,
		.rdev = status->st_rdev,
		.size = status->st_size,
		.blocks = status->st_blocks,
		.atime = status->st_atim,
		.mtime = status->st_mtim,
		.ctime = status->st_ctim,
	};
}

struct node *node_get(struct volume *volume, const struct stat *status)
{
	map_for_each_match(known, &volume->nodes, hash_identity(status->st_dev, status->st_ino),
			   struct node, by_identity) {
		if (node_is(known, status)) {
			node_update(known, status);
			return node_of(inode_get(&known->vfs));
		}
	}

	struct node *node = alloc(struct node);

	inode_init(&node->vfs, &volume->fs, &volume_inode_ops);
	node->vfs.read_only = volume->options.read_only;
	node->read_fd = node->write_fd = node->append_fd = -1;
	node_update(node, status);
	return node;
}

/* Names */

static struct node_name *latest_name(const struct node *node)
{
	return list_first(&node->names, struct node_name, link);
}

static struct node_name *find_name(const struct node *node, const struct node *folder,
				   const char *text)
{
	list_for_each(name, &node->names, struct node_name, link) {
		if (name->folder == folder && !strcmp(name->text, text))
			return name;
	}
	return NULL;
}

/* Returns the folder, whose reference passes to the caller. */
static struct inode *free_name(struct node *node, struct node_name *name)
{
	struct node *folder = name->folder;

	list_remove(&name->link);
	node->name_count--;
	free(name);
	return &folder->vfs;
}

static bool lies_within(const struct node *node, const struct node *folder)
{
	while (node != folder && latest_name(node))
		node = latest_name(node)->folder;
	return node == folder;
}

bool node_add_name(struct node *node, struct node *folder, const char *text)
{
	const bool is_folder = S_ISDIR(node->vfs.attr.mode);
	struct node_name *name = find_name(node, folder, text);

	if (name) {
		list_remove(&name->link);
		list_prepend(&node->names, &name->link);
		return true;
	}
	if (node_is_root(node) || (is_folder && lies_within(folder, node)))
		return false;
	/* This may be a new file, to which the host has given the number of a removed one. The old
	 * one's cached names must not lead to it. */
	if (node->name_count)
		dentries_expire(node->vfs.fs->lookup_lifetime);
	name = alloc_zeroed(sizeof(*name) + strlen(text) + 1);
	name->folder = node_of(inode_get(&folder->vfs));
	memcpy(name->text, text, strlen(text) + 1);
	list_prepend(&node->names, &name->link);
	if (++node->name_count > (is_folder ? 1 : NAMES_MAX))
		inode_put(free_name(node, list_last(&node->names, struct node_name, link)));
	return true;
}

void node_drop_name(struct node *node, const struct node *folder, const char *text)
{
	struct node_name *name = find_name(node, folder, text);

	if (name)
		inode_put(free_name(node, name));
}

void node_unlinked(struct node *node, const struct node *folder, const char *text)
{
	struct attr *attr = &node->vfs.attr;

	node_drop_name(node, folder, text);
	attr->nlink = S_ISDIR(attr->mode) || !attr->nlink ? 0 : attr->nlink - 1;
	if (attr->nlink)
		return;
	/* The host may give its number to the next file. */
	unindex(node);
	cached_fd_close(&node->folder_fd);
}

/* A node holds the folders above it, to any depth, so those wait their turn instead of recursing. */
void node_release(struct inode *inode)
{
	static struct list orphaned;
	static bool freeing;
	struct node *node = node_of(inode);

	list_for_each(name, &node->names, struct node_name, link) {
		list_remove(&name->link);
		list_append(&orphaned, &name->link);
	}
	unindex(node);
	cached_fd_close(&node->folder_fd);
	free(node);
	if (freeing)
		return;
	freeing = true;
	for (struct node_name *name; (name = list_first(&orphaned, struct node_name, link));) {
		list_remove(&name->link); /* NOLINT(clang-analyzer-unix.Malloc) */
		inode_put(&name->folder->vfs);
		free(name);
	}
	freeing = false;
}

/* Paths */

static bool put_in_front(char *path, size_t *start, const char *text)
{
	const size_t length = strlen(text);
	const bool is_last = *start == PATH_MAX - 1;

	if (*start < length + !is_last)
		return false;
	if (!is_last)
		path[--*start] = '/';
	*start -= length;
	memcpy(path + *start, text, length); /* NOLINT(bugprone-not-null-terminated-result) */
	return true;
}

int node_path(const struct node *node, const char *name, char path[PATH_MAX])
{
	size_t start = PATH_MAX - 1;

	path[start] = '\0';
	if (name && !put_in_front(path, &start, name))
		return -ENAMETOOLONG;
	while (!node_is_root(node)) {
		const struct node_name *own = latest_name(node);

		if (!own)
			return -ENOENT;
		if (!put_in_front(path, &start, own->text))
			return -ENAMETOOLONG;
		node = own->folder;
	}
	memmove(path, path + start, PATH_MAX - start);
	return 0;
}

int node_address(const struct node *node, const char *name, enum container_ask type,
		 struct container_request *request)
{
	request->type = type;
	request->mount = volume_of(node)->options.mount;
	return node_path(node, name, request->path);
}
