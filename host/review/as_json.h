/* host/review/as_json.h - the `--json` of diff, apply and undo. docs/review.md has the formats. */
#pragma once

#include "host/review/listing.h"
#include "host/review/notes.h"

/* `changes` is NULL if there is no box. */
void print_diff_as_json(struct changes *changes, const struct notes *notes,
			const struct listing *listing);
/* `box` is NULL if there is none. `key` names the count of changes that were written. */
void print_outcome_as_json(const struct box *box, const char *key, size_t count,
			   const struct notes *notes);
