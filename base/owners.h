/* base/owners.h - the owners and modes of an image's files, which the host's copies cannot have.
 *
 * A table, sorted by hash, lists the files that differ from their folder in owner or from their
 * copy in mode. An image that forges a hash confuses only its own files. */
#pragma once

#include <string.h>

#include "base/map.h"

#define OWNER_HASH_ROOT 1

struct root_owner {
	uint64_t hash; /* of the path */
	uint32_t uid, gid;
	uint32_t mode; /* with the type; 0 for the copy's own */
	uint32_t unused;
};

static inline uint64_t owner_hash(uint64_t folder_hash, const char *name)
{
	return hash_bytes(name, strlen(name), folder_hash);
}

static inline int owner_compare(const void *a, const void *b)
{
	uint64_t left = ((const struct root_owner *)a)->hash;
	uint64_t right = ((const struct root_owner *)b)->hash;

	return (left > right) - (left < right);
}
