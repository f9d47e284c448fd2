/* host/policy/options.h - the options that make up a policy, and the files that stand for them.
 * Every key of a policy file is one of these options, so both have one meaning and one parser. */
#pragma once

#include "host/network/options.h"
#include "host/policy/policy.h"

enum {
	KEY_RO = 0x400,
	KEY_HIDE,
	KEY_SHOW,
	KEY_ENV,
	KEY_USER,
	KEY_POLICY,
	KEY_PROFILE,
	KEY_SUBSCRIPTION,
	KEY_REQUIRE_JAIL,
	KEY_ROOTFS,
	KEY_IMAGE,
	/* Only in files. */
	KEY_ALLOW_LISTED, /* undoes KEY_ALLOW_ALL */
	KEY_NO_SUBSCRIPTION,
	KEY_JAIL_OPTIONAL,
	KEY_DENY_WRITE, /* KEY_RO, for what exists in the workspace */
};

/* clang-format off */
#define OPTIONS_POLICY \
	{ KEY_POLICY, "policy", "FILE", "add the rules of a policy file; may repeat" }, \
	{ KEY_PROFILE, "profile", "NAME", "add those of a profile: yours, an agent's, or none" }, \
	{ KEY_SUBSCRIPTION, "subscription", NULL, "use your login for the agent, as a secret" }, \
	{ KEY_IMAGE, "image", "FILE", "take the system from an OCI or docker archive" }, \
	{ KEY_ROOTFS, "rootfs", "DIR", "take the system from a folder" }, \
	{ KEY_RO, "ro", "PATH", "show a host file or folder, read-only; may repeat" }, \
	{ KEY_HIDE, "hide", "PATH", "keep a file, folder or pattern out; may repeat" }, \
	{ KEY_SHOW, "show", "PATH", "let in one that is hidden or masked; may repeat" }, \
	{ KEY_ENV, "env", "NAME[=VALUE]", "set a variable, or pass on your own; may repeat" }, \
	{ KEY_USER, "user", "UID", "be this user inside the box; 0 is root there only" }, \
	{ KEY_REQUIRE_JAIL, "require-jail", NULL, "refuse to run where Landlock is missing" }, \
	OPTIONS_NETWORK, \
	OPTIONS_SECRETS, \
	OPTIONS_LIMITS
/* clang-format on */

void directives_add(struct directives *list, int key, const char *value, const char *origin);

/* Once the workspace is set, and `directives` has the command line's options: puts those of the
 * policy files before them. Dies on a mistake in a file. */
void policy_read_files(struct policy *policy);
/* For a file that an option names: `apply` will hold it, and no box sees it if it is `secret`. */
void policy_protect(struct policy *policy, const char *file, bool secret);
/* Whether the user's own policy file asks for the jail, outside any profile. */
bool policy_file_requires_jail(void);
/* Fills in `policy` from one of its directives. Dies, naming its origin, on a bad value. */
void policy_take(struct policy *policy, const struct command_spec *command,
		 struct directive *directive);
