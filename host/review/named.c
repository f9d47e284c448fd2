#include "host/review/named.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/review/content.h"
#include "host/review/patterns.h"
#include "host/review/settings.h"
#include "host/review/words.h"

#define MAX_LINK_HOPS 40

static void note(struct named *named, const char *path, enum named_kind kind, const char *reason)
{
	const char *inner = path_in_workspace(named->changes->box, path);
	struct table_row *row = inner ? table_row(&named->paths[kind], inner) : NULL;

	if (row && !row->value)
		row->value = table_row(&named->reasons, reason)->key;
}

void named_add(struct named *named, const char *path, enum named_kind kind, const char *reason)
{
	scoped_free char *whole = string_copy(path);
	scoped_text struct text at = { 0 };
	char target[PATH_MAX];
	int hops = 0;

	for (char *rest = whole, *name; (name = strsep(&rest, "/"));) {
		if (!strcmp(name, ".."))
			path_cut_last(&at);
		if (!name[0] || !strcmp(name, ".") || !strcmp(name, ".."))
			continue;
		text_printf(&at, "/%s", name);
		note(named, at.bytes, NAMED_WAY, reason);

		ssize_t length = readlink(at.bytes, target, sizeof(target));

		if (length <= 0 || ++hops > MAX_LINK_HOPS)
			continue;
		path_cut_last(&at);
		if (target[0] == '/')
			at.bytes[at.length = 0] = '\0';
		rest = string_format("%.*s/%s", (int)length, target, rest ?: "");
		free(whole);
		whole = rest;
	}
	note(named, text_string(&at), kind, reason);
}

static void name_target(struct named *named, const char *link, const char *target)
{
	scoped_free char *path = box_host_path(named->changes->box, link);
	scoped_free char *folder = path_parent(path);
	scoped_free char *visible = string_visible(link);
	scoped_free char *reason = string_format("the held link %s leads to it", visible);
	scoped_free char *end = target[0] == '/' ? string_copy(target) : path_join(folder, target);

	named_add(named, end, NAMED_TREE, reason);
}

/* What a folder passes down. */
struct place {
	bool held, in_git;
};

struct contents {
	struct names folders, links, settings;
	int git_signs;
	bool is_venv;
};

static void contents_free(struct contents *contents)
{
	names_free(&contents->folders);
	names_free(&contents->links);
	names_free(&contents->settings);
}

static void sort_name(const char *name, mode_t type, void *arg)
{
	struct contents *contents = arg;

	if (S_ISDIR(type))
		names_add(&contents->folders, name);
	if (S_ISLNK(type))
		names_add(&contents->links, name);
	if (settings_may_start_at(name))
		names_add(&contents->settings, name);
	contents->git_signs +=
		!strcmp(name, "HEAD") || !strcmp(name, "objects") || !strcmp(name, "refs");
	contents->is_venv |= !strcmp(name, "pyvenv.cfg");
}

/* Links in dependency trees do not count: those of a monorepo lead to all of its sources. */
static void survey(struct named *named, const char *folder, struct place place)
{
	static const char *const git_data[] = { "objects", "refs", "logs", "lfs", NULL };
	scoped(contents_free) struct contents contents = { 0 };
	scoped_free char *host_path = box_host_path(named->changes->box, folder);

	if (strlen(host_path) >= PATH_MAX ||
	    beneath_each(&named->changes->workspace, folder, sort_name, &contents) ||
	    (contents.is_venv && folder[0]))
		return;
	if (contents.git_signs == 3) {
		scoped_free char *top = path_parent(host_path);

		place.held = place.in_git = true;
		settings_read_git(named, host_path, top);
	}
	for (size_t i = 0; i < contents.settings.count; i++)
		settings_read(named, host_path, contents.settings.names[i]);
	for (size_t i = 0; i < contents.links.count; i++) {
		scoped_free char *path = path_below(folder, contents.links.names[i]);
		scoped_text struct text target = { 0 };

		if ((place.held || pattern_reason(path, true)) &&
		    !beneath_read_link(&named->changes->workspace, path, &target))
			name_target(named, path, text_string(&target));
	}
	for (size_t i = 0; i < contents.folders.count; i++) {
		const char *name = contents.folders.names[i];
		scoped_free char *path = path_below(folder, name);
		struct place inner = { place.held || pattern_reason(path, false), place.in_git };

		if (named->changes->is_no_project && !inner.held &&
		    !change_find(named->changes->root, path) && strcmp(name, ".git") != 0)
			continue;
		if (strcmp(name, "node_modules") != 0 &&
		    !(place.in_git && name_is_one_of(name, git_data)))
			survey(named, path, inner);
	}
}

