/* host/review/changes.c - comparing a store with the host.
 *
 * Whether the host changed a file is told in one of two ways. An entry in a folder that is in place
 * carries the stamp of what it covers. Below a folder that was removed or replaced there are no
 * such entries, and a file counts as changed if its ctime is later than the folder's removal. A
 * subfolder with a later ctime may have been moved there, so then all in it counts. */
#include "host/review/changes.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/from.h"
#include "host/review/bases.h"
#include "host/review/gitindex.h"
#include "host/review/screen.h"
#include "host/review/progress.h"
#include "host/review/words.h"

/* A rename shows a host folder once. This bounds what a forged store can make of a large one. */
#define MAX_FOLDER_BORROWS 8

struct borrowed_path {
	struct map_link link;
	unsigned count;
	char path[];
};

/* What a folder passes down about the host's files in it. */
struct context {
	bool foreign;  /* the host's folder is not one that the box ever saw */
	bool applying; /* an apply was removing files here, so folders' times say nothing */
};

static struct borrowed_path *find_borrowed(const struct changes *changes, const char *path)
{
	map_for_each_match(known, &changes->borrowed, hash_bytes(path, strlen(path), 0),
			   struct borrowed_path, link) {
		if (!strcmp(known->path, path))
			return known;
	}
	return NULL;
}

bool changes_borrow(const struct changes *changes, const char *path)
{
	return find_borrowed(changes, path);
}

/* Returns how often `path` is borrowed now. */
static unsigned borrow(struct changes *changes, const char *path)
{
	struct borrowed_path *known = find_borrowed(changes, path);
	size_t length = strlen(path);

	if (!known) {
		known = alloc_zeroed(sizeof(*known) + length + 1);
		memcpy(known->path, path, length + 1);
		map_insert(&changes->borrowed, &known->link, hash_bytes(path, length, 0));
	}
	return ++known->count;
}

static bool is_turrets_own(const struct changes *changes, const char *path)
{
	for (size_t i = 0; i < changes->own_folders.count; i++) {
		if (path_within(path, changes->own_folders.names[i]))
			return true;
	}
	return false;
}

static bool leads_to_turrets_own(const struct changes *changes, const char *path)
{
	for (size_t i = 0; i < changes->own_folders.count; i++) {
		if (path_within(changes->own_folders.names[i], path))
			return true;
	}
	return false;
}

static void find_own_folders(struct changes *changes)
{
	const char *folders[] = { state_folder(), cache_folder(), config_folder() };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		const char *path = folders[i] ? path_in_workspace(changes->box, folders[i]) : NULL;

		if (path && path[0])
			names_add(&changes->own_folders, path);
	}
}

static void give_up_on(struct changes *changes, struct change *change, const char *reason)
{
	change->problem = reason;
	change->differs = true;
	changes->unread = changes->unread ?: change;
}

static void take_host_file(struct change *change, const struct stat *file)
{
	change->mode = file->st_mode;
	change->size = file->st_size;
	change->mtime = file->st_mtim;
}

static void take_origin(struct changes *changes, struct change *change)
{
	const struct store_origin *origin = change->node->origin;
	const char *source = path_in_workspace(changes->box, origin->path);
	struct stat file;

	if (!source || is_turrets_own(changes, source)) {
		give_up_on(changes, change, "its content lies outside the workspace");
		return;
	}
	change->source = string_copy(source);

	int error = beneath_stat(&changes->workspace, change->source, &file);
	bool same_type = (file.st_mode & S_IFMT) == (change->mode & S_IFMT);
	bool same_mode = change->node->attr.scaffold || change->mode == origin->stamp.mode;

	if (error) {
		give_up_on(changes, change, strerror(-error));
	} else if (same_type) {
		change->size = file.st_size;
		if (time_equal(change->mtime, origin->stamp.mtime))
			change->mtime = file.st_mtim;
		if (same_mode && change_in_place(change))
			change->mode = file.st_mode;
	} else if (S_ISREG(change->mode) && same_mode && change_in_place(change)) {
		change->node = NULL; /* the box changed only its times */
		take_host_file(change, &file);
	} else if (S_ISREG(change->mode)) {
		change->problem = "the host's file that it stands for is gone";
	}
}

