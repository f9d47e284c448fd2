/* fs/vfs.h - the tree of names: paths, mounts and opening, after path_resolution(7).
 * Functions return 0 or a negative errno. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <linux/openat2.h>

#include "fs/inode.h"

/* The kernel's O_LARGEFILE, which every open file has. The C library's is 0. */
#define LINUX_O_LARGEFILE 0100000

/* Keeps both alive. Both are NULL in an empty path. */
struct path {
	struct mount *mount;
	struct dentry *dentry;
};

struct path path_get(const struct path *path);
/* Leaves `path` empty. Safe on an empty one. */
void path_put(struct path *path);
#define scoped_path scoped(path_put)

/* The same pair for the program that a process runs. While it is held so, opening the file for
 * writing or truncating it gives ETXTBSY. */
struct path program_path_get(const struct path *path);
void program_path_put(struct path *path);

struct inode *path_inode(const struct path *path);
/* Adds the name that `t` knows `path` by, as a link in /proc shows it. */
void path_describe(struct task *t, const struct path *path, struct text *out);
/* The same as getcwd(2) gives it: -ENOENT for a folder that is gone. */
must_check int path_describe_folder(struct task *t, const struct path *path, struct text *out);
/* 0 outside every tree. */
int path_mount_id(const struct path *path);
bool path_is_mount_root(const struct path *path);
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

/* The type of what is at `where`, or a negative errno. Unless `make` is 0, what is missing is made:
 * folders on the way, and last a folder or an empty file, as that mode says. */
must_check int vfs_find_mount_point(struct fs_context *context, const char *where, mode_t make);
/* Mounts `fs` on `where`; both are folders, or neither. It checks no permission. */
must_check int vfs_mount(struct fs_context *context, const char *where, struct filesystem *fs);
void vfs_for_each_mount(struct task *t,
			void (*visit)(const struct path *root, int id, int parent_id, void *arg),
			void *arg);

/* `dirfd` is one of the task's descriptors or AT_FDCWD. `at_flags` may have AT_SYMLINK_NOFOLLOW
 * and AT_EMPTY_PATH. */
must_check int vfs_lookup(struct task *t, int dirfd, const char *name, int at_flags,
			  struct path *found);
/* The same with other credentials than the task's, as access(2) needs. */
must_check int vfs_lookup_as(struct task *t, const struct creds *creds, int dirfd, const char *name,
			     int at_flags, struct path *found);

/* Opening a FIFO or a terminal may give task_park(). */
must_check int vfs_open(struct task *t, int dirfd, const char *name, int flags, mode_t mode,
			struct file **opened);
/* What open(2) makes of its arguments: it drops what openat2(2) would refuse. */
struct open_how open_how_of(int flags, mode_t mode);
must_check int open_how_check(const struct open_how *how);
/* `how` must have passed open_how_check(). */
must_check int vfs_open_how(struct task *t, int dirfd, const char *name, const struct open_how *how,
			    struct file **opened);
/* Opens a program for reading. It needs execute permission, and no read permission. */
must_check int vfs_open_exec(struct task *t, int dirfd, const char *name, int at_flags,
			     struct file **opened);
/* Makes a node of any type, with the umask applied. `made` may be NULL. */
must_check int vfs_mknod(struct task *t, int dirfd, const char *name, mode_t mode, dev_t rdev,
			 struct path *made);
must_check int vfs_symlink(struct task *t, const char *target, int dirfd, const char *name);
must_check int vfs_link(struct task *t, const struct path *old, int dirfd, const char *name);
must_check int vfs_unlink(struct task *t, int dirfd, const char *name);
must_check int vfs_rmdir(struct task *t, int dirfd, const char *name);
/* `flags` is 0, RENAME_NOREPLACE or RENAME_EXCHANGE. */
must_check int vfs_rename(struct task *t, int old_dirfd, const char *old_name, int new_dirfd,
			  const char *new_name, unsigned flags);
must_check int vfs_chdir(struct task *t, const struct path *folder);
must_check int vfs_chroot(struct task *t, const struct path *folder);

must_check int inode_refresh(struct task *t, struct inode *inode);
must_check int inode_chmod(struct task *t, struct inode *inode, mode_t mode);
/* An id of -1 stays as it is. */
must_check int inode_chown(struct task *t, struct inode *inode, uid_t uid, gid_t gid);
/* `times` is as for utimensat(2). */
must_check int inode_set_times(struct task *t, struct inode *inode, const struct timespec times[2]);
/* The caller has checked that this is a regular file which `t` may write. */
must_check int inode_truncate(struct task *t, struct inode *inode, off_t length);
/* Clears the set-id bits that a write by `t` clears. Call it before changing a file's data. */
must_check int inode_clear_setid(struct task *t, struct inode *inode);

/* `want` is of R_OK, W_OK and X_OK. */
must_check int inode_permission(const struct creds *creds, const struct inode *inode, int want);
/* As the owner, or by CAP_FOWNER. */
bool inode_owned(const struct creds *creds, const struct inode *inode);

/* Files in memory. The root folder gets `mode` and belongs to uid 0. */
struct filesystem *tmpfs_new(mode_t mode);
/* Adds a node without any check, to fill a tmpfs before it is mounted. Borrowed. */
struct inode *tmpfs_add(struct inode *dir, const char *name, const struct new_node *node);

/* What the VFS calls to open the nodes that are not a filesystem's own; as inode_ops.open. */
int device_open(struct task *t, struct inode *inode, struct file *file);
int fifo_open(struct task *t, struct inode *inode, struct file *file);
