/* store/freeze.c - writing a store out as a frozen one: a journal without garbage that stands on
 * nothing, its numbered files, and an index of the journal's records. For the host side only. */
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>

#include "base/alloc.h"
#include "store/index.h"
#include "store/private.h"

struct named {
	const struct store_entry *entry;
	uint32_t hash;
};

struct freezer {
	struct store *store;
	int folder_fd, journal_fd;
	struct frame_builder frame;
	struct index_header header;
	struct store_node **nodes; /* by id */
	uint64_t *offsets;	   /* of their inline content */
	struct index_node *node_rows;
	struct index_entry *entry_rows;
	struct text linked, covering;
};

static void freezer_free(struct freezer *freezer)
{
	close_scoped(&freezer->journal_fd);
	frame_free(&freezer->frame);
	free(freezer->nodes);
	free(freezer->offsets);
	free(freezer->node_rows);
	free(freezer->entry_rows);
	text_free(&freezer->linked);
	text_free(&freezer->covering);
}

static int create_file(const struct freezer *freezer, const char *name)
{
	int fd = openat(freezer->folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);

	return fd < 0 ? -errno : fd;
}

static int compare_ids(const void *a, const void *b)
{
	uint64_t first = (*(struct store_node *const *)a)->id;
	uint64_t second = (*(struct store_node *const *)b)->id;

	return (first > second) - (first < second);
}

static int compare_hashes(const void *a, const void *b)
{
	uint32_t first = ((const struct named *)a)->hash, second = ((const struct named *)b)->hash;

	return (first > second) - (first < second);
}

static void sort_nodes(struct freezer *freezer)
{
	const struct store *store = freezer->store;
	size_t count = store->nodes.count;

	freezer->nodes = alloc_array(NULL, count, sizeof(struct store_node *));
	freezer->offsets = alloc_array(NULL, count, sizeof(uint64_t));
	freezer->node_rows = alloc_array(NULL, count, sizeof(struct index_node));
	freezer->entry_rows =
		alloc_array(NULL, store->entries.count + 1, sizeof(struct index_entry));
	map_for_each(node, &store->nodes, struct store_node, by_id)
		freezer->nodes[freezer->header.nodes++] = node;
	qsort(freezer->nodes, count, sizeof(struct store_node *), compare_ids);
}

static uint32_t row_of(const struct freezer *freezer, const struct store_node *node)
{
	struct store_node **found = bsearch(&node, freezer->nodes, freezer->header.nodes,
					    sizeof(struct store_node *), compare_ids);

	return found - freezer->nodes;
}

/* Only a file that is frozen already may be linked: a sentry could write to any other. */
static int copy_own_file(struct freezer *freezer, struct store_node *node)
{
	struct file_name name = own_file_name(node->id);

	if (node->frozen && !linkat(freezer->store->options.base.folder_fd, name.text,
				    freezer->folder_fd, name.text, 0))
		return 0;

	int source = own_file_open(freezer->store, node, false);
	scoped_fd int fd = source < 0 ? source : create_file(freezer, name.text);

	return fd < 0 ? fd : copy_sparse(source, fd, node->size);
}

static int write_content(struct freezer *freezer)
{
	scoped_free char *bytes = alloc_bytes(INLINE_MAX);
	int err = 0;

	for (uint32_t i = 0; !err && i < freezer->header.nodes; i++) {
		struct store_node *node = freezer->nodes[i];

		if (node->content == STORE_OWN_FILE)
			err = copy_own_file(freezer, node);
		else if (inline_size(node))
			err = (int)min(
				store_read(freezer->store, node, bytes, inline_size(node), 0), 0);
		freezer->offsets[i] = frame_add_data(&freezer->frame, bytes, inline_size(node));
		err = err
			      ?: frame_write_if_full(freezer->store, &freezer->frame,
						     freezer->journal_fd);
	}
	return err ?: frame_write(freezer->store, &freezer->frame, freezer->journal_fd);
}

/* For the record that starts at `start` and is the last so far. Its frame has no data. */
static struct index_row row_for_record(const struct frame_builder *frame, size_t start)
{
	return (struct index_row){
		.record = frame->offset + sizeof(struct frame_header) + start,
		.record_checksum =
			checksum_of(frame->records.bytes + start, frame->records.length - start),
	};
}

static int write_node(struct freezer *freezer, uint32_t number)
{
	struct store_node node = *freezer->nodes[number];
	size_t start = freezer->frame.records.length;

	node.frozen = false;
	record_node(&freezer->frame.records, &node, freezer->offsets[number]);
	freezer->node_rows[number] = (struct index_node){
		.row = row_for_record(&freezer->frame, start),
		.id = node.id,
		.subfolders = node.subfolders,
		.covered_folders = node.covered_folders,
		.first_name = NO_ROW,
	};
	if (node.origin && node.attr.lower_links)
		text_add(&freezer->linked, &number, sizeof(number));
	return frame_write_if_full(freezer->store, &freezer->frame, freezer->journal_fd);
}

