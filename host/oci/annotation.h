/* host/oci/annotation.h - the allowlist, secrets and record that an annotation turns on.
 * Whoever describes a pod writes it, and need not be trusted with the host. So it names no file and
 * no command there, and a secret's value comes from the container's own variables. */
#pragma once

#include "host/gateway/secrets/options.h"
#include "host/oci/mounts.h"
#include "host/oci/state.h"

/* One key holds it all, so that nothing else that adds annotations can add to it. */
#define POLICY_ANNOTATION "turret.policy"

struct annotated_policy {
	bool closed; /* only what `network` allows can be reached */
	bool record;
	struct network network;
	struct secret_options secrets;
	struct environment variables; /* that every command gets, over its own */
};

void annotation_read(json_t *annotations, bool trusted, const struct environment *env,
		     struct annotated_policy *policy);

/* In the keeper. Adds the mounts and fills in the variables that the policy needs, and opens the
 * record. `env` becomes the first command's. */
void annotation_apply(struct annotated_policy *policy, const struct state *state,
		      struct mounts *mounts, struct environment *env);
