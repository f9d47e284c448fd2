/* host/review/unpack.c - from a sentry's batch to a private store.
 * The box can go on writing to its own store, so every byte is copied before anything is judged:
 * what is written to the workspace is what was checked. Origins are made here, and not taken. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/box/from.h"
#include "host/review/live.h"

struct known_file {
	struct map_link link;
	uint64_t id;
	struct store_node *node;
};

struct unpacker {
	const struct box *box;
	struct store *store;
	struct store_base base;
	struct store_node *workspace;
	struct map files; /* by their ids in the box's store */
};

static void unpacker_free(struct unpacker *unpacker)
{
	map_for_each(file, &unpacker->files, struct known_file, link)
		free(file);
	map_destroy(&unpacker->files);
	box_from_close(&unpacker->base);
}

static bool name_valid(const char *name)
{
	return name[0] && strlen(name) <= NAME_MAX && strcmp(name, ".") != 0 &&
	       strcmp(name, "..") != 0;
}

static bool item_valid(const struct batch_item *item)
{
	mode_t mode = item->mode;
	const struct store_stamp own = { .mode = mode, .size = item->size, .mtime = item->mtime };

	if (!store_stamp_valid(&own) || !store_stamp_valid(&item->covers) ||
	    !store_stamp_valid(&(struct store_stamp){ .mode = item->origin_mode }) ||
	    item->path_length >= PATH_MAX)
		return false;
	if (S_ISREG(mode))
		return true;
	if (item->flags & BATCH_OWN_FILE)
		return false;
	if (S_ISLNK(mode))
		return item->size && item->size < PATH_MAX;
	return !item->size;
}

/* Makes a folder that merges with the host's of the same path. */
static int add_folder(struct store *store, struct store_node *parent, const char *name,
		      const struct store_attr *attr, const struct batch_item *item)
{
	const char *above = parent->origin->path;
	scoped_free char *path = string_format("%s/%s", above[1] ? above : "", name);

	if (strlen(path) >= PATH_MAX)
		return -ENAMETOOLONG;

	struct store_node *node = store_create(store, attr, NULL);

	store_set_origin(store, node, path, &(struct store_stamp){ .mode = item->origin_mode });
	store_set(store, parent, name, node, &item->covers);
	store_release(store, node);
	return 0;
}

static int add_workspace(struct unpacker *unpacker)
{
	static const struct store_attr attr = { .mode = S_IFDIR | 0755, .scaffold = true };
	static const struct batch_item item = { .origin_mode = S_IFDIR | 0755 };
	scoped_free char *path = string_copy(unpacker->box->workspace);
	struct store *store = unpacker->store;

	unpacker->workspace = store_root(store);
	for (char *rest = path + 1; rest;) {
		const char *name = strsep(&rest, "/");
		int error = store_prepare(store, STORE_GROW)
				    ?: add_folder(store, unpacker->workspace, name, &attr, &item);

		if (error)
			return error;
		unpacker->workspace = store_find(store, unpacker->workspace, name)->node;
	}
	return 0;
}

/* -ESTALE if a guest has written to the file since it was sent. */
static int copy_own_file(struct unpacker *unpacker, struct store_node *node,
			 const struct batch_item *item)
{
	scoped_free char *name = string_format("%" PRIu64, item->id);
	const bool frozen = item->flags & BATCH_FROZEN && unpacker->base.folder_fd;
	const int folder_fd = frozen ? unpacker->base.folder_fd : unpacker->box->store_fd;
	scoped_fd int fd = open_in_folder(folder_fd, name, O_RDONLY);
	struct stat file;

	if (fd < 0 || fstat(fd, &file) || !S_ISREG(file.st_mode) || file.st_size < item->size)
		return -ESTALE;

	int error = store_copy_in(unpacker->store, node, fd, NULL, item->size);

	if (error || fstat(fd, &file) || file.st_size < item->size)
		return error ?: -ESTALE;
	if (frozen || item->flags & BATCH_GROWING)
		return 0;
	return file.st_size != item->size || time_after(file.st_mtim, item->sent) ? -ESTALE : 0;
}

