/* host/oci/ports.h - the ports that guests hold, in the container's network; see netstack/shared.h.
 * A listener's clients go to the gateway as those of --publish do. Datagrams are passed on here,
 * unread. */
#pragma once

#include "host/network/network.h"

/* Fills in the container's addresses and `datagram_fd`. `network` must last. Returns a descriptor
 * that is readable when there is something for ports_serve(). Dies on failure. */
int ports_start(const struct network *network, struct boot_container *container);
void ports_serve(void);
/* Takes an ASK_PORT or an ASK_RELEASE_PORT. Returns 0 or a negative errno. */
int ports_take_request(const struct container_request *request);
