/* host/review/live.h - the host side of `run --live`; store/batch.h has the exchange. */
#pragma once

#include "host/review/changes.h"
#include "store/batch.h"

/* Applies the batches that arrive on `channel` until it closes. Returns an exit status. */
int live_follow(const struct box *box, const struct names *trusted, int channel);

/* unpack.c. Adds a batch's items to an empty store of the host side's own, and their paths to
 * `paths`, in order. An item whose content cannot be had whole is left out of the store.
 * -EPROTO if the batch is malformed. */
must_check int batch_unpack(const struct box *box, const struct text *batch, struct store *store,
			    struct names *paths);