static void take_node(struct changes *changes, struct change *change, struct store_node *node)
{
	change->node = node;
	change->mode = node->attr.mode;
	change->size = node->size;
	change->mtime = node->attr.mtime;
	if (node->origin && (S_ISDIR(change->mode) || node->content == STORE_LOWER))
		take_origin(changes, change);
}

/* A git folder outside the workspace stands in the tree where the `.git` file is. */
static bool is_git_folder(const struct changes *changes, const struct change *change)
{
	return changes->box->git_folder && !strcmp(change->path, ".git");
}

static void find_box_side(struct changes *changes, struct change *change)
{
	const struct change *folder = change->parent;
	struct store_node *linked = NULL;
	struct stat file;

	if (!S_ISDIR(folder->mode))
		return;
	if (is_git_folder(changes, change))
		change->entry = changes->git_entry;
	else if (folder->node)
		change->entry = store_find(changes->store, folder->node, change->name);
	if (change->entry && change->entry->node)
		take_node(changes, change, change->entry->node);
	if (change->entry && is_git_folder(changes, change) && !change_in_place(change))
		give_up_on(changes, change, "the box made it before it had the real one");
	if (change->entry || !folder->source)
		return;

	scoped_free char *source = path_below(folder->source, change->name);

	if (is_turrets_own(changes, source))
		return;

	int error = beneath_stat(&changes->workspace, source, &file);
	struct store_stamp stamp = store_stamp_of(&file, change->seen);

	if (error)
		give_up_on(changes, change, strerror(-error));
	if (S_ISREG(file.st_mode) && file.st_nlink > 1)
		linked = store_find_origin(changes->store, &stamp);
	if (linked) {
		take_node(changes, change, linked);
	} else if (file.st_mode) {
		take_host_file(change, &file);
		change->source = take(source);
	}
}

static void judge_host_side(struct change *change, struct context *context)
{
	const struct store_stamp *host = &change->host;

	if (!change_in_place(change->parent)) {
		bool newer = time_after(host->ctime, change->seen) &&
			     !(S_ISDIR(host->mode) && context->applying);

		change->host_changed = host->mode && (newer || change->parent->host_changed);
	} else if (change->entry) {
		const struct store_stamp *covers = &change->entry->covers;

		change->seen = covers->taken;
		change->host_changed = stamp_outdated(covers, host);
		context->foreign = !S_ISDIR(covers->mode);
		context->applying = !covers->ctime.tv_sec;
	}
}

static bool sides_differ(struct changes *changes, struct change *change)
{
	if (change->problem || ((change->mode ^ change->host.mode) & (S_IFMT | APPLIED_BITS)))
		return true;
	if (change_in_place(change) || !(S_ISREG(change->mode) || S_ISLNK(change->mode)))
		return false;
	return !content_equal(changes, change);
}

static int list_names(struct changes *changes, const struct change *folder, bool foreign,
		      struct names *names)
{
	bool in_place = change_in_place(folder);
	int error = 0;

	if (S_ISDIR(folder->mode) && folder->node) {
		list_for_each(entry, &folder->node->entries, struct store_entry, sibling)
			names_add(names, entry->name);
	}
	if (!folder->parent && changes->git_entry)
		names_add(names, ".git");
	if (S_ISDIR(folder->mode) && folder->source && !in_place)
		error = beneath_list(&changes->workspace, folder->source, names);
	if (error && error != -ENOENT && error != -ENOTDIR && error != -ELOOP)
		return error;
	if (!S_ISDIR(folder->host.mode))
		return 0;
	if (in_place) {
		/* A folder that cannot be listed has no links that the box could read. */
		error = changes->hidden_links
				? beneath_list(&changes->workspace, folder->path, names)
				: 0;
		return error == -EACCES ? 0 : error;
	}
	/* Where each side has made a folder of its own, the two merge. */
	if (foreign && S_ISDIR(folder->mode))
		return 0;
	return beneath_list(&changes->workspace, folder->path, names);
}

static struct change *scan_child(struct changes *changes, struct change *folder, const char *name,
				 struct context context);

