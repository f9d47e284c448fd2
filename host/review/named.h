/* host/review/named.h - files of the workspace that tools outside run because something names them:
 * a link at a held path, a setting of git's, a hook, or the user's PATH. */
#pragma once

#include "host/review/changes.h"
#include "host/review/table.h"

enum named_kind {
	NAMED_FILE,	/* that path, unless it is a folder */
	NAMED_TREE,	/* that path and all under it */
	NAMED_FOLDER,	/* the files directly in it */
	NAMED_PROGRAMS, /* the executable ones among those */
	NAMED_WAY,	/* that path, if a link is put there or taken away */
	NAMED_KINDS,
};

struct named {
	struct changes *changes;
	struct table paths[NAMED_KINDS]; /* reasons, by path from the workspace */
	struct table reasons, read;
};

/* Looks at the host as it is, and at the box's links. It lists every folder of the workspace. */
void named_find(struct named *named, struct changes *changes);
void named_free(struct named *named);

/* Names what the absolute `path` leads to on the host, and the links on the way. `reason` is safe
 * to print. */
void named_add(struct named *named, const char *path, enum named_kind kind, const char *reason);
/* Why `path` is held if its mode goes from `before` to `after`, or NULL. */
const char *named_reason(const struct named *named, const char *path, mode_t before, mode_t after);
