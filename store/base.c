/* store/base.c - reading the frozen store that a store stands on, one name at a time.
 *
 * A row of the index is taken into memory at most once, and is an ordinary node or entry from then
 * on. A node comes with all its names, and a name with the folders that lead to it, so links are
 * counted and cycles are found among what is in memory. A node that was taken and is not in memory
 * has been removed, and with it all below.
 * Host syscalls: openat, close, fstat, mmap, munmap. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "store/index.h"
#include "store/private.h"

static int map_file(int fd, struct mapped_file *file)
{
	struct stat host;

	if (fd < 0 || fstat(fd, &host))
		return fd == -ENOENT ? -EUCLEAN : fd < 0 ? fd : -errno;
	if (!S_ISREG(host.st_mode) || host.st_size < (off_t)sizeof(struct index_header))
		return -EUCLEAN;

	const char *bytes = mmap(NULL, host.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return -errno;
	*file = (struct mapped_file){ bytes, host.st_size };
	return 0;
}

static int find_tables(struct base_store *base)
{
	const struct index_header *header = base->header = (const void *)base->index.bytes;

	if (memcmp(header->magic, INDEX_MAGIC, sizeof(header->magic)) != 0)
		return -EUCLEAN;
	if (header->version > INDEX_VERSION)
		return -EPROTONOSUPPORT;

	uint64_t size = sizeof(*header) + header->nodes * sizeof(*base->nodes) +
			header->entries * sizeof(*base->entries) +
			((uint64_t)header->linked + header->covering) * sizeof(uint32_t);

	if (header->checksum != checksum_of(header, offsetof(struct index_header, checksum)) ||
	    !header->nodes || size != base->index.size ||
	    header->journal_size != base->journal.size)
		return -EUCLEAN;
	base->nodes = (const void *)(header + 1);
	base->entries = (const void *)(base->nodes + header->nodes);
	base->linked = (const void *)(base->entries + header->entries);
	base->covering = base->linked + header->linked;
	base->taken = alloc_zeroed(((size_t)header->nodes + header->entries) / CHAR_BIT + 1);
	return 0;
}

uint32_t index_row_checksum(const struct index_row *row, size_t size)
{
	return checksum_of((const char *)row + sizeof(row->checksum), size - sizeof(row->checksum));
}

uint32_t index_name_hash(const char *name)
{
	return checksum_of(name, strlen(name));
}

/* Gives NULL. While the store is being opened, that fails in the end. */
static void *damage(struct store *store)
{
	if (store->counted && !store->options.read_only)
		die("the snapshot that the box stands on is damaged; 'turret rm' drops the box");
	store->base->damaged = true;
	return NULL;
}

bool store_met_damage(const struct store *store)
{
	return store->base && store->base->damaged;
}

static const struct index_node *node_row(struct store *store, uint32_t number)
{
	if (number >= store->base->header->nodes)
		return damage(store);

	const struct index_node *node = &store->base->nodes[number];

	return node->row.checksum == index_row_checksum(&node->row, sizeof(*node)) ? node
										   : damage(store);
}

static const struct index_entry *entry_row(struct store *store, uint32_t number)
{
	if (number >= store->base->header->entries)
		return damage(store);

	const struct index_entry *entry = &store->base->entries[number];

	return entry->row.checksum == index_row_checksum(&entry->row, sizeof(*entry))
		       ? entry
		       : damage(store);
}

/* The nodes' bits come first. */
static size_t entry_bit(const struct base_store *base, uint32_t number)
{
	return (size_t)base->header->nodes + number;
}

static bool is_taken(const struct base_store *base, size_t bit)
{
	return base->taken[bit / CHAR_BIT] >> bit % CHAR_BIT & 1;
}

static void set_taken(struct base_store *base, size_t bit)
{
	base->taken[bit / CHAR_BIT] |= 1 << bit % CHAR_BIT;
}

