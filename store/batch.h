/* store/batch.h - the changes of one round of `run --live`, on their way to the host side.
 *
 * The sentry sends MESSAGE_BATCH with a memfd of items. The host side applies what it may, and
 * answers MESSAGE_BATCH_DONE with a memfd of one result for each item. One round is out at a time.
 *
 * A batch leans on the host in one way only: every folder in it also shows the host's folder of the
 * same path. So its items can be applied without the rest of the store. Both ends are of one build,
 * so this is no stored format. The host side trusts none of it. */
#pragma once

#include "store/store.h"

/* The sentry adds no more once a batch has this many items, or half this many bytes. */
#define BATCH_ITEMS	4096
#define BATCH_MAX_BYTES (64 * MIB)

/* What a file is called on the host while it is being written. */
#define TEMPORARY_NAME ".turret-apply.tmp"

enum batch_flag {
	BATCH_SCAFFOLD = 1,
	BATCH_OWN_FILE = 2, /* its bytes are in the store's file of that id, and do not follow */
	BATCH_GROWING = 4,  /* a guest keeps it open for writing: take it as it stands */
	BATCH_FROZEN = 8,   /* with BATCH_OWN_FILE: that file is the base's */
};

/* Followed by its path from the workspace, and by `size` bytes of content or of a link's target.
 * A folder comes before what it holds. */
struct batch_item {
	uint64_t id;   /* the same for all names of one file */
	uint32_t mode; /* 0 for a whiteout */
	uint32_t origin_mode;
	uint32_t flags;
	uint32_t path_length;
	int64_t size;
	struct timespec mtime;
	struct timespec sent;
	struct store_stamp covers;
};

enum batch_verdict {
	BATCH_STAYED,  /* held, or in conflict; it waits for another change, or the run's end */
	BATCH_AGAIN,   /* the same, but it belongs with whatever is sent next */
	BATCH_APPLIED, /* the host has it, or had it and has changed it since */
};

struct batch_result {
	uint32_t verdict;
	struct store_stamp host; /* the applied file; STAMP_OUTDATED if the host has moved on */
};

/* No host file has this stamp. */
#define STAMP_OUTDATED ((struct store_stamp){ .mode = S_IFREG, .ino = UINT64_MAX })
