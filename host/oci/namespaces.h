/* host/oci/namespaces.h - the host's namespaces that a container is to be in.
 * Only the network's matters to guests. The sentry has pids, mounts, names and IPC of its own, and
 * the rest are entered for the sake of engines and of containers that join them. */
#pragma once

#include "host/oci/document.h"

struct namespaces {
	struct namespace_spec {
		bool listed;
		const char *path; /* NULL for a new one */
	} network, uts, ipc, cgroup, mount, pid;
	const char *host_name, *domain_name; /* or NULL */
};

void namespaces_read(struct place config, struct place linux_part, struct namespaces *namespaces);
void namespaces_enter(const struct namespaces *namespaces);
/* Gives this process mounts of its own, which follow the host's. False if it has no such right. */
must_check bool mounts_unshare(void);

json_t *namespace_names(void);
