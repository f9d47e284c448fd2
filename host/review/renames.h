/* host/review/renames.h - telling renames as git does: by content, whatever the box did. */
#pragma once

#include "host/review/listing.h"

/* Joins removed files with added ones that are the same or similar. */
void renames_pair(struct listing *listing, struct changes *changes);
