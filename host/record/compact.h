/* host/record/compact.h - bounds what one long run keeps in its box's record.
 * Each share loses its own oldest lines, so a flood of one kind pushes out no event of another.
 * Earlier runs stay as they are. */
#pragma once

#include <sys/types.h>

#include "host/record/writer.h"

/* A share is cut back to this once it has twice as much. */
#define SHARE_KEPT_BYTES (16 * MIB)

struct compaction {
	int folder_fd;	       /* that holds RECORD_FILE, the writer's first sink */
	const char *workspace; /* or NULL */
	off_t run_start;
	uint64_t kept_bytes;
};

bool compaction_due(const struct compaction *compaction, const struct writer *writer);
/* Puts a shorter file in the record's place, and has the writer count what it lacks as floods.
 * If that fails, the record stays as it is, and the next try is due when it has grown again. */
void compact(const struct compaction *compaction, struct writer *writer);
