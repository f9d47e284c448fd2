/* host/agents/furnish.c - an agent's installation and its folder, as a box sees them.
 * The folder itself is made up, since the jail grants the whole of what is grafted, and logins and
 * transcripts lie there. Settings are read here and scrubbed; the rest comes part by part. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "host/agents/private.h"
#include "host/agents/scrub.h"
#include "host/box/folders.h"
#include "host/box/workspace.h"
#include "host/cli/report.h"
#include "host/policy/document.h"
#include "host/policy/toolchains.h"

#define SETTINGS_MAX (64 * MIB)

const char *furnishing_placeholder(const struct furnishing *furnishing, const char *name)
{
	const struct secret_options *secrets = &furnishing->policy->secrets;

	for (size_t i = 0; i < secrets->count; i++) {
		if (!strcmp(secrets->secrets[i].name, name))
			return secrets->secrets[i].placeholder;
	}
	return NULL;
}

bool furnishing_read(const struct furnishing *furnishing, const char *folder, const char *name,
		     struct text *content)
{
	if (!folder)
		return false;

	scoped_view struct view links = { 0 };
	scoped_free char *path = path_join(folder, name);
	scoped_free char *target = view_resolve(&links, path, furnishing->policy->workspace);

	if (!target && errno == EXDEV)
		notice("%s leads into the workspace, so the profile leaves it out", shown(path));
	if (!target)
		return false;

	int error = file_read_whole(AT_FDCWD, target, SETTINGS_MAX, content);

	if (error)
		die("cannot read %s: %s; --profile " PROFILE_NONE " does without it", shown(path),
		    strerror(-error));
	return true;
}

json_t *furnishing_read_json(const struct furnishing *furnishing, const char *folder,
			     const char *name)
{
	scoped_text struct text saved = { 0 };
	struct document document;

	if (!furnishing_read(furnishing, folder, name, &saved) ||
	    strspn(text_string(&saved), " \t\r\n") == saved.length)
		return json_object();

	scoped_free char *path = path_join(folder, name);
	scoped_free char *visible = string_visible(path);

	document_parse_foreign(visible, &saved, &document);
	free(document.lines);
	if (!json_is_object(document.root))
		die("%s: settings are a JSON object, between { and }", visible);
	return document.root;
}

void furnishing_put_json(const struct furnishing *furnishing, const char *folder, const char *name,
			 json_t *value, unsigned flags)
{
	scoped_free char *path = path_join(folder, name);
	scoped_free char *json = json_dumps(value, JSON_INDENT(2));
	scoped_free char *text = string_format("%s\n", json ?: "{}");

	view_file(furnishing->view, path, text, flags);
	json_decref(value);
}

void furnishing_copy_json(const struct furnishing *furnishing, const char *name)
{
	json_t *settings = furnishing_read_json(furnishing, furnishing->host_folder, name);

	scrub_json(settings);
	if (json_object_size(settings))
		furnishing_put_json(furnishing, furnishing->box_folder, name, settings, VIEW_OWNED);
	else
		json_decref(settings);
}

void json_set_path(json_t *object, const char *path, json_t *value)
{
	scoped_free char *copy = string_copy(path);
	char *rest = copy, *name = strsep(&rest, ".");

	for (; rest; name = strsep(&rest, ".")) {
		if (!json_is_object(json_object_get(object, name)))
			json_object_set_new(object, name, json_object());
		object = json_object_get(object, name);
	}
	json_object_set_new(object, name, value);
}

/* Skills are often links to a folder that several agents share, or to a repository of dot files. */
static void add_part(const struct furnishing *furnishing, const char *root, const char *part)
{
	const char *workspace = furnishing->policy->workspace;
	scoped_free char *path = path_join(root, part);

	if (!toolchains_add_part(furnishing->view, path, home_folder(), workspace))
		return;

	DIR *folder = opendir(path);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		scoped_free char *inner = path_join(path, entry->d_name);

		if (entry->d_name[0] != '.' && entry->d_type != DT_REG && entry->d_type != DT_DIR)
			toolchains_add_part(furnishing->view, inner, home_folder(), workspace);
	}
	if (folder)
		closedir(folder);
}

/* The first on the user's PATH, as a shell outside would find it. */
static char *find_program(const char *name)
{
	scoped_free char *entries = string_copy(getenv("PATH") ?: "");

	if (strchr(name, '/'))
		return name[0] == '/' ? string_copy(name)
				      : path_join(current_folder() ?: "/", name);
	for (char *rest = entries, *entry; (entry = strsep(&rest, ":"));) {
		scoped_free char *path = entry[0] == '/' ? path_join(entry, name) : NULL;

		if (path && !access(path, X_OK))
			return take(path);
	}
	return NULL;
}

static void add_installation(const struct policy *policy, struct view *view)
{
	/* pnpm and Claude Code's local installation put a script beside these, not a link. */
	static const char *const beside[] = { "global", "node_modules" };
	scoped_free char *program =
		find_program(agent_is_command(policy) ? policy->command : policy->agent->name);

	if (!program)
		return;

	scoped_free char *folder = path_parent(program);

	toolchains_add_program(view, program, home_folder(), policy->workspace);
	for (size_t i = 0; i < ARRAY_SIZE(beside); i++) {
		scoped_free char *packages = path_join(folder, beside[i]);

		toolchains_add_part(view, packages, home_folder(), policy->workspace);
	}
}

static bool can_be_made_up(const struct view *view, const char *folder, const char *box_home)
{
	const struct view_entry *cover = view_cover(view, folder);

	return !path_within(box_home, folder) && !path_is_kernel_made(folder) &&
	       !(cover && cover->kind == VIEW_GRAFT && !strcmp(cover->path, folder));
}

static void place_folder(struct furnishing *furnishing)
{
	const struct agent *agent = furnishing->policy->agent;
	scoped_view struct view links = { 0 };
	scoped_free char *spelled = agent_folder(agent);
	bool moved = agent->folder_variable && path_from_environment(agent->folder_variable);

	if (spelled)
		furnishing->host_folder =
			view_resolve(&links, spelled, furnishing->policy->workspace);
	if (!moved &&
	    (!furnishing->host_folder || strcmp(home_folder(), furnishing->box_home) != 0)) {
		furnishing->box_folder = path_join(furnishing->box_home, agent->folder);
	} else {
		furnishing->box_folder = path_canonical(spelled);
		view_merge(furnishing->view, &links);
	}
	if (can_be_made_up(furnishing->view, furnishing->box_folder, furnishing->box_home))
		view_folder(furnishing->view, furnishing->box_folder, 0700, VIEW_OWNED);
}

void agents_furnish(const struct policy *policy, struct view *view, const char *box_home)
{
	const struct agent *agent = policy->agent;
	struct furnishing furnishing = { .policy = policy, .view = view, .box_home = box_home };

	if (!agent)
		return;
	place_folder(&furnishing);
	for (const char *const *part = agent->parts; furnishing.host_folder && *part; part++)
		add_part(&furnishing, furnishing.host_folder, *part);
	if (home_folder())
		add_part(&furnishing, home_folder(), ".agents/skills");
	if (!view->root)
		add_installation(policy, view);
	agent->furnish(&furnishing);
	free(furnishing.host_folder);
	free(furnishing.box_folder);
}
