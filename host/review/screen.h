/* host/review/screen.h - the files that a box was not shown, as `diff` and `apply` must treat them.
 * No change of a box's removes or replaces one, but an edit that leaves a file's masked lines alone
 * is applied with the secrets put back. The rules are those of the runs that made the change. */
#pragma once

#include "host/review/content.h"

/* Sets the masks of a change whose two sides are known, and takes away from the box's side what it
 * never saw. False if that leaves nothing but a secret of the host's, which is no change at all. */
bool screen_sides(struct changes *changes, struct change *change);
/* Corrects the comparison of the two sides. */
void screen_conclude(struct changes *changes, struct change *change);
void screen_close(struct changes *changes);

/* The box's side of a regular file, as it is to be written to the host. */
struct content content_open_applied(struct changes *changes, const struct change *change);

/* Whether any run had the host's file at `path` hidden or masked. */
bool screen_covers(struct changes *changes, const char *path);
/* Why a change at `path` would reach beyond this box's work, or NULL. */
const char *screen_guard_reason(const struct changes *changes, const char *path);
/* Names the secrets that stay although the box removed or renamed their folders. */
void screen_report_kept(const struct changes *changes);
