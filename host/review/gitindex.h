/* host/review/gitindex.h - git rewrites its index whenever it looks at the working tree, to note
 * new times and inode numbers. Such a refresh is no change, on either side. */
#pragma once

#include "host/review/content.h"

/* For a file "index" that differs: withdraws that if both sides stage the same. */
void gitindex_compare(struct changes *changes, struct change *index);
/* For a finished tree: withdraws the conflict of each index that the host only refreshed. */
void gitindex_excuse_refreshes(struct changes *changes);
/* If `change` is an index that can be read, adds what one side stages and returns true. */
bool gitindex_summarize(struct changes *changes, const struct change *change, enum side side,
			struct text *into);
