/* host/policy/policy.h - what a box sees: its files, its user and its environment.
 * All of it comes from the command line and the user's own set-up, none from the workspace. */
#pragma once

#include "base/boot.h"
#include "host/gateway/secrets/options.h"
#include "host/network/network.h"

struct policy {
	const char *workspace;	/* canonical; NULL for none */
	const char **read_only; /* --ro */
	size_t read_only_count;
	const char **variables; /* --env: NAME or NAME=VALUE */
	size_t variable_count;
	bool other_user; /* --user */
	uid_t uid;
	struct network network;
	struct secret_options secrets;
};

/* Fills in the view, the ids, the umask, `cwd` and `envp`. Dies on a --ro that cannot be shown. */
void policy_apply(struct policy *policy, struct boot *boot);
