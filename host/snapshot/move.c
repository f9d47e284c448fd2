#include "host/snapshot/move.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"

static const struct store_stamp made_up_folder = { .mode = S_IFDIR | 0755 };

char *moved_path(const char *path, const char *from, const char *to)
{
	return string_format("%s%s", to, path + strlen(from));
}

static struct store_entry *find(struct store *store, const char *path)
{
	scoped_free char *copy = string_copy(path);
	char *rest = copy + 1;
	struct store_entry *entry = store_find(store, store_root(store), strsep(&rest, "/"));

	while (rest && store_folder_at(entry))
		entry = store_find(store, entry->node, strsep(&rest, "/"));
	return rest ? NULL : entry;
}

/* Drops `entry`, and the folders that were there only to hold it. */
static int drop_with_scaffolds(struct store *store, struct store_entry *entry)
{
	for (;;) {
		const struct store_node *folder = entry->folder;
		const int error = store_drop(store, entry);

		entry = folder->entry;
		if (error || !entry || !folder->attr.scaffold || store_has_entries(folder) ||
		    !store_merges_in_place(entry))
			return error;
	}
}

/* Makes the entry `name` a folder that shows the view's at `path`. */
static int open_folder(struct store *store, struct store_node *parent, const char *name,
		       const char *path)
{
	static const struct store_attr scaffold = { .mode = S_IFDIR | 0755, .scaffold = true };
	const struct store_entry *entry = store_find(store, parent, name);

	if (entry && store_merges_in_place(entry))
		return 0;

	struct store_node *node = store_folder_at(entry);
	const int error = store_prepare(store, STORE_GROW);

	if (error)
		return error;
	if (node && !node->origin) {
		store_set_origin(store, node, path, &made_up_folder);
		return 0;
	}
	node = store_create(store, &scaffold, NULL);
	store_set_origin(store, node, path, &made_up_folder);
	store_set(store, parent, name, node, &made_up_folder);
	store_release(store, node);
	return 0;
}

/* Gives the folder that is to hold `path`. Unless it must `reach` that, it stops with NULL where
 * the store has no say. */
static int open_way(struct store *store, const char *path, bool reach, struct store_node **folder)
{
	scoped_free char *copy = string_copy(path);

	*folder = store_root(store);
	for (char *name = copy + 1, *end; (end = strchr(name, '/')); name = end + 1) {
		*end = '\0';
		if (!reach && !store_find(store, *folder, name)) {
			*folder = NULL;
			return 0;
		}

		const int error = open_folder(store, *folder, name, copy);

		if (error)
			return error;
		*folder = store_find(store, *folder, name)->node;
		*end = '/';
	}
	return 0;
}

/* A NULL `node` leaves the view's own there. */
static int put_at(struct store *store, const char *path, struct store_node *node)
{
	const char *name = strrchr(path, '/') + 1;
	struct store_node *folder;
	int error = open_way(store, path, node, &folder);

	if (error || !folder)
		return error;

	struct store_entry *old = store_find(store, folder, name);

	if (!node)
		return old ? store_drop(store, old) : 0;
	error = store_prepare(store, STORE_GROW);
	if (error)
		return error;

	const struct store_stamp stamp = node->origin ? node->origin->stamp : made_up_folder;

	store_set_origin(store, node, path, &stamp);
	store_set(store, folder, name, node, &stamp);
	return 0;
}

int move_place(struct store *store, const char *from, const char *to)
{
	struct store_entry *entry = from ? find(store, from) : NULL;
	struct store_node *node = store_folder_at(entry);

	if (!node)
		return put_at(store, to, NULL);
	store_hold(node);

	const int error = drop_with_scaffolds(store, entry) ?: put_at(store, to, node);

	store_release(store, node);
	return error;
}

static int move_origins(struct store *store, const struct store_node *top, const char *from,
			const char *to)
{
	for (struct store_entry *entry = NULL; (entry = store_walk(top, entry));) {
		struct store_node *node = entry->node;

		/* `user` keeps a file of several names from being moved twice. */
		if (!node || node->user || !node->origin || !path_within(node->origin->path, from))
			continue;

		scoped_free char *path = moved_path(node->origin->path, from, to);
		const struct store_stamp stamp = node->origin->stamp;
		const int error =
			strlen(path) < PATH_MAX ? store_prepare(store, STORE_GROW) : -ENAMETOOLONG;

		if (error)
			return error;
		store_set_origin(store, node, path, &stamp);
		node->user = node;
	}
	return 0;
}

int move_whole(struct store *store, const char *from, const char *to)
{
	const struct store_node *top = store_folder_at(find(store, from));

	return top ? move_origins(store, top, from, to) ?: move_place(store, from, to) : 0;
}
