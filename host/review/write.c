/* host/review/write.c - no file of the host's is ever opened for writing: a new one is made beside
 * it and renamed over it, so a hard link carries nothing out and a reader sees one version whole.
 * The temporary name is always the same, so what a killed apply leaves, the next one removes.
 *
 * Removals wait for a second pass. So if the disk fills up, a moved file is still at its old place,
 * and a repository that was repacked still has its loose objects. */
#include "host/review/write.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/review/screen.h"
#include "host/review/content.h"
#include "host/review/progress.h"

struct writer {
	struct changes *changes;
	struct beneath *host;
	struct change *failed;
	bool second_pass;
	bool making_room;
	int no_room; /* why a change was passed over */
};

static int result_of(int call)
{
	return call < 0 ? -errno : 0;
}

/* Looks once more, just before a file is replaced. Replacing one of a file's hard links moves the
 * ctime of the others, so that is not compared. */
static bool host_moved_on(struct writer *writer, struct change *change)
{
	struct stat now;

	if (beneath_stat(writer->host, change->path, &now))
		return false;

	struct store_stamp stamp = store_stamp_of(&now, change->seen);

	stamp.ctime = change->host.ctime;
	change->conflict = change->host_changed = stamp_outdated(&change->host, &stamp);
	return change->conflict;
}

static int set_folder_mode(struct writer *writer, const struct change *folder, mode_t mode)
{
	const char *name;
	int parent = beneath_parent(writer->host, folder->path, &name);
	struct stat now;

	if (parent < 0)
		return parent;

	scoped_fd int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return result_of(fchmodat(parent, name, mode & APPLIED_BITS, AT_SYMLINK_NOFOLLOW));
	if (fstat(fd, &now))
		return -errno;
	/* A set-group-id bit that the host gave the folder stays. */
	mode = (mode & APPLIED_BITS) | (now.st_mode & S_ISGID);
	return mode == (now.st_mode & ALLPERMS) ? 0 : result_of(fchmod(fd, mode));
}

static int set_mtime(int folder, const char *name, struct timespec mtime)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT }, mtime };

	return result_of(utimensat(folder, name, times, AT_SYMLINK_NOFOLLOW));
}

/* Leaves a file with several names alone, as the others would change with it. */
static void copy_mtime(struct writer *writer, const struct change *change)
{
	const char *name;
	int folder = beneath_parent(writer->host, change->path, &name);
	struct stat now;

	if (folder >= 0 && !fstatat(folder, name, &now, AT_SYMLINK_NOFOLLOW) &&
	    (S_ISDIR(now.st_mode) || now.st_nlink == 1))
		set_mtime(folder, name, change->mtime);
}

