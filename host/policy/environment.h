/* host/policy/environment.h - the variables that a box's command starts with. */
#pragma once

#include "host/policy/view.h"

struct environment {
	char **entries; /* NAME=VALUE; ends with NULL */
	size_t count;
};

/* Each replaces an earlier value. */
void environment_set(struct environment *env, const char *name, const char *value);
/* Copies one of Turret's own variables, if it is set. */
void environment_pass(struct environment *env, const char *name);
/* NAME=VALUE, or NAME to pass that on. */
void environment_add_option(struct environment *env, const char *option);
void environment_free(struct environment *env);

/* Whether a variable that names the host's `path` is of use in the box. */
bool environment_leads_into_view(const struct view *view, const char *path);
/* Passes on the variables that are harmless, and those that lead to toolchains in `view`. */
void environment_pass_defaults(struct environment *env, const struct view *view);
