/* host/snapshot/carry.h - taking a box's own changes along to other frozen files. */
#pragma once

#include "host/box/box.h"
#include "store/store.h"

/* Lays over `into` what the box has made or changed since it began. What it has removed of the
 * frozen files that it stands on is not taken along. `empty_fd` is a folder to work in. Returns 0
 * or a negative errno. */
must_check int carry_changes(const struct box *box, int empty_fd, struct store *into);
