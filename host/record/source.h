/* host/record/source.h - the record that `log` or `report` is asked about. */
#pragma once

#include "host/cli/options.h"

struct source {
	struct box *box; /* NULL for a file that `run --record` wrote */
	char *path;
};

#define KEY_RECORD 'r'
/* clang-format off */
#define OPTION_RECORD { KEY_RECORD, "record", "FILE", "read a file of 'run --record', not a box" }
/* clang-format on */

/* What to say if source_find() gives false. */
#define NO_BOX \
	"nothing has run in this workspace's default box; run --rm keeps a record only with --record FILE"

/* `file` is that option's value, or NULL. Dies on a bad choice. */
must_check bool source_find(struct source *source, const struct options *parser, const char *file);
/* Whether a run is adding to it. */
bool source_busy(const struct source *source);
void source_free(struct source *source);
