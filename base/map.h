/* base/map.h - an intrusive hash table. The caller hashes and compares; a zeroed map is empty. */
#pragma once

#include "base/util.h"

struct map_link {
	struct map_link *next;
	uint64_t hash;
};

struct map {
	struct map_link **buckets;
	size_t bucket_count; /* 0 or a power of two */
	size_t count;
};

uint64_t hash_bytes(const void *bytes, size_t length, uint64_t seed);

/* One to one, so equal hashes mean equal numbers. */
static inline uint64_t hash_number(uint64_t number)
{
	number *= 0x9e3779b97f4a7c15ULL;
	return number ^ (number >> 32);
}

void map_insert(struct map *map, struct map_link *link, uint64_t hash);
/* Warms the processor's cache for an insertion that is to come. The map must not be empty. */
void map_expect(const struct map *map, uint64_t hash);
/* `link` must be in `map`. */
void map_remove(struct map *map, struct map_link *link);
/* Frees the buckets, not the elements. */
void map_destroy(struct map *map);

/* The element with this hash that follows `after`, or the first one if `after` is NULL. */
struct map_link *map_match(const struct map *map, const struct map_link *after, uint64_t hash);
/* The same over all elements, in no useful order. */
struct map_link *map_step(const struct map *map, const struct map_link *after);

static inline void *map_object(struct map_link *link, size_t offset)
{
	return link ? (char *)link - offset : NULL;
}

#define map_find(map, hash, type, member) \
	((type *)map_object(map_match(map, NULL, hash), offsetof(type, member)))

/* Declares `item` and visits the elements with this hash. The body must not change the map. */
#define map_for_each_match(item, map, hash_value, type, member)                  \
	for (type *item = map_find(map, hash_value, type, member); item;         \
	     item = map_object(map_match(map, &item->member, item->member.hash), \
			       offsetof(type, member)))

/* Declares `item` and visits every element. The body may remove or free `item`, and add nothing. */
#define map_for_each(item, map, type, member)                                                    \
	for (type *item = map_object(map_step(map, NULL), offsetof(type, member)), *item##_next; \
	     item &&                                                                             \
	     (item##_next = map_object(map_step(map, &item->member), offsetof(type, member)),    \
	     true);                                                                              \
	     item = item##_next)
