/* host/network/publish.h - the listeners of --publish, on the host's loopback. */
#pragma once

#include "host/network/network.h"

/* Adds a port to `*listeners`, which is -1 at first, and then readable while a client waits.
 * Returns 0 or a negative errno. */
must_check int publish_listen(int *listeners, const struct published_port *port);
/* The same for a socket that listens already, in a container's network. */
must_check int publish_share(int *listeners, int fd);
/* A client's non-blocking socket, or a negative errno. Fills in the addresses of `client`. */
int publish_accept(int listeners, struct link_message *client);
