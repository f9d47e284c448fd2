/* host/review/gitreader.h - having a jailed process read a repository's objects and indexes.
 *
 * libgit2 never opens the repository. It gets copies of the box's objects and of both sides' indexes
 * in a scratch folder, and the host's object folder, so it meets no setting, alternate or link of
 * the box's. */
#pragma once

#include "host/review/gitrefs.h"

enum finding_kind {
	FOUND_PATH = 'p', /* `file` changes `name` to `id` and `mode`; `text` is a link's target */
	FOUND_MARK = 'm', /* the index `file` hides `name` from `git status` */
	FOUND_COMMIT = 'c', /* `id` is new; `name` is its author and `text` its subject */
	FOUND_DOUBT = 'd',  /* `file` cannot be checked; `text` says why */
	FOUND_END = 'e',
};

/* All strings are the box's word. */
struct finding {
	enum finding_kind kind;
	struct change *file;
	mode_t mode; /* git's; 0 for a removal */
	const char *id, *name, *text;
};

/* Calls `found` for each finding, and for a ref's changes the latest first. */
void gitreader_run(struct changes *changes, struct change *git, const struct gitrefs *refs,
		   void (*found)(const struct finding *finding, void *arg), void *arg);
