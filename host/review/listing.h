/* host/review/listing.h - the files of a diff, in order. */
#pragma once

#include "host/review/patch.h"
#include "host/review/changes.h"

struct item {
	const struct change *change;
	const struct change *from; /* the removed file that it was, or NULL */
	int similarity;		   /* to that, in percent */
	size_t folded;		   /* how many files it stands for, if it is a folder */
};

struct listing {
	struct item *items;
	size_t count, capacity;
};

/* For a judged tree. It has all that git can record, and what cannot be read. With `fold`, big
 * trees take one item. */
void listing_make(struct listing *listing, struct changes *changes, bool fold);
void listing_free(struct listing *listing);

/* Adds the item's patch. Returns 0, or a negative errno if its files cannot be read. */
must_check int item_patch(struct changes *changes, const struct item *item, enum patch_style style,
			  struct text *patch, struct patch_counts *counts);
/* "added", "removed", "renamed" or "modified". */
const char *item_status(const struct item *item);