static bool can_go_stale(const struct store_entry *entry)
{
	if (store_merges_in_place(entry))
		return false;
	return entry->covers.mode || (entry->node && entry->node->origin);
}

static int write_entry(struct freezer *freezer, uint32_t folder, const struct named *named)
{
	const struct store_entry *entry = named->entry;
	uint32_t number = freezer->header.entries++;
	struct index_entry *row = &freezer->entry_rows[number];
	size_t start = freezer->frame.records.length;

	record_entry(&freezer->frame.records, entry);
	*row = (struct index_entry){
		.row = row_for_record(&freezer->frame, start),
		.name_hash = named->hash,
		.folder = folder,
		.node = entry->node ? row_of(freezer, entry->node) : NO_ROW,
		.next_name = NO_ROW,
	};
	if (entry->node) {
		row->next_name = freezer->node_rows[row->node].first_name;
		freezer->node_rows[row->node].first_name = number;
	}
	row->row.checksum = index_row_checksum(&row->row, sizeof(*row));
	if (can_go_stale(entry))
		text_add(&freezer->covering, &number, sizeof(number));
	return frame_write_if_full(freezer->store, &freezer->frame, freezer->journal_fd);
}

static int write_folder(struct freezer *freezer, uint32_t number)
{
	scoped_text struct text list = { 0 };
	int err = 0;

	list_for_each(entry, &freezer->nodes[number]->entries, struct store_entry, sibling)
		text_add(&list, &(struct named){ entry, index_name_hash(entry->name) },
			 sizeof(struct named));

	struct named *names = (void *)list.bytes;
	size_t count = list.length / sizeof(*names);

	freezer->node_rows[number].first_entry = freezer->header.entries;
	freezer->node_rows[number].entry_count = count;
	if (count)
		qsort(names, count, sizeof(*names), compare_hashes);
	for (size_t i = 0; !err && i < count; i++)
		err = write_entry(freezer, number, &names[i]);
	return err;
}

static int write_journal(struct freezer *freezer)
{
	int err = journal_write_header(freezer->journal_fd, NULL);

	frame_begin(&freezer->frame, sizeof(struct journal_header));
	err = err ?: write_content(freezer);
	for (uint32_t i = 0; !err && i < freezer->header.nodes; i++)
		err = write_node(freezer, i);
	for (uint32_t i = 0; !err && i < freezer->header.nodes; i++)
		err = write_folder(freezer, i);
	return err ?: frame_write(freezer->store, &freezer->frame, freezer->journal_fd);
}

static int write_index(struct freezer *freezer)
{
	struct index_header *header = &freezer->header;
	scoped_text struct text index = { 0 };

	if (getrandom(&header->tag, sizeof(header->tag), 0) < 0)
		return -errno;
	memcpy(header->magic, INDEX_MAGIC, sizeof(header->magic));
	header->version = INDEX_VERSION;
	header->linked = freezer->linked.length / sizeof(uint32_t);
	header->covering = freezer->covering.length / sizeof(uint32_t);
	header->journal_size = freezer->frame.offset;
	header->checksum = checksum_of(header, offsetof(struct index_header, checksum));
	for (uint32_t i = 0; i < header->nodes; i++) {
		struct index_row *row = &freezer->node_rows[i].row;

		row->checksum = index_row_checksum(row, sizeof(struct index_node));
	}
	text_add(&index, header, sizeof(*header));
	text_add(&index, freezer->node_rows, header->nodes * sizeof(struct index_node));
	text_add(&index, freezer->entry_rows, header->entries * sizeof(struct index_entry));
	text_add(&index, text_string(&freezer->linked), freezer->linked.length);
	text_add(&index, text_string(&freezer->covering), freezer->covering.length);

	scoped_fd int fd = create_file(freezer, INDEX_NAME);

	return fd < 0 ? fd : write_exactly(fd, index.bytes, index.length, 0);
}

/* Forged nodes could all name the same bytes, and so fill the disk from a small journal. */
static bool content_fits_journals(const struct store *store)
{
	uint64_t total = 0;

	map_for_each(node, &store->nodes, struct store_node, by_id)
		total += inline_size(node);
	return total <= store->end + (store->base ? store->base->journal.size : 0);
}

int store_freeze(struct store *store, int folder_fd)
{
	if (!content_fits_journals(store))
		return -EUCLEAN;

	scoped(freezer_free) struct freezer freezer = { .store = store, .folder_fd = folder_fd };

	freezer.journal_fd = create_file(&freezer, JOURNAL_NAME);
	if (freezer.journal_fd < 0)
		return freezer.journal_fd;
	sort_nodes(&freezer);
	return write_journal(&freezer) ?: write_index(&freezer);
}
