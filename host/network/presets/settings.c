#include "host/network/presets/settings.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

#define BLANKS	      " \t"
#define KEY_MAX_BYTES KIB

static struct setting *find(const struct settings *settings, const char *key)
{
	for (size_t i = 0; i < settings->count; i++) {
		if (!strcmp(settings->list[i].key, key))
			return &settings->list[i];
	}
	return NULL;
}

static void free_setting(struct setting *setting)
{
	free(setting->key);
	free(setting->value);
	free(setting->source);
}

void settings_set(struct settings *settings, const char *key, const char *value, const char *source)
{
	struct setting fresh = { string_copy(key), string_copy(value), string_copy(source) };
	struct setting *setting = find(settings, key);

	if (setting) {
		free_setting(setting);
	} else {
		settings->list = alloc_array(settings->list, settings->count + 1, sizeof(fresh));
		setting = &settings->list[settings->count++];
	}
	*setting = fresh;
}

void settings_take_variable(struct settings *settings, const char *key, const char *variable)
{
	scoped_free char *value = string_copy(getenv(variable) ?: "");

	if (*string_trim(value))
		settings_set(settings, key, string_trim(value), variable);
}

const struct setting *settings_find(const struct settings *settings, const char *format, ...)
{
	char key[KEY_MAX_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(key, sizeof(key), format, args);
	va_end(args);

	const struct setting *setting = find(settings, key);

	return setting && *setting->value ? setting : NULL;
}

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->count; i++)
		free_setting(&settings->list[i]);
	free(settings->list);
	*settings = (struct settings){ 0 };
}

void settings_plain_text(const struct text *saved, struct text *plain)
{
	const char *bytes = text_string(saved);
	bool big_endian = !strncmp(bytes, "\xfe\xff", 2);
	size_t width = big_endian || !strncmp(bytes, "\xff\xfe", 2) ? 2 : 1;
	size_t at = width == 2 ? 2 : strncmp(bytes, "\xef\xbb\xbf", 3) ? 0 : 3;
	char last = 0;

	for (; at + width <= saved->length; at += width) {
		/* Keys, URLs and tokens are ASCII, so the rest of UTF-16 need not survive. */
		char byte = width == 2 && bytes[at + !big_endian] ? '?' : bytes[at + big_endian];

		if (byte && (byte != '\n' || last != '\r'))
			text_add(plain, byte == '\r' ? "\n" : &byte, 1);
		last = byte;
	}
}

char *string_trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static bool is_comment(const char *trimmed)
{
	return !*trimmed || *trimmed == '#' || *trimmed == ';';
}

/* One part of an npmrc line: quoted, or up to a comment. An unset variable stands for nothing. */
static void npmrc_word(char *word, struct text *out)
{
	word = string_trim(word);

	const char *closing = *word == '"' || *word == '\'' ? strrchr(word + 1, *word) : NULL;
	const char *end = closing ?: word + strlen(word);

	for (const char *next = closing ? word + 1 : word; next < end; next++) {
		const char *brace = strncmp(next, "${", 2) ? NULL : strchr(next, '}');

		if (brace) {
			scoped_free char *name =
				string_format("%.*s", (int)strcspn(next + 2, "?}"), next + 2);

			text_add_string(out, getenv(name) ?: "");
			next = brace;
		} else if (!closing && strchr("#;", *next)) {
			break;
		} else {
			next += *next == '\\' && next[1] && strchr("#;\\", next[1]);
			text_add(out, next, 1);
		}
	}
	text_add_string(out, "");
}

void settings_parse_npmrc(struct settings *settings, const char *text, const char *source)
{
	scoped_free char *copy = string_copy(text);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		scoped_text struct text key = { 0 }, value = { 0 };

		line = string_trim(line);
		/* npm ignores what stands in a section. */
		if (*line == '[')
			break;
		if (is_comment(line) || !strchr(line, '='))
			continue;
		npmrc_word(strsep(&line, "="), &key);
		npmrc_word(line, &value);
		settings_set(settings, string_trim(key.bytes), string_trim(value.bytes), source);
	}
}

void settings_parse_pip(struct settings *settings, const char *text, const char *source)
{
	scoped_free char *copy = string_copy(text);
	scoped_text struct text key = { 0 }, value = { 0 };
	const char *section = "";
	size_t key_indent = 0;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		size_t indent = strspn(line, BLANKS);

		line = string_trim(line);
		if (is_comment(line))
			continue;
		if (key.length && indent > key_indent) {
			text_printf(&value, " %s", line);
			settings_set(settings, key.bytes, string_trim(value.bytes), source);
			continue;
		}
		text_free(&key);
		text_free(&value);
		if (*line == '[') {
			line++;
			section = strsep(&line, "]");
			continue;
		}

		char *name = string_trim(strsep(&line, "=:"));

		for (char *letter = name; *letter; letter++)
			*letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
		key_indent = indent;
		text_printf(&key, "%s.%s", section, name + strspn(name, "-"));
		text_add_string(&value, line ? string_trim(line) : "");
		settings_set(settings, key.bytes, value.bytes, source);
	}
}

static char *netrc_word(char **rest)
{
	*rest += strspn(*rest, BLANKS "\n");

	bool quoted = **rest == '"';
	char *word = *rest + quoted, *in = word, *out = word;

	if (!**rest)
		return NULL;
	for (; *in && !strchr(quoted ? "\"" : BLANKS "\n", *in); in++) {
		in += quoted && *in == '\\' && in[1];
		*out++ = *in;
	}
	/* A comment runs to the end of its line. */
	if (*word == '#' && !quoted && *in != '\n')
		in += strcspn(in, "\n");
	*rest = in + !!*in;
	*out = '\0';
	return word;
}

void settings_parse_netrc(struct settings *settings, const char *text, const char *source)
{
	scoped_free char *copy = string_copy(text);
	const char *machine = NULL;

	for (char *rest = copy, *word; (word = netrc_word(&rest));) {
		if (!strcmp(word, "machine")) {
			machine = netrc_word(&rest);
		} else if (!strcmp(word, "default") || !strcmp(word, "macdef")) {
			machine = NULL;
		} else if (!strcmp(word, "login") || !strcmp(word, "password")) {
			scoped_free char *key = string_format("%s %s", machine ?: "", word);
			const char *value = netrc_word(&rest);

			if (machine && value && !find(settings, key))
				settings_set(settings, key, value, source);
		}
	}
}

void settings_parse_variables(struct settings *settings, const char *text, const char *source)
{
	scoped_free char *copy = string_copy(text);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		char *key = string_trim(strsep(&line, "="));

		if (line && !is_comment(key))
			settings_set(settings, key, string_trim(line), source);
	}
}
