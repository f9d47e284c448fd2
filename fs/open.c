/* fs/open.c - from a path to an open file, after open(2) and openat2(2). */
#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "fs/audit.h"
#include "fs/folder.h"
#include "fs/notify.h"
#include "fs/pipe.h"
#include "fs/walk.h"
#include "fs/lease.h"

/* O_TMPFILE includes O_DIRECTORY, so that old kernels refuse it. */
#define O_TMPFILE_BIT (O_TMPFILE & ~O_DIRECTORY)
#define O_CREATING    (O_CREAT | O_TMPFILE_BIT)
#define PATH_FLAGS    (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
/* These say how to open, and are not kept with the file. */
#define OPENING_FLAGS (O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_CLOEXEC)
#define KNOWN_FLAGS                                                                          \
	(PATH_FLAGS | OPENING_FLAGS | O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC | O_ASYNC | \
	 O_DIRECT | LINUX_O_LARGEFILE | O_NOATIME | O_TMPFILE)
#define KNOWN_RESOLVE                                                                      \
	(RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH | \
	 RESOLVE_IN_ROOT | RESOLVE_CACHED)

#define CREATE_TRIES 8

struct open_how open_how_of(int flags, mode_t mode)
{
	flags &= flags & O_PATH ? PATH_FLAGS : KNOWN_FLAGS;
	return (struct open_how){ .flags = flags,
				  .mode = flags & O_CREATING ? mode & ALLPERMS : 0 };
}

int open_how_check(const struct open_how *how)
{
	uint64_t flags = how->flags;

	if ((flags & ~(flags & O_PATH ? PATH_FLAGS : KNOWN_FLAGS)) ||
	    (how->resolve & ~KNOWN_RESOLVE))
		return -EINVAL;
	if ((how->resolve & RESOLVE_BENEATH) && (how->resolve & RESOLVE_IN_ROOT))
		return -EINVAL;
	if (how->mode & ~(flags & O_CREATING ? ALLPERMS : 0))
		return -EINVAL;
	if ((flags & O_CREAT) && (flags & O_DIRECTORY))
		return -EINVAL;
	if ((flags & O_TMPFILE_BIT) && (!(flags & O_DIRECTORY) || (flags & O_ACCMODE) == O_RDONLY))
		return -EINVAL;
	return (how->resolve & RESOLVE_CACHED) && (flags & (O_CREATING | O_TRUNC)) ? -EAGAIN : 0;
}

static int call_open(struct task *t, struct file *file)
{
	struct inode *inode = file->inode;

	if (!path_is_anonymous(&file->path)) {
		switch (inode->attr.mode & S_IFMT) {
		case S_IFDIR:
			return folder_open(file);
		case S_IFCHR:
		case S_IFBLK:
			return device_open(t, inode, file);
		case S_IFIFO:
			return fifo_open(t, inode, file);
		case S_IFSOCK:
			return -ENXIO;
		}
	}
	return inode->ops->open ? inode->ops->open(t, inode, file) : -ENXIO;
}

static void announce_open(struct file *file)
{
	file->opened = true;
	file->inode->openers++;
	notify_file(file, IN_OPEN);
}

static int resume_open(struct task *t, struct file **opened)
{
	int err = fifo_open_resume(t, opened);

	if (!err)
		announce_open(*opened);
	return err;
}

/* Checks no permission. */
static int open_path(struct task *t, const struct path *path, int flags, struct file **opened)
{
	if (flags & (O_SYNC & ~O_DSYNC))
		flags |= O_DSYNC;

	scoped_file struct file *file = file_new(path, flags | LINUX_O_LARGEFILE);
	int err = call_open(t, file);

	if (err)
		return err;
	file->flags &= ~OPENING_FLAGS;
	announce_open(file);
	file->is_writer = S_ISREG(file->inode->attr.mode) && file_writable(file);
	file->inode->writers += file->is_writer;
	*opened = take(file);
	return 0;
}

static int may_open(const struct creds *creds, const struct inode *inode, int flags)
{
	int want = (flags & O_ACCMODE) == O_WRONLY ? 0 : R_OK;

	if (flags & (O_ACCMODE | O_TRUNC))
		want |= W_OK;
	if (S_ISLNK(inode->attr.mode))
		return -ELOOP;
	if (S_ISDIR(inode->attr.mode) && ((want & W_OK) || (flags & O_CREAT)))
		return -EISDIR;

	int err = inode_permission(creds, inode, want);

	if (err)
		return err;
	if ((flags & O_NOATIME) && !inode_owned(creds, inode))
		return -EPERM;
	return (want & W_OK) && inode->running ? -ETXTBSY : 0;
}

