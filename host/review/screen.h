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

/* A regular file as the host has it, or will have it once the box's side is applied. Never for
 * printing, nor for a box's store. */
struct content content_open_unmasked(struct changes *changes, const struct change *change,
				     enum side side);
/* Opens the host's file, which an undo gives back to a box, without what a run had masked in it. */
int screen_open_for_box(struct changes *changes, const struct change *change);

/* Why a change at `path` would reach beyond this box's work, or NULL. */
const char *screen_guard_reason(const struct changes *changes, const char *path);
/* Names the secrets that stay although the box removed or renamed their folders. */
void screen_report_kept(const struct changes *changes);
