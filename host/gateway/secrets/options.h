/* host/gateway/secrets/options.h - the options that name secrets, for commands that run a box.
 * No message quotes a value, nor a word that might be one typed in the wrong place. */
#pragma once

#include "host/cli/options.h"
#include "host/gateway/secrets/rules.h"
#include "host/policy/environment.h"

enum { KEY_SECRET = 0x300, KEY_SECRET_FILE, KEY_SECRET_COMMAND, KEY_SECRET_REFRESH };

/* clang-format off */
#define OPTIONS_SECRETS \
	{ KEY_SECRET, "secret", "RULE", "use a key without having it; may repeat" }, \
	{ KEY_SECRET_FILE, "secret-file", "NAME=FILE", "take that secret's value from a file" }, \
	{ KEY_SECRET_COMMAND, "secret-command", "NAME=COMMAND", "or from a shell command's output" }, \
	{ KEY_SECRET_REFRESH, "secret-refresh", "NAME=SECONDS", "and take it again this often" }
/* clang-format on */

struct named_secret {
	char *name;
	const char *file, *command; /* with neither, the value is in Turret's environment */
	char **helper;		    /* see secrets_set_helper() */
	unsigned refresh_seconds;   /* 0 for never */
	bool has_rule;
	char *value, *placeholder;
};

/* Starts zeroed, and lasts as long as the process. */
struct secret_options {
	struct named_secret *secrets;
	size_t count;
	struct secret_rule *rules;
	size_t rule_count;
};

/* Takes the option that `parser` has just returned, if it is one of those. */
void secrets_take_option(struct secret_options *options, const struct options *parser, int key);

/* Has the value come from a program of Turret's, every `seconds` unless --secret-refresh says
 * otherwise. It reads network_encode()'s file, and gets the value from `file`. */
void secrets_set_helper(struct secret_options *options, const char *name, char **argv,
			const char *file, unsigned seconds);

/* A run calls these in this order. Each dies if something is amiss. */

/* Gets the values, adds the rules and allows their hosts. `variables` are those of --env. */
void secrets_load(struct secret_options *options, struct network *network,
		  const char *const *variables, size_t variable_count);
/* Hides the files that values came from. Makes the authority, and has the box trust it and those of
 * --upstream-ca. */
void secrets_furnish(const struct secret_options *options, struct network *network,
		     struct view *view);
/* Sets the placeholders, and the variables that name the trusted authorities. */
void secrets_set_variables(const struct secret_options *options, const struct network *network,
			   struct environment *env);
/* Checks that no value is in the box's command or environment, and takes them out of Turret's. */
void secrets_finish(const struct secret_options *options, const struct boot *boot);
