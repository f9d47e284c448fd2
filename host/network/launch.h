/* host/network/launch.h - starting turret-gateway, and ending it.
 * It runs in a session of its own, with the two descriptors below, a pipe for standard error, and
 * of the environment only what concerns resolving, trust and its I/O engine. */
#pragma once

#include "host/network/network.h"

#define GATEWAY_POLICY_FD 0 /* from network_encode() */
#define GATEWAY_LINK_FD	  1

struct gateway {
	pid_t pid; /* 0 while none runs */
	struct link link;
	int diagnostics_fd;
};

/* Both ends never block. Returns 0 or a negative errno. */
must_check int link_make_pair(int ends[2]);

/* Returns false after telling the user why. */
must_check bool gateway_launch(struct gateway *gateway, const struct network *network);
/* Call when `diagnostics_fd` is ready. Closes it at its end. */
void gateway_show_diagnostics(struct gateway *gateway);
/* Ends the link, lets the gateway deliver the box's last bytes for a few seconds, and reaps it.
 * `take_last` gets the messages that it sends meanwhile. Returns its wait status. */
int gateway_end(struct gateway *gateway, void (*take_last)(struct link_message *message));
