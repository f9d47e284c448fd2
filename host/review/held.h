/* host/review/held.h - which changes stay in the box because a tool outside would run them. */
#pragma once

#include "host/review/named.h"

/* Sets `held` and `held_by` throughout the tree. `trusted` has paths from the workspace; what lies
 * at or under one of them is not kept back. */
void held_judge(struct changes *changes, const struct names *trusted);

/* What one held_judge() works with. */
struct court {
	struct changes *changes;
	const struct names *trusted;
	struct named named;
	struct table folders; /* reasons, by path, for folders that are not in the tree */
};

/* Why a file with git's `mode` would be held at `path`, or NULL. `target` is a link's. */
const char *held_path_reason(struct court *court, const char *path, mode_t mode,
			     const char *target);
