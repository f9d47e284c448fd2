#include "host/review/words.h"

#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%"

const char *path_in_workspace(const struct box *box, const char *path)
{
	static struct text in_git;

	if (box->git_folder && path_within(path, box->git_folder)) {
		in_git.length = 0;
		text_printf(&in_git, ".git%s", path + strlen(box->git_folder));
		return in_git.bytes;
	}
	if (!box->workspace || !path_within(path, box->workspace))
		return NULL;
	path += strlen(box->workspace);
	return path + (path[0] == '/');
}

char *box_host_path(const struct box *box, const char *path)
{
	if (box->git_folder && path_within(path, ".git"))
		return string_format("%s%s", box->git_folder, path + strlen(".git"));
	return string_format("%s%s%s", box->workspace, path[0] ? "/" : "", path);
}

static char *resolve(const char *start, const char *word)
{
	scoped_free char *whole = string_format("%s/%s", word[0] == '/' ? "" : start, word);
	struct text path = { 0 };

	for (char *rest = whole, *name; (name = strsep(&rest, "/"));) {
		if (!strcmp(name, "..")) {
			while (path.length && path.bytes[--path.length] != '/')
				;
		} else if (name[0] && strcmp(name, ".") != 0) {
			text_printf(&path, "/%s", name);
		}
	}
	text_add_string(&path, path.length ? "" : "/");
	return path.bytes;
}

char *word_to_path(const struct box *box, const char *word)
{
	scoped_free char *current = getcwd(NULL, 0);
	scoped_free char *path = resolve(current ?: "/", word);

	if (!box->workspace || path_in_workspace(box, path) ||
	    (current && path_in_workspace(box, current)))
		return take(path);
	return resolve(box->workspace, word);
}

static void add_quoted(struct text *line, const char *word)
{
	scoped_free char *visible = string_visible(word);
	bool escapes = strcmp(visible, word) != 0;

	if (!word[strspn(word, PLAIN)]) {
		text_add_string(line, word);
		return;
	}
	text_add_string(line, escapes ? "$'" : "'");
	for (const char *at = visible; *at; at++) {
		if (*at == '\'')
			text_add_string(line, escapes ? "\\'" : "'\\''");
		else
			text_add(line, at, 1);
	}
	text_add_string(line, "'");
}

void word_add_path(struct text *line, const struct box *box, const char *path)
{
	scoped_free char *current = getcwd(NULL, 0);
	scoped_free char *word = NULL;

	if (path[0] == '/')
		word = string_copy(path);
	else if (!current || strcmp(current, box->workspace) != 0)
		word = string_format("%s/%s", box->workspace, path);
	else
		word = string_format("%s%s", path[0] == '-' || !path[0] ? "./" : "", path);
	text_add_string(line, " ");
	add_quoted(line, word);
}
