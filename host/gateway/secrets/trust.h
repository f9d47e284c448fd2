/* host/gateway/secrets/trust.h - makes a box's programs trust the run's authority, and those of
 * --upstream-ca. With no secret and no --upstream-ca, nothing is done. */
#pragma once

#include "host/network/network.h"
#include "host/policy/environment.h"

/* Makes the authority, so all rules must be in. Only its certificate goes into `view`. */
void trust_add_files(struct network *network, struct view *view);
void trust_set_variables(const struct network *network, struct environment *env);
