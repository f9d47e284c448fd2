/* host/lane/cache.h - the host side's part in rewriting call sites.
 * It gathers the files that a sentry asks for, and hands them in batches to turret-rewrite, which
 * fills the cache in the background and outlives the run. Nothing here waits for it, and nothing
 * here fails a run: without an entry, a file's calls trap. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"

#define LANE_BATCH_FILES 200

struct lane_cache {
	int folder_fd; /* for boot.lane_cache_fd; -1 if there is no cache */
	int files[LANE_BATCH_FILES];
	size_t file_count;
	unsigned batch_count;
	nanos due;
	pid_t helper; /* the last one started, until it is reaped */
};

/* Opens $XDG_CACHE_HOME/turret/lane, and makes it if need be. */
void lane_cache_open(struct lane_cache *cache);
/* Takes over the descriptor of a MESSAGE_REWRITE, which may be -1. */
void lane_cache_request(struct lane_cache *cache, int fd);

/* The milliseconds until lane_cache_tick() has work, or -1: a timeout for poll. */
int lane_cache_timeout(const struct lane_cache *cache);
/* Starts a batch if one is due. `helper` is the path of turret-rewrite. */
void lane_cache_tick(struct lane_cache *cache, const char *helper);
/* At the end of the run: starts what is left, and closes the folder. */
void lane_cache_close(struct lane_cache *cache, const char *helper);
