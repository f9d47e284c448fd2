/* host/oci/front.h - the process whose pid an engine takes for the container's.
 *
 *	engine - front - keeper - sentry - guests
 *
 * It is in the container's cgroup and namespaces, passes signals on, and ends with the command's
 * status once everything below it has gone. Unlike the keeper, it has the container's files for its
 * root; see mirror.h. */
#pragma once

#include "host/oci/keep.h"

/* Whether the front reports a step before it starts the keeper, for hooks to run. */
bool front_waits_for_hooks(const struct config *config);
/* In a child of `create`, to which it reports as log.h describes. The last step is that the command
 * waits to be started. */
no_return void front_run(const struct invocation *invocation, struct config *config,
			 struct state *state);
