/* host/review/settle.h - rewriting a store so that it leans on the host in the plainest way.
 * Each step leaves the box's view as it was, so any of them may be the last before a crash.
 * Failure is a negative errno. */
#pragma once

#include "host/review/changes.h"

/* Gives the box its own copy of all that it reads from the host under another name, and puts every
 * folder in place. After that, each path can be written or dropped without regard to the others.
 * On failure `*failed` is the change at fault. */
must_check int settle_detach(struct changes *changes, struct change **failed);
/* Notes in a detached store what an apply is about to disturb, so that the next one can finish. */
must_check int settle_begin_apply(struct changes *changes);
/* Removes a file from a detached box. This one step does change the view. */
must_check int settle_remove(struct changes *changes, struct change *change);
/* Brings back, empty, a folder that the box has removed. Its parent is in place. */
must_check int settle_revive(struct changes *changes, struct change *folder);

/* Drops the copies that do not differ from the host's files. `applied` says that an apply has just
 * made the host's files durable; otherwise times and owners stay in the box. */
must_check int settle_tidy(struct changes *changes, bool applied);
/* Replaces a copy by its times and owner alone, over the host's bytes at the absolute `path`. */
must_check int settle_keep_marks(struct store *store, struct store_entry *entry, const char *path,
				 const struct store_stamp *host);
/* For a node that stands for the host's `file`. */
struct store_attr settle_attr_of(const struct stat *file);
