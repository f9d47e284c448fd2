/* host/review/patch.h - one file's part of a patch in git's format. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* One side of a file. `mode` is git's (0100644, 0100755 or 0120000), or 0 if there is none. */
struct version {
	mode_t mode;
	struct text bytes;
};

struct patch_counts {
	size_t added, removed; /* lines */
	bool binary;
};

/* Adds nothing if git would see no difference. Without `binary_data`, a binary file is only said to
 * differ. `counts` is added to. Ends the program if libgit2 fails. */
void patch_add(struct text *patch, const char *path, const struct version *old,
	       const struct version *new, bool binary_data, struct patch_counts *counts);
/* Adds `prefix` and `path` as one name, quoted as git does it. The result is plain ASCII. */
void patch_add_name(struct text *patch, const char *prefix, const char *path);
