/* store/journal.c - writing the journal: room for changes, frames, compaction and fsync.
 * From its first change until it is closed, the journal is longer than its frames. That is how the
 * next reader knows of a crash. A throwaway's may stay so.
 * Host syscalls: openat, close, pread64, pwrite64, fallocate, ftruncate, fsync, renameat,
 * unlinkat. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "store/private.h"

#define FLUSH_BYTES (4 * MIB)
/* More than four nodes and four entries can take, with the header of their frame. */
#define OPERATION_ROOM	(4 * (2 * PATH_MAX + XATTRS_MAX_BYTES + KIB))
#define USUAL_RECORDS	256
#define GROWTH_MIN	(128 * KIB)
#define GROWTH_MAX	(4 * MIB)
#define GARBAGE_ALLOWED (4 * MIB)
/* Metadata is in memory, so it needs a bound of its own. */
#define RECORDS_MAX (512 * MIB)

void frame_free(struct frame_builder *frame)
{
	text_free(&frame->bytes);
	text_free(&frame->records);
}

void frame_begin(struct frame_builder *frame, uint64_t offset)
{
	frame->offset = offset;
	frame->bytes.length = frame->records.length = 0;
	text_add(&frame->bytes, &(struct frame_header){ 0 }, sizeof(struct frame_header));
}

uint64_t frame_add_data(struct frame_builder *frame, const void *bytes, size_t length)
{
	uint64_t offset = frame->offset + frame->bytes.length;

	text_add(&frame->bytes, bytes, length);
	return offset;
}

int frame_write(const struct store *store, struct frame_builder *frame, int fd)
{
	const char *records = text_string(&frame->records);
	struct frame_header header = {
		.records_checksum = checksum_of(records, frame->records.length),
		.data_length = frame->bytes.length - sizeof(header),
		.records_length = frame->records.length,
		.flags = store->durable ? FRAME_DURABLE : 0,
	};

	header.checksum = frame_checksum(&header, frame->offset);
	memcpy(frame->bytes.bytes, &header, sizeof(header));
	text_add(&frame->bytes, records, frame->records.length);

	int err = write_exactly(fd, frame->bytes.bytes, frame->bytes.length, frame->offset);

	if (!err)
		frame_begin(frame, frame->offset + frame->bytes.length);
	return err;
}

int journal_write_header(int fd, const struct base_store *base)
{
	struct journal_header header = {
		.version = base ? JOURNAL_VERSION_ON_BASE : JOURNAL_VERSION,
		.base_tag = base ? base->header->tag : 0,
	};

	memcpy(header.magic, JOURNAL_MAGIC, sizeof(header.magic));
	return write_exactly(fd, &header, sizeof(header), 0);
}

/* Cuts off what follows the last frame, but for the byte that shows the journal to be in use. */
static int trim(struct store *store)
{
	if (ftruncate(store->journal_fd, (off_t)store->end + 1))
		return -errno;
	store->reserved = store->end + 1;
	return 0;
}

/* Flushing */

void mark_dirty(struct store *store)
{
	if (store->dirty)
		return;
	store->dirty = true;
	if (store->options.dirtied)
		store->options.dirtied(store->options.arg);
}

static int write_changes(struct store *store)
{
	struct frame_builder *frame = &store->frame;

	frame_begin(frame, store->end);
	list_for_each(node, &store->dirty_nodes, struct store_node, dirty_link) {
		/* Neither field is used while the node has a buffer, so a failure does no harm. */
		if (node->buffer) {
			node->offset = frame_add_data(frame, node->buffer, node->size);
			node->checksum = checksum_of(node->buffer, node->size);
		}
		record_node(&frame->records, node, node->offset);
	}
	text_add(&frame->records, text_string(&store->cleared), store->cleared.length);
	list_for_each(entry, &store->dirty_entries, struct store_entry, dirty_link)
		record_entry(&frame->records, entry);

	int err = frame_write(store, frame, store->journal_fd);

	if (err) {
		trim(store); /* the next try may be shorter than what this one left */
		return err;
	}
	store->end = frame->offset;
	list_for_each(node, &store->dirty_nodes, struct store_node, dirty_link) {
		node_drop_buffer(store, node);
		list_remove(&node->dirty_link);
	}
	list_for_each(entry, &store->dirty_entries, struct store_entry, dirty_link) {
		entry->journalled = true;
		list_remove(&entry->dirty_link);
	}
	store->journal_changes += store->essential;
	store->cleared.length = 0;
	store->essential = false;
	return 0;
}