/* The body of the row's record, or NULL. */
static const char *record_of(const struct base_store *base, const struct index_row *row,
			     size_t *length)
{
	struct record_header header;

	if (row->record > base->journal.size - sizeof(header))
		return NULL;

	const char *record = base->journal.bytes + row->record;

	memcpy(&header, record, sizeof(header));
	*length = header.length;
	if (*length > base->journal.size - sizeof(header) - row->record ||
	    (uint32_t)checksum_of(record, sizeof(header) + *length) != row->record_checksum)
		return NULL;
	return record + sizeof(header);
}

static void move_origin(struct store *store, struct store_node *node)
{
	const struct store_base *given = &store->options.base;
	const char *path = node->origin ? node->origin->path : NULL;
	size_t length = given->moved_from ? strlen(given->moved_from) : 0;

	if (!path || !length || strncmp(path, given->moved_from, length) != 0 ||
	    (path[length] && path[length] != '/'))
		return;

	scoped_free char *moved = string_format("%s%s", given->moved_to, path + length);

	if (strlen(moved) < PATH_MAX)
		node_set_origin(store, node, moved, strlen(moved), &node->origin->stamp);
}

/* Without its names. */
static struct store_node *take_node(struct store *store, uint32_t number)
{
	struct base_store *base = store->base;
	const struct index_node *row = node_row(store, number);
	size_t length = 0;
	const char *record = row ? record_of(base, &row->row, &length) : NULL;
	struct store_node *node =
		record ? node_from_record(store, record, length, base->journal.size) : NULL;

	if (!node || node->id != row->id)
		return damage(store);
	set_taken(base, number);
	move_origin(store, node);
	node->inherited = true;
	node->frozen = node->content == STORE_OWN_FILE || inline_size(node);
	node->row = number;
	node->unread = row->entry_count;
	node->subfolders = row->subfolders;
	node->covered_folders = row->covered_folders;
	return node;
}

/* Its folder and its node are in memory. */
static void take_entry(struct store *store, uint32_t number, const struct index_entry *row)
{
	size_t length = 0;
	const char *record = record_of(store->base, &row->row, &length);
	struct store_entry *entry = record ? entry_from_record(store, record, length) : NULL;

	set_taken(store->base, entry_bit(store->base, number));
	if (!entry || !entry->folder->unread) {
		damage(store);
		return;
	}
	entry->inherited = entry->in_base = true;
	entry->folder->unread--;
	entry->folder->subfolders -= entry->node && S_ISDIR(entry->node->attr.mode);
	entry->folder->covered_folders -= S_ISDIR(entry->covers.mode);
	if (store->counted)
		entry_count(store, entry);
}

/* Takes a folder with all that lead to it. False if one of them has been removed. */
static bool reach_folder(struct store *store, uint32_t number)
{
	scoped_text struct text way = { 0 };
	const struct index_node *row;

	while ((row = node_row(store, number)) && !is_taken(store->base, number)) {
		const struct index_entry *name = entry_row(store, row->first_name);

		if (!name || way.length > STORE_MAX_DEPTH * sizeof(number))
			return damage(store);
		text_add(&way, &row->first_name, sizeof(number));
		number = name->folder;
	}
	if (!row || !node_find(store, row->id))
		return false;
	while (way.length && !store->base->damaged) {
		way.length -= sizeof(number);
		memcpy(&number, way.bytes + way.length, sizeof(number));
		if (take_node(store, store->base->entries[number].node))
			take_entry(store, number, &store->base->entries[number]);
	}
	return !store->base->damaged;
}

static void take_with_names(struct store *store, uint32_t number)
{
	if (!node_row(store, number) || is_taken(store->base, number) || !take_node(store, number))
		return;
	for (uint32_t at = store->base->nodes[number].first_name; at != NO_ROW;) {
		const struct index_entry *name = entry_row(store, at);

		if (!name || (name->next_name != NO_ROW && name->next_name >= at)) {
			damage(store);
			return;
		}
		if (reach_folder(store, name->folder))
			take_entry(store, at, name);
		at = name->next_name;
	}
}

