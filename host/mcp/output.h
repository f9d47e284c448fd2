/* host/mcp/output.h - a guest's bytes, bounded and made into text for an agent. */
#pragma once

#include <jansson.h>

#include "base/text.h"

/* Keeps the start and the end of a stream. A zeroed one is empty. */
struct output {
	struct text head, tail;
	uint64_t dropped; /* between the two */
};

void output_add(struct output *output, const char *bytes, size_t length);
/* Moves what it has to `text`, with a line for what is left out. Returns how many bytes that is.
 * With `goes_on`, half a character at the end waits for its rest. */
uint64_t output_take(struct output *output, struct text *text, bool goes_on);
void output_free(struct output *output);

/* Commands to a terminal, and bytes that are not UTF-8, become \xNN. */
void output_add_clean(struct text *text, const char *bytes, size_t length);
json_t *output_as_json(const char *bytes, size_t length);
/* The length without a character that the end cuts in two. */
size_t output_whole_characters(const char *bytes, size_t length);
