/* host/review/patterns.h - names that tools outside a box run or load unasked.
 *
 * Paths are relative. Each function looks only at how a path ends, without regard to ASCII case;
 * what holds for a folder holds for all that is in it, and the caller passes that down. A reason
 * is a phrase that follows "held: ", such as "git runs it"; NULL means that nothing matches. */
#pragma once

#include "base/util.h"

#define PATTERN_HIDES_CHANGES "git's later diffs and statuses obey it"

/* With `is_link`, the folders that lead to a listed name match too: ".github" for one. */
const char *pattern_reason(const char *path, bool is_link);
/* For a whole path from the top of a git folder. Its configuration is judged by gitconfig.h. */
const char *pattern_git_reason(const char *path);
/* For a file that is not held, but flagged. */
const char *pattern_flag_reason(const char *path);
