/* host/review/gitconfig.c - git keeps adding settings that run programs, so only listed settings
 * with listed values may change. All others must stay as they are and in their order, since the
 * last of a name wins.
 *
 * The parser takes a subset of git-config(1)'s syntax, and what lies outside it is held. A parser
 * that takes more would have to agree with every git about where each value ends. */
#include "host/review/gitconfig.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define BLANK	     " \t"
#define SECTION_MAX  1024

static bool starts_with(const char *string, const char *start)
{
	return !strncmp(string, start, strlen(start));
}

static bool made_of(const char *value, const char *characters)
{
	return value[0] && !value[strspn(value, characters)];
}

static bool is_anything(const char *value)
{
	return value;
}

static bool is_word(const char *value)
{
	return made_of(value, ALPHANUMERIC "._-/") && value[0] != '-';
}

static bool is_false(const char *value)
{
	return !strcmp(value, "false");
}

static bool is_ref(const char *value)
{
	return starts_with(value, "refs/") || starts_with(value, "\"refs/");
}

/* Not a path, which names a repository with hooks of its own, and not a remote helper. */
static bool is_plain_url(const char *value)
{
	if (!made_of(value, ALPHANUMERIC "._-/:@~+") || strstr(value, "::") ||
	    strstr(value, "/-") || strstr(value, "@-") || strstr(value, ":-"))
		return false;
	return starts_with(value, "https://") || starts_with(value, "http://") ||
	       starts_with(value, "ssh://") || starts_with(value, "git://") ||
	       (starts_with(value, "git@") && value[strcspn(value, ":/")] == ':');
}

static bool is_remote(const char *value)
{
	return !strcmp(value, ".") || made_of(value, ALPHANUMERIC "_-") ? value[0] != '-'
									: is_plain_url(value);
}

static bool is_tracking_refspec(const char *value)
{
	const char *colon = strrchr(value, ':');

	return made_of(value, ALPHANUMERIC "._-/+*:") && value[0] != '-' && colon &&
	       starts_with(colon, ":refs/remotes/");
}

static const struct {
	const char *name;
	bool (*accepts)(const char *value);
} harmless[] = {
	{ "core.repositoryformatversion", is_word },
	{ "core.filemode", is_word },
	{ "core.bare", is_false },
	{ "core.logallrefupdates", is_word },
	{ "core.ignorecase", is_word },
	{ "core.symlinks", is_word },
	{ "core.precomposeunicode", is_word },
	{ "extensions.objectformat", is_word },
	{ "extensions.refstorage", is_word },
	{ "init.defaultbranch", is_word },
	{ "user.name", is_anything },
	{ "user.email", is_anything },
	{ "pull.rebase", is_word },
	{ "pull.ff", is_word },
	{ "branch.*.remote", is_remote },
	{ "branch.*.merge", is_ref },
	{ "branch.*.rebase", is_word },
	{ "branch.*.description", is_anything },
	{ "remote.*.url", is_plain_url },
	{ "remote.*.fetch", is_tracking_refspec },
};

struct parser {
	const char *at;
	struct text section; /* with its subsection and a final dot */
	struct text name, value;
	bool failed;
};

static void parser_free(struct parser *parser)
{
	text_free(&parser->section);
	text_free(&parser->name);
	text_free(&parser->value);
}

static bool read_word(struct parser *parser, struct text *into)
{
	size_t length = strspn(parser->at, ALPHANUMERIC "-");

	for (size_t i = 0; i < length; i++)
		text_add(into, &(char){ (char)tolower(*parser->at++) }, 1);
	return length;
}

static bool read_section(struct parser *parser)
{
	parser->at++;
	parser->section.length = 0;
	if (!read_word(parser, &parser->section))
		return false;
	text_add_string(&parser->section, ".");
	if (starts_with(parser->at, " \"")) {
		size_t length = strcspn(parser->at += 2, "\"\\\n");

		text_add(&parser->section, parser->at, length);
		text_add_string(&parser->section, ".");
		parser->at += length;
		if (*parser->at++ != '"')
			return false;
	}
	return *parser->at++ == ']' && parser->section.length < SECTION_MAX;
}

