/* The syntax is that of git-config(1). Neither git nor libgit2 is cheap enough for the start path.
 * Of conditional includes, only gitdir: and gitdir/i: are followed. */
#include "host/policy/git_identity.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"

/* Ends include loops, and bounds the recursion. */
#define FILES_MAX 32

struct parser {
	struct git_identity *identity;
	const char *path;
	const char *next;
	struct text section, subsection;
};

static void skip_blanks(struct parser *p)
{
	p->next += strspn(p->next, " \t\r");
}

static void parse_word(struct parser *p, struct text *word)
{
	for (; isalnum((unsigned char)*p->next) || *p->next == '-' || *p->next == '.'; p->next++)
		text_add(word, p->next, 1);
}

/* After the opening bracket. */
static bool parse_section(struct parser *p)
{
	text_free(&p->section);
	text_free(&p->subsection);
	parse_word(p, &p->section);
	skip_blanks(p);
	if (*p->next == '"') {
		for (p->next++; *p->next && *p->next != '"' && *p->next != '\n'; p->next++) {
			if (*p->next == '\\' && p->next[1])
				p->next++;
			text_add(&p->subsection, p->next, 1);
		}
		p->next += *p->next == '"';
	}
	if (*p->next != ']') {
		text_free(&p->section);
		return false;
	}
	p->next++;
	return true;
}

/* After a backslash. */
static bool parse_escape(struct parser *p, struct text *value)
{
	static const char written[] = "ntb\\\"";
	static const char meant[] = "\n\t\b\\\"";

	if (!strncmp(p->next, "\r\n", 2))
		p->next++;
	if (!*p->next)
		return true;

	char c = *p->next++;
	const char *known = strchr(written, c);

	if (known)
		text_add(value, &meant[known - written], 1);
	return known || c == '\n';
}

/* After the equals sign, up to the line's end or a comment. */
static bool parse_value(struct parser *p, struct text *value)
{
	bool quoted = false;
	size_t spaces = 0;

	while (*p->next && *p->next != '\n' && (quoted || !strchr("#;", *p->next))) {
		char c = *p->next++;

		if (!quoted && isspace((unsigned char)c)) {
			spaces += value->length > 0;
			continue;
		}
		for (; spaces; spaces--)
			text_add_string(value, " ");
		if (c == '"')
			quoted = !quoted;
		else if (c != '\\')
			text_add(value, &c, 1);
		else if (!parse_escape(p, value))
			return false;
	}
	return !quoted;
}

/* An include's path or a condition's pattern, made absolute. */
static char *expand(const struct parser *p, const char *path)
{
	scoped_free char *folder = path_parent(p->path);

	if (!strncmp(path, "~/", 2) && p->identity->home)
		return path_join(p->identity->home, path + 2);
	if (path[0] == '/')
		return string_copy(path);
	return path_join(folder, strncmp(path, "./", 2) ? path : path + 2);
}

static bool condition_holds(const struct parser *p)
{
	const char *condition = text_string(&p->subsection);
	bool any_case = !strncmp(condition, "gitdir/i:", 9);

	if (!p->identity->workspace || (!any_case && strncmp(condition, "gitdir:", 7) != 0))
		return false;

	const char *given = strchr(condition, ':') + 1;
	bool anchored = given[0] == '/' || !strncmp(given, "~/", 2) || !strncmp(given, "./", 2);
	scoped_free char *start = anchored ? expand(p, given) : string_format("**/%s", given);
	scoped_free char *pattern =
		string_format("%s%s", start, start[strlen(start) - 1] == '/' ? "**" : "");
	scoped_free char *git_folder = path_join(p->identity->workspace, ".git");

	/* Only "**" may cross a slash, which fnmatch can say for a whole pattern at most. */
	return !fnmatch(pattern, git_folder,
			(any_case ? FNM_CASEFOLD : 0) | (strstr(pattern, "**") ? 0 : FNM_PATHNAME));
}

static void set(char **field, const char *value)
{
	free(*field);
	*field = string_copy(value);
}

/* NOLINTBEGIN(misc-no-recursion): bounded by FILES_MAX */
static void take_setting(struct parser *p, const char *key, const char *value)
{
	const char *section = text_string(&p->section);
	bool plain = !p->subsection.length;

	if (plain && !strcasecmp(section, "user")) {
		if (!strcasecmp(key, "name"))
			set(&p->identity->name, value);
		else if (!strcasecmp(key, "email"))
			set(&p->identity->email, value);
	} else if (!strcasecmp(key, "path") &&
		   (plain ? !strcasecmp(section, "include")
			  : !strcasecmp(section, "includeIf") && condition_holds(p))) {
		scoped_free char *path = expand(p, value);

		git_identity_read(p->identity, path);
	}
}

static void parse_line(struct parser *p)
{
	scoped_text struct text key = { 0 };
	scoped_text struct text value = { 0 };

	for (skip_blanks(p); *p->next == '['; skip_blanks(p)) {
		p->next++;
		if (!parse_section(p))
			return;
	}
	parse_word(p, &key);
	skip_blanks(p);
	if (*p->next != '=')
		return;
	p->next++;
	if (parse_value(p, &value))
		take_setting(p, text_string(&key), text_string(&value));
}

void git_identity_read(struct git_identity *identity, const char *path)
{
	scoped_text struct text file = { 0 };

	if (identity->files_read++ >= FILES_MAX || file_read_whole(AT_FDCWD, path, MIB, &file))
		return;

	struct parser p = { .identity = identity, .path = path, .next = text_string(&file) };

	if (!strncmp(p.next, "\xef\xbb\xbf", 3))
		p.next += 3;
	while (*p.next) {
		parse_line(&p);
		p.next = strchrnul(p.next, '\n');
		p.next += *p.next == '\n';
	}
	text_free(&p.section);
	text_free(&p.subsection);
}
/* NOLINTEND(misc-no-recursion) */

static void read_in(struct git_identity *identity, const char *folder, const char *name)
{
	scoped_free char *path = path_join(folder, name);

	git_identity_read(identity, path);
}

void git_identity_read_global(struct git_identity *identity)
{
	const char *only = getenv("GIT_CONFIG_GLOBAL");
	const char *config = path_from_environment("XDG_CONFIG_HOME");

	if (only) {
		if (only[0] == '/')
			git_identity_read(identity, only);
		return;
	}
	if (config)
		read_in(identity, config, "git/config");
	else if (identity->home)
		read_in(identity, identity->home, ".config/git/config");
	if (identity->home)
		read_in(identity, identity->home, ".gitconfig");
}

static void add_setting(struct text *out, const char *key, const char *value)
{
	if (!value)
		return;
	text_printf(out, "\t%s = \"", key);
	for (; *value; value++) {
		if (strchr("\"\\\n", *value))
			text_add_string(out, "\\");
		text_add(out, *value == '\n' ? "n" : value, 1);
	}
	text_add_string(out, "\"\n");
}

char *git_identity_format(const struct git_identity *identity)
{
	struct text out = { 0 };

	if (!identity->name && !identity->email)
		return NULL;
	text_add_string(&out, "[user]\n");
	add_setting(&out, "name", identity->name);
	add_setting(&out, "email", identity->email);
	return out.bytes;
}

void git_identity_free(struct git_identity *identity)
{
	free(take(identity->name));
	free(take(identity->email));
}
