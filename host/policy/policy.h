/* host/policy/policy.h - what a box sees: its files, its user and its environment.
 * All of it comes from the command line and the user's own set-up, none from the workspace. */
#pragma once

#include "base/boot.h"
#include "host/box/worktree.h"
#include "host/gateway/secrets/options.h"
#include "host/image/root.h"
#include "host/limits/options.h"
#include "host/network/network.h"

/* One option, from the command line or from a policy file. */
struct directive {
	int key;
	const char *value;
	const char *origin; /* "FILE:LINE", safe to print; NULL for the command line */
};

struct directives {
	struct directive *items;
	size_t count;
};

struct policy {
	struct directives directives; /* all that the rest was made from; see options.h */
	struct policy_file *files;
	size_t file_count;

	const char *command;	   /* argv[0], or NULL */
	const struct agent *agent; /* the built-in profile, or NULL; see host/agents/ */
	const char *workspace;	   /* canonical; NULL for none */
	const char **read_only;	   /* --ro */
	size_t read_only_count;
	const char **variables; /* --env: NAME or NAME=VALUE */
	size_t variable_count;
	char **screen_rules; /* --hide and --show; see hiding.h for both */
	char **guarded;
	struct worktree worktree; /* found by policy_apply() */
	bool other_user;	  /* --user */
	uid_t uid;
	bool require_jail;
	struct root_choice root_choice;
	const char
		*origin;  /* the folder of the box or snapshot whose root is the default, or NULL */
	struct root root; /* opened by policy_apply() */
	struct network network;
	struct secret_options secrets;
	struct limits limits;
};

/* Fills in the view, the ids, the umask, `cwd` and `envp`. Dies on a --ro that cannot be shown. */
void policy_apply(struct policy *policy, struct boot *boot);
