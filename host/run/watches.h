/* host/run/watches.h - the host's inotify watches on folders that guests watch.
 * The sentry reads the instance itself. It is made on the first request, since closing one stalls
 * for milliseconds. A zeroed struct has none. */
#pragma once

#include "base/map.h"

struct watches {
	int fd; /* 0 until there is one */
	struct map numbers;
	size_t limit;
	bool ran_out; /* a folder of the workspace went unwatched */
};

/* Trusts nothing about `folder_fd`: only a folder in `workspace`, which may be NULL, is watched.
 * Returns the watch's number, or 0. */
int watches_add(struct watches *watches, const char *workspace, int folder_fd);
void watches_remove(struct watches *watches, int number);
/* Says so if edits may have been missed. */
void watches_close(struct watches *watches);
