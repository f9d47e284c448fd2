/* host/record/line.h - the spelling of the record's lines; docs/record.md is the format.
 * Lines are put together by hand, as `turret run` links no JSON library and writes many of them.
 * Keys and the names of events are this program's own, and go in as they are. */
#pragma once

#include "base/clock.h"
#include "base/text.h"

#define RECORD_FILE    "record.jsonl"
#define RECORD_VERSION 1

/* `time` is since 1970. */
void line_begin(struct text *out, const char *event, nanos time);
/* For a value that the caller adds. */
void line_key(struct text *out, const char *key);
void line_number(struct text *out, const char *key, uint64_t number);
void line_seconds(struct text *out, const char *key, nanos time);
void line_string(struct text *out, const char *key, const char *string);
/* An array of the strings in `length` bytes, each of which ends with a NUL. */
void line_strings(struct text *out, const char *key, const char *strings, size_t length);
/* As "ENOENT". */
void line_errno(struct text *out, const char *key, int error);
void line_end(struct text *out);

/* Adds the bytes that a string of the record stands for, given what a JSON parser made of it. */
void line_string_decode(struct text *out, const char *string);