static void scan_folder(struct changes *changes, struct change *folder, struct context context)
{
	scoped(names_free) struct names names = { 0 };
	int error = list_names(changes, folder, context.foreign, &names);

	for (size_t i = 0; i < names.count; i++) {
		if (strlen(folder->path) + 1 + strlen(names.names[i]) >= PATH_MAX)
			error = -ENAMETOOLONG;
	}
	if (error) {
		give_up_on(changes, folder, strerror(-error));
		return;
	}
	names_sort(&names);
	if (names.count)
		folder->children = alloc_array(NULL, names.count, sizeof(struct change *));
	for (size_t i = 0; i < names.count; i++) {
		struct change *child = scan_child(changes, folder, names.names[i], context);

		if (!child)
			continue;
		folder->children[folder->child_count++] = child;
		folder->partly_read |= child->partly_read && !child->ignored;
		folder->differs_below |=
			!child->ignored && (child->differs || child->differs_below);
	}
}

/* The box only kept things in a folder that the host has since removed, and none of them counts. */
static bool is_leftover(const struct change *change)
{
	return S_ISDIR(change->mode) && !S_ISDIR(change->host.mode) && change_in_place(change) &&
	       change->entry && S_ISDIR(change->entry->covers.mode) && !change->differs_below &&
	       !change->problem && !change->partly_read;
}

static void compare(struct changes *changes, struct change *change, const struct stat *host)
{
	bool folder_fits = S_ISDIR(change->mode) && (S_ISDIR(host->st_mode) || !host->st_mode);

	change->partly_read |= change->node && change->node->unread;
	change->differs = sides_differ(changes, change) && !is_leftover(change);
	change->conflict =
		change->differs && change->host_changed && !folder_fits && !change->ignored;
	if (change->differs && (S_ISCHR(change->mode) || S_ISBLK(change->mode)))
		change->problem = "it is a device";
	if (change->differs && change->parent &&
	    (is_turrets_own(changes, change->path) ||
	     (!S_ISDIR(change->mode) && leads_to_turrets_own(changes, change->path))))
		change->problem = "Turret keeps its own files there";
	if (change->differs || !change->node || change->host_changed || !host->st_mode)
		return;
	change->same_but_marks =
		!node_marks_match(change->node, host) ||
		(S_ISREG(change->mode) && !time_equal(change->mtime, host->st_mtim));
}

/* NULL if the store has no say at or under that name. */
static struct change *scan_child(struct changes *changes, struct change *folder, const char *name,
				 struct context context)
{
	struct change *change = alloc(struct change);
	struct stat host = { 0 };
	int error = 0;

	change->parent = folder;
	change->path = path_below(folder->path, name);
	change->name = change->path + strlen(change->path) - strlen(name);
	change->seen = folder->seen;
	change->in_git = folder->in_git || !strcasecmp(name, ".git");
	change->ignored = folder->ignored || !strcasecmp(name, "__pycache__") ||
			  !strcmp(name, TEMPORARY_NAME);

	if (S_ISDIR(folder->host.mode) && !is_turrets_own(changes, change->path))
		error = beneath_stat(&changes->workspace, change->path, &host);
	change->host = store_stamp_of(&host, change->seen);
	if (change_in_place(folder) && (error || !S_ISREG(host.st_mode)) &&
	    !S_ISDIR(host.st_mode) &&
	    !(folder->node && store_find(changes->store, folder->node, name))) {
		change_free(change);
		return NULL;
	}
	if (error)
		give_up_on(changes, change, strerror(-error));
	find_box_side(changes, change);
	judge_host_side(change, &context);
	if (!screen_sides(changes, change)) {
		change_free(change);
		return NULL;
	}
	change->host_changed = change->host_changed && !bases_match(changes, change);
	progress_step();

	if (change->source && !change_in_place(change) &&
	    borrow(changes, change->source) > MAX_FOLDER_BORROWS && S_ISDIR(change->mode))
		give_up_on(changes, change, "the box's store repeats it beyond reason");
	if (!change->problem && (S_ISDIR(change->mode) || S_ISDIR(host.st_mode)))
		scan_folder(changes, change, context);
	compare(changes, change, &host);
	screen_conclude(changes, change);
	if (change->differs && change->in_git && !strcmp(name, "index"))
		gitindex_compare(changes, change);