static int make_regular(struct writer *writer, const struct change *change, int folder)
{
	scoped_fd int fd =
		openat(folder, TEMPORARY_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct stat old;

	if (fd < 0)
		return -errno;

	scoped_content struct content content =
		content_open_unmasked(writer->changes, change, BOX_SIDE);
	int error = content_copy(&content, fd, change->size);

	/* Only root can keep another's ownership; anybody else's file becomes their own. */
	if (!error && !fstatat(folder, change->name, &old, AT_SYMLINK_NOFOLLOW) &&
	    fchown(fd, old.st_uid, old.st_gid) && errno != EPERM && errno != EINVAL)
		return -errno;
	error = error ?: result_of(fchmod(fd, change->mode & APPLIED_BITS));
	return error ?: result_of(close(take_fd(&fd)));
}

static int make_link(struct writer *writer, const struct change *change, int folder)
{
	scoped_text struct text target = { 0 };
	int error = content_load(writer->changes, change, BOX_SIDE, PATH_MAX, &target);

	return error ?: result_of(symlinkat(text_string(&target), folder, TEMPORARY_NAME));
}

/* A node's `user` is a change under whose name the host has that file already. */
static bool make_hard_link(struct writer *writer, const struct change *change, int folder)
{
	const struct change *twin = change->node ? change->node->user : NULL;
	const char *name;
	int twin_folder = twin ? beneath_parent(writer->host, twin->path, &name) : -1;

	/* Secrets go back under their own name only. */
	return twin_folder >= 0 && !twin->mask && !change->mask &&
	       !linkat(twin_folder, name, folder, TEMPORARY_NAME, 0);
}

static int make_temporary(struct writer *writer, const struct change *change, int folder)
{
	int error;

	if (make_hard_link(writer, change, folder))
		return 0;
	if (S_ISREG(change->mode))
		error = make_regular(writer, change, folder);
	else if (S_ISLNK(change->mode))
		error = make_link(writer, change, folder);
	else
		error = result_of(
			mknodat(folder, TEMPORARY_NAME, change->mode & (S_IFMT | APPLIED_BITS), 0));
	return error ?: set_mtime(folder, TEMPORARY_NAME, change->mtime);
}

static int write_file(struct writer *writer, struct change *change)
{
	const char *name;
	int borrowed = beneath_parent(writer->host, change->path, &name);

	if (borrowed < 0)
		return borrowed;

	scoped_fd int folder = fcntl(borrowed, F_DUPFD_CLOEXEC, 0);
	int error = folder < 0 ? -errno : make_temporary(writer, change, folder);

	if (!error && !host_moved_on(writer, change))
		error = result_of(renameat(folder, TEMPORARY_NAME, folder, name));
	if (error || change->conflict) {
		unlinkat(folder, TEMPORARY_NAME, 0);
		return error;
	}
	progress_step();
	change->differs = false;
	if (change->node)
		change->node->user = change;
	return 0;
}

static bool has_child_left(const struct change *folder)
{
	change_for_each(child, folder) {
		if (child->differs)
			return true;
	}
	return false;
}

/* Clears `host.mode` if the host's file went. */
static int remove_from_host(struct writer *writer, struct change *change)
{
	const char *name;

	if (S_ISDIR(change->host.mode) && has_child_left(change)) {
		if (change->mode)
			change->problem = "files stay in the folder that it replaces";
		return 0;
	}
	if (change->keeps_secret) {
		change->differs = false;
		return 0;
	}
	if (!S_ISDIR(change->host.mode) && host_moved_on(writer, change))
		return 0;

	int folder = beneath_parent(writer->host, change->path, &name);
	int flags = S_ISDIR(change->host.mode) ? AT_REMOVEDIR : 0;
	int error = folder < 0 ? folder : result_of(unlinkat(folder, name, flags));

	if (error == -ENOTEMPTY) {
		change->conflict = change->host_changed = true;
		return 0;
	}
	if (error && error != -ENOENT)
		return error;
	progress_step();
	beneath_forget(writer->host);
	change->host = (struct store_stamp){ 0 };
	change->differs = change->mode;
	return 0;
}

static int make_folder(struct writer *writer, struct change *change)
{
	const char *name;
	int folder = beneath_parent(writer->host, change->path, &name);
	mode_t mode = S_IFDIR | (change->mode & APPLIED_BITS) | S_IRWXU;
	int error = folder < 0 ? folder : result_of(mkdirat(folder, name, mode));

	if (!error)
		change->host.mode = mode;
	return error;
}

static int write_change(struct writer *writer, struct change *change);

static void remove_leftover(struct writer *writer, const struct change *folder)
{
	scoped_free char *path = path_below(folder->path, TEMPORARY_NAME);
	const char *name;
	int fd = beneath_parent(writer->host, path, &name);

	if (fd >= 0)
		unlinkat(fd, name, 0);
}

static int write_children(struct writer *writer, struct change *folder)
{
	remove_leftover(writer, folder);

	/* A repository gets its objects before anything that names them. */
	struct change *first = folder->in_git ? change_child(folder, "objects") : NULL;
	int error = first ? write_change(writer, first) : 0;

	change_for_each(child, folder) {
		if (!error && child != first)
			error = write_change(writer, child);
	}
	return error;
}

/* Goes into a host folder, which may be read-only before, after or both. */
static int write_folder(struct writer *writer, struct change *folder, bool wanted)
{
	mode_t before = folder->host.mode;
	bool unlock = (wanted || folder->differs_below) && (before & S_IRWXU) != S_IRWXU &&
		      !set_folder_mode(writer, folder, before | S_IRWXU);
	int error = write_children(writer, folder);

	if (!error && wanted && S_ISDIR(folder->mode) && writer->second_pass) {
		error = set_folder_mode(writer, folder, folder->mode);
		folder->differs = error;
		if (!error && writer->making_room)
			folder->host.mode = folder->mode;
	} else if (unlock) {
		set_folder_mode(writer, folder, before);
	}
	return error;
}

static int write_steps(struct writer *writer, struct change *change)
{
	bool wanted = change->differs && !change->held_by;
	bool was_folder = S_ISDIR(change->host.mode), is_folder = S_ISDIR(change->mode);
	int error = was_folder ? write_folder(writer, change, wanted) : 0;

	if (change->same_but_marks && S_ISREG(change->mode) && !change->held_by)
		copy_mtime(writer, change);
	if (error || !wanted || (was_folder && is_folder))
		return error;
	if (change->host.mode && (was_folder || is_folder || !change->mode)) {
		error = remove_from_host(writer, change);
		if (error || change->host.mode)
			return error;
	}
	if (!is_folder)
		return change->mode ? write_file(writer, change) : 0;
	error = make_folder(writer, change) ?: write_folder(writer, change, true);
	if (!error)
		copy_mtime(writer, change);
	return error;
}

static int write_change(struct writer *writer, struct change *change)
{
	bool parent_stays = change->parent && S_ISDIR(change->parent->mode);

	/* A __pycache__ leaves the host only with the folder that holds it. */
	if (parent_stays && (change->ignored || (!change->mode && !writer->second_pass)))
		return 0;
	if (change_stays(change))
		return 0;

	int error = write_steps(writer, change);

	if (error && !writer->failed)
		writer->failed = change;
	/* A repository is passed over whole, so that no ref loses its objects. */
	if (!writer->making_room || (error != -ENOSPC && error != -EDQUOT) || !change->parent ||
	    change->parent->in_git)
		return error;
	writer->no_room = error;
	change->left_out = true;
	return 0;
}

static int write_both_passes(struct writer *writer)
{
	struct change *root = writer->changes->root;

	for (struct change *at = root; (at = change_next(at, true));) {
		if (at->node && S_ISREG(at->mode) && !at->differs && !at->held_by && !at->in_git)
			at->node->user = at;
	}

	mode_t mask = umask(0);
	int error = write_change(writer, root);

	writer->second_pass = true;
	error = error ?: write_change(writer, root);
	umask(mask);
	return error;
}

int write_changes(struct changes *changes, struct change **failed)
{
	struct writer writer = { .changes = changes, .host = &changes->workspace };
	int error = write_both_passes(&writer);

	*failed = writer.failed;
	return error;
}

int write_changes_making_room(struct changes *changes, struct change **failed)
{
	for (;;) {
		struct writer writer = { changes, &changes->workspace, .making_room = true };
		size_t before = change_count(changes->root, false);
		int error = write_both_passes(&writer);

		for (struct change *at = changes->root; (at = change_next(at, true));)
			at->left_out = false;
		*failed = writer.failed;
		if (error || !writer.no_room || change_count(changes->root, false) >= before)
			return error ?: writer.no_room;
	}
}
