#include "host/review/settle.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/box/folders.h"
#include "host/review/content.h"
#include "host/review/words.h"
#include "host/review/progress.h"

/* The node made for a host file that has several names. */
struct shared_file {
	struct map_link link;
	uint64_t dev, ino;
	struct store_node *node;
};

struct settler {
	struct changes *changes;
	struct map shared;
	struct change *current;
	bool applied, durable;
};

static void settler_free(struct settler *settler)
{
	map_for_each(file, &settler->shared, struct shared_file, link)
		free(file);
	map_destroy(&settler->shared);
}

static int set_origin(struct changes *changes, struct store_node *node, const char *source,
		      const struct store_stamp *stamp)
{
	scoped_free char *path = box_host_path(changes->box, source);

	if (strlen(path) >= PATH_MAX)
		return -ENAMETOOLONG;
	store_set_origin(changes->store, node, path, stamp);
	return 0;
}

/* What an entry for `change` must cover for the next scan to judge the host's side as this one. */
static struct store_stamp covered(const struct change *change)
{
	struct store_stamp stamp = change->host;

	stamp.taken = change->seen;
	if (change->host_changed)
		stamp = (struct store_stamp){ .mode = stamp.mode, .ino = UINT64_MAX };
	return stamp;
}

/* Names `change->node`, or makes a whiteout. The caller has prepared the store. */
static void set_entry(struct changes *changes, struct change *change, struct store_stamp covers)
{
	struct store_node *folder = change->entry ? change->entry->folder : change->parent->node;
	scoped_free char *name = string_copy(change->entry ? change->entry->name : change->name);
	struct store_node *node = change->node;

	if (node)
		store_hold(node);
	if (node && S_ISDIR(node->attr.mode) && node->entry)
		store_set(changes->store, folder, name, NULL, NULL);
	store_set(changes->store, folder, name, node, &covers);
	if (node)
		store_release(changes->store, node);
	change->entry = store_find(changes->store, folder, name);
}

static struct store_node *find_shared(struct settler *settler, const struct stat *file)
{
	map_for_each_match(known, &settler->shared, hash_number(file->st_ino), struct shared_file,
			   link) {
		if (known->dev == file->st_dev && known->ino == file->st_ino)
			return known->node;
	}
	return NULL;
}

static void add_shared(struct settler *settler, const struct stat *file, struct store_node *node)
{
	struct shared_file *known = alloc(struct shared_file);

	*known = (struct shared_file){ .dev = file->st_dev, .ino = file->st_ino, .node = node };
	map_insert(&settler->shared, &known->link, hash_number(file->st_ino));
}

struct store_attr settle_attr_of(const struct stat *file)
{
	return (struct store_attr){
		.mode = file->st_mode,
		.uid = file->st_uid == geteuid() ? STORE_BOX_USER : file->st_uid,
		.gid = file->st_gid == getegid() ? STORE_BOX_USER : file->st_gid,
		.rdev = file->st_rdev,
		.atime = file->st_atim,
		.mtime = file->st_mtim,
		.ctime = file->st_ctim,
	};
}

/* Gives `change` an entry and a node that stands for the host's file at its source. */
static int adopt(struct settler *settler, struct change *change)
{
	struct changes *changes = settler->changes;
	scoped_text struct text target = { 0 };
	struct stat file;
	int error = beneath_stat(&changes->workspace, change->source, &file);

	if (!error && S_ISLNK(change->mode))
		error = content_load(changes, change, BOX_SIDE, PATH_MAX, &target);
	if (error || file.st_mode != change->mode)
		return error ?: -ESTALE;
	if (S_ISDIR(file.st_mode) && !store_fits(change->parent->node, NULL))
		return -ENAMETOOLONG;
	change->node = find_shared(settler, &file);
	if (change->node) {
		set_entry(changes, change, covered(change));
		return 0;
	}

	struct store_stamp stamp = store_stamp_of(&file, change->seen);
	struct store_attr attr = settle_attr_of(&file);

	change->node = store_create(changes->store, &attr, target.bytes);
	if (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode))
		error = set_origin(changes, change->node, change->source, &stamp);
	if (!error)
		set_entry(changes, change, covered(change));
	if (!error && S_ISREG(file.st_mode) && file.st_nlink > 1)
		add_shared(settler, &file, change->node);
	store_release(changes->store, change->node);
	return error;
}

static int copy_in(struct changes *changes, struct change *change)
{
	struct store_node *node = change->node;

	if (node->content == STORE_LOWER) {
		scoped_content struct content content = content_open(changes, change, BOX_SIDE);
		int fd = content.fd;
		int error =
			fd < 0 ? fd : store_copy_in(changes->store, node, fd, NULL, change->size);

		if (error)
			return error;
		progress_step();
		node->attr.mtime = change->mtime;
		node->attr.ino = 0; /* the host's file may show again beside it */
		store_touch(changes->store, node);
	}
	free(take(change->source));
	return 0;
}

