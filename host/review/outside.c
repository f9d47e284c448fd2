/* host/review/outside.c - only the stamps tell which of these paths show the host at all: the home
 * folder, for one, is made up, and the host's files there have nothing to do with the box's.
 * Nothing read here leaves the process, and only files that everybody may read are opened. */
#include "host/review/outside.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "host/review/content.h"
#include "host/review/settle.h"
#include "host/review/words.h"

struct walk {
	struct changes *changes;
	struct beneath host;
	struct names *stale;
};

static bool in_place(const struct store_node *node, const char *path)
{
	return node && node->origin && !strcmp(node->origin->path, path);
}

static bool same_content(struct walk *walk, struct store_node *node, const char *path,
			 const struct stat *file)
{
	if (node->attr.mode != file->st_mode || !(file->st_mode & S_IROTH))
		return false;
	if (S_ISLNK(file->st_mode)) {
		scoped_text struct text target = { 0 };

		return !beneath_read_link(&walk->host, path + 1, &target) &&
		       !strcmp(text_string(&target), node->target);
	}
	if (!S_ISREG(file->st_mode) || node->content == STORE_LOWER || node->size != file->st_size)
		return false;

	struct content box = { .store = walk->changes->store, .node = node, .fd = -1 };
	scoped_content struct content host = { .fd = beneath_open(&walk->host, path + 1) };

	return content_same(&box, &host, node->size);
}

static bool is_unchanged(struct walk *walk, struct store_node *node, const char *path,
			 const struct stat *file)
{
	if (!node)
		return !file->st_mode;
	if (node->content == STORE_LOWER)
		return in_place(node, path) && node->attr.mode == node->origin->stamp.mode;
	return same_content(walk, node, path, file);
}

static int tidy_file(struct walk *walk, struct store_entry *entry, const char *path)
{
	const struct store_stamp *covers = &entry->covers;
	const struct store_origin *folder = entry->folder->origin;
	struct store_node *node = entry->node;
	struct stat file;

	if (!(covers->mode ? covers->ino : folder->stamp.ino) ||
	    beneath_stat(&walk->host, path + 1, &file))
		return 0;
	/* A file that was there all along, but not for the box to see. */
	if (!covers->mode && !time_after(file.st_ctim, folder->stamp.taken))
		return 0;

	struct store_stamp host = store_stamp_of(&file, covers->taken);
	bool outdated = stamp_outdated(covers, &host) ||
			(S_ISDIR(host.mode) && time_after(host.mtime, covers->taken) &&
			 time_after(host.ctime, covers->taken));

	if (!is_unchanged(walk, node, path, &file)) {
		if (outdated)
			names_add(walk->stale, path);
		return 0;
	}
	if (!node || outdated)
		return store_drop(walk->changes->store, entry);
	if (node->links > 1 || !S_ISREG(host.mode))
		return 0;
	if (node_marks_match(node, &file) &&
	    !memcmp(&node->attr.mtime, &host.mtime, sizeof(host.mtime)))
		return store_drop(walk->changes->store, entry);
	return settle_keep_marks(walk->changes->store, entry, path, &host);
}

/* Whether the box has moved a file of the host's to `path`, and the host has removed it since. */
static bool lost_its_source(struct walk *walk, const struct store_node *node, const char *path)
{
	struct stat file;

	return node && node->origin && node->origin->stamp.ino && !in_place(node, path) &&
	       (S_ISDIR(node->attr.mode) || node->content == STORE_LOWER) &&
	       !beneath_stat(&walk->host, node->origin->path + 1, &file) &&
	       (file.st_mode ^ node->attr.mode) & S_IFMT;
}

static int tidy_folder(struct walk *walk, struct store_node *folder, const char *folder_path)
{
	list_for_each(entry, &folder->entries, struct store_entry, sibling) {
		scoped_free char *path = string_format("%s/%s", folder_path, entry->name);
		struct store_node *node = entry->node;
		int error;

		if (strlen(path) >= PATH_MAX || path_in_workspace(walk->changes->box, path))
			continue;
		if (lost_its_source(walk, node, path)) {
			names_add(walk->stale, path);
			continue;
		}
		if (in_place(node, path) && S_ISDIR(node->attr.mode)) {
			error = tidy_folder(walk, node, path);
			if (!error && node->attr.scaffold && !store_has_entries(node))
				error = store_drop(walk->changes->store, entry);
		} else {
			error = tidy_file(walk, entry, path);
		}
		if (error)
			return error;
	}
	return 0;
}

int outside_tidy(struct changes *changes, struct names *stale)
{
	struct walk walk = { .changes = changes, .stale = stale };
	int error = beneath_init(&walk.host, "/");

	error = error ?: tidy_folder(&walk, store_root(changes->store), "");
	beneath_free(&walk.host);
	return error;
}
