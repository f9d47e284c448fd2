#include "host/agents/scrub.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "host/gateway/secrets/rules.h"

#define ALPHANUMERIC "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SEPARATORS   " \t\r\n\"'`=&?;,()"
/* No word, model name or version has this many letters and digits in a row. */
#define RANDOM_RUN_MIN 20

/* clang-format off */
static const char *const credential_names[] = {
	"*token", "*key", "*secret*", "*passw*", "*passphrase", "*_pass", "*pwd", "pat", "*_pat",
	"*credential", "*credentials", "*auth", "*authorization", "*cookie", "*dsn", "bearer",
	"basic", "*_headers", "*keyhelper", "*headershelper", "*authrefresh", "*credentialexport",
};
/* clang-format on */

static bool names_credential(const char *name)
{
	/* These say which variable has one. */
	if (!strcmp(name, "env_key") || !strcmp(name, "env_http_headers"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(credential_names); i++) {
		if (!fnmatch(credential_names[i], name, FNM_CASEFOLD))
			return true;
	}
	return false;
}

static bool is_table_of_headers(const char *name)
{
	return !strcmp(name, "headers") || !strcmp(name, "http_headers");
}

/* As "$TOKEN" or "Bearer ${TOKEN}", which the agent fills in from the box's environment. */
static bool is_reference(const char *value)
{
	const char *name = value + (strncasecmp(value, "Bearer ", 7) ? 0 : 7);

	if (*name++ != '$')
		return false;
	if (*name == '{')
		return !strcmp(name + 1 + strspn(name + 1, ALPHANUMERIC "_"), "}");
	return !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
}

static bool looks_random(const char *word)
{
	for (size_t length; *word; word += length + !!word[length]) {
		length = strspn(word, ALPHANUMERIC);
		if (length >= RANDOM_RUN_MIN && strcspn(word, "0123456789") < length)
			return true;
	}
	return false;
}

/* A path may have a hash in it. */
static bool looks_like_credential(const char *word)
{
	return secret_looks_like_key(word) || (looks_random(word) && !strchr("/~.$", *word));
}

/* Whether the word after `word` is a credential. `next` is what follows `word` in the text. */
static bool introduces_credential(char *word, const char *next)
{
	size_t length = strlen(word);
	bool is_header = length && word[length - 1] == ':';

	if (is_header)
		word[length - 1] = '\0';
	return (is_header || word[0] == '-' || *next == '=' || !strcmp(word, "Bearer") ||
		!strcmp(word, "Basic") || !strncmp(next, "\":", 2)) &&
	       names_credential(word + strspn(word, "-"));
}

/* Keeps a URL's scheme and host, so that the setting stays well formed. */
static void add_url(struct text *out, const char *url)
{
	const char *host = strstr(url, "://") + 3, *path = strchrnul(host, '/');
	const char *at = memrchr(host, '@', path - host);

	text_add(out, url, host - url);
	if (at && memchr(host, ':', at - host) == NULL && at - host < RANDOM_RUN_MIN)
		at = NULL; /* only a user, as in ssh://git@ */
	host = at ? at + 1 : host;
	text_add(out, host, path - host);
	text_add_string(out, looks_random(path) ? "/" SCRUBBED : path);
}

static bool is_scheme(const char *word)
{
	return !strcasecmp(word, "Bearer") || !strcasecmp(word, "Basic") || !strcmp(word, "token");
}

/* For a command line, URL or other text. `*expected` is whether its first word is a credential,
 * and afterwards whether the next text's is. */
static char *scrub_words(const char *text, bool *expected)
{
	struct text out = { 0 };
	bool after_user = false; /* as in curl -u NAME:PASSWORD */

	text_add_string(&out, "");
	while (*text) {
		size_t gap = strspn(text, SEPARATORS), length = strcspn(text + gap, SEPARATORS);
		scoped_free char *word = string_format("%.*s", (int)length, text + gap);
		bool has_substance = strpbrk(word, ALPHANUMERIC) && !is_scheme(word);
		bool is_url = strstr(word, "://");
		bool announced =
			(*expected && has_substance && word[0] != '-' && !is_reference(word)) ||
			(after_user && strchr(word, ':') && !strchr(word, '*'));

		text_add(&out, text, gap);
		text += gap + length;
		if (announced || (!is_url && looks_like_credential(word)))
			text_add_string(&out, SCRUBBED);
		else if (is_url)
			add_url(&out, word);
		else
			text_add_string(&out, word);
		after_user = !strcmp(word, "-u") || !strcmp(word, "--user");
		*expected = (*expected && !has_substance) || introduces_credential(word, text);
	}
	return out.bytes;
}

/* NOLINTBEGIN(misc-no-recursion): Jansson bounds the depth */
static void scrub_value(json_t *value, const char *name, bool *expected)
{
	const char *key;
	json_t *inner;
	size_t index;
	void *next;

	if (json_is_string(value)) {
		scoped_free char *clean = scrub_words(json_string_value(value), expected);

		json_string_set(value, clean);
	}
	json_array_foreach(value, index, inner) {
		*expected &= !strcmp(name, "args");
		scrub_value(inner, "", expected);
	}
	json_object_foreach_safe(value, next, key, inner)
	{
		bool suspect = is_table_of_headers(name) || names_credential(key);

		if (suspect && json_is_string(inner) && !is_reference(json_string_value(inner)))
			json_object_del(value, key);
		else
			scrub_value(inner, key, &(bool){ false });
	}
}
/* NOLINTEND(misc-no-recursion) */

void scrub_json(json_t *value)
{
	scrub_value(value, "", &(bool){ false });
}

/* TOML is scrubbed as it stands, so that what is not understood here still reaches the agent. */

struct toml {
	struct text *out;
	char *name;	    /* the last bare or quoted key */
	bool in_value;	    /* after that key's equals sign */
	bool in_headers;    /* in a table of them */
	bool under_headers; /* the line's dotted key goes through such a table */
	int arrays, tables; /* how many are open, inline */
	int header_tables;  /* `tables` in the inline one that has headers, or 0 */
	bool expected;	    /* see scrub_words() */
};

static void set_name(struct toml *toml, const char *name, size_t length)
{
	if (toml->name && is_table_of_headers(toml->name) && !toml->in_value)
		toml->under_headers = true;
	free(toml->name);
	toml->name = string_format("%.*s", (int)length, name);
}

static const char *take_string(struct toml *toml, const char *at)
{
	const char quote[] = { *at, *at, *at, '\0' };
	size_t width = strncmp(at, quote, 3) ? 1 : 3;
	const char *start = at + width, *end = start;

	while (*end && strncmp(end, quote, width) != 0 && (width == 3 || *end != '\n'))
		end += 1 + (*end == '\\' && *at == '"' && end[1]);
	while (width == 3 && *end && end[3] == *at)
		end++;

	const char *after = *end == *at ? end + width : end;
	scoped_free char *content = string_format("%.*s", (int)(end - start), start);
	bool is_key = after[strspn(after, " \t")] == '=' || (!toml->in_value && !toml->arrays);

	text_add(toml->out, at, width);
	if (is_key) {
		set_name(toml, content, strlen(content));
		text_add_string(toml->out, content);
	} else if (!toml->in_headers && !toml->under_headers && !toml->header_tables &&
		   !names_credential(toml->name)) {
		scoped_free char *clean = scrub_words(content, &toml->expected);

		text_add_string(toml->out, clean);
	}
	text_add(toml->out, end, after - end);
	return after;
}

static void take_punctuation(struct toml *toml, char byte)
{
	if (byte == '=') {
		toml->in_value = true;
		toml->expected = false;
	} else if (byte == '[' && toml->in_value) {
		toml->arrays++;
	} else if (byte == ']' && toml->arrays) {
		toml->arrays--;
	} else if (byte == '[' || byte == ']') {
		toml->in_headers = byte == ']' && is_table_of_headers(toml->name);
		toml->name[0] = '\0';
	} else if (byte == '{') {
		toml->tables++;
		if (!toml->header_tables && is_table_of_headers(toml->name))
			toml->header_tables = toml->tables;
	} else if (byte == '}' && toml->tables) {
		if (toml->header_tables == toml->tables--)
			toml->header_tables = 0;
	} else if (byte == '\n' && !toml->arrays && !toml->tables) {
		toml->in_value = toml->under_headers = false;
		toml->name[0] = '\0';
	}
	text_add(toml->out, &byte, 1);
}

void scrub_toml(const char *text, struct text *out)
{
	struct toml toml = { .out = out, .name = string_copy("") };

	text_add_string(out, "");
	while (*text) {
		size_t bare = strspn(text, ALPHANUMERIC "_-");

		if (bare) {
			if (!toml.in_value || text[bare + strspn(text + bare, " \t")] == '=')
				set_name(&toml, text, bare);
			text_add(out, text, bare);
			text += bare;
		} else if (*text == '"' || *text == '\'') {
			text = take_string(&toml, text);
		} else if (*text == '#') {
			text += strcspn(text, "\r\n");
		} else {
			take_punctuation(&toml, *text++);
		}
	}
	free(toml.name);
}