static int flush(struct store *store)
{
	if (!store->reserved)
		return 0;

	bool changed = store->essential || !list_empty(&store->dirty_nodes);
	int err = changed ? write_changes(store) : 0;

	if (err)
		return err;
	for (size_t at = 0; at < store->doomed.length; at += sizeof(uint64_t)) {
		uint64_t id;

		memcpy(&id, store->doomed.bytes + at, sizeof(id));
		unlinkat(store->folder_fd, own_file_name(id).text, 0);
	}
	store->doomed.length = 0;
	store->quota.doomed = 0;
	store->dirty_records = 0;
	store->dirty = false;
	return 0;
}

int store_flush(struct store *store)
{
	int err = flush(store);

	frame_free(&store->frame);
	return err;
}

/* More is likely to come, and new pages for it would cost more than the writing. The store stays
 * dirty, so that an ordinary flush follows and frees them. */
static int flush_when_full(struct store *store)
{
	if (store->dirty_records + store->buffered < FLUSH_BYTES)
		return 0;

	int err = flush(store);

	mark_dirty(store);
	return err;
}

/* Compaction */

static uint64_t live_bytes(const struct store *store)
{
	return store->live_records + store->live_data;
}

static uint64_t garbage(const struct store *store)
{
	return store->end - min(store->end, live_bytes(store));
}

static bool wasteful(const struct store *store)
{
	return garbage(store) > max(live_bytes(store), store->stubborn_garbage) + GARBAGE_ALLOWED;
}

int frame_write_if_full(const struct store *store, struct frame_builder *frame, int fd)
{
	bool full = frame->bytes.length + frame->records.length >= FLUSH_BYTES;

	return full ? frame_write(store, frame, fd) : 0;
}

static int write_clears(struct store *store, struct frame_builder *frame, int fd)
{
	int err = 0;

	for (size_t at = 0; !err && store->base && at < store->base->clears.length;) {
		const char *record = store->base->clears.bytes + at;
		struct record_header header;

		memcpy(&header, record, sizeof(header));
		text_add(&frame->records, record, sizeof(header) + header.length);
		at += sizeof(header) + header.length;
		err = frame_write_if_full(store, frame, fd);
	}
	return err;
}

/* Writes a whole journal to `fd`, and gives its length and each node's new offset. */
static int write_snapshot(struct store *store, int fd, uint64_t *offsets, uint64_t *end)
{
	scoped(frame_free) struct frame_builder frame = { 0 };
	scoped_free char *content = alloc_bytes(INLINE_MAX);
	int err = journal_write_header(fd, store->base);

	if (err)
		return err;
	frame_begin(&frame, sizeof(struct journal_header));
	map_for_each(node, &store->nodes, struct store_node, by_id) {
		size_t length = node_live_data(node);

		err = read_exactly(store->journal_fd, content, length, node->offset);
		if (err)
			return err;
		*offsets = node->frozen ? node->offset : frame_add_data(&frame, content, length);
		if (!node->inherited)
			record_node(&frame.records, node, *offsets);
		offsets++;
		err = frame_write_if_full(store, &frame, fd);
		if (err)
			return err;
	}
	err = write_clears(store, &frame, fd);
	if (err)
		return err;
	map_for_each(entry, &store->entries, struct store_entry, by_name) {
		if (!entry->inherited)
			record_entry(&frame.records, entry);
		err = frame_write_if_full(store, &frame, fd);
		if (err)
			return err;
	}
	err = frame_write(store, &frame, fd);
	*end = frame.offset;
	return err;
}

