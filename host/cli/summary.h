/* host/cli/summary.h - what `ls`, `start` and `prune` say of a box. */
#pragma once

#include "base/clock.h"
#include "host/box/box.h"

/* A number is -1 if it is unknown, or has no meaning for the box. Times are since 1970. */
struct summary {
	const struct box *box;
	const char *state;
	nanos created, used;
	long changes;
	int64_t disk;

	/* While it runs. */
	nanos started, ends;
	int64_t memory, commands, keeper;
};

/* Works on a box whose workspace is gone or whose files are damaged, and takes no lock. */
struct summary summary_of(const struct box *box);
/* The same for one whose lock the caller holds. */
struct summary summary_at_rest(const struct box *box);
/* The same for one that has just started. It leaves the changes of a large snapshot uncounted. */
struct summary summary_at_start(const struct box *box);
/* Its members, for the object in hand. */
void summary_add_json(struct text *out, const struct summary *summary);

/* As "3m" and "4.2M", or "-" for a negative number. The caller frees the result. */
char *format_age(nanos age);
char *format_size(int64_t bytes);
/* That the files at and under `path` take on the disk. Follows no link. */
int64_t disk_use(const char *path);
