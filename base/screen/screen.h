/* base/screen/screen.h - which of the host's files are secret, and what a box gets in their place.
 *
 * The sentry asks when a guest looks a name up or opens a file, so nothing is scanned at start.
 * The host side asks the same before `diff` prints a file or `apply` replaces one. The answer
 * depends on the host's path and content alone, and so on nothing that a box does.
 *
 * A file that is secret as a whole is hidden. If git tracks it, it is masked instead, since git
 * would take its absence for a deletion. A file with secrets in it is masked. */
#pragma once

#include <sys/stat.h>

#include "base/map.h"
#include "base/screen/mask.h"

/* A rule is one of these and an absolute path, whose names may be patterns of fnmatch(3), or "**"
 * for any number of names. It covers all below what it names. The deepest wins, then the last. */
#define RULE_HIDE '-'
#define RULE_SHOW '+'

/* The access time of a masked file, by which the box's git knows it; see host/policy/hiding.c. */
#define MASKED_ATIME 499

/* Set the first three fields, and zero the rest. */
struct screen {
	const char *workspace; /* or NULL */
	int workspace_fd;
	char *const *rules; /* ends with NULL; may be NULL */

	struct map indexes;
	struct map links;
	struct timespec links_found;
};

struct suspect {
	const char *path; /* absolute and canonical */
	const struct stat *status;
	int folder_fd;	 /* the folder that holds it */
	bool rules_only; /* the user has put it in the box, so its name and content do not count */
};

enum screening { SCREEN_SHOWN, SCREEN_MASKED, SCREEN_HIDDEN };

/* False if screen_lookup() would show whatever has this name. Makes no host call. */
bool screen_minds(const struct screen *screen, const char *name);
/* Some files that are shown here turn out to need a mask when they are opened. */
enum screening screen_lookup(struct screen *screen, const struct suspect *file);
/* The mask for the regular file `fd`. It may be one that finds nothing to take out. */
enum mask screen_open(struct screen *screen, const struct suspect *file, int fd);
/* The mask that would take something out of a regular file, or MASK_NONE. Without `thorough`,
 * only files that screen_minds() are considered. */
enum mask screen_examine(struct screen *screen, const struct suspect *file, bool thorough);
void screen_free(struct screen *screen);

/* The built-in names, as patterns with at most one '*'. NULL past the last. */
const char *screen_name(size_t index);

/* For the files of base/screen/ only. */

/* As open(2), but through the workspace's descriptor where that helps. */
int screen_open_path(const struct screen *screen, const char *path, int flags);
/* Whether a folder of this name holds only what has been published. */
bool screen_is_packages(const char *name, size_t length);
/* tracked.c: whether git's index has `path`, or with `folder` anything under it. */
bool screen_tracked(struct screen *screen, const char *path, bool folder);
void screen_free_indexes(struct screen *screen);
/* links.c: the mask of a secret file that has the same inode, or MASK_NONE. */
enum mask screen_linked(struct screen *screen, const struct stat *status);
void screen_free_links(struct screen *screen);