/* Keeps quotes and escapes as they are written. */
static bool read_value(struct parser *parser)
{
	const char *start = parser->at + strspn(parser->at, BLANK), *end = start, *at;
	bool quoted = false;

	for (at = start; *at && *at != '\n' && (quoted || !strchr("#;", *at)); at++) {
		if (*at == '"')
			quoted = !quoted;
		else if (*at == '\\' && (!*++at || !strchr("\n\\\"ntb", *at)))
			return false;
		if (!strchr(BLANK, *at))
			end = at + 1;
	}
	text_add(&parser->value, start, end - start);
	parser->at = at;
	return !quoted;
}

static bool read_setting(struct parser *parser)
{
	parser->name.length = parser->value.length = 0;
	if (!parser->section.length || !isalpha((unsigned char)*parser->at))
		return false;
	text_add_string(&parser->name, parser->section.bytes);
	read_word(parser, &parser->name);
	parser->at += strspn(parser->at, BLANK);
	if (*parser->at == '=') {
		parser->at++;
		return read_value(parser);
	}
	text_add_string(&parser->value, "true");
	return !*parser->at || *parser->at == '\n';
}

static bool is_harmless(const struct parser *parser)
{
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++) {
		if (!fnmatch(harmless[i].name, parser->name.bytes, 0))
			return harmless[i].accepts(parser->value.bytes);
	}
	return false;
}

/* Goes to the next setting that is not harmless. False at the end of the file or of its sense. */
static bool next_guarded(struct parser *parser)
{
	while (!parser->failed && *(parser->at += strspn(parser->at, BLANK "\n"))) {
		if (strchr("#;", *parser->at))
			parser->at = strchrnul(parser->at, '\n');
		else if (*parser->at == '[')
			parser->failed = !read_section(parser);
		else if (!read_setting(parser))
			parser->failed = true;
		else if (!is_harmless(parser))
			return true;
	}
	return false;
}

static struct parser parser_start(const struct text *file)
{
	const char *start = text_string(file);

	return (struct parser){ .at = start, .failed = strcspn(start, "\r") != file->length };
}

static bool same_setting(const struct parser *a, const struct parser *b)
{
	return !strcmp(a->name.bytes, b->name.bytes) && !strcmp(a->value.bytes, b->value.bytes);
}

char *gitconfig_reason(const struct text *before, const struct text *after)
{
	scoped(parser_free) struct parser old = parser_start(before);
	scoped(parser_free) struct parser new = parser_start(after);
	bool in_old, in_new;

	do {
		in_old = next_guarded(&old);
		in_new = next_guarded(&new);
	} while (in_old && in_new && same_setting(&old, &new));

	if (old.failed || new.failed)
		return string_copy("git may run what it names, and its syntax is unusual");
	if (!in_old && !in_new)
		return NULL;

	scoped_free char *name = string_visible(in_new ? new.name.bytes : old.name.bytes);

	return string_format("git may run what it names, and it differs at %s", name);
}

static char *unquote(const char *value)
{
	struct text plain = { 0 };

	text_add_string(&plain, "");
	for (const char *at = value; *at; at++) {
		if (*at == '\\' && *++at != '\n')
			text_add(&plain, *at == 'n' ? "\n" : *at == 't' ? "\t" : at, 1);
		else if (!strchr("\"\r\n", *at))
			text_add(&plain, at, 1);
	}
	return plain.bytes;
}

void gitconfig_each(const struct text *file,
		    void (*visit)(const char *name, const char *value, void *arg), void *arg)
{
	scoped(parser_free) struct parser parser = { .at = text_string(file) };
	const char *end = parser.at + strlen(parser.at);

	if (starts_with(parser.at, "\xef\xbb\xbf"))
		parser.at += 3;
	while (parser.at < end) {
		if (next_guarded(&parser)) {
			scoped_free char *value = unquote(text_string(&parser.value));

			visit(parser.name.bytes, value, arg);
		} else if (parser.at < end) {
			parser.at = strchrnul(parser.at, '\n');
			parser.failed = false;
		}
	}
}

void gitconfig_user_files(struct names *paths)
{
	scoped_free char *settings = config_folder() ? path_parent(config_folder()) : NULL;
	scoped_free char *modern = settings ? path_join(settings, "git/config") : NULL;
	scoped_free char *classic = home_folder() ? path_join(home_folder(), ".gitconfig") : NULL;
	const char *all[] = { path_from_environment("GIT_CONFIG_SYSTEM") ?: "/etc/gitconfig",
			      modern, classic, path_from_environment("GIT_CONFIG_GLOBAL") };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (all[i])
			names_add(paths, all[i]);
	}
}
