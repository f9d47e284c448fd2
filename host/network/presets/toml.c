/* host/network/presets/toml.c - the strings of a TOML file. Arrays and other values are skipped. */
#include <string.h>

#include "base/alloc.h"
#include "host/network/presets/settings.h"

#define BLANKS	  " \t"
#define DEPTH_MAX 8

struct reader {
	const char *next;
	struct settings *settings;
	const char *source;
};

static bool take_byte(struct reader *reader, char byte)
{
	reader->next += strspn(reader->next, BLANKS);
	if (*reader->next != byte)
		return false;
	reader->next++;
	return true;
}

static bool take_string(struct reader *reader, struct text *out)
{
	const char *next = reader->next += strspn(reader->next, BLANKS);
	const char quote[] = { *next, *next, *next, '\0' };

	if (*next != '"' && *next != '\'')
		return false;

	size_t width = strncmp(next, quote, 3) ? 1 : 3;

	for (next += width; *next && strncmp(next, quote, width) != 0; next++) {
		if (*next == '\n' && width == 1)
			break;
		next += *next == '\\' && *quote == '"' && next[1];
		text_add(out, next, 1);
	}
	reader->next = *next == *quote ? next + width : next;
	text_add_string(out, "");
	return true;
}

static void take_key(struct reader *reader, struct text *path)
{
	do {
		text_add_string(path, path->length ? "." : "");
		if (take_string(reader, path))
			continue;

		size_t length = strcspn(reader->next, BLANKS ".=[]{},#\n");

		text_add(path, reader->next, length);
		reader->next += length;
	} while (take_byte(reader, '.'));
}

static void skip_value(struct reader *reader)
{
	for (size_t depth = 0; *reader->next;) {
		scoped_text struct text ignored = { 0 };

		if (take_string(reader, &ignored))
			continue;

		char byte = *reader->next;

		if (!byte || (!depth && strchr(",}\n", byte)))
			return;
		depth += byte == '[' || byte == '{';
		depth -= depth && (byte == ']' || byte == '}');
		reader->next += byte == '#' ? strcspn(reader->next, "\n") : 1;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it */
static void take_pair(struct reader *reader, const char *table, int depth)
{
	scoped_text struct text path = { 0 }, value = { 0 };

	text_add_string(&path, table);
	take_key(reader, &path);
	if (!take_byte(reader, '='))
		return;
	if (take_string(reader, &value)) {
		settings_set(reader->settings, path.bytes, string_trim(value.bytes), reader->source);
	} else if (depth < DEPTH_MAX && take_byte(reader, '{')) {
		do
			take_pair(reader, path.bytes, depth + 1);
		while (take_byte(reader, ','));
		take_byte(reader, '}');
	} else {
		skip_value(reader);
	}
}

void settings_parse_toml(struct settings *settings, const char *text, const char *source)
{
	struct reader reader = { text, settings, source };
	scoped_text struct text table = { 0 };

	while (*reader.next) {
		if (take_byte(&reader, '[')) {
			text_free(&table);
			take_byte(&reader, '[');
			take_key(&reader, &table);
		} else {
			take_pair(&reader, text_string(&table), 0);
		}
		reader.next += strcspn(reader.next, "\n");
		take_byte(&reader, '\n');
	}
}
