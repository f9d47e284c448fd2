/* host/run/run.h - one command's life in a box, as the host side sees it. */
#pragma once

#include "base/boot.h"
#include "host/box/box.h"
#include "host/limits/options.h"

/* Starts a sentry on the locked `box` and serves it until it and all its guests are gone. `boot`
 * holds the command and the policy. Returns the status to exit with. */
int run_in_box(const struct box *box, struct boot *boot, const struct limits *limits);
