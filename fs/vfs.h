/* fs/vfs.h - the tree of names: paths, mounts and opening, after path_resolution(7).
 * Functions return 0 or a negative errno. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/inode.h"

/* Holds a reference to each. Both are NULL in an empty path. */
struct path {
	struct mount *mount;
	struct dentry *dentry;
};

struct path path_get(const struct path *path);
/* Leaves `path` empty. Safe on an empty one. */
void path_put(struct path *path);
#define scoped_path scoped(path_put)

struct inode *path_inode(const struct path *path);
/* Adds the name that `t` knows `path` by, as a link in /proc shows it. */
void path_describe(struct task *t, const struct path *path, struct text *out);
/* A path outside every tree for a pipe, a memfd or the like, described as `name`. */
struct path path_anonymous(struct inode *inode, const char *name);

/* Root, working folder, umask and mount table: what CLONE_FS shares. */
struct fs_context {
	unsigned refs;
	struct mount_table *mounts;
	struct path root, cwd;
	mode_t umask;
};

/* With a new mount table whose root is `root`. */
struct fs_context *fs_context_new(struct filesystem *root);
struct fs_context *fs_context_copy(const struct fs_context *context);
struct fs_context *fs_context_get(struct fs_context *context);
void fs_context_put(struct fs_context *context);

/* Mounts `fs` on the folder `where`. It checks no permission. */
must_check int vfs_mount(struct fs_context *context, const char *where, struct filesystem *fs);
void vfs_for_each_mount(struct task *t,
			void (*visit)(const struct path *root, int id, int parent_id, void *arg),
			void *arg);

/* `dirfd` is one of the task's descriptors or AT_FDCWD. `at_flags` may have AT_SYMLINK_NOFOLLOW
 * and AT_EMPTY_PATH. */
must_check int vfs_lookup(struct task *t, int dirfd, const char *name, int at_flags,
			  struct path *found);
must_check int vfs_open(struct task *t, int dirfd, const char *name, int flags, mode_t mode,
			struct file **opened);
/* Opens a program for reading. It needs execute permission, and no read permission. */
must_check int vfs_open_exec(struct task *t, int dirfd, const char *name, int at_flags,
			     struct file **opened);
/* Makes a node of any type, with the umask applied. `made` may be NULL. */
must_check int vfs_mknod(struct task *t, int dirfd, const char *name, mode_t mode, dev_t rdev,
			 struct path *made);
must_check int vfs_chdir(struct task *t, const struct path *folder);

/* `want` is of R_OK, W_OK and X_OK. */
must_check int inode_permission(const struct creds *creds, const struct inode *inode, int want);

/* Files in memory. The root folder gets `mode` and belongs to uid 0. */
struct filesystem *tmpfs_new(mode_t mode);
/* Adds a node without any check, to fill a tmpfs before it is mounted. Borrowed. */
struct inode *tmpfs_add(struct inode *dir, const char *name, const struct new_node *node);

/* What the VFS calls to open the nodes that are not a filesystem's own; as inode_ops.open. */
int device_open(struct task *t, struct inode *inode, struct file *file);
int fifo_open(struct task *t, struct inode *inode, struct file *file);
