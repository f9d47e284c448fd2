/* store/private.h - what the store's own files share.
 *
 * The journal records states, not operations. A change marks nodes and entries dirty, and a flush
 * writes all that are as one frame, so every frame ends on a consistent tree, and a file that comes
 * and goes between two flushes is never written. The room for that frame is allocated on disk
 * before the change is accepted. */
#pragma once

#include <errno.h>

#include "base/text.h"
#include "store/format.h"
#include "store/index.h"
#include "store/store.h"

struct quota {
	bool counting;		    /* the next two are known */
	uint64_t own_files, doomed; /* the bytes of those that are in use, and yet to be unlinked */

	bool looked;		  /* at the disk */
	uint64_t spared;	  /* of its room */
	uint64_t credit, granted; /* until the next look, and since the last */
};

struct mapped_file {
	const char *bytes;
	size_t size;
};

struct base_store {
	int journal_fd;
	struct mapped_file index, journal;
	const struct index_header *header;
	const struct index_node *nodes;
	const struct index_entry *entries;
	const uint32_t *linked, *covering;
	uint8_t *taken;	    /* a bit for each row */
	struct text clears; /* a record for each of its entries that has been cleared */
	bool damaged;
};

struct frame_builder {
	uint64_t offset;
	struct text bytes; /* room for the header, then data */
	struct text records;
};

struct store {
	int folder_fd;
	struct store_options options;
	struct base_store *base; /* or NULL */
	bool counted;		 /* links and sizes are, so the store is open */

	struct store_node *root;
	struct map nodes, entries, origins;
	uint64_t next_id;
	uint64_t live_records, live_data; /* the bytes that a compacted journal would need */
	struct quota quota;

	/* What the next flush does. */
	bool dirty;
	bool essential; /* it holds more than what recovery reads from the files of their own */
	struct list dirty_nodes, dirty_entries;
	struct text cleared;  /* records */
	size_t dirty_records; /* at least as many bytes as its records take */
	size_t buffered;      /* the capacity of the nodes' buffers */
	struct text doomed;   /* the ids of files to unlink afterwards */

	struct frame_builder frame; /* keeps its memory only from one full flush to the next */

	int journal_fd;		   /* -1 until there is one */
	uint64_t end;		   /* of the last frame; 0 without a header */
	uint64_t reserved;	   /* the journal's allocated length; 0 before the first change */
	bool durable;		   /* see FRAME_DURABLE */
	uint64_t stubborn_garbage; /* what the last compaction failed to remove */

	/* Counts of changes, and how many of them are known to be on disk. */
	uint64_t journal_changes, journal_synced, folder_changes, folder_synced;
	unsigned syncing; /* callers that wait on `journal_fd` */

	/* The inline content that was last read. */
	const struct store_node *scratch_node;
	char *scratch;
};

/* tree.c. These neither count links nor make anything dirty. */
struct store_node *node_find(const struct store *store, uint64_t id);
struct store_node *node_add(struct store *store, uint64_t id);
void node_set_origin(struct store *store, struct store_node *node, const char *path, size_t length,
		     const struct store_stamp *stamp);
/* Of those in memory. */
struct store_entry *entry_find(const struct store *store, const struct store_node *folder,
			       const char *name);
/* Keeps, for compaction, that an entry which is about to be freed may hide one of the base. */
void entry_note_cleared(struct store *store, const struct store_entry *entry);
/* The node has no entries left. */
void node_free(struct store *store, struct store_node *node);
struct store_entry *entry_add(struct store *store, struct store_node *folder, const char *name);
void entry_free(struct store *store, struct store_entry *entry);
/* Counts the links and bytes of an entry whose node and stamp are set. */
void entry_count(struct store *store, struct store_entry *entry);
void node_dirty(struct store *store, struct store_node *node);

/* record.c */
size_t node_record_size(const struct store_node *node);
size_t entry_record_size(const struct store_entry *entry);
void record_node(struct text *out, const struct store_node *node, uint64_t offset);
void record_entry(struct text *out, const struct store_entry *entry);
void record_clear(struct text *out, const struct store_entry *entry);
/* Validates and applies the records of a frame, whose data ends at `data_end`. */
must_check int records_apply(struct store *store, const char *bytes, size_t length,
			     uint64_t data_end);
/* Each applies the body of one of the base's records. NULL if that is damaged. */
struct store_node *node_from_record(struct store *store, const char *bytes, size_t length,
				    uint64_t data_end);
struct store_entry *entry_from_record(struct store *store, const char *bytes, size_t length);
uint64_t frame_checksum(const struct frame_header *header, uint64_t offset);
uint64_t checksum_of(const void *bytes, size_t length);

/* base.c */
must_check int base_open(struct store *store);
/* After the journal's replay: fetches what must be in memory, and reports any damage so far. */
must_check int base_finish_opening(struct store *store);
void base_close(struct base_store *base);
/* Each brings it into memory, if the base has it and it has not been there before. */
void base_fetch_node(struct store *store, uint64_t id);
void base_fetch_name(struct store *store, const struct store_node *folder, const char *name);
uint32_t index_row_checksum(const struct index_row *row, size_t size);
uint32_t index_name_hash(const char *name);

/* journal.c */
void frame_begin(struct frame_builder *frame, uint64_t offset);
/* Returns where in the journal the bytes will be. */
uint64_t frame_add_data(struct frame_builder *frame, const void *bytes, size_t length);
/* On success, begins the next frame. */
must_check int frame_write(const struct store *store, struct frame_builder *frame, int fd);
must_check int frame_write_if_full(const struct store *store, struct frame_builder *frame, int fd);
void frame_free(struct frame_builder *frame);
/* `base` may be NULL. */
must_check int journal_write_header(int fd, const struct base_store *base);
void mark_dirty(struct store *store);
/* As store_prepare(), with room for `extra` bytes of inline content. It may flush. */
must_check int journal_reserve(struct store *store, enum store_intent intent, size_t extra);
/* Frees what disk space it can. */
void journal_reclaim(struct store *store);
/* Flushes, and marks the journal as closed in good order, unless no reader would mind. */
must_check int journal_finish(struct store *store);

/* quota.c */
/* How many of `wanted` more bytes the store may take; 0 if not even `least`. It may flush. */
must_check uint64_t quota_grant(struct store *store, uint64_t least, uint64_t wanted);
bool quota_has_room(struct store *store, uint64_t wanted);
/* After a change to a file of its own, and as one goes. */
void quota_recount(struct store *store, struct store_node *node);
void quota_doom(struct store *store, struct store_node *node);

/* content.c */
struct file_name {
	char text[24];
};
struct file_name own_file_name(uint64_t id);
/* A cached descriptor. */
int own_file_open(struct store *store, struct store_node *node, bool writable);
must_check int copy_sparse(int from, int to, off_t length);
void node_drop_buffer(struct store *store, struct store_node *node);
/* -EUCLEAN if the file is too short. */
must_check int read_exactly(int fd, void *buffer, size_t length, uint64_t offset);
must_check int write_exactly(int fd, const void *bytes, size_t length, uint64_t offset);

static inline size_t inline_size(const struct store_node *node)
{
	return node->content == STORE_INLINE ? (size_t)node->size : 0;
}

/* These three leave out what the base holds. */
static inline size_t node_live_data(const struct store_node *node)
{
	return node->frozen ? 0 : inline_size(node);
}

static inline size_t node_live_record(const struct store_node *node)
{
	return node->inherited ? 0 : node_record_size(node);
}

static inline bool has_own_file(const struct store_node *node)
{
	return node->content == STORE_OWN_FILE && !node->frozen;
}
