#include "host/review/gitignore.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/review/content.h"
#include "host/review/gitconfig.h"
#include "host/review/words.h"

#define MAX_FILE_BYTES MIB

static bool rule_matches(const char *rule, const char *path)
{
	bool at_any_depth = !strchr(rule, '/') || !strncmp(rule, "**/", 3);

	rule += rule[0] == '/' ? 1 : !strncmp(rule, "**/", 3) ? 3 : 0;
	for (const char *tail = path; fnmatch(rule, tail, strstr(rule, "**") ? 0 : FNM_PATHNAME);
	     tail++) {
		if (!at_any_depth || !(tail = strchr(tail, '/')))
			return false;
	}
	return true;
}

/* `path` is a folder's, from where the rules hold. The last rule that matches decides. */
static void obey(const struct text *rules, const char *path, bool *ignored)
{
	scoped_free char *copy = string_copy(text_string(rules));

	for (char *rest = copy, *rule; (rule = strsep(&rest, "\n"));) {
		for (size_t end = strlen(rule); end && strchr(" \r/", rule[end - 1]);)
			rule[--end] = '\0';
		if (rule[0] && rule[0] != '#' && rule_matches(rule + (rule[0] == '!'), path))
			*ignored = rule[0] != '!';
	}
}

static void obey_file(struct changes *changes, const char *file, const char *path, bool *ignored)
{
	const char *inner = path_in_workspace(changes->box, file);
	const struct change *change = inner ? change_find(changes->root, inner) : NULL;
	scoped_text struct text rules = { 0 };

	if (!(change ? content_load(changes, change, BOX_SIDE, MAX_FILE_BYTES, &rules)
		     : file_read_whole(AT_FDCWD, file, MAX_FILE_BYTES, &rules)))
		obey(&rules, path, ignored);
}

static void take_excludes_file(const char *name, const char *value, void *arg)
{
	char **file = arg;

	if (strcmp(name, "core.excludesfile") != 0)
		return;
	free(*file);
	*file = !strncmp(value, "~/", 2) && home_folder() ? path_join(home_folder(), value + 2)
							  : string_copy(value);
}

static char *user_excludes_file(void)
{
	scoped(names_free) struct names configs = { 0 };
	scoped_free char *folder = config_folder() ? path_parent(config_folder()) : NULL;
	char *file = path_join(folder ?: "/etc", "git/ignore");

	gitconfig_user_files(&configs);
	for (size_t i = 0; i < configs.count; i++) {
		scoped_text struct text config = { 0 };

		if (!file_read_whole(AT_FDCWD, configs.names[i], MAX_FILE_BYTES, &config))
			gitconfig_each(&config, take_excludes_file, &file);
	}
	return file;
}

/* By the rules for that very name, whatever holds for the folders above. */
static bool is_excluded(struct changes *changes, const char *path, const char *user_file)
{
	bool ignored = false;

	obey_file(changes, user_file, path + strlen(changes->box->workspace) + 1, &ignored);
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		int length = (int)(slash - path);
		scoped_free char *exclude = string_format("%.*s/.git/info/exclude", length, path);
		scoped_free char *rules = string_format("%.*s/.gitignore", length, path);

		obey_file(changes, exclude, slash + 1, &ignored);
		obey_file(changes, rules, slash + 1, &ignored);
	}
	return ignored;
}

bool gitignore_covers(struct changes *changes, const struct change *folder)
{
	scoped_free char *user_file = user_excludes_file();
	scoped_text struct text path = { 0 };

	/* A name that only a rule for everything matches. */
	text_printf(&path, "%s/%s/\1", changes->box->workspace, folder->path);
	for (; path.length > strlen(changes->box->workspace); path_cut_last(&path)) {
		if (is_excluded(changes, path.bytes, user_file))
			return true;
	}
	return false;
}