static int open_existing(struct walk *walk, int flags, struct file **opened)
{
	struct inode *inode = path_inode(&walk->at);
	bool truncates = (flags & O_TRUNC) && S_ISREG(inode->attr.mode) && inode->ops->set_attr;
	int err = may_open(walk->creds, inode, flags);

	if (!err && !list_empty(&inode->leases))
		err = leases_break(walk->task, inode, flags);
	/* Truncating first spares a layered filesystem the copying of data that is about to go. */
	if (!err && truncates)
		err = inode_truncate(walk->task, inode, 0);
	if (err)
		return err;
	if (flags & (O_ACCMODE | O_TRUNC))
		audit_opened_for_writing(inode);
	if (truncates)
		audit_changed(walk->task, &walk->at);
	err = open_path(walk->task, &walk->at, flags, opened);
	if (truncates)
		notify_entry(walk->at.dentry, IN_MODIFY);
	return err;
}

/* Makes a regular file for `entry`, or one without a name if that is NULL. */
static int open_new(struct walk *walk, struct dentry *entry, const struct open_how *how,
		    struct file **opened)
{
	scoped_path struct path path = { .mount = walk->at.mount };
	struct inode *inode;
	int err =
		walk_create(walk, entry, (struct new_node){ .mode = S_IFREG | how->mode }, &inode);

	if (err)
		return err;
	if (entry) {
		path.dentry = dentry_get(entry);
	} else {
		char name[24];

		snprintf(name, sizeof(name), "#%" PRIu64, inode->attr.ino);
		path.dentry = dentry_new_uncached(walk->at.dentry, name, inode);
		path.dentry->removed = true;
		inode->linkable = !(how->flags & O_EXCL);
	}
	inode_put(inode);
	return open_path(walk->task, &path, (int)how->flags & ~O_TRUNC, opened);
}

/* Where others share the folder, a name may come or go between its lookup and its use. */
static int note_race(struct dentry *entry, int err, bool *raced)
{
	*raced = err == -EEXIST || err == -ENOENT || err == -ESTALE;
	return dentry_refuted(entry, err);
}

/* Opens the last component or creates it; or follows it and gives WALK_AGAIN. */
static int open_or_create(struct walk *walk, const struct open_how *how, struct file **opened,
			  bool *raced)
{
	scoped_dentry struct dentry *entry = NULL;
	int result = walk_to_last(walk);

	if (result)
		return result;
	if (walk->kind == NAME_PLAIN) {
		result = walk_has_slash(walk) ? -EISDIR : walk_lookup(walk, &entry);
		if (result)
			return result;
		if (!entry->inode)
			return note_race(entry, open_new(walk, entry, how, opened), raced);
	}
	if (how->flags & O_EXCL)
		return -EEXIST;
	result = walk_step(walk, !(how->flags & O_NOFOLLOW));
	if (result)
		return result;
	return note_race(walk->at.dentry, open_existing(walk, (int)how->flags, opened), raced);
}

static int open_creating(struct task *t, int dirfd, const char *name, const struct open_how *how,
			 struct file **opened)
{
	for (int tries = 1;; tries++) {
		scoped_walk struct walk walk = walk_for(t);
		bool raced = false;

		walk.resolve = how->resolve;

		int err = walk_start(&walk, dirfd, name) ?: WALK_AGAIN;

		while (err == WALK_AGAIN)
			err = open_or_create(&walk, how, opened, &raced);
		if (!raced || how->flags & O_EXCL || tries == CREATE_TRIES)
			return err;
	}
}

int vfs_open_how(struct task *t, int dirfd, const char *name, const struct open_how *how,
		 struct file **opened)
{
	scoped_walk struct walk walk = walk_for(t);
	int flags = (int)how->flags;

	if (t && fifo_open_parked(t))
		return resume_open(t, opened);
	if (flags & O_CREAT)
		return open_creating(t, dirfd, name, how, opened);
	walk.resolve = how->resolve;

	int err = walk_start(&walk, dirfd, name) ?: walk_to_end(&walk, !(flags & O_NOFOLLOW));

	if (err)
		return err;
	if ((flags & O_DIRECTORY) && !dentry_is_folder(walk.at.dentry))
		return -ENOTDIR;
	if (flags & O_TMPFILE_BIT)
		return walk.at.dentry->removed ? -EPERM : open_new(&walk, NULL, how, opened);
	if (!(flags & O_PATH))
		return open_existing(&walk, flags, opened);
	*opened = file_new(&walk.at, flags & ~OPENING_FLAGS);
	return 0;
}

int vfs_open(struct task *t, int dirfd, const char *name, int flags, mode_t mode,
	     struct file **opened)
{
	struct open_how how = open_how_of(flags, mode);
	int err = open_how_check(&how);

	return err ? err : vfs_open_how(t, dirfd, name, &how, opened);
}

int vfs_open_exec(struct task *t, int dirfd, const char *name, int at_flags, struct file **opened)
{
	scoped_path struct path path = { 0 };
	int err = vfs_lookup(t, dirfd, name, at_flags, &path);

	if (err)
		return err;

	struct inode *inode = path_inode(&path);

	if (!S_ISREG(inode->attr.mode) || inode->fs->flags & ST_NOEXEC)
		return S_ISLNK(inode->attr.mode) ? -ELOOP : -EACCES;
	err = inode_permission(task_creds(t), inode, X_OK);
	if (!err && inode->writers)
		return -ETXTBSY;
	return err ? err : open_path(t, &path, O_RDONLY, opened);
}
