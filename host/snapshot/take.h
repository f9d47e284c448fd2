/* host/snapshot/take.h - filling a draft with frozen files. Failure is a negative errno. */
#pragma once

#include "host/snapshot/frozen.h"
#include "store/store.h"

/* The files of a box that stands still, with its notes and all of the info that it can tell. */
must_check int draft_take_box(struct frozen *draft, const struct box *box);
/* Only the files, and their count. The store is as for store_freeze(). */
must_check int draft_take_store(struct frozen *draft, struct store *store);
