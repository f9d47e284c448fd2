/* host/policy/view.h - the list of places that a box sees, while it is put together.
 * A later entry replaces an earlier one with the same path. */
#pragma once

#include "base/boot.h"

struct view {
	struct view_entry *entries;
	size_t count, capacity;
	/* The system, unless it is the host's. It gets its entry last, as it shows no host path. */
	const struct root *root;
};

/* These copy their strings. view_graft() takes `fd` over. */
void view_graft(struct view *view, const char *path, int fd, unsigned flags);
void view_folder(struct view *view, const char *path, mode_t mode, unsigned flags);
void view_link(struct view *view, const char *path, const char *target);
void view_file(struct view *view, const char *path, const char *text, unsigned flags);
/* Takes `path` and all under it out of the view. */
void view_hide(struct view *view, const char *path);
/* Hides what a graft above has at `path`, but leaves the entries under it. */
void view_put_hidden(struct view *view, const char *path);
/* Drops the entries at and under `path`, so that a graft there shows the host's whole tree. */
void view_clear(struct view *view, const char *path);
/* The last entry takes its place. */
void view_drop(struct view *view, size_t index);
/* Adds all of `other`, and leaves that empty. */
void view_merge(struct view *view, struct view *other);
void view_free(struct view *view);
#define scoped_view scoped(view_free)

/* The deepest entry at or above `path`, or NULL. Valid until the view changes. */
const struct view_entry *view_cover(const struct view *view, const char *path);
/* Whether the host's `path`, if there is one, is in a graft. */
bool view_shows(const struct view *view, const char *path);
/* Whether a graft or link lies at or under `path`. */
bool view_has_under(const struct view *view, const char *path);

/* Sorts the entries and drops those that add nothing. Folders on the way from the home or a
 * temporary folder to an entry become the guest's own, so that it can write to ~/.cargo, say. */
void view_finish(struct view *view);
void view_sort(struct view *view);

/* Resolves the host's absolute `path` as realpath(3) does, and adds each link on the way to
 * `links`, so that the path as it is spelled works in the box too. A path that enters the folder
 * `fence`, which may be NULL, fails with EXDEV. Returns NULL with errno set. */
char *view_resolve(struct view *links, const char *path, const char *fence);
/* Opens a canonical path to be grafted, following no link. Returns a negative errno on failure. */
int view_open(const char *path);
