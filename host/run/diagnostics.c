#include "host/run/diagnostics.h"

#include <string.h>

#define LINE_MAX_BYTES (64 * KIB)

static void add_line(struct text *out, const char *line, size_t length)
{
	for (const char *backslash; (backslash = memchr(line, '\\', length));) {
		text_add_visible(out, line, backslash - line);
		text_add_string(out, "\\");
		length -= backslash + 1 - line;
		line = backslash + 1;
	}
	text_add_visible(out, line, length);
	text_add_string(out, "\n");
}

void diagnostics_convert(struct text *pending, bool flush, struct text *out)
{
	const char *next = text_string(pending);
	size_t left = pending->length;

	for (const char *end; (end = memchr(next, '\n', left));) {
		add_line(out, next, end - next);
		left -= end + 1 - next;
		next = end + 1;
	}
	if (left && (flush || left > LINE_MAX_BYTES)) {
		add_line(out, next, left);
		left = 0;
	}

	struct text rest = { 0 };

	if (left)
		text_add(&rest, next, left);
	text_free(pending);
	*pending = rest;
}
