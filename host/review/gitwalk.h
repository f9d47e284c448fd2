/* host/review/gitwalk.h - the jailed side of gitreader.h.
 *
 * It writes findings to standard output as six fields that each end with a NUL: the kind, a file's
 * number, an octal mode, an id, a name and a text. The moved refs are numbered first, then the
 * indexes, and any higher number stands for the objects. */
#pragma once

#include "host/review/gitrefs.h"
#include "host/review/table.h"

/* In the scratch folder, which is also an object folder. */
#define OLD_INDEX "old-index-%zu"
#define NEW_INDEX "new-index-%zu"

struct git_job {
	const char *scratch;
	const char *host_objects; /* or NULL */
	struct table packs;	  /* the names of the staged packs' indexes */
	const struct gitrefs *refs;
	size_t index_count;
};

no_return void gitwalk_run(const struct git_job *job);
