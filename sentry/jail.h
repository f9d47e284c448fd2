/* sentry/jail.h - the wall around the sentry itself. Each step dies on failure. */
#pragma once

#include "base/boot.h"

/* Drops every capability and confines paths with Landlock. Guests inherit both. */
void jail_confine_files(const struct boot *boot);
/* Installs the sentry's own seccomp list. Before any thread, and after the first stub has begun. */
void jail_confine_calls(void);
