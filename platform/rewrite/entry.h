/* platform/rewrite/entry.h - makes the bytes of a cache entry; see format.h. */
#pragma once

#include "base/util.h"
#include "platform/rewrite/format.h"

/* A file with more text than this gets an empty entry. */
#define LANE_TEXT_MAX_BYTES (128 * MIB)

/* The entry for a file of any content: an empty one if there is nothing to gain. It is as long as
 * lane_entry_size() says, and the caller frees it. */
struct lane_header *lane_entry_build(const void *file, size_t file_size);

static inline uint64_t lane_entry_size(const struct lane_header *header)
{
	return PAGE_BYTES + header->cells_size + header->text_size;
}
