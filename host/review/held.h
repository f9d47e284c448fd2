/* host/review/held.h - which changes stay in the box because a tool outside would run them. */
#pragma once

#include "host/review/changes.h"

/* Sets `held` and `held_by` throughout the tree. `trusted` has paths from the workspace; what lies
 * at or under one of them is not kept back. */
void held_judge(struct changes *changes, const struct names *trusted);
