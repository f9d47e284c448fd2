/* host/review/gitconfig.h - telling a harmless change to a repository's configuration. */
#pragma once

#include "host/review/beneath.h"

/* NULL if the two files differ only in harmless settings. Otherwise a reason to hold the change,
 * which is safe to print and which the caller frees. An empty text stands for a missing file. */
char *gitconfig_reason(const struct text *before, const struct text *after);

/* Gives each setting that is not harmless, with its value unquoted. Lines of unusual syntax are
 * passed over. */
void gitconfig_each(const struct text *file,
		    void (*visit)(const char *name, const char *value, void *arg), void *arg);
/* Adds the absolute paths of the system's and the user's files, which need not exist. */
void gitconfig_user_files(struct names *paths);
