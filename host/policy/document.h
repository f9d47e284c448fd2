/* host/policy/document.h - a JSON file as people save it, with the line of each value. */
#pragma once

#include <jansson.h>

#include "base/text.h"

struct document {
	json_t *root;
	unsigned *lines; /* of each value in the order of the text; for a member, of its key */
	size_t count;
};

/* Takes byte order marks, UTF-16, any line ends, comments and trailing commas. A text without a
 * value is an empty object, with a warning. Dies with `name`, the line and the cause if it is not JSON. */
void document_parse(const char *name, const struct text *saved, struct document *document);
/* The same for another program's file, where a key may repeat and a string may be ill-formed. */
void document_parse_foreign(const char *name, const struct text *saved, struct document *document);
void document_free(struct document *document);

/* How many of `lines` a value takes, with all that is in it. */
size_t document_span(const json_t *value);
