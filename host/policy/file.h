/* host/policy/file.h - policy files; docs/policy.md and docs/policy.schema.json have the format. */
#pragma once

#include "host/policy/policy.h"

#define POLICY_FILE_NAME "policy.json"
#define POLICY_VERSION	 1

enum key_type {
	TYPE_SECTION,
	TYPE_STRINGS,
	TYPE_PATHS, /* from the workspace */
	TYPE_FILES, /* from the policy file's folder, after NAME= if the key's values have that */
	TYPE_NUMBERS,
	TYPE_NUMBER,
	TYPE_FLAG,
	TYPE_AMOUNT, /* a number, or a string with a unit */
	/* Only at the top. */
	TYPE_VERSION,
	TYPE_SCHEMA,
	TYPE_PROFILES,
	/* Only sandbox-runtime's. */
	TYPE_CREDENTIALS,
	TYPE_UNUSED,
};

struct policy_key {
	const char *name; /* with its section and a dot before it */
	enum key_type type;
	int option;
	const char *foreign; /* NULL for Turret's own; for an unused one, why it is */
};

/* Ends with a zeroed one. */
extern const struct policy_key policy_keys[];

struct profile {
	struct profile *next;
	char *name;
	struct directives directives;
};

struct policy_file {
	char *path;
	struct directives directives;
	struct profile *profiles;
};

/* False if an `optional` file is not there. Dies on a mistake, with its line. Paths in what it
 * gives are absolute, and all of that lasts as long as the process. */
bool policy_file_read(const char *path, bool optional, const char *workspace,
		      struct policy_file *file);
