/* base/screen/mask.h - a file's bytes with its secrets taken out.
 * A mask keeps the length, so the file's status stays true and git's index still matches it. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

enum mask {
	MASK_NONE,
	/* These leave the file usable, and an edit of it can be unmasked. */
	MASK_URLS,     /* credentials in URLs */
	MASK_SETTINGS, /* those, and lines that set a token or password */
	MASK_GIT,      /* those, and credential helpers, in the syntax of git-config(1) */
	/* These are for files that are secret as a whole. */
	MASK_VALUES, /* all but the names of variables */
	MASK_ALL,
};

/* A larger file is masked as a whole or not at all. */
#define MASK_MAX_BYTES (4 * MIB)

static inline bool mask_is_whole(enum mask mask)
{
	return mask >= MASK_VALUES;
}

/* Returns whether anything changed. */
bool mask_text(enum mask mask, struct text *text);

/* Puts the secret lines of `original` back into `edited`, a changed copy of its masked form. False
 * if one of them was changed, removed or moved to another section, or would no longer be masked. */
must_check bool mask_restore(enum mask mask, const struct text *original, struct text *edited);

/* Adds the first `size` bytes of `fd`, or as many as it has. Returns 0 or a negative errno. */
must_check int mask_read(int fd, size_t size, struct text *text);
/* A memfd that holds `text` and then zeros up to `size`, or a negative errno. */
int mask_memfd(const struct text *text, off_t size);
/* A memfd with the masked form of the file `fd`, or a negative errno. */
int mask_open(enum mask mask, int fd, off_t size, bool *changed);