static int fill(struct unpacker *unpacker, struct store_node *node, const struct batch_item *item,
		const char *data)
{
	if (!S_ISREG(item->mode) || !item->size)
		return 0;
	if (item->flags & BATCH_OWN_FILE)
		return copy_own_file(unpacker, node, item);
	return store_copy_in(unpacker->store, node, -1, data, item->size);
}

static int add_file(struct unpacker *unpacker, struct store_node *folder, const char *name,
		    const struct store_attr *attr, const struct batch_item *item, const char *data)
{
	struct store *store = unpacker->store;
	uint64_t hash = hash_bytes(&item->id, sizeof(item->id), (uintptr_t)unpacker);

	map_for_each_match(file, &unpacker->files, hash, struct known_file, link) {
		if (file->id == item->id) {
			store_set(store, folder, name, file->node, &item->covers);
			return 0;
		}
	}

	scoped_free char *target =
		S_ISLNK(item->mode) ? string_format("%.*s", (int)item->size, data) : NULL;

	if (target && !target[0])
		return -EPROTO;

	struct store_node *node = store_create(store, attr, target);
	int error = fill(unpacker, node, item, data) ?: store_prepare(store, STORE_GROW);

	if (!error) {
		struct known_file *made = alloc(struct known_file);

		*made = (struct known_file){ .id = item->id, .node = node };
		map_insert(&unpacker->files, &made->link, hash);
		store_set(store, folder, name, node, &item->covers);
	}
	store_release(store, node);
	return error;
}

static int add_item(struct unpacker *unpacker, const char *path, const struct batch_item *item,
		    const char *data)
{
	scoped_free char *copy = string_copy(path);
	struct store *store = unpacker->store;
	struct store_node *folder = unpacker->workspace;
	char *rest = copy;
	const char *name = strsep(&rest, "/");

	for (; rest; name = strsep(&rest, "/")) {
		const struct store_entry *entry = store_find(store, folder, name);

		if (!entry || !entry->node || !S_ISDIR(entry->node->attr.mode))
			return -ENOENT;
		folder = entry->node;
	}
	if (!name_valid(name) || store_find(store, folder, name))
		return -EPROTO;

	struct store_attr attr = {
		.mode = item->mode,
		.uid = STORE_BOX_USER,
		.gid = STORE_BOX_USER,
		.mtime = item->mtime,
		.ctime = nanos_to_timespec(clock_now(CLOCK_REALTIME)),
		.scaffold = S_ISDIR(item->mode) && item->flags & BATCH_SCAFFOLD,
	};
	int error = store_prepare(store, STORE_GROW);

	if (error)
		return error;
	if (S_ISDIR(item->mode))
		return add_folder(store, folder, name, &attr, item);
	if (item->mode)
		return add_file(unpacker, folder, name, &attr, item, data);
	store_set(store, folder, name, NULL, &item->covers);
	return 0;
}

int batch_unpack(const struct box *box, const struct text *batch, struct store *store,
		 struct names *paths)
{
	scoped(unpacker_free) struct unpacker unpacker = { .box = box,
							   .store = store,
							   .base = box_from_open(box) };
	const char *at = text_string(batch), *end = at + batch->length;
	int error = add_workspace(&unpacker);

	while (!error && at < end) {
		struct batch_item item;

		if ((size_t)(end - at) < sizeof(item))
			return -EPROTO;
		memcpy(&item, at, sizeof(item));
		at += sizeof(item);

		uint64_t size = item.flags & BATCH_OWN_FILE ? 0 : item.size;

		if (!item_valid(&item) || item.path_length + size > (size_t)(end - at))
			return -EPROTO;

		scoped_free char *path = string_format("%.*s", (int)item.path_length, at);

		names_add(paths, path);
		if (add_item(&unpacker, path, &item, at + item.path_length) == -EPROTO)
			return -EPROTO;
		at += item.path_length + size;
	}
	return error;
}
