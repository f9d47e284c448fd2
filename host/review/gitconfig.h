/* host/review/gitconfig.h - telling a harmless change to a repository's configuration. */
#pragma once

#include "base/text.h"

/* NULL if the two files differ only in harmless settings. Otherwise a reason to hold the change,
 * which is safe to print and which the caller frees. An empty text stands for a missing file. */
char *gitconfig_reason(const struct text *before, const struct text *after);
