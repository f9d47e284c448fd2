/* host/snapshot/snapshot.h - a box's files, frozen under a name. See docs/snapshots.md.
 * Functions that return an int give 0 or a negative errno, and then snapshot_failure() says why. */
#pragma once

#include "base/clock.h"
#include "host/box/box.h"

/* A sentence that names the cause and the way out. Safe to show. */
const char *snapshot_failure(void);

/* Freezes the files of `box` as the snapshot `name`, which follows the rules for a box's name.
 * Gives -EEXIST if there is one already. The caller keeps the store still, by box_lock() or by
 * session_freeze(). */
must_check int snapshot_take(const struct box *box, const char *name);
/* The same for an unlocked kept box, idle or running: it holds the box still for the while. */
must_check int snapshot_take_any(struct box *box, const char *name);

/* Replaces all files of a locked, idle box by the snapshot's. -ENOENT if there is none. */
must_check int snapshot_roll_back(struct box *box, const char *name);

/* Boxes that stand on it keep its files. Adds the bytes freed to `*freed`, which may be NULL. */
must_check int snapshot_remove(const char *name, uint64_t *freed);

struct snapshot {
	char *name;
	char *box;	 /* that it was taken of; NULL if it was imported, or the box had no name */
	char *workspace; /* of that box, or NULL */
	nanos taken;	 /* by CLOCK_REALTIME */
	uint64_t files, bytes;
	size_t boxes; /* the kept ones that stand on it */
	bool damaged, too_new;
};

/* By name; ends with one whose name is NULL. */
struct snapshot *snapshot_list(void);
void snapshot_list_free(struct snapshot *list);

/* Drops cached set-ups that no run has used for `setup_age`, and the files of removed snapshots on
 * which no box stands any more. Named snapshots stay. Returns the bytes freed, or with `dry_run`
 * those that it would free. */
uint64_t snapshot_prune(nanos setup_age, bool dry_run);