/* Makes what the box shows at `change` independent of its parent's origin. */
static int pin(struct settler *settler, struct change *change)
{
	struct changes *changes = settler->changes;
	bool parent_in_place = change_in_place(change->parent);
	int error = 0;

	settler->current = change;
	if (!change->entry || !parent_in_place) {
		error = store_prepare(changes->store, STORE_GROW);
		if (error)
			return error;
		if (change->node && !change->entry && change->node->attr.lower_links) {
			change->node->attr.lower_links--;
			store_touch(changes->store, change->node);
		}
		if (change->mode && !change->node)
			error = adopt(settler, change);
		else
			set_entry(changes, change, covered(change));
	}
	if (error || !change->node || !change->source || change_in_place(change) ||
	    S_ISDIR(change->mode) || change->problem)
		return error;
	return copy_in(changes, change);
}

/* Makes the host's folder at its own path the origin of `folder`, as `stamp` shows it. */
static int put_in_place(struct changes *changes, struct change *folder, struct store_stamp stamp)
{
	int error = store_prepare(changes->store, STORE_GROW);

	error = error ?: set_origin(changes, folder->node, folder->path, &stamp);
	if (error)
		return error;
	if (!change_in_place(folder))
		folder->node->attr.ino = 0;
	folder->node->attr.mode = folder->mode;
	folder->node->attr.scaffold = folder->mode == stamp.mode && !folder->same_but_marks;
	store_touch(changes->store, folder->node);
	free(folder->source);
	folder->source = string_copy(folder->path);
	return 0;
}

static int anchor(struct settler *settler, struct change *folder)
{
	change_for_each(child, folder) {
		int error = pin(settler, child);

		if (error)
			return error;
	}
	if (change_in_place(folder))
		return 0;
	settler->current = folder;

	struct changes *changes = settler->changes;
	int error = put_in_place(changes, folder, folder->host);

	/* It must not pass for a leftover of a folder that the host has removed. */
	if (!error && S_ISDIR(folder->entry->covers.mode) && !S_ISDIR(folder->host.mode))
		set_entry(changes, folder, (struct store_stamp){ 0 });
	return error;
}

static bool is_open_folder(const struct change *change)
{
	return S_ISDIR(change->mode) && (change->node || !change->parent);
}

int settle_detach(struct changes *changes, struct change **failed)
{
	scoped(settler_free) struct settler settler = { .changes = changes };
	int error = 0;

	for (struct change *at = changes->root; at && !error;
	     at = change_next(at, is_open_folder(at))) {
		if (is_open_folder(at))
			error = anchor(&settler, at);
	}
	*failed = settler.current;
	return error;
}

int settle_revive(struct changes *changes, struct change *folder)
{
	scoped(settler_free) struct settler settler = { .changes = changes };
	struct store_attr attr = {
		.mode = folder->host.mode,
		.uid = STORE_BOX_USER,
		.gid = STORE_BOX_USER,
		.mtime = folder->host.mtime,
		.ctime = folder->host.ctime,
	};
	int error = store_prepare(changes->store, STORE_GROW);

	if (error || !store_fits(folder->parent->node, NULL))
		return error ?: -ENAMETOOLONG;
	folder->mode = attr.mode;
	folder->node = store_create(changes->store, &attr, NULL);
	set_entry(changes, folder, covered(folder));
	store_release(changes->store, folder->node);
	return anchor(&settler, folder);
}

static int restamp(struct changes *changes, struct change *change, struct store_stamp covers)
{
	int error = store_prepare(changes->store, STORE_GROW);

	if (!error)
		set_entry(changes, change, covers);
	return error;
}

int settle_remove(struct changes *changes, struct change *change)
{
	change->node = NULL;
	change->mode = 0;
	change->differs = change->host.mode;
	change->conflict &= change->differs;
	return restamp(changes, change, covered(change));
}

static int begin_apply(struct changes *changes, struct change *change)
{
	struct store_stamp stamp = covered(change);

	if (S_ISDIR(stamp.mode) && S_ISDIR(change->mode)) {
		/* The host's folder will be writable for a while. The box keeps its own mode, and
		 * does not follow the host's, if its origin's stamp has another. */
		stamp = change->host;
		stamp.mode = change->mode ^ S_IWUSR;
		return (change->host.mode & S_IRWXU) == S_IRWXU
			       ? 0
			       : put_in_place(changes, change, stamp);
	}
	if (S_ISDIR(stamp.mode)) {
		stamp.ctime = (struct timespec){ 0 }; /* see `applying` in changes.c */
		return change_has_conflict(change) ? 0 : restamp(changes, change, stamp);
	}
	/* An index that the host only refreshed: the traces that show it are about to go. */
	if (!change->host_changed && stamp_outdated(&change->entry->covers, &change->host))
		return restamp(changes, change, stamp);
	return 0;
}

