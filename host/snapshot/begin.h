/* host/snapshot/begin.h - putting a box on frozen files. */
#pragma once

#include "host/snapshot/frozen.h"

/* Makes a locked box stand on `frozen`, unless it does. The box must be empty, but a set-up takes
 * the place of an earlier one, under the box's own changes. A throwaway box needs `frozen` to stay
 * open. `name` is the snapshot's, for messages, or NULL. Fails as in snapshot.h. */
must_check int snapshot_begin(struct box *box, const struct frozen *frozen, const char *name);
/* Whether it can lie on a system of that root_kind(). One made on the host's can lie on any. */
must_check int snapshot_check_system(const struct frozen *frozen, const char *name,
				     const char *kind);
