/* Host syscalls: none. */
#include "fs/overlay/view.h"

#include <string.h>

#include "base/alloc.h"

struct place *place_child(const struct place *place, const char *name)
{
	if (!place)
		return NULL;
	list_for_each(child, &place->children, struct place, sibling) {
		if (!strcmp(child->name, name))
			return child;
	}
	return NULL;
}

static struct place *place_new(const char *name)
{
	size_t size = strlen(name) + 1;
	struct place *place = alloc_zeroed(sizeof(*place) + size);

	memcpy(place->name, name, size);
	return place;
}

static void add_entry(struct place *place, const struct view_entry *entry)
{
	scoped_free char *path = string_copy(entry->path);
	char *rest = NULL;

	for (const char *name = strtok_r(path, "/", &rest); name;
	     name = strtok_r(NULL, "/", &rest)) {
		struct place *child = place_child(place, name);

		if (!child) {
			child = place_new(name);
			list_append(&place->children, &child->sibling);
		}
		if (entry->kind != VIEW_HIDDEN) {
			child->needed = true;
			child->fixed |= entry->flags & (VIEW_WORKSPACE | VIEW_READ_ONLY);
		}
		place = child;
	}
	place->entry = entry;
}

struct place *view_build(const struct boot *boot)
{
	struct place *root = place_new("");

	root->needed = root->fixed = true;
	for (size_t i = 0; i < boot->view_count; i++)
		add_entry(root, &boot->view[i]);
	return root;
}
