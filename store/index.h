/* store/index.h - the layout of a frozen store's index, as docs/snapshots.md describes it.
 * Little-endian. It outlives the program that wrote it: change nothing without a new version. */
#pragma once

#include "base/util.h"

#define INDEX_NAME    "index"
#define INDEX_MAGIC   "TURRETIX"
#define INDEX_VERSION 1

#define NO_ROW UINT32_MAX

/* Followed by the nodes, the entries, and the two lists of row numbers. */
struct index_header {
	char magic[8];
	uint32_t version;
	uint32_t tag; /* the journals that stand on this store repeat it */
	uint32_t nodes, entries;
	uint32_t linked;   /* nodes that store_find_origin() must know */
	uint32_t covering; /* entries that an edit on the host can make stale */
	uint64_t journal_size;
	uint64_t checksum; /* of all before it */
};

/* How every row starts. */
struct index_row {
	uint32_t checksum; /* of the rest of the row */
	uint32_t record_checksum;
	uint64_t record; /* its offset in the journal */
};

/* By id, so the root comes first. */
struct index_node {
	struct index_row row;
	uint64_t id;
	uint32_t first_entry, entry_count;
	uint32_t subfolders, covered_folders;
	uint32_t first_name; /* an entry that names it */
	uint32_t reserved;
};

/* By folder, and then by `name_hash`. */
struct index_entry {
	struct index_row row;
	uint32_t name_hash;
	uint32_t folder, node;
	uint32_t next_name; /* an earlier entry that names the same node */
};

_Static_assert(sizeof(struct index_header) == 48, "stored layout");
_Static_assert(sizeof(struct index_node) == 48, "stored layout");
_Static_assert(sizeof(struct index_entry) == 32, "stored layout");
