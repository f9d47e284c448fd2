/* host/review/held.c - any change may end up staying in the box, so the tree after an apply is some
 * mix of the two sides. A folder therefore counts as a repository or a virtual environment if the
 * files of both sides together make it one. */
#include "host/review/held.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "host/review/carried.h"
#include "host/review/content.h"
#include "host/review/gitconfig.h"
#include "host/review/gitignore.h"
#include "host/review/patterns.h"
#include "host/review/screen.h"
#include "host/review/words.h"

#define MAX_CONFIG_BYTES MIB
#define MAX_LINK_HOPS	 40

#define LEAVES_WORKSPACE "it is a link that may lead out of the workspace"
#define IS_GIT_FOLDER	 "git would take it for a repository, and obey its settings"
#define IS_VENV		 "editors and shells run the programs of a virtual environment"

/* What a folder passes down. */
struct scope {
	const struct named *named;
	struct change *held_by;
	const struct change *git; /* the nearest git folder */
	bool root_is_venv;
};

static bool host_has(struct changes *changes, const struct change *folder, const char *name)
{
	scoped_free char *path = path_below(folder->path, name);
	struct stat file;

	return S_ISDIR(folder->host.mode) && !beneath_stat(&changes->workspace, path, &file) &&
	       file.st_mode;
}

static bool either_has(struct changes *changes, const struct change *folder, const char *name)
{
	change_for_each(child, folder) {
		if (child->mode && !strcasecmp(child->name, name))
			return true;
	}
	return host_has(changes, folder, name);
}

static bool has_git_layout(struct changes *changes, const struct change *folder,
			   bool (*has)(struct changes *, const struct change *, const char *))
{
	return has(changes, folder, "HEAD") &&
	       (has(changes, folder, "commondir") ||
		(has(changes, folder, "objects") && has(changes, folder, "refs")));
}

/* Adds the target of the link that will be at `path`, if there is one. */
static bool read_any_link(struct changes *changes, const char *path, struct text *target)
{
	const struct change *change = change_find(changes->root, path);

	if (change && S_ISLNK(change->mode))
		return !content_load(changes, change, BOX_SIDE, PATH_MAX, target);
	return !beneath_read_link(&changes->workspace, path, target);
}

/* Follows `target` from the folder `at`, and leaves in `at` where it ends. A ".." is believed only
 * at the start of a target: after a name, its meaning depends on what that name becomes. */
static const char *follow(struct changes *changes, struct text *at, const char *target, int *hops)
{
	scoped_free char *copy = NULL;
	bool leading = true;

	if (target[0] == '/') {
		target = path_in_workspace(changes->box, target);
		at->bytes[at->length = 0] = '\0';
	}
	if (!target)
		return LEAVES_WORKSPACE;
	if (++*hops > MAX_LINK_HOPS)
		return "it is a link that leads round in a circle";
	copy = string_copy(target);
	for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
		scoped_text struct text next = { 0 };
		const char *reason;

		if (!name[0] || !strcmp(name, "."))
			continue;
		if (!strcmp(name, "..")) {
			if (!leading || !at->length)
				return LEAVES_WORKSPACE;
			path_cut_last(at);
			continue;
		}
		leading = false;
		text_printf(at, "%s%s", at->length ? "/" : "", name);
		if (at->length >= PATH_MAX)
			return LEAVES_WORKSPACE;
		if (!strcasecmp(name, ".git") || pattern_reason(at->bytes, false))
			return "it is a link to a held path";
		if (!read_any_link(changes, at->bytes, &next))
			continue;
		path_cut_last(at);
		reason = follow(changes, at, text_string(&next), hops);
		if (reason)
			return reason;
	}
	return NULL;
}

static const char *target_reason(struct changes *changes, const char *link, const char *target)
{
	scoped_text struct text at = { 0 };
	int hops = 0;

	text_add_string(&at, link);
	path_cut_last(&at);
	return follow(changes, &at, target, &hops);
}

static const char *link_reason(struct changes *changes, const struct change *link)
{
	scoped_text struct text target = { 0 };

	if (content_load(changes, link, BOX_SIDE, PATH_MAX, &target))
		return LEAVES_WORKSPACE;
	return target_reason(changes, link->path, text_string(&target));
}

static char *config_reason(struct changes *changes, const struct change *config)
{
	scoped_text struct text before = { 0 }, after = { 0 };

	if (!config->differs)
		return NULL;
	if ((config->mode && !S_ISREG(config->mode)) ||
	    (config->host.mode && !S_ISREG(config->host.mode)) ||
	    content_load(changes, config, HOST_SIDE, MAX_CONFIG_BYTES, &before) ||
	    content_load(changes, config, BOX_SIDE, MAX_CONFIG_BYTES, &after))
		return string_copy("git may run what it names, and it cannot be checked");
	return gitconfig_reason(&before, &after);
}

static const char *plain_reason(struct changes *changes, const struct change *change,
				const struct scope *scope)
{
	static const char *const venv_parts[] = { "bin", "lib", "lib64", "scripts", NULL };
	bool is_link = S_ISLNK(change->mode) || S_ISLNK(change->host.mode);
	const char *reason;

	if (!strcasecmp(change->name, ".git") &&
	    ((change->mode && !S_ISDIR(change->mode)) ||
	     (change->host.mode && !S_ISDIR(change->host.mode))))
		return "it points git at another repository";
	if (scope->git) {
		const char *inner = change->path + strlen(scope->git->path);

		inner += inner[0] == '/';
		reason = pattern_git_reason(inner);
		if (reason || is_link)
			return reason ?: "git follows links in its folder";
		/* A branch may have any name. */
		if (!strncmp(inner, "refs/", 5) || !strncmp(inner, "logs/refs/", 10))
			return NULL;
	}
	if (scope->root_is_venv && !change->parent->parent &&
	    name_is_one_of(change->name, venv_parts))
		return IS_VENV;
	reason = pattern_reason(change->path, is_link);
	if (!reason && S_ISLNK(change->mode) && change->differs)
		reason = link_reason(changes, change);
	return reason;
}