/* Its folder is in memory. */
static void fetch_entry(struct store *store, uint32_t number)
{
	const struct index_entry *row = entry_row(store, number);

	if (!row || is_taken(store->base, entry_bit(store->base, number)))
		return;
	if (row->node == NO_ROW)
		take_entry(store, number, row);
	else
		take_with_names(store, row->node);
}

void base_fetch_node(struct store *store, uint64_t id)
{
	for (uint32_t low = 0, high = store->base ? store->base->header->nodes : 0; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		const struct index_node *row = node_row(store, middle);

		if (!row || row->id == id) {
			take_with_names(store, middle);
			return;
		}
		if (row->id < id)
			low = middle + 1;
		else
			high = middle;
	}
}

void base_fetch_name(struct store *store, const struct store_node *folder, const char *name)
{
	const struct index_node *range = &store->base->nodes[folder->row];
	uint32_t hash = index_name_hash(name);
	uint32_t low = range->first_entry, end = low + range->entry_count;
	const struct index_entry *row;

	for (uint32_t high = end; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		row = entry_row(store, middle);
		if (row && row->name_hash < hash)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < end && (row = entry_row(store, low)) && row->name_hash == hash; low++)
		fetch_entry(store, low);
}

struct list *store_entries(const struct store_node *folder)
{
	struct store *store = folder->store;

	for (uint32_t i = 0; folder->unread && i < store->base->nodes[folder->row].entry_count; i++)
		fetch_entry(store, store->base->nodes[folder->row].first_entry + i);
	return (struct list *)&folder->entries;
}

void store_fetch_covering(struct store *store, size_t limit)
{
	const struct base_store *base = store->base;

	for (size_t i = 0; base && i < min(limit, (size_t)base->header->covering); i++) {
		const struct index_entry *row = entry_row(store, base->covering[i]);

		if (row && reach_folder(store, row->folder))
			fetch_entry(store, base->covering[i]);
	}
}

bool store_fetch_below(struct store_node *top, size_t limit)
{
	struct store_entry *entry = NULL;
	bool whole = true;

	do {
		const struct store_node *node = entry ? entry->node : top;

		if (node && node->unread > limit) {
			whole = false;
		} else if (node) {
			limit -= node->unread;
			store_entries(node);
		}
	} while ((entry = store_walk_fetched(top, entry)));
	return whole;
}

int base_finish_opening(struct store *store)
{
	const struct base_store *base = store->base;

	if (!base)
		return 0;
	for (uint32_t i = 0; i < base->header->linked && !base->damaged; i++)
		take_with_names(store, base->linked[i]);
	for (uint32_t i = 0; !store->options.lazy && i < base->header->nodes && !base->damaged; i++)
		take_with_names(store, i);
	for (uint32_t i = 0; !store->options.lazy && i < base->header->entries && !base->damaged;
	     i++)
		fetch_entry(store, i);
	return base->damaged ? -EUCLEAN : 0;
}

int base_open(struct store *store)
{
	int folder_fd = store->options.base.folder_fd;

	if (folder_fd <= 0)
		return -ENOLINK;

	struct base_store *base = store->base = alloc(struct base_store);
	scoped_fd int index_fd = open_in_folder(folder_fd, INDEX_NAME, O_RDONLY);

	base->journal_fd = open_in_folder(folder_fd, JOURNAL_NAME, O_RDONLY);

	int err = map_file(index_fd, &base->index) ?: map_file(base->journal_fd, &base->journal);

	err = err ?: find_tables(base);
	if (err)
		return err;

	const struct index_node *last = node_row(store, base->header->nodes - 1);

	if (!last || take_node(store, 0) != store->root)
		return -EUCLEAN;
	store->next_id = last->id + 1;
	return 0;
}

void base_close(struct base_store *base)
{
	if (!base)
		return;
	if (base->index.bytes)
		munmap((void *)base->index.bytes, base->index.size);
	if (base->journal.bytes)
		munmap((void *)base->journal.bytes, base->journal.size);
	close_scoped(&base->journal_fd);
	text_free(&base->clears);
	free(base->taken);
	free(base);
}
