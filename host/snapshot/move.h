/* host/snapshot/move.h - giving a workspace or a home another path in a store. */
#pragma once

#include "store/store.h"

/* What the store has at `from`, which may be NULL, is at `to` afterwards, in place of all that was
 * there, and the folders that lead to it show the view. Both paths are canonical and not the root.
 * Only the folder's own origin changes. Returns 0 or a negative errno. */
must_check int move_place(struct store *store, const char *from, const char *to);
/* The same with the origins of all that it holds, for a store that stands on nothing. */
must_check int move_whole(struct store *store, const char *from, const char *to);
/* `path`, which is at or below `from`, as it is below `to`. The caller frees it. */
char *moved_path(const char *path, const char *from, const char *to);
