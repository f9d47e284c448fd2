/* host/review/outside.h - a box's copies of files outside its workspace. */
#pragma once

#include "host/review/changes.h"

/* Drops those that do not differ from the host's, and adds to `stale` the absolute path of each
 * that the host has changed as well. Returns 0 or a negative errno. */
must_check int outside_tidy(struct changes *changes, struct names *stale);
