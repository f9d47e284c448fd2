/* fs/overlay/overlay.h - a box's root filesystem: its store, over its view of the host.
 * Runs under the kernel lock, and needs the loop's timers. */
#pragma once

#include "base/boot.h"
#include "fs/inode.h"

/* Opens the store, and dies if it cannot. Borrows `boot` and its descriptors for good. */
struct filesystem *overlay_new(const struct boot *boot);
/* Before and after an apply from a copy of the store, with no guest's call in between. `fd` is that
 * of a MESSAGE_APPLIED. Each returns 0 or a negative errno. */
int overlay_prepare_apply(struct filesystem *fs);
int overlay_take_applied(struct filesystem *fs, int fd);
/* Writes out what is buffered, without fsync. Returns 0 or a negative errno. */
int overlay_flush(struct filesystem *fs);
/* Writes out and closes the store. Inodes may still be released afterwards, but not used.
 * Returns 0 or a negative errno. */
int overlay_close(struct filesystem *fs);
