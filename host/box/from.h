/* host/box/from.h - which frozen files a box's store stands on.
 *
 * The file `from` lies beside the store, and only if there are any. It is a list of strings that
 * each end with a NUL: "turret from 1", and then the fields "id=" and "workspace=". While the store
 * is being replaced, "next-id=" and "next-workspace=" hold for the folder whose inode number is
 * "next-store=", so that no kill parts a store from what it stands on. */
#pragma once

#include "host/box/box.h"
#include "store/store.h"

#define FROM_FILE "from"

/* The folder of the frozen files `id`. The caller frees it. */
char *frozen_path(const char *id);

/* Reads `from`. False if it is damaged, or `too_new`. */
bool box_from_load(struct box *box);
void box_from_free(struct box_from *from);

/* These two take a locked box, keep a copy of `from`, and return 0 or a negative errno. */
/* For a store that holds nothing of value yet. */
must_check int box_from_set(struct box *box, const struct box_from *from);
/* Exchanges the store with the folder at `path`, which stands on `from`. */
must_check int box_from_replace(struct box *box, const struct box_from *from, const char *path);

/* For store_open(). Its paths are the box's. A failure shows as a negative errno in `folder_fd`. */
struct store_base box_from_open(const struct box *box);
struct store_base from_open(const struct box_from *from, const char *workspace);
void box_from_close(struct store_base *base);
