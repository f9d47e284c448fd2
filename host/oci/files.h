/* host/oci/files.h - opens and changes files for a container's sentry; see base/container.h.
 * This is that sentry's only way to them, and the wall around its volumes: every path stays beneath
 * its volume and crosses no link, no device is made or opened, and a read-only volume stays so.
 * Who may do what within a volume is the sentry's to decide. */
#pragma once

#include "base/boot.h"

/* Returns 0, a descriptor in `*fd` too, or a negative errno. While the container is `setting_up`,
 * mount points can be made in a read-only root. */
int files_serve(const struct boot *boot, const struct container_request *request, bool setting_up,
		int *fd);
