/* fs/overlay/overlay.h - a box's root filesystem: its store, over its view of the host.
 * Runs under the kernel lock, and needs the loop's timers. */
#pragma once

#include "base/boot.h"
#include "fs/inode.h"

/* Opens the store, and dies if it cannot. Borrows `boot` and its descriptors for good. */
struct filesystem *overlay_new(const struct boot *boot);
/* Writes out and closes the store. Inodes may still be released afterwards, but not used.
 * Returns 0 or a negative errno. */
int overlay_close(struct filesystem *fs);