static const char *folder_reason(struct changes *changes, const struct change *folder,
				 struct scope *scope)
{
	if (!strcasecmp(folder->name, ".git")) {
		scope->git = folder;
	} else if (has_git_layout(changes, folder, either_has)) {
		scope->git = folder;
		if (!has_git_layout(changes, folder, host_has))
			return IS_GIT_FOLDER;
	}
	if (!either_has(changes, folder, "pyvenv.cfg"))
		return NULL;
	scope->root_is_venv |= !folder->parent;
	return folder->parent ? IS_VENV : NULL;
}

static char *own_reason(struct changes *changes, const struct change *change, struct scope *scope)
{
	static const char *const configs[] = { "config", "config.worktree", NULL };
	const char *reason = screen_guard_reason(changes, change->path);

	if (reason)
		return string_copy(reason);
	if (change->parent && change->parent == scope->git && name_is_one_of(change->name, configs))
		return config_reason(changes, change);
	if (change->parent)
		reason = plain_reason(changes, change, scope);
	if (!reason)
		reason = named_reason(scope->named, change->path, change->host.mode, change->mode);
	if (!reason && change->child_count)
		reason = folder_reason(changes, change, scope);
	return reason ? string_copy(reason) : NULL;
}

static bool is_ignored_dependencies(struct changes *changes, const struct change *change)
{
	return S_ISDIR(change->mode ?: change->host.mode) && change->parent &&
	       (!strcasecmp(change->name, "node_modules") || !strcmp(change->held, IS_VENV)) &&
	       gitignore_covers(changes, change);
}

static void judge(struct changes *changes, struct change *change, struct scope scope)
{
	if (!scope.held_by && !change->ignored) {
		change->held = own_reason(changes, change, &scope);
		scope.held_by = change->held ? change : NULL;
		change->is_git_folder = scope.git == change;
		change->dependencies = change->held && is_ignored_dependencies(changes, change);
	}
	change->held_by = scope.held_by;
	change_for_each(child, change)
		judge(changes, child, scope);
}

static void release_all(struct change *change)
{
	change->held_by = NULL;
	change_for_each(child, change)
		release_all(child);
}

/* By what the host has in it, and the box too where the folder is in the tree. */
static const char *host_folder_reason(struct court *court, char *path)
{
	const struct change *change = change_find(court->changes->root, path);
	struct change unchanged = { .path = path, .host.mode = S_IFDIR };

	if (table_mark(&court->folders, path)) {
		const struct change *folder = change ?: &unchanged;

		if (either_has(court->changes, folder, "pyvenv.cfg"))
			table_row(&court->folders, path)->value = IS_VENV;
		else if (has_git_layout(court->changes, folder, either_has))
			table_row(&court->folders, path)->value = IS_GIT_FOLDER;
	}
	return table_get(&court->folders, path);
}

const char *held_path_reason(struct court *court, const char *path, mode_t mode, const char *target)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	const struct change *change = change_find(court->changes->root, path);
	const char *reason = pattern_reason(path, S_ISLNK(mode))
				     ?: named_reason(&court->named, path, S_IFREG, mode);
	scoped_text struct text folder = { 0 };

	if (!reason && mode && !strcmp(name, "HEAD"))
		reason = "it may make its folder a repository for git";
	if (!reason && S_ISLNK(mode))
		reason = target_reason(court->changes, path, target);
	if (!reason && change && !S_ISLNK(change->mode) && !S_ISLNK(change->host.mode))
		reason = change->held;
	text_add_string(&folder, path);
	for (path_cut_last(&folder); !reason && folder.length; path_cut_last(&folder))
		reason = pattern_reason(folder.bytes, false)
				 ?: named_reason(&court->named, folder.bytes, S_IFDIR, S_IFDIR)
				 ?: host_folder_reason(court, folder.bytes);
	return reason ?: court->changes->root->held;
}

static void release_trusted(struct changes *changes, const struct names *trusted)
{
	for (size_t i = 0; i < trusted->count; i++) {
		struct change *change = change_find(changes->root, trusted->names[i]);

		if (!change)
			continue;
		release_all(change);
		/* It needs the new folders that lead to it. */
		for (struct change *up = change->parent; change->mode && up && !up->host.mode;
		     up = up->parent)
			up->held_by = NULL;
	}
}

void held_judge(struct changes *changes, const struct names *trusted)
{
	struct court court = { .changes = changes, .trusted = trusted };

	named_find(&court.named, changes);
	judge(changes, changes->root, (struct scope){ .named = &court.named });
	release_trusted(changes, trusted);
	for (struct change *at = changes->root; at; at = change_next(at, at->differs_below)) {
		/* A linked worktree's folder is judged with the repository that it belongs to. */
		bool is_linked = at->parent && at->parent->parent &&
				 at->parent->parent->is_git_folder &&
				 !strcmp(at->parent->name, "worktrees");

		if (at->is_git_folder && at->differs_below && S_ISDIR(at->mode) && !is_linked &&
		    !at->held_by && !at->left_out)
			carried_judge(&court, at);
	}
	named_free(&court.named);
	table_free(&court.folders);
}
