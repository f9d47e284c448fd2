/* host/limits/cgroup.h - a cgroup v2 for one box, where the user has been delegated a tree. */
#pragma once

#include "host/limits/options.h"

struct cgroup {
	char *parent, *path; /* NULL without a group */
	char *refuge;	     /* where Turret itself has moved to, or NULL */
	int procs_fd;	     /* a process joins by writing "0" to it */
	int events_fd;	     /* has POLLPRI when cgroup_memory_kills() may have changed; or -1 */
	bool holds[LIMIT_COUNT];
};

#define CGROUP_NONE                             \
	{                                       \
		.procs_fd = -1, .events_fd = -1 \
	}

/* Makes a group, and sets those of the limits that it has controllers for. Where that cannot be
 * done, it leaves `group` as CGROUP_NONE and says nothing. */
void cgroup_make(struct cgroup *group, const struct limits *limits);
/* How many of its processes the kernel has killed for the memory limit. */
uint64_t cgroup_memory_kills(const struct cgroup *group);
/* Once it has no processes. */
void cgroup_remove(struct cgroup *group);
