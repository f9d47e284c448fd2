/* host/review/diffjson.h - `turret diff --json`. docs/review.md has the format. */
#pragma once

#include "host/review/listing.h"
#include "host/review/notes.h"

/* `changes` is NULL if there is no box. */
void diffjson_print(struct changes *changes, const struct notes *notes,
		    const struct listing *listing);
