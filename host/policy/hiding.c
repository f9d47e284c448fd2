/* Git takes a tracked file for unchanged while its status matches the index, and a mask keeps that.
 * But git reads the file after all if it is as young as the index, or has another owner, and
 * `git commit -a` would then commit the mask. So the box's git has a filter that gives it the
 * index's own version of a file whose access time marks it as masked. */
#include "host/policy/hiding.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/screen/screen.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/image/system.h"

#define FILTER                                                                            \
	"[filter \"turret\"]\n\tclean = test x$(stat -c %%%%X -- %%f 2>/dev/null) = x%d " \
	"&& git cat-file blob :0:%%f 2>/dev/null || cat\n"

void string_list_add(char ***list, char *string)
{
	size_t count = 0;

	while (*list && (*list)[count])
		count++;
	*list = alloc_array(*list, count + 2, sizeof(char *));
	(*list)[count] = string;
	(*list)[count + 1] = NULL;
}

static bool is_inside(const char *path, const char *workspace)
{
	return workspace && path_within(path, workspace);
}

static bool is_pattern(const char *path)
{
	return strpbrk(path, "*?[");
}

/* As path_canonical(), but follows no link in the workspace. */
static char *spell_out(const char *path, const char *workspace)
{
	char *done = string_copy("/");
	scoped_free char *copy = string_copy(path);

	for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
		if (!*name || !strcmp(name, "."))
			continue;

		scoped_free char *before = done;
		scoped_free char *next =
			strcmp(name, "..") ? path_join(before, name) : path_parent(before);

		done = is_inside(next, workspace) ? take(next) : path_canonical(next);
	}
	return done;
}

void hiding_guard_links(char ***guarded, const char *path, const char *workspace)
{
	scoped_view struct view links = { 0 };

	free(view_resolve(&links, path, NULL));
	for (size_t i = 0; i < links.count; i++) {
		if (is_inside(links.entries[i].path, workspace))
			string_list_add(guarded, string_copy(links.entries[i].path));
	}
}

void hiding_guard(char ***guarded, const char *path, const char *workspace)
{
	scoped_free char *target = path_canonical(path);

	hiding_guard_links(guarded, path, workspace);
	if (is_inside(target, workspace))
		string_list_add(guarded, take(target));
}

/* A box may have made a link in the workspace, so one can hide more but never show more. */
const char *hiding_add_rule(char ***rules, char ***guarded, char kind, const char *path,
			    const char *workspace)
{
	scoped_free char *meant =
		kind == RULE_HIDE ? path_canonical(path) : spell_out(path, workspace);
	char *rule = string_format("%c%s", kind, meant);

	if (kind == RULE_HIDE)
		hiding_guard_links(guarded, path, workspace);
	string_list_add(rules, rule);
	return rule + 1;
}

/* A `.env` that is a link keeps its secrets under another name. */
static void hide_env_target(char ***kept, char *const *rules, const char *workspace)
{
	scoped_free char *link = path_join(workspace, ".env");
	struct stat status;

	if (lstat(link, &status) || !S_ISLNK(status.st_mode) || stat(link, &status) ||
	    !S_ISREG(status.st_mode))
		return;
	for (; rules && *rules; rules++) {
		if (**rules == RULE_SHOW && path_within(link, *rules + 1))
			return;
	}

	scoped_free char *target = path_canonical(link);

	if (is_inside(target, workspace) && !strstr(strrchr(target, '/'), ".env"))
		string_list_add(kept, string_format("%c%s", RULE_HIDE, target));
}

/* The workspace, and the made-up folders that lead to it, stay. */
static void hide_outside(struct view *view, const char *path)
{
	for (size_t i = 0; i < view->count; i++) {
		struct view_entry *entry = &view->entries[i];

		if (entry->kind == VIEW_GRAFT && !(entry->flags & VIEW_WORKSPACE) &&
		    path_within(entry->path, path)) {
			entry->kind = VIEW_HIDDEN;
			close(take_fd(&entry->fd));
		}
	}

	const struct view_entry *cover = view_cover(view, path);

	if (cover ? cover->kind == VIEW_GRAFT : view->root != NULL)
		view_put_hidden(view, path);
}

static void add_attribute(struct text *attributes, const char *pattern, const char *below)
{
	text_add_string(attributes, "\"");
	for (; *pattern; pattern++) {
		if (*pattern == '"' || *pattern == '\\' || *pattern == '\n')
			text_printf(attributes, "\\%03o", *pattern);
		else
			text_add(attributes, pattern, 1);
	}
	text_printf(attributes, "%s\" filter=turret\n", below);
}

/* Shows the host's system-wide file of git's with `added` before it. */
static void extend_git_file(struct view *view, const char *path, const struct text *added,
			    enum mask mask)
{
	scoped_text struct text own = { 0 };
	struct stat status;

	if (view->root && !view_cover(view, path) && system_read(view->root, path, MIB, &own))
		text_free(&own);
	if (!stat(path, &status) && status.st_mode & S_IROTH && view_shows(view, path) &&
	    file_read_whole(AT_FDCWD, path, MIB, &own))
		return;
	mask_text(mask, &own);

	scoped_free char *both = string_format("%s%s", text_string(added), text_string(&own));

	view_file(view, path, both, 0);
}

static void add_git_filter(struct view *view, char *const *rules, const char *workspace)
{
	scoped_text struct text config = { 0 }, attributes = { 0 };

	text_printf(&config, FILTER, MASKED_ATIME);
	for (size_t i = 0; screen_name(i); i++)
		add_attribute(&attributes, screen_name(i), "");
	for (; rules && *rules; rules++) {
		const char *path = *rules + 1;
		const char *pattern = is_inside(path, workspace) ? path + strlen(workspace)
								 : strrchr(path, '/') + 1;

		if (**rules == RULE_HIDE) {
			add_attribute(&attributes, pattern, "");
			add_attribute(&attributes, pattern, "/**");
		}
	}
	extend_git_file(view, "/etc/gitconfig", &config, MASK_GIT);
	extend_git_file(view, "/etc/gitattributes", &attributes, MASK_NONE);
}

char **hiding_apply(struct view *view, char *const *rules, const char *workspace)
{
	char **kept = NULL;

	if (workspace)
		hide_env_target(&kept, rules, workspace);
	for (char *const *rule = rules; rule && *rule; rule++) {
		const char *path = *rule + 1;
		const struct view_entry *cover = view_cover(view, path);
		bool applied_from =
			is_inside(path, workspace) || (cover && cover->flags & VIEW_GIT);

		if (**rule == RULE_HIDE && workspace && !strcmp(path, workspace))
			die("cannot hide %s, which is the workspace; hide what is in it",
			    shown(path));
		if (**rule == RULE_HIDE && !applied_from)
			hide_outside(view, path);
		if (**rule == RULE_SHOW || applied_from || is_pattern(path))
			string_list_add(&kept, string_copy(*rule));
	}
	if (workspace)
		add_git_filter(view, kept, workspace);
	return kept;
}
