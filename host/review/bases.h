/* host/review/bases.h - digests of the host's files that a store's changes were made against.
 *
 * A stamp tells that a host file was touched, and its base tells whether that changed anything.
 * A base belongs to a path and to the time at which the store covered it, so it cannot be taken for
 * that of a later change. The file lies out of the sentry's reach. Losing it only makes conflicts. */
#pragma once

#include "host/review/content.h"

/* With a NULL `folder` there is no file. */
struct bases *bases_new(const char *folder);
void bases_free(struct bases *bases);

bool bases_know(struct changes *changes, const struct change *change);
/* Whether the host's side of `change` is what its base says. */
bool bases_match(struct changes *changes, const struct change *change);

/* Makes the box's side of `change` the base, in `bases`, of an entry that covers it since `seen`. */
void bases_expect(struct bases *bases, struct changes *changes, const struct change *change,
		  struct timespec seen);
/* Durably. Returns 0 or a negative errno. */
must_check int bases_save(struct bases *bases);

/* Notes, as far as that is quick, what the host has under a tree's changes, and forgets the rest. */
void bases_refresh(struct changes *changes);