static int replace_journal(struct store *store)
{
	scoped_free uint64_t *offsets = alloc_array(NULL, store->nodes.count, sizeof(uint64_t));
	scoped_fd int fd =
		open_in_folder(store->folder_fd, JOURNAL_NEW_NAME, O_RDWR | O_CREAT | O_EXCL);
	uint64_t end = 0;
	int err = fd < 0 ? fd : write_snapshot(store, fd, offsets, &end);

	if (err)
		return err;
	if (ftruncate(fd, (off_t)end + 1) || (store->durable && fsync(fd)) ||
	    renameat(store->folder_fd, JOURNAL_NEW_NAME, store->folder_fd, JOURNAL_NAME))
		return -errno;

	size_t index = 0;

	map_for_each(node, &store->nodes, struct store_node, by_id)
		node->offset = offsets[index++];
	close(store->journal_fd);
	store->journal_fd = take_fd(&fd);
	store->end = end;
	store->reserved = end + 1;
	store->journal_changes++;
	store->folder_changes++;
	return 0;
}

/* A failure costs only space, and the next try waits for more garbage. */
static void compact(struct store *store)
{
	if (store->syncing || store_flush(store))
		return;
	if (replace_journal(store))
		unlinkat(store->folder_fd, JOURNAL_NEW_NAME, 0);
	store->stubborn_garbage = garbage(store);
}

void journal_reclaim(struct store *store)
{
	if (store_flush(store) || garbage(store) < store->stubborn_garbage + INLINE_MAX)
		return;
	/* The room that is kept back may be all that there is for the new journal. */
	if (!store->syncing && store->end + live_bytes(store) + 2 * PAGE_BYTES < store->reserved)
		trim(store);
	compact(store);
}

/* Room */

static int begin(struct store *store)
{
	if (store->journal_fd < 0) {
		int fd = open_in_folder(store->folder_fd, JOURNAL_NAME, O_RDWR | O_CREAT | O_EXCL);

		if (fd < 0)
			return fd;
		store->journal_fd = fd;
	}
	if (!store->end) {
		int err = journal_write_header(store->journal_fd, store->base);

		if (err)
			return err;
		store->end = sizeof(struct journal_header);
	}
	return trim(store);
}

static int extend(struct store *store, uint64_t length)
{
	uint64_t from = max(store->reserved, store->end);
	int err = 0;

	if (length <= from)
		return 0;
	if (fallocate(store->journal_fd, 0, (off_t)from, (off_t)(length - from)))
		err = -errno;
	if (err == -EOPNOTSUPP) {
		scoped_free void *zeros = alloc_zeroed(length - from);

		err = write_exactly(store->journal_fd, zeros, length - from, from);
	}
	if (!err)
		store->reserved = length;
	return err;
}

static uint64_t length_needed(const struct store *store, enum store_intent intent, size_t extra)
{
	/* A removal takes less than half of what it makes obsolete, and may add a whiteout. */
	uint64_t kept_back = intent == STORE_GROW ? INLINE_MAX + store->live_records / 2 : 0;

	return store->end + store->dirty_records + store->buffered + extra + OPERATION_ROOM +
	       kept_back;
}

static int make_room(struct store *store, enum store_intent intent, size_t extra)
{
	uint64_t growth = min(max(store->end / 2, GROWTH_MIN), GROWTH_MAX);

	if (!extend(store, length_needed(store, STORE_GROW, extra) + growth) ||
	    !extend(store, length_needed(store, intent, extra)))
		return 0;
	journal_reclaim(store);
	return extend(store, length_needed(store, intent, extra));
}

