/* host/limits/usage.h - what a box uses, by the host kernel's word and never by the sentry's.
 * A box is a sentry and its children. Figures are in bytes. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"

struct member {
	pid_t pid;
	nanos cpu_time;
	uint64_t own, shared; /* its memory, after usage_measure_memory() */
};

/* Start from a zeroed one with `sentry` set. */
struct usage {
	pid_t sentry;
	struct member *members; /* the sentry first */
	size_t count, capacity;
	nanos listed;	/* when, by CLOCK_MONOTONIC */
	nanos cpu_time; /* of all that has ever run in the box; never goes back */

	uint64_t memory;
	uint64_t held; /* the part that the sentry has: its own, and the files in memory */
};

/* Lists the members, with their processor time. False if the host's /proc does not tell. */
bool usage_list(struct usage *usage);
/* Measures the members that were listed last. The result errs on the high side, but a look that
 * finds more than `enough` is followed by a closer and slower one. Unless the figure is `to_show`,
 * one far below that may be much too high. */
void usage_measure_memory(struct usage *usage, uint64_t enough, bool to_show);
void usage_free(struct usage *usage);

clockid_t process_cpu_clock(pid_t pid);

struct disk_usage {
	uint64_t files, journal;
};

/* Of the store in that folder. */
struct disk_usage usage_of_store(int store_fd);
