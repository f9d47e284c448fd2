/* host/review/hooks.h - what `turret run` and `turret ls` ask about a box's changes.
 * None of this needs libgit2, and a box whose store is empty costs next to nothing. So does a
 * snapshot, of which the hooks around a run read little more than what the box has changed. */
#pragma once

#include "host/box/box.h"

/* Before a run of a locked box that is not fresh. Drops the box's copies that add nothing to the
 * host's files, and names on stderr those that the host has changed too. */
void review_before_run(const struct box *box);

/* After a run, with the sentry gone and the box still locked. If the workspace has changes, one
 * line on stderr says so and what to type next. */
void review_after_run(const struct box *box);

/* How many of the workspace's files the box has changed, or -1 if that cannot be told. It writes
 * nothing. The box may be busy, and its descriptors may be closed. */
long review_count_changes(const struct box *box);
/* The same, but also -1 where that means reading much of a snapshot. */
long review_count_changes_quickly(const struct box *box);

/* Notes in the folder of `box`, whose store is only read, what its changes were made against. */
void review_note_bases(const struct box *box);
