#include "host/cli/json.h"

#include <stdio.h>

void json_begin(struct text *out)
{
	text_add_string(out, "{");
	line_number(out, "version", JSON_VERSION);
}

void json_open(struct text *out, const char *key, char bracket)
{
	if (key)
		line_key(out, key);
	else if (out->bytes[out->length - 1] != '[')
		text_add_string(out, ",");
	text_add(out, &bracket, 1);
}

void json_close(struct text *out, char bracket)
{
	text_add(out, &bracket, 1);
}

static void add_word(struct text *out, const char *key, const char *word)
{
	line_key(out, key);
	text_add_string(out, word);
}

void json_flag(struct text *out, const char *key, bool value)
{
	add_word(out, key, value ? "true" : "false");
}

void json_text(struct text *out, const char *key, const char *string)
{
	if (string)
		line_string(out, key, string);
	else
		add_word(out, key, "null");
}

void json_count(struct text *out, const char *key, int64_t number)
{
	if (number >= 0)
		line_number(out, key, number);
	else
		add_word(out, key, "null");
}

void json_time(struct text *out, const char *key, nanos time)
{
	if (time >= 0)
		line_seconds(out, key, time);
	else
		add_word(out, key, "null");
}

void json_print(struct text *out)
{
	text_add_string(out, "}\n");
	fwrite(out->bytes, 1, out->length, stdout);
}
