/* host/oci/config.h - a bundle's config.json, read and checked. */
#pragma once

#include "host/oci/annotation.h"
#include "host/oci/mounts.h"
#include "host/oci/namespaces.h"
#include "host/oci/process.h"
#include "host/oci/resources.h"

#define OOM_SCORE_UNSET INT_MIN

struct config {
	char *bundle; /* canonical */
	struct process_spec process;
	int oom_score;
	struct mounts mounts;
	struct namespaces namespaces;
	struct resources resources;
	const char *cgroup; /* or NULL */
	json_t *annotations, *hooks;
	struct annotated_policy policy;
};

/* Dies on a mistake, and warns of what it cannot honour. Changes nothing on the host. */
void config_read(const char *bundle, bool trust_annotations, struct config *config);
