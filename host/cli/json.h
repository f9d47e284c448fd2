/* host/cli/json.h - the JSON that `turret` itself prints; it links no library for that.
 * Members are added with the line_ functions, so strings are spelled as in the record. */
#pragma once

#include "host/record/line.h"

#define JSON_VERSION 1

/* clang-format off */
#define OPTION_JSON { KEY_AS_JSON, "json", NULL, "print the result as one JSON object" }
/* clang-format on */

enum { KEY_AS_JSON = 0x110 };

/* Opens the outermost object, with its version. */
void json_begin(struct text *out);
/* `bracket` is '{' or '['. In an array, `key` is NULL. */
void json_open(struct text *out, const char *key, char bracket);
void json_close(struct text *out, char bracket);
void json_flag(struct text *out, const char *key, bool value);
/* These give null for NULL, and for a negative number. */
void json_text(struct text *out, const char *key, const char *string);
void json_count(struct text *out, const char *key, int64_t number);
void json_time(struct text *out, const char *key, nanos time);
/* Closes the outermost object, and prints it as one line. */
void json_print(struct text *out);
