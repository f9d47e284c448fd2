/* host/review/words.h - paths as a user types them, in both directions. */
#pragma once

#include "base/text.h"
#include "host/box/box.h"

/* The absolute path that `word` means, without "." and "..", and with no link followed. A relative
 * one starts at the current folder; if both that and the result lie outside the workspace, it
 * starts at the workspace. The caller frees it. */
char *word_to_path(const struct box *box, const char *word);

/* Adds a space and a shell word for `path`, which is absolute or starts at the workspace. The word
 * is safe to print, and word_to_path() takes it back to the same file. */
void word_add_path(struct text *line, const struct box *box, const char *path);

/* The part of the absolute `path` below the workspace, or NULL if it lies outside. */
const char *path_in_workspace(const struct box *box, const char *path);
/* The reverse, which the caller frees. For both, a `git_folder` is ".git"; what the first gives for
 * a path in that lasts until its next call. */
char *box_host_path(const struct box *box, const char *path);

static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}
