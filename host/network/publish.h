/* host/network/publish.h - the listeners of --publish, on the host's loopback. */
#pragma once

#include "host/network/network.h"

/* Returns one descriptor that is readable while a client waits, or -1 if no port is published.
 * Dies if a port cannot be had. */
int publish_listen(const struct network *network);
/* A client's non-blocking socket, or a negative errno. */
int publish_accept(int listeners, uint16_t *box_port);
