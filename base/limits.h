/* base/limits.h - a box's limits, as its sentry knows them; see docs/limits.md.
 * The sentry enforces those on tasks and the disk. The others are host/limits/'s, and here they
 * only show in /proc and size the kernel's own tables. */
#pragma once

#include "base/util.h"

#define UNLIMITED UINT64_MAX
#define ONE_CPU	  1000

enum limit {
	LIMIT_TIMEOUT, /* milliseconds */
	LIMIT_MEMORY,  /* bytes */
	LIMIT_PIDS,    /* threads and zombies */
	LIMIT_DISK,    /* bytes */
	LIMIT_CPUS,    /* ONE_CPU for each */
	LIMIT_COUNT,
	/* Not set by anyone, but reached: the room on the disk that is left to the host. */
	LIMIT_HOST_DISK = LIMIT_COUNT,
};

/* All UNLIMITED until the sentry has booted. */
extern uint64_t box_limits[LIMIT_COUNT];

/* Takes the limits, and the channel of base/message.h. */
void limits_init(const uint64_t limits[LIMIT_COUNT], int channel_fd);
/* Tells the host side, for the record and for its line after the run. Needs the kernel lock. */
void limit_reached(enum limit limit);

/* How many there may be, in the whole box, of something that takes `bytes_each` of the sentry's
 * memory. As on Linux, a machine with less memory has smaller tables. */
static inline size_t bounded(size_t most, size_t bytes_each)
{
	return min(most, (size_t)(box_limits[LIMIT_MEMORY] / 4 / bytes_each));
}
