/* host/policy/resolver.h - the files that lead a box's programs to its own name server.
 * They stand in for the host's, whose servers, search domains and names are no box's business. */
#pragma once

#include "host/policy/view.h"

void resolver_add_files(struct view *view);
