/* store/format.h - the journal's layout, as docs/files.md describes it. Little-endian.
 * Stores outlive the program that wrote them: add to this, and change nothing. */
#pragma once

#include "base/util.h"

#define JOURNAL_NAME	 "journal"
#define JOURNAL_NEW_NAME "journal.new"
#define JOURNAL_MAGIC	 "TURRETFS"
#define JOURNAL_VERSION	 1
/* The version of a journal that holds only the changes to a frozen store. */
#define JOURNAL_VERSION_ON_BASE 2

#define ROOT_ID		  1
#define ID_LIMIT	  (1ULL << 48)
#define INLINE_MAX	  (64 * KIB)
#define FRAME_RECORDS_MAX (256 * MIB)

struct journal_header {
	char magic[8];
	uint32_t version;
	uint32_t base_tag; /* in version 2, that of the frozen store's index */
};

enum frame_flag {
	FRAME_DURABLE = 1, /* somebody has asked for this store to be on disk */
};

/* Followed by the bytes of small files, and then by records. */
struct frame_header {
	uint64_t checksum; /* of the rest of this header, seeded with the frame's offset */
	uint64_t records_checksum;
	uint32_t data_length, records_length;
	uint32_t flags; /* unknown ones are ignored */
	uint32_t reserved;
};

enum record_type {
	RECORD_NODE = 1,
	RECORD_ENTRY = 2,
	RECORD_CLEAR = 3,
	/* A reader that does not know a type with this bit skips the record. */
	RECORD_OPTIONAL = 0x8000,
};

/* A reader ignores what follows the fields that it knows. */
struct record_header {
	uint16_t type;
	uint16_t reserved;
	uint32_t length; /* without this header */
};

struct disk_time {
	int64_t seconds;
	uint32_t nanoseconds;
} __attribute__((packed));

struct disk_stamp {
	uint64_t dev, ino;
	int64_t size;
	uint32_t mode;
	struct disk_time mtime, ctime, taken;
} __attribute__((packed));

enum node_flag {
	NODE_SCAFFOLD = 1,
	NODE_XATTRS = 2,
	NODE_FROZEN = 4, /* in version 2: its content is in the frozen store */
};

/* Followed by the target and, if it has an origin, by its path and a stamp. With NODE_XATTRS,
 * then by two bytes of length and that many more, as store/xattrs.h lays them out. */
struct disk_node {
	uint64_t id, ino, rdev;
	int64_t size;
	uint64_t offset, checksum; /* of inline content */
	struct disk_time atime, mtime, ctime;
	uint32_t mode, uid, gid, lower_links;
	uint16_t target_length, origin_length;
	uint8_t content; /* enum store_content */
	uint8_t flags;	 /* unknown ones are ignored */
} __attribute__((packed));

/* Followed by the name and, if `covers` is set, by a stamp. */
struct disk_entry {
	uint64_t folder;
	uint64_t node; /* 0 in a whiteout and in RECORD_CLEAR */
	uint8_t name_length;
	uint8_t covers;
} __attribute__((packed));

_Static_assert(sizeof(struct journal_header) == 16, "stored layout");
_Static_assert(sizeof(struct frame_header) == 32, "stored layout");
_Static_assert(sizeof(struct record_header) == 8, "stored layout");
_Static_assert(sizeof(struct disk_stamp) == 64, "stored layout");
_Static_assert(sizeof(struct disk_node) == 106, "stored layout");
_Static_assert(sizeof(struct disk_entry) == 18, "stored layout");
