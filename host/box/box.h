/* host/box/box.h - finding, making, locking and removing boxes.
 *
 * Under $XDG_STATE_HOME/turret:
 *
 *	boxes/NAME/info		the workspace's path, out of the sentry's reach
 *	boxes/NAME/rules	what its runs were shown; see rules.h
 *	boxes/NAME/root		its system, if not the host's; see host/image/root.h
 *	boxes/NAME/from		the snapshot that it stands on; see from.h
 *	boxes/NAME/bases	see host/review/bases.h
 *	boxes/NAME/undo/	see host/review/undo.c
 *	boxes/NAME/record.jsonl	see docs/record.md
 *	boxes/NAME/control	while it runs; see host/session/protocol.h
 *	boxes/NAME/store/	all that the box's sentry can write
 *	frozen/, snapshots/, setups/	see host/snapshot/frozen.h
 *	scratch/UNIQUE/		the store of a --rm box, or a box that is being removed
 *	spare/			the store of a --rm box, or empty; see spare.h
 *
 * A box is busy while its folder is locked with flock(2). Functions here that cannot do their job
 * end the program with a message and EXIT_TURRET. */
#pragma once

#include "base/text.h"

/* What the command line says. With neither, the default box of the current folder is meant. */
struct box_choice {
	const char *name;      /* --box */
	const char *workspace; /* --workspace */
};

/* The frozen files that a box's store stands on. */
struct box_from {
	char *id;	 /* NULL if there are none */
	char *workspace; /* where they have the workspace; may be NULL */
};

struct box {
	char *name;	 /* safe to print and to paste into a shell; NULL for a throwaway box */
	char *workspace; /* absolute and canonical, and may be gone; NULL if the box has none */
	char *path;	 /* the box's folder */
	char *store_path;
	int fd;		/* the box's folder, which carries the lock */
	int store_fd;	/* -1 if `damaged` */
	bool damaged;	/* its info or its store folder cannot be read */
	bool too_new;	/* damaged only in that a later Turret made it */
	bool implied;	/* a command typed in the current folder means this box without --box */
	bool fresh;	/* its store is known to be empty */
	bool throwaway; /* --rm */
	bool in_spare;	/* see host/box/spare.h */

	struct box_from from;
	struct text rules;
	/* Both point into `rules`, and are as in `struct worktree`: NULL unless the workspace's git
	 * folder lies outside it. */
	const char *git_folder, *git_own;
};

/* The chosen box, unlocked. NULL if that is a default box which does not exist; a --box that does
 * not exist is an error. Only box_find_any() gives a damaged box. */
struct box *box_find(const struct box_choice *choice);
struct box *box_find_any(const struct box_choice *choice);

/* The workspace that a run would have, or NULL for none. The caller frees it. */
char *box_workspace_for_run(const struct box_choice *choice);
/* The folder of the box `name`, which need not exist. The caller frees it. */
char *box_folder(const char *name);
/* The box `name`, or with NULL the workspace's default one: made if need be, and locked. */
struct box *box_open(const char *name, const char *workspace);
/* The same, but NULL for one that can be joined. */
struct box *box_open_unless_running(const char *name, const char *workspace);
/* The name of the box that a run in `workspace` means. The caller frees it. */
char *box_name_for_run(const struct box_choice *choice, const char *workspace);
/* A fresh locked box, for box_remove() to drop. */
struct box *box_open_throwaway(const char *workspace);
/* The same, in the spare folder if that is free. Its path is then not unique, so no helper may go
 * by it, and its sentry must have ended before box_remove(). */
struct box *box_open_for_one_run(const char *workspace);

/* All kept boxes, by name; ends with NULL. Their descriptors are closed. */
struct box **box_list(void);

/* The lock lasts until `fd` and all its copies are closed. box_lock() waits a moment for a run that
 * is ending, and then says that the box is busy. */
void box_lock(struct box *box);
/* False, and not locked, if it has a keeper to ask instead. */
must_check bool box_lock_unless_running(struct box *box);
bool box_try_lock(struct box *box);
/* The same for a box of box_list(). False too if it has been removed since. */
bool box_try_lock_listed(struct box *box);
/* Takes no lock, and works on the boxes of box_list(). */
bool box_busy(const struct box *box);

/* Deletes a locked box, and what killed runs have left of throwaway ones. */
void box_remove(struct box *box);
void box_free(struct box *box);

/* What to add to a suggested command so that it means this box: "" or " --box NAME". */
char *box_flag(const struct box *box);
