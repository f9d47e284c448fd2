/* host/gateway/secrets/secrets.h - the gateway's side of secrets: it ends TLS for their hosts. */
#pragma once

#include "host/gateway/filter.h"
#include "host/network/network.h"

/* Reads the system's trusted certificates, so call it before the jail. It does nothing for a run
 * without secrets. `network` lasts as long as the process. */
void secrets_start(const struct network *network);

/* Takes new values from a file of network_encode(). Open connections use them too. */
void secrets_renew(int network_fd);

/* NULL unless a secret's rule names `target`. The filter checks the TLS server name and Host. */
struct filter *secrets_filter(const struct target *target);
