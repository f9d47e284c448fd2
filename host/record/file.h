/* host/record/file.h - the files that a run's record is written to.
 * Each function gives a descriptor for reading and appending, or ends the program. */
#pragma once

#include "host/box/box.h"

/* How a record's first line starts. */
#define RECORD_START "{\"event\":\"run\","

/* A throwaway box's has no name, since its sentry can open all that is in its folder. */
int record_file_of_box(const struct box *box);
/* The file of `run --record`. It stays locked while the descriptor is open. */
int record_file_at(const char *path);
/* Whether a run holds that lock. */
bool record_file_busy(const char *path);
