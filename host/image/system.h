/* host/image/system.h - what the host side reads of a box's system, to fit the view to it.
 * A root's files are a stranger's: its links are followed inside it, and never on the host. */
#pragma once

#include <sys/stat.h>

#include "host/image/root.h"
#include "host/policy/environment.h"

/* The canonical form, in the root, of an absolute path; NULL if there is no such file. */
char *system_resolve(const struct root *root, const char *path, struct stat *status);
/* As file_read_whole(), of a regular file. */
must_check int system_read(const struct root *root, const char *path, size_t limit,
			   struct text *content);
/* Whether there is a file at a canonical path, be it a link that leads nowhere. */
bool system_has(const struct root *root, const char *path);

/* Sets the image's own variables. */
void system_set_variables(const struct root *root, struct environment *env);
/* Puts the root below a finished view, and gives `boot` its owners. */
void system_graft(const struct root *root, struct view *view, struct boot *boot);
