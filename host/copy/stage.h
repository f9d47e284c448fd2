/* host/copy/stage.h - from a parcel to a private store, which shows it as a change to the host. */
#pragma once

#include "host/copy/parcel.h"
#include "host/review/beneath.h"

struct staging {
	struct parcel_reader *parcel; /* has the tree's first item */
	struct store *store;
	struct names *skipped;

	struct text path;    /* the host's; after a failure, of the file at fault */
	const char *problem; /* set if the failure is not the parcel's */
	size_t items;
};

/* Puts the tree at `path`, whose folder is canonical and exists. Returns 0 or a negative errno. */
must_check int stage_tree(struct staging *staging, const char *path);