	if (change->entry || change->differs || change->child_count || !change_in_place(folder))
		return change;
	change_free(change);
	return NULL;
}

/* A guest cannot move the workspace, its git folder, or a folder above them. */
static int find_fixed(const struct changes *changes, const char *folder, struct store_entry **found)
{
	scoped_free char *path = string_copy(folder);
	struct store_node *node = store_root(changes->store);

	for (char *rest = path + 1; rest; node = (*found)->node) {
		*found = store_find(changes->store, node, strsep(&rest, "/"));
		if (!*found)
			break;
		if (!(*found)->node || !S_ISDIR((*found)->node->attr.mode))
			return -EUCLEAN;
	}
	return 0;
}

static bool has_hidden_links(const struct store_node *top)
{
	for (struct store_entry *entry = NULL; (entry = store_walk_fetched(top, entry));) {
		const struct store_node *node = entry->node;

		if (node && S_ISREG(node->attr.mode) && node->attr.lower_links && node->origin &&
		    (node->content != STORE_LOWER || node->attr.mode != node->origin->stamp.mode))
			return true;
	}
	return false;
}

int changes_scan(struct changes *changes)
{
	struct store_entry *entry = NULL;
	struct stat host;
	int error = find_fixed(changes, changes->box->workspace, &entry);

	if (!error && changes->box->git_folder)
		error = find_fixed(changes, changes->box->git_folder, &changes->git_entry);
	error = error ?: beneath_init_box(&changes->workspace, changes->box);
	error = error ?: beneath_stat(&changes->workspace, "", &host);
	if (error)
		return error;

	struct change *root = changes->root = alloc(struct change);

	find_own_folders(changes);
	root->name = root->path = string_copy("");
	root->source = string_copy("");
	root->host = store_stamp_of(&host, root->seen);
	take_host_file(root, &host);
	if (!entry && !changes->git_entry)
		return 0;

	struct store_node *node = root->node = entry ? entry->node : NULL;

	root->entry = entry;
	if (node && !node->attr.scaffold && node->origin &&
	    node->attr.mode != node->origin->stamp.mode)
		root->mode = node->attr.mode;
	changes->hidden_links = node && has_hidden_links(node);
	scan_folder(changes, root, (struct context){ 0 });
	compare(changes, root, &host);
	gitindex_excuse_refreshes(changes);
	return 0;
}

static int open_store(struct changes *changes, const struct box *box, int store_fd,
		      const struct store_options *options)
{
	scoped_free char *frozen = box->from.id ? frozen_path(box->from.id) : NULL;

	*changes = (struct changes){ .box = box, .workspace = { .root_fd = -1, .last_fd = -1 } };
	changes->base = options->base;
	changes->partial = options->lazy && box->from.id;
	/* All of a throwaway box's folder is its sentry's to write. */
	changes->bases = bases_new(box->throwaway ? frozen : box->path);
	return store_open(store_fd, options, &changes->store);
}

int changes_open(struct changes *changes, const struct box *box, int store_fd, bool writable)
{
	const struct store_options options = { .base = box_from_open(box), .read_only = !writable };

	return open_store(changes, box, store_fd, &options);
}

int changes_open_lazily(struct changes *changes, const struct box *box, int store_fd, bool writable)
{
	const struct store_options options = {
		.base = box_from_open(box),
		.lazy = true,
		.read_only = !writable,
	};

	return open_store(changes, box, store_fd, &options);
}

int changes_open_other(struct changes *changes, const struct box *box, int store_fd)
{
	return open_store(changes, box, store_fd, &(struct store_options){ 0 });
}

int changes_close(struct changes *changes)
{
	if (changes->root)
		change_free(changes->root);
	map_for_each(known, &changes->borrowed, struct borrowed_path, link)
		free(known);
	map_destroy(&changes->borrowed);
	screen_close(changes);
	bases_free(changes->bases);
	names_free(&changes->commits.repositories);
	names_free(&changes->commits.ids);
	names_free(&changes->commits.authors);
	names_free(&changes->commits.subjects);
	names_free(&changes->own_folders);
	beneath_free(&changes->workspace);

	const int error = changes->store ? store_close(changes->store) : 0;

	box_from_close(&changes->base);
	return error;
}
