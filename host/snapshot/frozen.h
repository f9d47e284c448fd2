/* host/snapshot/frozen.h - frozen files, and the names that lead to them.
 *
 * Under $XDG_STATE_HOME/turret:
 *
 *	frozen/ID/info		see `struct frozen_info`
 *	frozen/ID/store/	what store_freeze() wrote; all that a sentry can read here
 *	frozen/ID/rules, bases, root	those of the box, as it had them
 *	frozen/ID/key		of a set-up; see setup.h
 *	snapshots/NAME		a link to ../frozen/ID
 *	setups/HASH		the same; its time is that of its last use
 *
 * A frozen folder never changes. It stays while a link or a box names it, or somebody holds a
 * flock(2) on it. Functions return 0 or a negative errno; those that take a snapshot's name also
 * set snapshot_failure(). */
#pragma once

#include "base/clock.h"
#include "host/box/box.h"
#include "host/review/beneath.h"

#define SNAPSHOTS "snapshots"
#define SETUPS	  "setups"

/* On disk, strings that each end with a NUL: "turret snapshot 1", then a field for each of these. */
struct frozen_info {
	char *box, *workspace, *home; /* each may be NULL */
	char *system;		      /* as by root_kind() */
	nanos taken;
	uint64_t files;
	bool is_setup;
	char *below; /* the id of the snapshot on which a set-up ran, or NULL */
};

/* A zeroed one is none. */
struct frozen {
	char *id, *path;
	int fd; /* carries the lock */
	struct frozen_info info;
	bool is_draft;
};

/* Also deletes a draft. */
void frozen_close(struct frozen *frozen);
#define scoped_frozen scoped(frozen_close)

must_check int snapshot_check_name(const char *name);
/* Gives -EEXIST if the name is taken. */
must_check int snapshot_check_new_name(const char *name);
must_check int frozen_open_snapshot(struct frozen *frozen, const char *name);
/* These give -EUCLEAN for damage and -EPROTONOSUPPORT for a later version, with `id` set. */
must_check int frozen_open_link(struct frozen *frozen, const char *kind, const char *name);
must_check int frozen_open(struct frozen *frozen, const char *id);

/* `kind` is SNAPSHOTS or SETUPS. The caller frees the results. */
char *link_path(const char *kind, const char *name);
/* NULL if there is no such link. */
char *link_target_id(const char *kind, const char *name);
/* The sound names in one of the state folder's folders, sorted. */
void state_list(const char *folder, struct names *names);

/* A draft has its folders, and waits to be filled. */
must_check int frozen_draft(struct frozen *draft);
/* Writes its info, makes it durable and gives it its name. */
must_check int frozen_publish(struct frozen *draft, const char *kind, const char *name);
must_check int frozen_write_file(const struct frozen *draft, const char *name,
				 const struct text *content);

void frozen_info_encode(const struct frozen_info *info, struct text *out);
/* Trusts nothing. */
must_check int frozen_info_decode(struct frozen_info *info, const struct text *text);

/* What the store at `path` takes on the disk; with `alone`, only what no other one shares. */
uint64_t frozen_bytes(const char *path, bool alone);
