/* host/snapshot/archive.h - a snapshot as one file; docs/snapshots.md has the format.
 * Both ends work on a pipe, and fail as in snapshot.h. */
#pragma once

#include "host/snapshot/frozen.h"

#define ARCHIVE_MAGIC	"TURRETSN"
#define ARCHIVE_VERSION 1
#define CHUNK_MAX_BYTES MIB

/* Little-endian. Files outlive the program that wrote them: change nothing without a new version. */
struct archive_header {
	char magic[8];
	uint32_t version;
	uint32_t reserved;
};

/* In this order. */
enum chunk_type {
	CHUNK_NAME = 1,
	CHUNK_INFO = 2,
	CHUNK_BASES = 3,
	CHUNK_JOURNAL = 4,
	CHUNK_FILE =
		5, /* of the store's file `id`; the first of each is empty, and holes have none */
	CHUNK_END = 6,
};

/* Followed by `length` bytes, which belong at `offset`. */
struct chunk_header {
	uint64_t checksum; /* of the rest of this and of the bytes, seeded with the one before */
	uint32_t type;
	uint32_t length;
	uint64_t id, offset;
};

_Static_assert(sizeof(struct archive_header) == 16, "stored layout");
_Static_assert(sizeof(struct chunk_header) == 32, "stored layout");

/* Counts the bytes written in `*size`. */
must_check int snapshot_export(const struct frozen *frozen, const char *name, int fd,
			       uint64_t *size);
/* Trusts nothing in the file. With a NULL `*name`, sets that to the file's own. */
must_check int snapshot_import(int fd, char **name);

/* Of a chunk whose bytes follow its header in memory. */
uint64_t chunk_checksum(const struct chunk_header *chunk, uint64_t previous);
