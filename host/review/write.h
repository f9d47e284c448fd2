/* host/review/write.h - making the host's workspace what the box's is. */
#pragma once

#include "host/review/changes.h"

/* Writes every change of a detached tree that is not held and does not stay, and
 * clears its `differs`. It stops at the first failure: a negative errno, with the change in
 * `*failed`. Nothing is synced. */
must_check int write_changes(struct changes *changes, struct change **failed);
