#include "host/record/line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* This character and two hexadecimal digits stand for one byte. */
#define BYTE_MARK      "\xef\xbf\xbd"
#define BYTE_MARK_CODE 0xfffd

#define add_literal(out, literal) text_add(out, literal, sizeof(literal) - 1)

void line_key(struct text *out, const char *key)
{
	if (out->bytes[out->length - 1] != '{')
		add_literal(out, ",");
	add_literal(out, "\"");
	text_add_string(out, key);
	add_literal(out, "\":");
}

static char *digits_before(char *end, uint64_t number)
{
	do {
		*--end = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	return end;
}

void line_number(struct text *out, const char *key, uint64_t number)
{
	char digits[24], *end = digits + sizeof(digits), *start = digits_before(end, number);

	line_key(out, key);
	text_add(out, start, end - start);
}

void line_seconds(struct text *out, const char *key, nanos time)
{
	uint64_t micros = max(time, 0) / MICROSECOND, million = SECOND / MICROSECOND;
	char digits[32], *end = digits + sizeof(digits);
	/* A leading 1 keeps the fraction's zeros, and the point takes its place. */
	char *point = digits_before(end, million + micros % million);
	char *start = digits_before(point, micros / million);

	*point = '.';
	line_key(out, key);
	text_add(out, start, end - start);
}

void line_begin(struct text *out, const char *event, nanos time)
{
	add_literal(out, "{\"event\":\"");
	text_add_string(out, event);
	add_literal(out, "\"");
	line_seconds(out, "time", time);
}

/* Returns how many bytes it took. What could drive a terminal is escaped too. */
static size_t add_unusual(struct text *out, const uint8_t *at)
{
	uint32_t code = *at;
	size_t length = code < 0x80 ? 1 : utf8_decode(at, strnlen((const char *)at, 4), &code);

	if (!length || code == BYTE_MARK_CODE) {
		text_printf(out, BYTE_MARK "%02x", *at);
		return 1;
	}
	if (code == '"' || code == '\\')
		text_printf(out, "\\%c", (char)code);
	else if (code == '\n')
		add_literal(out, "\\n");
	else if (character_unseen(code))
		text_printf(out, "\\u%04x", code);
	else
		text_add(out, at, length);
	return length;
}

static bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

static void add_quoted(struct text *out, const char *string)
{
	add_literal(out, "\"");
	for (const uint8_t *at = (const uint8_t *)string; *at;) {
		const uint8_t *start = at;

		while (is_plain(*at))
			at++;
		text_add(out, start, at - start);
		if (*at)
			at += add_unusual(out, at);
	}
	add_literal(out, "\"");
}

void line_string(struct text *out, const char *key, const char *string)
{
	line_key(out, key);
	add_quoted(out, string);
}

void line_strings(struct text *out, const char *key, const char *strings, size_t length)
{
	line_key(out, key);
	add_literal(out, "[");
	for (size_t at = 0; at < length; at += strlen(strings + at) + 1) {
		if (at)
			add_literal(out, ",");
		add_quoted(out, strings + at);
	}
	add_literal(out, "]");
}

void line_errno(struct text *out, const char *key, int error)
{
	line_string(out, key, (error > 0 ? strerrorname_np(error) : NULL) ?: "unknown");
}

void line_end(struct text *out)
{
	add_literal(out, "}\n");
}

void line_string_decode(struct text *out, const char *string)
{
	for (const char *mark; (mark = strstr(string, BYTE_MARK));) {
		const char *digits = mark + strlen(BYTE_MARK);

		if (isxdigit((unsigned char)digits[0]) && isxdigit((unsigned char)digits[1])) {
			char byte = (char)strtol((char[]){ digits[0], digits[1], '\0' }, NULL, 16);

			text_add(out, string, mark - string);
			text_add(out, &byte, 1);
			string = digits + 2;
		} else {
			text_add(out, string, digits - string);
			string = digits;
		}
	}
	text_add_string(out, string);
}
