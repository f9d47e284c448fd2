/* host/review/repository.h - a repository's refs, index and logs go together or not at all.
 * Half of a commit is worse than none: a new branch tip under an old index reads as a revert. */
#pragma once

#include "host/review/changes.h"

/* Sets `waits` in each repository whose index or refs are in conflict. */
void repository_keep_whole(struct changes *changes);
/* Keeps back, with `culprit`, all that goes with the refs of the git folder `git`. */
void repository_hold(struct change *git, struct change *culprit);
/* For an undo: sets `waits` in each repository in which other refs have moved, since those may need
 * the objects that it would remove. */
void repository_spare_if_used(struct changes *changes);

/* Whether `change` is a summary of a repository's objects. Git believes those without checking
 * them and does well without them, so a box's own are never applied. */
bool repository_is_cache(const struct change *change);
