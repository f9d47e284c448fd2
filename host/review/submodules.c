#include "host/review/submodules.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/review/words.h"

#define POINTER "gitdir: "

static bool is_folder(struct changes *changes, const char *path)
{
	const struct change *change = change_find(changes->root, path);
	struct stat file;

	return (change && S_ISDIR(change->mode)) ||
	       (!beneath_stat(&changes->workspace, path, &file) && S_ISDIR(file.st_mode));
}

/* Where the host's file `dot_git` leads. A change to that file is held by itself. */
static char *follow_pointer(struct changes *changes, const char *top, const char *dot_git)
{
	scoped_text struct text file = { 0 };
	const char *name;
	int folder = beneath_parent(&changes->workspace, dot_git, &name);

	if (folder < 0 || file_read_whole(folder, name, PATH_MAX, &file) ||
	    strncmp(text_string(&file), POINTER, strlen(POINTER)) != 0)
		return NULL;
	file.bytes[strcspn(file.bytes, "\r\n")] = '\0';

	const char *target = file.bytes + strlen(POINTER);
	scoped_free char *start = box_host_path(changes->box, top);
	scoped_free char *whole = target[0] == '/' ? string_copy(target) : path_join(start, target);
	scoped_free char *canonical = path_canonical(whole);
	const char *inner = path_in_workspace(changes->box, canonical);

	return inner ? string_copy(inner) : NULL;
}

/* The folder under "modules" outlasts `git submodule deinit`. */
static char *find_git_folder(struct changes *changes, const char *outer, const char *top,
			     const char *name)
{
	scoped_free char *path = path_below(top, ".git");

	if (!is_folder(changes, path)) {
		scoped_free char *dot_git = path;

		path = follow_pointer(changes, top, dot_git)
			       ?: string_format("%s/modules/%s", outer, name);
	}
	return is_folder(changes, path) ? take(path) : NULL;
}

static struct submodule *open_submodule(struct changes *changes, const char *outer, const char *top,
					const char *name)
{
	char *path = find_git_folder(changes, outer, top, name);

	if (!path)
		return NULL;

	struct submodule *submodule = alloc(struct submodule);

	submodule->top = string_copy(top);
	submodule->unchanged = (struct change){ .path = path, .name = "", .host.mode = S_IFDIR };
	submodule->git = change_find(changes->root, path) ?: &submodule->unchanged;
	gitrefs_read(&submodule->refs, changes, submodule->git);
	submodule->refs.count = 0;
	return submodule;
}

void submodules_add(struct submodules *all, struct changes *changes, const char *outer,
		    const char *top, const struct finding *finding)
{
	if (table_mark(&all->by_top, top)) {
		struct submodule *opened = open_submodule(changes, outer, top, finding->name);

		table_row(&all->by_top, top)->value = opened;
		if (opened)
			list_append(&all->unread, &opened->link);
	}

	struct submodule *submodule = table_get(&all->by_top, top);

	if (submodule && strlen(finding->id) == ID_DIGITS)
		gitrefs_add_moved(&submodule->refs, finding->file, submodule->refs.head,
				  finding->id);
}

struct submodule *submodules_next(struct submodules *all)
{
	list_for_each(first, &all->unread, struct submodule, link) {
		list_remove(&first->link);
		return first;
	}
	return NULL;
}

void submodules_free(struct submodules *all)
{
	map_for_each(row, &all->by_top.rows, struct table_row, link) {
		struct submodule *submodule = row->value;

		if (!submodule)
			continue;
		gitrefs_free(&submodule->refs);
		free(submodule->unchanged.path);
		free(submodule->top);
		free(submodule);
	}
	table_free(&all->by_top);
}
