/* host/mcp/jobs.h - the commands that the server runs, as its loop sees them.
 * Each lives by a connection of its own, so none outlives the server. */
#pragma once

#include <jansson.h>
#include <poll.h>

#include "base/util.h"

#define JOBS_MAX	32
#define JOBS_POLL_COUNT (3 * JOBS_MAX)

/* Call around each poll. The first returns the longest that it may last, in milliseconds or -1. */
int jobs_before_poll(struct pollfd *fds);
void jobs_after_poll(const struct pollfd *fds);

/* Whether a call is still to be answered. */
bool jobs_awaited(void);
/* The client no longer waits for this call. Its command is killed, unless it is in the background. */
void jobs_cancel(const json_t *id);
/* Kills all that run, and answers those who wait for them. */
void jobs_end_all(void);
