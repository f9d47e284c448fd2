/* host/review/write.h - making the host's workspace what the box's is. */
#pragma once

#include "host/review/changes.h"

/* Writes every change of a detached tree that is not held and does not stay, and
 * clears its `differs`. It stops at the first failure: a negative errno, with the change in
 * `*failed`. Nothing is synced. */
must_check int write_changes(struct changes *changes, struct change **failed);
/* The same, but what finds no room is tried again after the rest, removals too. So a failure may
 * leave a moved file in neither place. No change may be `left_out`. */
must_check int write_changes_making_room(struct changes *changes, struct change **failed);