int journal_reserve(struct store *store, enum store_intent intent, size_t extra)
{
	if (store->options.read_only)
		return -EROFS;
	if (intent == STORE_GROW &&
	    (store->live_records > RECORDS_MAX || store->next_id > ID_LIMIT - 4))
		return -ENOSPC;
	if (intent == STORE_GROW && !quota_grant(store, 1, extra + USUAL_RECORDS))
		return -ENOSPC;

	int err = store->reserved ? 0 : begin(store);

	if (!err)
		err = flush_when_full(store);
	if (!err && wasteful(store))
		compact(store);
	if (!err && length_needed(store, intent, extra) > store->reserved)
		err = make_room(store, intent, extra);
	/* No file of the guest's is too large. */
	return err == -EFBIG ? -ENOSPC : err;
}

int store_prepare(struct store *store, enum store_intent intent)
{
	return journal_reserve(store, intent, 0);
}

static bool any_own_file(struct store *store)
{
	map_for_each(node, &store->nodes, struct store_node, by_id) {
		if (has_own_file(node))
			return true;
	}
	return false;
}

int journal_finish(struct store *store)
{
	int err = store_flush(store);

	if (err || !store->reserved)
		return err;
	/* Freeing blocks can wait for the disk, and only own files give a reader work to recover. */
	if (store->options.throwaway && !any_own_file(store))
		return 0;
	if (!store->durable && !store->options.throwaway && wasteful(store))
		compact(store);
	return ftruncate(store->journal_fd, (off_t)store->end) ? -errno : 0;
}

/* Durability */

static int wait_for_disk(struct store *store, int fd)
{
	store->syncing++;
	if (store->options.wait_begin)
		store->options.wait_begin();

	int err = fsync(fd) ? -errno : 0;

	if (store->options.wait_end)
		store->options.wait_end();
	store->syncing--;
	return err;
}

static int sync_own_file(struct store *store, struct store_node *node)
{
	int fd = own_file_open(store, node, true);

	if (fd < 0)
		return fd;
	node->write_fd.pins++;

	int err = wait_for_disk(store, fd);

	node->write_fd.pins--;
	return err;
}

/* Others may add changes, or sync them, during the wait. */
static int catch_up(struct store *store, uint64_t changes, uint64_t *synced, int fd)
{
	int err = changes > *synced ? wait_for_disk(store, fd) : 0;

	if (!err)
		*synced = max(*synced, changes);
	return err;
}

static bool needs_sync(const struct store *store)
{
	return !store->options.throwaway && !store->options.read_only && store->journal_fd >= 0;
}

int store_sync(struct store *store, struct store_node *node)
{
	if (!needs_sync(store))
		return 0;

	int err = node && has_own_file(node) ? sync_own_file(store, node) : 0;

	if (!err && !store->durable) {
		err = store_prepare(store, STORE_SHRINK);
		if (!err)
			store->durable = store->essential = true;
	}
	if (!err && store->essential)
		err = store_flush(store);
	if (!err)
		err = catch_up(store, store->folder_changes, &store->folder_synced,
			       store->folder_fd);
	if (!err)
		err = catch_up(store, store->journal_changes, &store->journal_synced,
			       store->journal_fd);
	return err;
}

int store_sync_all(struct store *store)
{
	if (!needs_sync(store))
		return 0;

	scoped_free uint64_t *ids = alloc_array(NULL, store->nodes.count, sizeof(uint64_t));
	size_t count = 0;
	int err = 0;

	map_for_each(node, &store->nodes, struct store_node, by_id) {
		if (has_own_file(node))
			ids[count++] = node->id;
	}
	for (size_t i = 0; i < count && !err; i++) {
		struct store_node *node = node_find(store, ids[i]);

		if (!node)
			continue;
		store_hold(node);
		err = sync_own_file(store, node);
		store_release(store, node);
	}
	return err ?: store_sync(store, NULL);
}
