/* host/review/discard.c - `turret discard`: dropping a box's copies, so that the host's show. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/review/commands.h"
#include "host/review/settle.h"
#include "host/review/words.h"

static const struct command_spec spec = {
	.name = "discard",
	.operands = "[PATH...]",
	.about =
		"Drops what the box has changed at or under each PATH, in the workspace or elsewhere,\n"
		"so that it sees the host's files again. Without a PATH, drops all changes to the\n"
		"workspace. The host's files are not touched.",
	.options = (const struct option_spec[]){ OPTION_BOX, OPTION_WORKSPACE, { 0 } },
};

static struct store_entry *find_entry(struct store *store, const char *path)
{
	scoped_free char *copy = string_copy(path);
	struct store_node *node = store_root(store);
	struct store_entry *entry = NULL;

	for (char *rest = copy + 1; rest; node = entry->node) {
		if (!node || !S_ISDIR(node->attr.mode))
			return NULL;
		entry = store_find(store, node, strsep(&rest, "/"));
		if (!entry)
			return NULL;
	}
	return entry;
}

static int drop_all(struct store *store)
{
	list_for_each(entry, &store_root(store)->entries, struct store_entry, sibling) {
		int error = store_drop(store, entry);

		if (error)
			return error;
	}
	return 0;
}

/* Makes sure that the folders above `change` show the host's files. */
static int open_way_to(struct changes *changes, struct change *change)
{
	struct change *folder = change->parent;
	int error = folder ? open_way_to(changes, folder) : 0;

	if (error || !folder || S_ISDIR(folder->mode))
		return error;
	if (folder->mode)
		die("the box has a file in place of the folder %s; discard that instead",
		    shown(folder->path));
	return settle_revive(changes, folder);
}

/* Gives each of `paths` that lies in the workspace an entry of its own, on which nothing else in
 * the box depends. With a folder that cannot be read, only a plain drop is possible. */
static void single_out(struct changes *changes, const struct names *paths)
{
	for (size_t i = 0; i < paths->count; i++) {
		const char *inner = path_in_workspace(changes->box, paths->names[i]);

		if (!inner || !inner[0])
			continue;
		if (!changes->root) {
			command_scan(changes);
			if (changes->unread || settle_detach(changes, &(struct change *){ NULL }))
				return;
		}

		struct change *change = change_find(changes->root, inner);
		int error = change ? open_way_to(changes, change) : 0;

		if (error)
			die("cannot discard %s: %s", shown(inner), store_strerror(error));
	}
}

/* Whether this is one of a worktree's two folders, and the other has changes. */
static bool is_top(const struct box *box, const struct names *paths, const bool *known)
{
	return paths->count == 2 && box->git_folder && !strcmp(paths->names[1], box->git_folder) &&
	       (known[0] || known[1]);
}

static void discard(struct changes *changes, const struct names *paths)
{
	scoped_free bool *known = alloc_zeroed(paths->count);
	int error = 0;

	single_out(changes, paths);
	for (size_t i = 0; i < paths->count; i++)
		known[i] = find_entry(changes->store, paths->names[i]);
	for (size_t i = 0; i < paths->count && !error; i++) {
		struct store_entry *entry = find_entry(changes->store, paths->names[i]);

		if (!strcmp(paths->names[i], "/"))
			error = drop_all(changes->store);
		else if (entry)
			error = store_drop(changes->store, entry);
		else if (!known[i] && !is_top(changes->box, paths, known))
			notice("the box has no changes at %s", shown(paths->names[i]));
	}
	error = error ?: store_sync(changes->store, NULL);
	if (error)
		die("cannot write to the box's store: %s", store_strerror(error));
}

int discard_command(char **words)
{
	struct options parser = { .command = &spec, .rest = words };
	scoped(names_free) struct names paths = { 0 };
	struct changes changes;

	options_next(&parser);

	scoped_free char **operands = parser.operands;
	struct box *box = box_find(&parser.box);

	if (!box) {
		notice("nothing to discard: this workspace has no box");
		return 0;
	}
	for (size_t i = 0; i < parser.operand_count; i++) {
		scoped_free char *path = word_to_path(box, operands[i]);

		if (!operands[i][0])
			usage_error(&spec, "a PATH is empty");

		const char *inner = path_in_workspace(box, path);
		scoped_free char *stored = inner ? box_host_path(box, inner) : NULL;

		names_add(&paths, stored ?: path);
	}
	if (!paths.count && !box->workspace)
		usage_error(&spec, "box %s has no workspace, so a PATH is needed", box->name);
	if (!paths.count)
		names_add(&paths, box->workspace);
	if (!parser.operand_count && box->git_folder)
		names_add(&paths, box->git_folder);
	box_lock(box);
	command_open(&changes, box, true);
	discard(&changes, &paths);
	changes_close(&changes);
	box_free(box);
	return 0;
}
