/* host/mcp/holder.h - the child of the server that keeps its box running.
 * It dies with the server, however that ends, and the box then ends with its last command. */
#pragma once

#include "base/util.h"

/* False if the box cannot be started; standard error has heard why. */
must_check bool holder_start(void);
/* A connection to the box, or -1 if it is not running or is no longer the holder's. */
int holder_connect(void);
/* Returns when the box is at rest. */
void holder_stop(void);
