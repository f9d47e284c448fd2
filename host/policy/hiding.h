/* host/policy/hiding.h - --hide and --show, and what a box's git needs to live with masked files. */
#pragma once

#include "host/policy/view.h"

/* A list of strings that ends with NULL, or is NULL while it is empty. Takes `string` over. */
void string_list_add(char ***list, char *string);

/* Adds to `rules` the rule of base/screen/screen.h for the absolute `path`, and to `guarded` the
 * links in the workspace that decide what it means. Returns the rule's path. */
const char *hiding_add_rule(char ***rules, char ***guarded, char kind, const char *path,
			    const char *workspace);
/* Adds to `guarded` the file at the absolute `path` and each link on the way to it, as far as they
 * lie in the workspace. */
void hiding_guard(char ***guarded, const char *path, const char *workspace);
/* The same for the links alone. */
void hiding_guard_links(char ***guarded, const char *path, const char *workspace);

/* Takes out of the view what `rules` hide outside the workspace, and returns the other rules. */
char **hiding_apply(struct view *view, char *const *rules, const char *workspace);
