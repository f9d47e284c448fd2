/* fs/inode.h - what a filesystem gives the VFS.
 *
 * The VFS walks paths, checks permissions, types and existence, keeps the name cache, and applies
 * umask and the set-id rules. A filesystem stores the result, and keeps its own link counts and
 * times. It has one inode for one file, however many names lead there.
 * `t` is the caller, or NULL while the box is set up. Runs under the kernel lock, which only the
 * list, open, peek, prepare and sync operations may let go of. */
#pragma once

#include <limits.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/caller.h"
#include "base/text.h"

struct dentry;
struct file;
struct inode;
struct path;
struct xattrs;

struct attr {
	uint64_t ino;
	mode_t mode; /* with the type */
	uint32_t nlink;
	uid_t uid;
	gid_t gid;
	dev_t rdev;
	off_t size;
	uint64_t blocks; /* of 512 bytes */
	struct timespec atime, mtime, ctime;
};

enum attr_field {
	ATTR_MODE = 1,
	ATTR_UID = 2,
	ATTR_GID = 4,
	ATTR_SIZE = 8,
	ATTR_ATIME = 16,
	ATTR_MTIME = 32,
};

struct new_node {
	mode_t mode; /* of any type */
	uid_t uid;
	gid_t gid;
	dev_t rdev;
	const char *target; /* of a symbolic link */
};

/* A folder's entries at one moment, without "." and "..". */
struct listing;
void listing_add(struct listing *listing, const char *name, uint64_t ino, unsigned char d_type);

/* One side of a rename. `inode` is NULL for a destination that does not exist. */
struct rename_end {
	struct inode *dir;
	const char *name;
	struct inode *inode;
};

struct peek {
	char name[NAME_MAX + 1];
	bool wanted; /* by the filesystem's `peek`, which may clear it */
	bool found;
	struct attr attr;
};

/* All are optional. Where one gives an inode, the caller gets a reference. */
struct inode_ops {
	/* -ENOENT if there is no such name. */
	int (*lookup)(struct task *t, struct inode *dir, const char *name, struct inode **found);
	int (*list)(struct task *t, struct inode *dir, struct listing *listing);
	/* These two go together, for fs/ahead.h, and leave no trace that a guest or the record could
	 * show. The first finds regular files' attributes more cheaply than lookups, and may let go of
	 * the kernel lock for that. The second readies one for reading, or a folder for listing, for
	 * which it may let go of the lock too. */
	void (*peek)(struct inode *dir, struct peek *peeks, size_t count);
	void (*prepare)(struct inode *inode);
	/* Brings `attr` up to date ahead of a stat, or a seek to the end. */
	int (*refresh)(struct task *t, struct inode *inode);
	/* Sets the `fields` given, and ctime. Without it devices, FIFOs and sockets keep them in
	 * `attr`, and other files refuse. */
	int (*set_attr)(struct task *t, struct inode *inode, unsigned fields,
			const struct attr *to);

	/* Both or neither. The first lends; the second keeps a copy, and sets ctime. */
	const struct xattrs *(*xattrs)(struct inode *inode);
	int (*set_xattrs)(struct inode *inode, const struct xattrs *xattrs);

	/* With a NULL `name`, makes a file without one, for O_TMPFILE. */
	int (*create)(struct task *t, struct inode *dir, const char *name,
		      const struct new_node *node, struct inode **made);
	int (*link)(struct task *t, struct inode *dir, const char *name, struct inode *inode);
	/* Unlink and rmdir. -ENOTEMPTY is the filesystem's to find, here and in rename. */
	int (*remove)(struct task *t, struct inode *dir, const char *name, struct inode *inode);
	/* RENAME_NOREPLACE has been checked, but only against the cache of names. */
	int (*rename)(struct task *t, const struct rename_end *from, const struct rename_end *to,
		      unsigned flags);

	int (*read_link)(struct task *t, struct inode *inode, struct text *target);
	/* For a link that leads to an object rather than a name, as /proc/PID/fd/N does. */
	int (*follow)(struct task *t, struct inode *inode, struct path *target);

	/* Sets `file->ops` and `file->data`; for every type but folders and nodes that the VFS
	 * opens itself (devices, and FIFOs of a filesystem with names). */
	int (*open)(struct task *t, struct inode *inode, struct file *file);
	/* fsync, of files and folders alike. */
	int (*sync)(struct task *t, struct inode *inode);
	/* One more, or one fewer, watch needs to hear of changes that others than guests make in
	 * this folder. */
	void (*watch)(struct inode *dir, bool wanted);
	/* The last reference is gone: frees the inode. Without it, free() does. */
	void (*release)(struct inode *inode);
};

struct filesystem {
	const char *type; /* as /proc/mounts shows it */
	uint32_t magic;
	dev_t dev;
	struct inode *root;
	unsigned flags; /* of ST_RDONLY, ST_NOEXEC and ST_NOSUID; the first only shows */
	/* How long the VFS may trust a lookup's result, a miss too: 0, a time, or NEVER. After
	 * that it looks the name up again, and keeps its entry if the inode is the same. */
	nanos lookup_lifetime;
	/* Optional. */
	int (*statfs)(struct filesystem *fs, struct statfs *out);
	int (*sync)(struct filesystem *fs);
	/* Hears of each change that a guest makes, as an inotify(7) mask; see fs/notify.h. */
	void (*changed)(struct inode *dir, const char *name, uint32_t mask);
};

/* Usually part of a filesystem's own struct. */
struct inode {
	const struct inode_ops *ops;
	struct filesystem *fs;
	unsigned refs;
	struct attr attr;
	bool read_only;	       /* the VFS refuses changes to it, and in it, with EROFS */
	bool linkable;	       /* the VFS's own: made by O_TMPFILE, and may still get a name */
	unsigned running;      /* see program_path_get() */
	pid_t last_writer;     /* see audit_changed() */
	unsigned writers;      /* of a regular file: those that opened it by name, to write */
	unsigned openers;      /* all that opened it by name */
	struct xattrs *xattrs; /* see memory_xattrs() */

	/* Kept here by others, who hold a reference meanwhile. */
	struct pipe *pipe;	    /* of an open FIFO */
	struct unix_socket *socket; /* bound to this node */
	struct lock_set *locks;
	struct list watches; /* see fs/inotify.c */
	struct list leases, notifiers;
};

/* Gives a zeroed inode one reference. */
void inode_init(struct inode *inode, struct filesystem *fs, const struct inode_ops *ops);
struct inode *inode_get(struct inode *inode);
void inode_put(struct inode *inode);
/* Copies the `fields` given to the inode's `attr`, and sets its ctime. */
void inode_store_attr(struct inode *inode, unsigned fields, const struct attr *to);

/* A device number of its own for a new filesystem. */
dev_t filesystem_new_dev(void);
/* The time to stamp on a file. */
struct timespec file_time_now(void);
