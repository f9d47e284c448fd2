/* store/tree.c - nodes and entries in memory. Nothing here recurses. Host syscalls: none. */
#include <string.h>

#include "base/alloc.h"
#include "store/private.h"

struct store_stamp store_stamp_of(const struct stat *host, struct timespec taken)
{
	return (struct store_stamp){
		.dev = host->st_dev,
		.ino = host->st_ino,
		.mode = host->st_mode,
		.size = host->st_size,
		.mtime = host->st_mtim,
		.ctime = host->st_ctim,
		.taken = taken,
	};
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool store_stamp_equal(const struct store_stamp *a, const struct store_stamp *b)
{
	return a->dev == b->dev && a->ino == b->ino && a->mode == b->mode && a->size == b->size &&
	       same_time(a->mtime, b->mtime) && same_time(a->ctime, b->ctime);
}

/* Hashes are seeded with an address, so that a journal cannot choose keys that collide. */
static uint64_t number_hash(const struct store *store, uint64_t number)
{
	return hash_bytes(&number, sizeof(number), (uintptr_t)store);
}

static uint64_t name_hash(const struct store_node *folder, const char *name)
{
	return hash_bytes(name, strlen(name), (uintptr_t)folder);
}

static bool is_folder(const struct store_node *node)
{
	return node && S_ISDIR(node->attr.mode);
}

struct store_node *store_root(const struct store *store)
{
	return store->root;
}

struct store_node *node_find(const struct store *store, uint64_t id)
{
	map_for_each_match(node, &store->nodes, number_hash(store, id), struct store_node, by_id) {
		if (node->id == id)
			return node;
	}
	return NULL;
}

struct store_entry *entry_find(const struct store *store, const struct store_node *folder,
			       const char *name)
{
	if (list_empty(&folder->entries))
		return NULL;
	map_for_each_match(entry, &store->entries, name_hash(folder, name), struct store_entry,
			   by_name) {
		if (entry->folder == folder && !strcmp(entry->name, name))
			return entry;
	}
	return NULL;
}

struct store_entry *store_find(const struct store *store, const struct store_node *folder,
			       const char *name)
{
	struct store_entry *entry = entry_find(store, folder, name);

	if (entry || !folder->unread)
		return entry;
	base_fetch_name(folder->store, folder, name);
	return entry_find(store, folder, name);
}

bool store_has_entries(const struct store_node *folder)
{
	return folder->unread || !list_empty(&folder->entries);
}

bool store_merges_in_place(const struct store_entry *entry)
{
	const struct store_node *node = entry->node;

	if (!is_folder(node) || !node->origin || !entry->folder->origin)
		return false;

	const char *parent = entry->folder->origin->path, *path = node->origin->path;
	size_t length = parent[1] ? strlen(parent) : 0;

	return !strncmp(path, parent, length) && path[length] == '/' &&
	       !strcmp(path + length + 1, entry->name);
}

struct store_node *store_find_origin(const struct store *store, const struct store_stamp *stamp)
{
	map_for_each_match(node, &store->origins, number_hash(store, stamp->ino), struct store_node,
			   by_origin) {
		if (node->attr.lower_links && store_stamp_equal(&node->origin->stamp, stamp))
			return node;
	}
	return NULL;
}

static struct store_entry *first_entry(const struct store_node *folder)
{
	return list_first(&folder->entries, struct store_entry, sibling);
}

struct store_entry *store_walk(const struct store_node *top, const struct store_entry *entry)
{
	const struct store_node *folder = entry ? entry->node : top;

