/* host/review/own_writes.h - what the rounds of `run --live` have done to the host's files.
 * A guest may change a file again before it hears of that, and it is no conflict then. */
#pragma once

#include "host/review/changes.h"

/* A zeroed one is empty. */
struct own_writes {
	struct map by_path, by_inode;
	struct list in_hand; /* those of the latter that the present round may touch */
};

/* A round has left this at `path`. */
void own_writes_add(struct own_writes *writes, const char *path, const struct store_stamp *stamp);
/* These two bracket a round's writing, which moves the ctime of a file whose other names come or go. */
void own_writes_begin(struct own_writes *writes, struct changes *changes);
void own_writes_end(struct own_writes *writes);
/* Withdraws the conflicts that earlier rounds caused, and those that only follow from them. */
void own_writes_excuse(const struct own_writes *writes, struct change *root);
void own_writes_free(struct own_writes *writes);
