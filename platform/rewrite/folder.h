/* platform/rewrite/folder.h - keeps the cache, which is the working folder. */
#pragma once

#include "base/clock.h"

/* A write this soon after the last one could leave a file's ctime, and so its key, as it is. */
#define LANE_SETTLE_TIME (2 * SECOND)

/* Gives the file `fd` an entry, unless it has a sound one or is still changing. Returns whether
 * one was added. */
bool lane_folder_add(int fd);
/* Removes the entries that were used longest ago until the rest is within both limits. */
void lane_folder_trim(uint64_t max_bytes, size_t max_entries);
