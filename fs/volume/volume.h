/* fs/volume/volume.h - a host folder or file that a container writes through to.
 *
 * Names are looked up on the host, one at a time. Files are opened, and names and attributes are
 * changed, by asking the host side; see base/container.h. Data moves through the descriptors that
 * it gives. Runs under the kernel lock. */
#pragma once

#include "fs/inode.h"

struct volume_options {
	unsigned mount; /* its number for the host side */
	int fd;
	bool read_only;
	nanos lookup_lifetime;
	size_t files_max; /* of all volumes together */
};

/* NULL if the host cannot tell what `fd` is. */
struct filesystem *volume_new(const struct volume_options *options);