static void survey_box(struct named *named, const struct change *change, bool held)
{
	scoped_text struct text target = { 0 };
	bool is_link = S_ISLNK(change->mode);

	if ((!is_link && !change->differs_below) || !strcmp(change->name, "node_modules") ||
	    (change->parent && change_child(change, "pyvenv.cfg")))
		return;
	held = held || change->in_git || pattern_reason(change->path, is_link);
	if (held && is_link && !content_load(named->changes, change, BOX_SIDE, PATH_MAX, &target))
		name_target(named, change->path, text_string(&target));
	change_for_each(child, change)
		survey_box(named, child, held);
}

/* As `npm link` and `ln -s` leave them. */
static void name_linked_programs(struct named *named, const char *path)
{
	DIR *folder = opendir(path);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (entry->d_type != DT_LNK)
			continue;

		scoped_free char *link = path_join(path, entry->d_name);

		named_add(named, link, NAMED_FILE,
			  "a link on your PATH leads to it, so your shell runs it");
	}
	if (folder)
		closedir(folder);
}

static void survey_search_path(struct named *named)
{
	const char *variable = getenv("PATH");
	scoped_free char *copy = variable ? string_copy(variable) : NULL;

	for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));) {
		scoped_free char *path = entry[0] == '/'
						 ? string_copy(entry)
						 : path_join(named->changes->box->workspace, entry);
		/* A stray colon must not hold a whole project. */
		bool is_current = !entry[0] || !strcmp(entry, ".");

		named_add(named, path, is_current ? NAMED_PROGRAMS : NAMED_FOLDER,
			  "its folder is on your PATH, so your shell runs it");
		if (table_mark(&named->read, path) && !is_current)
			name_linked_programs(named, path);
	}
}

void named_find(struct named *named, struct changes *changes)
{
	*named = (struct named){ .changes = changes };
	if (!changes->root->differs_below)
		return;
	survey_search_path(named);
	settings_read_surroundings(named);
	survey(named, "", (struct place){ 0 });
	survey_box(named, changes->root, false);
}

void named_free(struct named *named)
{
	for (int kind = 0; kind < NAMED_KINDS; kind++)
		table_free(&named->paths[kind]);
	table_free(&named->reasons);
	table_free(&named->read);
}

const char *named_reason(const struct named *named, const char *path, mode_t before, mode_t after)
{
	const char *reason = table_get(&named->paths[NAMED_TREE], path);
	const char *slash = strrchr(path, '/');

	if (reason || ((!before || S_ISDIR(before)) && (!after || S_ISDIR(after))))
		return reason;

	scoped_free char *folder = string_format("%.*s", slash ? (int)(slash - path) : 0, path);

	if (S_ISLNK(before) || S_ISLNK(after))
		reason = table_get(&named->paths[NAMED_WAY], path);
	if (!reason && !S_ISDIR(after) && after & 0111)
		reason = table_get(&named->paths[NAMED_PROGRAMS], folder);
	return table_get(&named->paths[NAMED_FILE], path)
		       ?: table_get(&named->paths[NAMED_FOLDER], folder) ?: reason;
}
