/* host/review/carried.h - holding the refs and indexes that carry a held change.
 * A later `git checkout`, `git restore` or `git push` would bring such a change out. */
#pragma once

#include "host/review/held.h"

/* For a git folder in a tree that is judged but for this. Adds to the tree's `commits`. */
void carried_judge(struct court *court, struct change *git);
