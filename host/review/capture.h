/* host/review/capture.h - saving in another store what is about to be overwritten on the host.
 *
 * Once `changes` is written, the other store's changes are the way back. An apply captures into
 * its undo store, and an undo captures into the box. */
#pragma once

#include "host/review/changes.h"

enum capture_rule {
	KEEP_ENTRIES, /* what the other store has at a path is newer than the host's file */
	RENEW_FILES,  /* it is older */
};

/* Every folder of `into` is in place. The result is durable. Returns 0 or a negative errno, and
 * then `*failed` is the change at fault. */
must_check int capture(struct changes *changes, struct changes *into, enum capture_rule rule,
		       const struct change **failed);
