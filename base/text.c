#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

static void reserve(struct text *text, size_t extra)
{
	if (text->length + extra < text->capacity)
		return;
	text->capacity = 2 * (text->length + extra) + 32;
	text->bytes = alloc_array(text->bytes, text->capacity, 1);
}

char *text_extend(struct text *text, size_t length)
{
	reserve(text, length);
	text->length += length;
	text->bytes[text->length] = '\0';
	return text->bytes + text->length - length;
}

void text_add(struct text *text, const void *bytes, size_t length)
{
	char *room = text_extend(text, length);

	if (length)
		memcpy(room, bytes, length);
}

void text_add_string(struct text *text, const char *string)
{
	text_add(text, string, strlen(string));
}

void text_printf(struct text *text, const char *format, ...)
{
	for (size_t needed = 64;;) {
		va_list args;

		reserve(text, needed);
		size_t room = text->capacity - text->length;

		va_start(args, format);
		int length = vsnprintf(text->bytes + text->length, room, format, args);
		va_end(args);
		needed = length < 0 ? 0 : length;
		if (needed < room) {
			text->length += needed;
			return;
		}
	}
}

size_t utf8_decode(const uint8_t *at, size_t left, uint32_t *code)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;

	if (at[0] < 0xc0 || at[0] > 0xf4 || length > left)
		return 0;
	*code = at[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (at[i] & 0x3f);
	}
	bool surrogate = *code >= 0xd800 && *code <= 0xdfff;

	return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

bool character_unseen(uint32_t code)
{
	return code <= 0x9f || code == 0x61c || (code >= 0x200b && code <= 0x200f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2060 && code <= 0x2069) ||
	       code == 0xfeff || (code >= 0xe0000 && code <= 0xe007f);
}

static void add_escape(struct text *text, uint8_t byte)
{
	if (byte == '\n')
		text_add_string(text, "\\n");
	else if (byte == '\t')
		text_add_string(text, "\\t");
	else if (byte == '\\')
		text_add_string(text, "\\\\");
	else
		text_printf(text, "\\x%02x", byte);
}

void text_add_visible(struct text *text, const void *bytes, size_t length)
{
	const uint8_t *at = bytes;

	reserve(text, length);
	text->bytes[text->length] = '\0';
	for (size_t i = 0; i < length;) {
		uint32_t code = 0;
		size_t plain = utf8_decode(at + i, length - i, &code);

		if (character_unseen(code) || !plain)
			plain = at[i] >= ' ' && at[i] < 0x7f && at[i] != '\\';
		if (plain)
			text_add(text, at + i, plain);
		else
			add_escape(text, at[i]);
		i += plain ? plain : 1;
	}
}

void text_free(struct text *text)
{
	free(text->bytes);
	*text = (struct text){ 0 };
}

char *string_visible(const char *string)
{
	struct text text = { 0 };

	text_add_visible(&text, string, strlen(string));
	return text.bytes;
}

bool text_is_binary(const struct text *text)
{
	return memchr(text_string(text), 0, min(text->length, (size_t)8000));
}

static size_t count_unseen_up_to(const struct text *text, uint32_t highest)
{
	const uint8_t *start = (const uint8_t *)text_string(text);
	size_t count = 0;

	for (size_t i = 0; i < text->length; i++) {
		uint32_t code = start[i];

		if (code >= 0x80 && utf8_decode(start + i, text->length - i, &code))
			count += code <= highest && character_unseen(code) && (i || code != 0xfeff);
		else if (start[i] == '\r')
			count += start[i + 1] != '\n';
		else if (start[i] < ' ')
			count += code != '\t' && code != '\n' && code != '\f';
	}
	return count;
}

size_t text_count_controls(const struct text *text)
{
	return count_unseen_up_to(text, 0x9f);
}

size_t text_count_unseen(const struct text *text)
{
	return count_unseen_up_to(text, UINT32_MAX);
}
