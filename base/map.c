#include "base/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

uint64_t hash_bytes(const void *bytes, size_t length, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes, length, seed);
}

static struct map_link **bucket_of(const struct map *map, uint64_t hash)
{
	return &map->buckets[hash & (map->bucket_count - 1)];
}

static void push(struct map *map, struct map_link *link)
{
	struct map_link **bucket = bucket_of(map, link->hash);

	link->next = *bucket;
	*bucket = link;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->bucket_count = old.bucket_count ? old.bucket_count * 4 : 4;
	map->buckets = alloc_zeroed(map->bucket_count * sizeof(struct map_link *));
	for (size_t i = 0; i < old.bucket_count; i++) {
		for (struct map_link *link = old.buckets[i], *next; link; link = next) {
			next = link->next;
			push(map, link);
		}
	}
	free(old.buckets);
}

void map_insert(struct map *map, struct map_link *link, uint64_t hash)
{
	if (map->count >= map->bucket_count)
		grow(map);
	link->hash = hash;
	push(map, link);
	map->count++;
}

void map_remove(struct map *map, struct map_link *link)
{
	struct map_link **place = bucket_of(map, link->hash);

	while (*place != link)
		place = &(*place)->next;
	*place = link->next;
	map->count--;
}

void map_destroy(struct map *map)
{
	free(map->buckets);
	*map = (struct map){ 0 };
}

struct map_link *map_match(const struct map *map, const struct map_link *after, uint64_t hash)
{
	if (!map->count)
		return NULL;

	struct map_link *link = after ? after->next : *bucket_of(map, hash);

	while (link && link->hash != hash)
		link = link->next;
	return link;
}

struct map_link *map_step(const struct map *map, const struct map_link *after)
{
	if (after && after->next)
		return after->next;

	size_t i = after ? (after->hash & (map->bucket_count - 1)) + 1 : 0;

	while (i < map->bucket_count && !map->buckets[i])
		i++;
	return i < map->bucket_count ? map->buckets[i] : NULL;
}
