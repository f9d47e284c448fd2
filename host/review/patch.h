/* host/review/patch.h - one file's part of a patch in git's format. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* One side of a file. `mode` is git's (0100644, 0100755 or 0120000), or 0 if there is none. */
struct version {
	const char *path;
	mode_t mode;
	struct text bytes;
	int similarity; /* of a new side under another path, in percent */
};

enum patch_style {
	PATCH_TO_READ,	/* a binary file is only said to differ */
	PATCH_TO_APPLY, /* it has binary data, and so does text that could drive a terminal */
};

struct patch_counts {
	size_t added, removed; /* lines */
	bool binary;
};

/* Adds nothing if git would see no difference. `counts` is added to. Ends the program if libgit2
 * fails. */
void patch_add(struct text *patch, const struct version *old, const struct version *new,
	       enum patch_style style, struct patch_counts *counts);
/* Adds `prefix` and `path` as one name, quoted as git does it. The result is plain ASCII. */
void patch_add_name(struct text *patch, const char *prefix, const char *path);
