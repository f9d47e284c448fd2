/* fs/overlay/view.h - the entries of a box's view, as a tree. It never changes. */
#pragma once

#include "base/boot.h"
#include "base/list.h"

struct place {
	const struct view_entry *entry; /* NULL for a folder that only leads to others */
	struct list children, sibling;
	bool needed; /* something at or below it is to be seen */
	bool fixed;  /* the workspace or something read-only is at or below it */
	char name[];
};

/* The root. */
struct place *view_build(const struct boot *boot);
/* NULL if there is none, or if `place` is NULL. */
struct place *place_child(const struct place *place, const char *name);

/* The entry that puts something at `place`, or NULL. Takes NULL. */
static inline const struct view_entry *place_entry(const struct place *place)
{
	return place && place->entry && place->entry->kind != VIEW_HIDDEN ? place->entry : NULL;
}
