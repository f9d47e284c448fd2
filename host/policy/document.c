/* Jansson takes only strict JSON and keeps no positions. So one pass over the text blanks out what
 * it would refuse, moving nothing to another line, and notes where each value starts. */
#include "host/policy/document.h"

#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE	"\xc2\xa0"

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static void add_utf8(struct text *text, uint32_t code)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	text_add(text, &(char){ (char)(leads[more] | code >> 6 * more) }, 1);
	while (more--)
		text_add(text, &(char){ (char)(0x80 | (code >> 6 * more & 0x3f)) }, 1);
}

static void add_utf16(struct text *text, const unsigned char *bytes, size_t length, bool big_endian)
{
	uint32_t high = 0;

	for (size_t at = 0; at + 1 < length; at += 2) {
		uint32_t unit = bytes[at + big_endian] | bytes[at + !big_endian] << 8;
		bool is_low = high && (unit & 0xfc00) == 0xdc00;

		if (is_low)
			unit = 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff));
		high = !is_low && (unit & 0xfc00) == 0xd800 ? unit : 0;
		if (!high)
			add_utf8(text, unit);
	}
}

/* JSON starts with an ASCII character, so its zero bytes tell the encoding even without a mark. */
static void decode(const char *name, const struct text *saved, struct text *text)
{
	const unsigned char *bytes = (const unsigned char *)text_string(saved);
	bool long_enough = saved->length >= 2;
	bool big_endian = long_enough && (!bytes[0] || (bytes[0] == 0xfe && bytes[1] == 0xff));
	bool little_endian = long_enough && (!bytes[1] || (bytes[0] == 0xff && bytes[1] == 0xfe));

	text_add(text, "", 0);
	if (big_endian || little_endian)
		add_utf16(text, bytes, saved->length, big_endian);
	else
		text_add(text, bytes, saved->length);
	if (strlen(text->bytes) != text->length)
		die("%s: it has NUL characters, as UTF-32 and binary files do; save it as UTF-8",
		    name);
	for (char *at = text->bytes; (at = strchr(at, '\r')); at++)
		*at = at[1] == '\n' ? ' ' : '\n';
}

/* The length of the comment or odd space at `at`, or 0. */
static size_t ignorable(const char *name, const char *at, unsigned line)
{
	if (starts_with(at, "//") || *at == '#')
		return strcspn(at, "\n");
	if (starts_with(at, "/*")) {
		const char *end = strstr(at + 2, "*/");

		if (!end)
			die("%s:%u: this comment has no end", name, line);
		return end + 2 - at;
	}
	if (starts_with(at, BYTE_ORDER_MARK))
		return strlen(BYTE_ORDER_MARK);
	return starts_with(at, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE) : *at == '\x1a';
}

static size_t token_length(const char *at)
{
	size_t length = 1;

	if (*at != '"')
		return strcspn(at, "{}[]:,\"/# \t\n\x1a\xc2") ?: 1;
	while (at[length] && at[length] != '"' && at[length] != '\n')
		length += 1 + (at[length] == '\\' && at[length + 1]);
	return length + (at[length] == '"');
}

static void make_strict(const char *name, char *text, struct document *document)
{
	char *comma = NULL, previous = ',';
	unsigned line = 1;

	for (char *at = text; *at;) {
		size_t blanks = ignorable(name, at, line) ?: strspn(at, " \t\n");

		if (blanks) {
			for (; blanks--; at++) {
				line += *at == '\n';
				*at = *at == '\n' ? '\n' : ' ';
			}
			continue;
		}
		if (comma && strchr("]}", *at))
			*comma = ' ';
		comma = *at == ',' && !strchr(",[{", previous) ? at : NULL;
		if (!strchr("]}:,", *at) && previous != ':') {
			document->lines =
				alloc_array(document->lines, document->count + 1, sizeof(line));
			document->lines[document->count++] = line;
		}
		previous = *at;
		at += token_length(at);
	}
}

static const char *likely_cause(const json_error_t *error)
{
	const char *near = strstr(error->text, " near '");

	near = near ? near + strlen(" near '") : "";
	if (json_error_code(error) == json_error_invalid_utf8)
		return "; the file is not in UTF-8 or UTF-16, so save it as one of those";
	if (json_error_code(error) == json_error_duplicate_key)
		return "; join the two";
	if (json_error_code(error) == json_error_premature_end_of_input)
		return "; a closing bracket or quote is missing";
	if (strstr(error->text, "invalid escape"))
		return "; write a backslash as \\\\";
	if (*near == '`')
		return "; take out the lines with ``` around it";
	if (*near == '\'' || starts_with(near, "\xe2\x80"))
		return "; JSON takes straight double quotes";
	if (*near == '"' && (starts_with(error->text, "'}'") || starts_with(error->text, "']'")))
		return "; a comma may be missing before that";
	if (starts_with(error->text, "string or") && *near != ',')
		return "; a key goes in double quotes";
	if (starts_with(error->text, "invalid token"))
		return "; text goes in double quotes, and true and false in lower case";
	return "";
}

/* Whether `at` is the escape of a surrogate whose second digit is one of `digits`. */
static bool is_escape_of(const char *at, const char *digits)
{
	return !strncasecmp(at, "\\ud", 3) && strnlen(at, 6) == 6 && strchr(digits, at[3]);
}

static void parse(const char *name, const struct text *saved, size_t flags,
		  struct document *document)
{
	scoped_text struct text text = { 0 };
	json_error_t error;

	*document = (struct document){ 0 };
	decode(name, saved, &text);
	make_strict(name, text.bytes, document);
	if (!text.bytes[strspn(text.bytes, " \n")]) {
		notice("%s is empty, and adds no rule", name);
		document->root = json_object();
		document->lines = alloc_zeroed(sizeof(unsigned));
		return;
	}
	document->root = json_loads(text.bytes, flags | JSON_DECODE_ANY, &error);
	if (!document->root && json_error_code(&error) == json_error_null_character)
		die("%s:%d: no rule can hold a NUL; take out the \\u0000", name, error.line);
	if (!document->root)
		die("%s:%d: not JSON: %s%s", name, error.line, shown(error.text),
		    likely_cause(&error));
}

void document_parse(const char *name, const struct text *saved, struct document *document)
{
	parse(name, saved, JSON_REJECT_DUPLICATES, document);
}

void document_parse_foreign(const char *name, const struct text *saved, struct document *document)
{
	scoped_text struct text mended = { 0 };

	/* JavaScript writes half a surrogate pair when it cuts a string short. */
	text_add(&mended, saved->bytes, saved->length);
	for (char *at = mended.bytes; (at = strchr(at, '\\')) && at[1]; at += 2) {
		if (is_escape_of(at, "89abAB") && is_escape_of(at + 6, "cdefCDEF"))
			at += 6;
		else if (is_escape_of(at, "89abcdefABCDEF") || starts_with(at, "\\u0000"))
			memcpy(at + 2, (char[]){ 'f', 'f', 'f', 'd' }, 4);
	}
	parse(name, &mended, 0, document);
}

void document_free(struct document *document)
{
	json_decref(document->root);
	free(document->lines);
}

/* NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth */
size_t document_span(const json_t *value)
{
	size_t span = 1, index;
	const char *key;
	json_t *inner;

	json_array_foreach(value, index, inner)
		span += document_span(inner);
	json_object_foreach((json_t *)value, key, inner)
		span += document_span(inner);
	return span;
}
