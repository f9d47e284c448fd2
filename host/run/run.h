/* host/run/run.h - a box's life from start to end, as the host side sees it. */
#pragma once

#include "base/boot.h"
#include "host/box/box.h"
#include "host/limits/options.h"

/* What an OCI container's keeper serves besides; see host/oci/. */
struct run_container {
	int fd;		     /* readable when there is something to serve */
	bool (*serve)(void); /* false if the sentry has broken the protocol */
	int lane_fd;	     /* a cache for this container alone, or -1 for the user's */
};

struct run_options {
	const struct run_container *container; /* or NULL */
	const struct limits *limits;
	bool stays; /* the user waits for the box's end, not just for the first command's */
};

/* Starts a sentry on the locked `box` and serves it until it and all its guests are gone. `boot`
 * holds the policy, and the first command if there is one. Returns the status to exit with. A
 * stand-in is released as soon as the box runs on without a first command. */
int run_in_box(const struct box *box, struct boot *boot, const struct run_options *options);
