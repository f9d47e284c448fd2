#include "host/review/renames.h"

#include <git2.h>
#include <git2/sys/hashsig.h>

#include "base/alloc.h"
#include "host/review/content.h"
#include "host/review/table.h"

#define MAX_SAME_BYTES	  (64 * MIB)
#define MAX_SIMILAR_BYTES MIB
#define MAX_SIMILAR_PAIRS 100000 /* each is compared, so this keeps a diff's time linear */
#define LEAST_SIMILARITY  50

struct candidate {
	struct item *item;	/* NULL once it is paired */
	struct candidate *next; /* with the same content */
	git_hashsig *signature;
};

struct candidates {
	enum side side;
	struct candidate *list;
	size_t count;
};

static struct candidates gather(struct listing *listing, enum side side)
{
	struct candidates found = { .side = side };

	found.list = alloc_array(NULL, listing->count + 1, sizeof(struct candidate));
	for (size_t i = 0; i < listing->count; i++) {
		const struct change *change = listing->items[i].change;
		bool removed = S_ISREG(change->host.mode) && change->host.size && !change->mode;
		bool added = S_ISREG(change->mode) && change->size && !change->host.mode;

		if (!change->problem && (side == HOST_SIDE ? removed : added))
			found.list[found.count++] =
				(struct candidate){ .item = &listing->items[i] };
	}
	return found;
}

static void drop_paired(struct candidates *candidates)
{
	size_t kept = 0;

	for (size_t i = 0; i < candidates->count; i++) {
		if (candidates->list[i].item)
			candidates->list[kept++] = candidates->list[i];
	}
	candidates->count = kept;
}

static void pair(struct candidate *old, struct candidate *new, int similarity)
{
	new->item->from = take(old->item->change);
	new->item->similarity = similarity;
	old->item = new->item = NULL;
}

/* The patch shows any difference, so a false match hides nothing. */
static char *content_key(struct changes *changes, const struct candidate *candidate, enum side side)
{
	scoped_text struct text bytes = { 0 };

	if (content_load(changes, candidate->item->change, side, MAX_SAME_BYTES, &bytes))
		return NULL;
	return string_format("%zx %lx", bytes.length, hash_bytes(bytes.bytes, bytes.length, 0));
}

static void pair_same(struct changes *changes, struct candidates *removed, struct candidates *added)
{
	scoped_table struct table by_content = { 0 };

	for (size_t i = removed->count; i--;) {
		scoped_free char *key = content_key(changes, &removed->list[i], HOST_SIDE);

		if (!key)
			continue;
		removed->list[i].next = table_get(&by_content, key);
		table_row(&by_content, key)->value = &removed->list[i];
	}
	for (size_t i = 0; i < added->count; i++) {
		scoped_free char *key = content_key(changes, &added->list[i], BOX_SIDE);
		struct candidate *old = key ? table_get(&by_content, key) : NULL;

		if (!old)
			continue;
		table_row(&by_content, key)->value = old->next;
		pair(old, &added->list[i], 100);
	}
}

static void sign(struct changes *changes, struct candidates *candidates)
{
	for (size_t i = 0; i < candidates->count; i++) {
		struct candidate *candidate = &candidates->list[i];
		scoped_text struct text bytes = { 0 };

		if (!content_load(changes, candidate->item->change, candidates->side,
				  MAX_SIMILAR_BYTES, &bytes) &&
		    !text_is_binary(&bytes))
			git_hashsig_create(&candidate->signature, bytes.bytes, bytes.length,
					   GIT_HASHSIG_SMART_WHITESPACE);
	}
}

static void pair_similar(struct changes *changes, struct candidates *removed,
			 struct candidates *added)
{
	sign(changes, removed);
	sign(changes, added);
	for (struct candidate *new = added->list; new < added->list + added->count; new ++) {
		struct candidate *best = NULL;
		int most = LEAST_SIMILARITY - 1;

		for (size_t i = 0; new->signature &&i < removed->count; i++) {
			struct candidate *old = &removed->list[i];
			int score = old->item && old->signature
					    ? git_hashsig_compare(old->signature, new->signature)
					    : 0;

			if (score > most) {
				most = score;
				best = old;
			}
		}
		if (best)
			pair(best, new, min(most, 99));
	}
}

static void candidates_free(struct candidates *candidates)
{
	for (size_t i = 0; i < candidates->count; i++)
		git_hashsig_free(candidates->list[i].signature);
	free(candidates->list);
}

void renames_pair(struct listing *listing, struct changes *changes)
{
	scoped(candidates_free) struct candidates removed = gather(listing, HOST_SIDE);
	scoped(candidates_free) struct candidates added = gather(listing, BOX_SIDE);
	size_t kept = 0;

	if (!removed.count || !added.count)
		return;
	pair_same(changes, &removed, &added);
	drop_paired(&removed);
	drop_paired(&added);
	if (removed.count && added.count && added.count <= MAX_SIMILAR_PAIRS / removed.count)
		pair_similar(changes, &removed, &added);
	for (size_t i = 0; i < listing->count; i++) {
		if (listing->items[i].change)
			listing->items[kept++] = listing->items[i];
	}
	listing->count = kept;
}
