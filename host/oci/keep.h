/* host/oci/keep.h - a container's keeper: the host side of its box. */
#pragma once

#include "host/oci/commands.h"
#include "host/oci/config.h"

/* Runs the box, and returns the status to exit with. On `to_front` it sends MESSAGE_READY once the
 * command waits to be started, and takes a MESSAGE_SIGNAL at any time. */
int keep_container(const struct invocation *invocation, struct config *config,
		   const struct state *state, int to_front);
