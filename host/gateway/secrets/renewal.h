/* host/gateway/secrets/renewal.h - fetches the values of --secret-refresh again while a box runs.
 * Only the clock starts a fetch, never the box, and nothing here waits for one. */
#pragma once

#include "host/gateway/secrets/options.h"

/* Both last as long as the process. */
void renewal_add(struct named_secret *secret, struct network *network);

/* Readable when there is something to do; -1 if there never will be. */
int renewals_fd(void);
/* Returns whether the network's secrets have changed. */
bool renewals_serve(void);
