/* host/oci/mirror.h - the container's root and volumes, as real mounts of this process.
 * No guest uses them. `podman cp` enters the mount namespace of a container's pid and writes to
 * what it finds there, which must not be the host's own tree. */
#pragma once

#include "host/oci/mounts.h"

/* After mounts_unshare(), and once the sentry has made the mount points. Dies on failure. */
void mirror_enter(const struct mounts *mounts, bool no_pivot);
