#include "base/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

#define PREFETCH_BUCKETS 16

uint64_t hash_bytes(const void *bytes, size_t length, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes, length, seed);
}

static struct map_link **bucket_of(const struct map *map, uint64_t hash)
{
	return &map->buckets[hash & (map->bucket_count - 1)];
}

/* After the buckets, each has a byte with a bit set for every hash in it, and maybe for some that
 * were. So most searches in vain touch no element, which in a large map is a cache miss. */
static uint8_t *marks_of(const struct map *map, uint64_t hash)
{
	return (uint8_t *)(map->buckets + map->bucket_count) + (hash & (map->bucket_count - 1));
}

static uint8_t mark_of(uint64_t hash)
{
	return 1 << (hash >> 61);
}

static void prefetch_after(const struct map *map, size_t index)
{
	if (index + PREFETCH_BUCKETS < map->bucket_count)
		__builtin_prefetch(map->buckets[index + PREFETCH_BUCKETS]);
}

static void push(struct map *map, struct map_link *link)
{
	struct map_link **bucket = bucket_of(map, link->hash);

	link->next = *bucket;
	*bucket = link;
	*marks_of(map, link->hash) |= mark_of(link->hash);
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->bucket_count = old.bucket_count ? old.bucket_count * 4 : 4;
	map->buckets = alloc_zeroed(map->bucket_count * (sizeof(struct map_link *) + 1));
	for (size_t i = 0; i < old.bucket_count; i++) {
		prefetch_after(&old, i);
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
	if (!*bucket_of(map, link->hash))
		*marks_of(map, link->hash) = 0;
	map->count--;
}

void map_destroy(struct map *map)
{
	free(map->buckets);
	*map = (struct map){ 0 };
}

void map_expect(const struct map *map, uint64_t hash)
{
	__builtin_prefetch(bucket_of(map, hash), 1);
	__builtin_prefetch(marks_of(map, hash), 1);
}

struct map_link *map_match(const struct map *map, const struct map_link *after, uint64_t hash)
{
	if (!map->count)
		return NULL;
	/* Even a search in vain tends to be followed by an insertion. */
	__builtin_prefetch(bucket_of(map, hash));
	if (!(*marks_of(map, hash) & mark_of(hash)))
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

	for (; i < map->bucket_count; i++) {
		prefetch_after(map, i);
		if (map->buckets[i])
			return map->buckets[i];
	}
	return NULL;
}
