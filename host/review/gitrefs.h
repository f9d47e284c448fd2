/* host/review/gitrefs.h - which of a repository's refs the box has moved, packed or not.
 * Refs are read here and not by libgit2, which follows links and passes over what it cannot parse. */
#pragma once

#include "host/review/changes.h"
#include "host/review/table.h"

#define ID_DIGITS 40

struct moved_ref {
	struct change *file;			     /* the change that moves it */
	char old[ID_DIGITS + 1], new[ID_DIGITS + 1]; /* `old` may be empty */
	bool is_head;
};

struct gitrefs {
	struct moved_ref *moved;
	size_t count;
	char head[ID_DIGITS + 1]; /* the host's; may be empty */
	struct names known;	  /* the ids of the host's refs */

	struct table
		refused; /* reasons, by the path of a change that is held whatever it leads to */
};

void gitrefs_read(struct gitrefs *refs, struct changes *changes, struct change *git);
/* `old` may be NULL or empty. */
void gitrefs_add_moved(struct gitrefs *refs, struct change *file, const char *old, const char *new);
void gitrefs_free(struct gitrefs *refs);
