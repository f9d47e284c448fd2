/* host/oci/resources.h - from `linux.resources` to the files of a cgroup. */
#pragma once

#include "host/limits/options.h"
#include "host/oci/document.h"

struct cgroup_setting {
	const char *file; /* up to its first dot, the name is its controller's */
	const char *value;
};

struct resources {
	struct cgroup_setting *settings;
	size_t count;
	struct limits limits; /* those that Turret can hold a box to by itself */
};

/* `unified` is whether the host has cgroup v2 alone. */
void resources_read(struct place from, bool unified, struct resources *resources);
/* Apart, as the sentry counts processes itself and takes no new limit. */
void resources_read_pids(struct place from, struct resources *resources);
/* For a container without a cgroup: warns of all that is not among `limits`. */
void resources_warn_of_rest(const struct resources *resources);