	if (folder)
		store_entries(folder);
	return store_walk_fetched(top, entry);
}

struct store_entry *store_walk_fetched(const struct store_node *top,
				       const struct store_entry *entry)
{
	if (!entry)
		return first_entry(top);
	if (entry->node && !list_empty(&entry->node->entries))
		return first_entry(entry->node);
	for (;; entry = entry->folder->entry) {
		struct store_entry *next =
			list_next(&entry->folder->entries, entry, struct store_entry, sibling);

		if (next || entry->folder == top)
			return next;
	}
}

static size_t folder_depth(const struct store_node *folder)
{
	size_t depth = 0;

	for (; folder->entry; folder = folder->entry->folder)
		depth++;
	return depth;
}

bool store_fits(const struct store_node *folder, const struct store_node *subfolder)
{
	size_t depth = folder_depth(folder) + 1;
	size_t old_depth = subfolder ? folder_depth(subfolder) : 0;

	if (depth > STORE_MAX_DEPTH)
		return false;
	if (!subfolder || !subfolder->subfolders || depth <= old_depth)
		return true;
	for (struct store_entry *entry = NULL; (entry = store_walk(subfolder, entry));) {
		if (is_folder(entry->node) && !entry->node->subfolders &&
		    folder_depth(entry->node) - old_depth + depth > STORE_MAX_DEPTH)
			return false;
	}
	return true;
}

struct store_node *node_add(struct store *store, uint64_t id)
{
	struct store_node *node = alloc(struct store_node);

	node->id = id;
	node->store = store;
	map_insert(&store->nodes, &node->by_id, number_hash(store, id));
	store->next_id = max(store->next_id, id + 1);
	map_expect(&store->nodes, number_hash(store, id + 1));
	return node;
}

/* Only files that had other names on the host are ever looked up by origin. */
void node_set_origin(struct store *store, struct store_node *node, const char *path, size_t length,
		     const struct store_stamp *stamp)
{
	struct store_origin *origin = NULL;

	if (path) {
		origin = alloc_zeroed(sizeof(*origin) + length + 1);
		origin->stamp = *stamp;
		memcpy(origin->path, path, length);
	}
	if (node->by_origin.hash)
		map_remove(&store->origins, &node->by_origin);
	node->by_origin.hash = 0;
	free(node->origin);
	node->origin = origin;

	uint64_t hash =
		origin && node->attr.lower_links ? number_hash(store, origin->stamp.ino) : 0;

	if (hash)
		map_insert(&store->origins, &node->by_origin, hash);
}

void node_free(struct store *store, struct store_node *node)
{
	node_drop_buffer(store, node);
	node_set_origin(store, node, NULL, 0, NULL);
	cached_fd_close(&node->read_fd);
	cached_fd_close(&node->write_fd);
	list_remove(&node->dirty_link);
	map_remove(&store->nodes, &node->by_id);
	free(node->target);
	free(node->xattrs);
	free(node);
}

struct store_entry *entry_add(struct store *store, struct store_node *folder, const char *name)
{
	size_t size = strlen(name) + 1;
	struct store_entry *entry = alloc_zeroed(sizeof(*entry) + size);

