/* base/text.h - a growing byte buffer, and a way to show untrusted text.
 * A zeroed buffer is empty. After any addition, a NUL follows its bytes. */
#pragma once

#include "base/util.h"

struct text {
	char *bytes;
	size_t length, capacity;
};

/* Adds `length` bytes, which the caller is to fill in, and returns them. */
char *text_extend(struct text *text, size_t length);
void text_add(struct text *text, const void *bytes, size_t length);
void text_add_string(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) printf_like(2, 3);
/* Adds `bytes` so that they cannot drive a terminal: control characters, invisible and
 * bidirectional ones, backslashes and invalid UTF-8 become backslash escapes. */
void text_add_visible(struct text *text, const void *bytes, size_t length);
void text_free(struct text *text);
#define scoped_text scoped(text_free)

static inline const char *text_string(const struct text *text)
{
	return text->bytes ? text->bytes : "";
}

/* The length of the valid multi-byte UTF-8 sequence at `at`, or 0. */
size_t utf8_decode(const uint8_t *at, size_t left, uint32_t *code);
/* Of a character that is not printable ASCII: whether it is a control, invisible or bidirectional. */
bool character_unseen(uint32_t code);

/* `string` as text_add_visible() shows it. The caller frees the result. */
char *string_visible(const char *string);

/* As git tells it: by a NUL near the start. */
bool text_is_binary(const struct text *text);
/* How many of its characters are commands to a terminal. Tabs, form feeds and line ends, with or
 * without a carriage return, are not. */
size_t text_count_controls(const struct text *text);
/* Those, and the invisible and bidirectional ones but for a byte order mark at the start. */
size_t text_count_unseen(const struct text *text);
