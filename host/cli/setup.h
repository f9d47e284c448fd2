/* host/cli/setup.h - `--setup`: a run of its own, before the one that was asked for. */
#pragma once

#include "host/cli/request.h"

/* Replaces the request's frozen files by those that the set-up makes of them. Ends the program if
 * that fails. `system` tells the run's root from any other, and is NULL for the host's. */
void setup_find_or_run(struct request *request, const char *system);