int settle_begin_apply(struct changes *changes)
{
	for (struct change *at = changes->root; at; at = change_next(at, is_open_folder(at))) {
		bool busy = at->entry && !at->problem && (at->differs || at->differs_below);
		int error = busy ? begin_apply(changes, at) : 0;

		if (error)
			return error;
	}
	return store_sync_all(changes->store);
}

int settle_keep_marks(struct store *store, struct store_entry *entry, const char *path,
		      const struct store_stamp *host)
{
	if (entry->node->content == STORE_LOWER || strlen(path) >= PATH_MAX)
		return 0;

	scoped_free char *name = string_copy(entry->name);
	int error = store_prepare(store, STORE_SHRINK);

	if (error)
		return error;

	struct store_node *node = store_create(store, &entry->node->attr, NULL);

	store_set_xattrs(store, node, entry->node->xattrs);
	store_set_origin(store, node, path, host);
	store_set(store, entry->folder, name, node, NULL);
	store_release(store, node);
	return 0;
}

/* After an apply, a folder that stays in the store covers the host's folder as it is now. */
static int restamp_folder(struct changes *changes, struct change *folder)
{
	struct stat host;
	int error = beneath_stat(&changes->workspace, folder->path, &host);
	struct store_stamp stamp =
		store_stamp_of(&host, nanos_to_timespec(clock_now(CLOCK_REALTIME)));

	if (error || !S_ISDIR(host.st_mode) || !folder->entry)
		return 0;
	if (!is_open_folder(folder)) {
		bool applying = !folder->entry->covers.ctime.tv_sec;

		return applying && !change_has_conflict(folder) ? restamp(changes, folder, stamp)
								: 0;
	}
	folder->same_but_marks = false;
	if (!folder->differs)
		folder->mode = host.st_mode;
	return put_in_place(changes, folder, stamp) ?: restamp(changes, folder, stamp);
}

static int drop(struct settler *settler, struct change *change)
{
	struct changes *changes = settler->changes;

	/* The host's equal file may be the work of an apply that was killed before it synced. */
	if (change->host_changed && change->node && change->node->content != STORE_LOWER &&
	    !settler->durable) {
		if (beneath_sync(&changes->workspace))
			return -errno;
		settler->durable = true;
	}
	return store_drop(changes->store, take(change->entry));
}

static int tidy_file(struct settler *settler, struct change *change)
{
	struct changes *changes = settler->changes;

	if (settler->applied || !change->node)
		return drop(settler, change);
	if (change->node->links > 1 && !change->host_changed)
		return 0;
	if (!change->same_but_marks)
		return drop(settler, change);
	if (!S_ISREG(change->mode))
		return 0;

	scoped_free char *path = box_host_path(changes->box, change->path);

	return settle_keep_marks(changes->store, change->entry, path, &change->host);
}

static int tidy(struct settler *settler, struct change *change);

static int tidy_folder(struct settler *settler, struct change *folder)
{
	int error = 0;

	/* One that the box made anew, where the host has one too. */
	if (!folder->source && S_ISDIR(folder->host.mode) && !folder->partly_read)
		error = anchor(settler, folder);
	if (error || !change_in_place(folder))
		return error;
	change_for_each(child, folder)
		error = error ?: tidy(settler, child);
	if (error || !folder->entry)
		return error;

	bool needed = folder->differs || (folder->same_but_marks && !settler->applied) ||
		      (S_ISDIR(folder->host.mode) && store_has_entries(folder->node));

	if (!needed)
		return store_drop(settler->changes->store, take(folder->entry));
	return settler->applied ? restamp_folder(settler->changes, folder) : 0;
}

/* The parent of `change` is in place. */
static int tidy(struct settler *settler, struct change *change)
{
	/* The box must not come to show one host file under two names. */
	bool borrowed = !settler->applied && changes_borrow(settler->changes, change->path);

	if ((!change->entry && change->parent) || change->problem || borrowed)
		return 0;
	if (!change->parent || is_open_folder(change))
		return tidy_folder(settler, change);
	if (!change->differs)
		return tidy_file(settler, change);
	return settler->applied ? restamp_folder(settler->changes, change) : 0;
}

int settle_tidy(struct changes *changes, bool applied)
{
	scoped(settler_free) struct settler settler = {
		.changes = changes,
		.applied = applied,
		.durable = applied,
	};

	return tidy(&settler, changes->root);
}
