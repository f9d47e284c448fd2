/* host/record/changes.h - what `turret diff` has to say of a box. turret-review is asked, as only
 * that reads a store. Its messages go to standard error. */
#pragma once

#include "host/record/reader.h"

/* As `turret diff --json` prints it; NULL if there is no box or workspace, or on failure. */
json_t *changes_summary(const struct box *box);
/* Whether one of a summary's "notes" is of a path that `apply` holds back. */
bool note_is_held(const json_t *note);
/* A string of the summary, as text_add_visible() shows it. The caller frees it. */
char *note_field(const json_t *note, const char *key);

/* Adds the patch, or its first `limit` bytes. Returns whether that is all of it. */
bool changes_patch(const struct box *box, size_t limit, struct text *patch);