	entry->folder = folder;
	memcpy(entry->name, name, size);
	list_append(&folder->entries, &entry->sibling);
	map_insert(&store->entries, &entry->by_name, name_hash(folder, name));
	return entry;
}

void entry_free(struct store *store, struct store_entry *entry)
{
	list_remove(&entry->sibling);
	list_remove(&entry->dirty_link);
	map_remove(&store->entries, &entry->by_name);
	free(entry);
}

void entry_note_cleared(struct store *store, const struct store_entry *entry)
{
	if (!entry->in_base)
		return;

	struct text *clears = &store->base->clears;
	size_t before = clears->length;

	record_clear(clears, entry);
	store->live_records += clears->length - before;
}

void entry_count(struct store *store, struct store_entry *entry)
{
	store->live_records += entry->inherited ? 0 : entry_record_size(entry);
	entry->folder->covered_folders += S_ISDIR(entry->covers.mode);
	if (entry->node)
		entry->node->links++;
	if (is_folder(entry->node)) {
		entry->folder->subfolders++;
		entry->node->entry = entry;
	}
}

static void entry_uncount(struct store *store, struct store_entry *entry)
{
	store->live_records -= entry->inherited ? 0 : entry_record_size(entry);
	entry->folder->covered_folders -= S_ISDIR(entry->covers.mode);
	if (entry->node)
		entry->node->links--;
	if (is_folder(entry->node)) {
		entry->folder->subfolders--;
		if (entry->node->entry == entry)
			entry->node->entry = NULL;
	}
}

void node_dirty(struct store *store, struct store_node *node)
{
	if (list_linked(&node->dirty_link))
		return;
	store->live_records += node->inherited ? node_record_size(node) : 0;
	node->inherited = false;
	list_append(&store->dirty_nodes, &node->dirty_link);
	store->dirty_records += node_record_size(node);
	mark_dirty(store);
}

void store_touch(struct store *store, struct store_node *node)
{
	store->essential = true;
	node_dirty(store, node);
}

void store_set_modified(struct store *store, struct store_node *node, struct timespec time)
{
	node->attr.mtime = node->attr.ctime = time;
	node_dirty(store, node);
}

struct store_node *store_create(struct store *store, const struct store_attr *attr,
				const char *target)
{
	struct store_node *node = node_add(store, store->next_id);

	node->attr = *attr;
	node->holds = 1;
	if (target)
		node->target = string_copy(target);
	store->live_records += node_record_size(node);
	store_touch(store, node);
	return node;
}

void store_set_origin(struct store *store, struct store_node *node, const char *path,
		      const struct store_stamp *stamp)
{
	if (path && !node->origin && S_ISREG(node->attr.mode) && !node->size &&
	    node->content == STORE_INLINE) {
		node_drop_buffer(store, node);
		node->content = STORE_LOWER;
		node->frozen = false;
	}
	if (node->content == STORE_LOWER)
		node->size = stamp->size;
	store->live_records -= node_live_record(node);
	node_set_origin(store, node, path, path ? strlen(path) : 0, stamp);
	store->live_records += node_live_record(node);
	list_remove(&node->dirty_link); /* to count its new size */
	store_touch(store, node);
}

void store_set_xattrs(struct store *store, struct store_node *node, const struct xattrs *xattrs)
{
	store->live_records -= node_live_record(node);
	free(node->xattrs);
	node->xattrs = xattrs_copy(xattrs);
	store->live_records += node_live_record(node);
	list_remove(&node->dirty_link); /* to count its new size */
	store_touch(store, node);
}

/* Frees `node` if nothing keeps it, and then likewise what it named. The journal needs no record
 * of this: a reader drops what the root does not lead to. */
static void collect(struct store *store, struct store_node *node)
{
	struct list dead = { 0 };

	for (;;) {
		if (node && !node->links && !node->holds && node != store->root) {
			list_remove(&node->dirty_link);
			list_prepend(&dead, &node->dirty_link);
		}

		struct store_node *next = list_first(&dead, struct store_node, dirty_link);

		if (!next)
			return;

		struct store_entry *entry = first_entry(next);

		node = entry ? entry->node : NULL;
		if (entry) {
			entry_uncount(store, entry);
			entry_free(store, entry);
			continue;
		}
		if (has_own_file(next)) {
			text_add(&store->doomed, &next->id, sizeof(next->id));
			quota_doom(store, next);
			mark_dirty(store);
		}
		store->live_records -= node_live_record(next);
		store->live_data -= node_live_data(next);
		node_free(store, next);
	}
}

void store_hold(struct store_node *node)
{
	node->holds++;
}

void store_release(struct store *store, struct store_node *node)
{
	node->holds--;
	collect(store, node);
}

void store_set(struct store *store, struct store_node *folder, const char *name,
	       struct store_node *node, const struct store_stamp *covers)
{
	struct store_entry *entry = store_find(store, folder, name);
	struct store_node *old = entry ? entry->node : NULL;

	if (entry)
		entry_uncount(store, entry);
	else
		entry = entry_add(store, folder, name);
	entry->node = node;
	entry->inherited = false;
	if (covers)
		entry->covers = *covers;
	entry_count(store, entry);

	if (!list_linked(&entry->dirty_link))
		list_append(&store->dirty_entries, &entry->dirty_link);
	store->dirty_records += entry_record_size(entry);
	store->essential = true;
	mark_dirty(store);
	collect(store, old);
}

void store_clear(struct store *store, struct store_entry *entry)
{
	struct store_node *old = entry->node;

	if (entry->journalled) {
		record_clear(&store->cleared, entry);
		store->dirty_records += entry_record_size(entry);
		store->essential = true;
		mark_dirty(store);
	}
	entry_note_cleared(store, entry);
	entry_uncount(store, entry);
	entry_free(store, entry);
	collect(store, old);
}

int store_drop(struct store *store, struct store_entry *entry)
{
	int err = store_prepare(store, STORE_SHRINK);

	if (!err)
		store_clear(store, entry);
	return err;
}
