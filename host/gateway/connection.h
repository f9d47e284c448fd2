/* host/gateway/connection.h - the gateway's connections, as the link opens and closes them. */
#pragma once

#include "host/network/network.h"

/* Answers go to `link`. Both arguments must last. */
void connections_start(const struct network *network, struct link *link);
/* Takes a message from the host side, and its descriptor. */
void connections_take(const struct link_message *message, int fd);
/* The box has ended: as a LINK_CLOSE for each. */
void connections_close_all(void);
size_t connection_count(void);
