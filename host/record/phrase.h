/* host/record/phrase.h - the record in words. All that these add is harmless in a terminal. */
#pragma once

#include "host/record/reader.h"

void phrase_duration(struct text *out, double seconds);
void phrase_bytes(struct text *out, uint64_t bytes);
/* In local time, by strftime(3). */
void phrase_time(struct text *out, double time, const char *format);
/* "1 file", "2 files". */
void phrase_count(struct text *out, uint64_t count, const char *noun);
/* An event's "args", quoted as for a shell. */
void phrase_command(struct text *out, const json_t *event);
/* "status 1" or "killed by SIGTERM". */
void phrase_outcome(struct text *out, const json_t *event);
/* "example.org:443". */
void phrase_target(struct text *out, const json_t *event);
/* What an event says, but for its name, time and pid. */
void phrase_details(struct text *out, const json_t *event);
/* Cuts `text` to at most `limit` bytes and an ellipsis, between characters. */
void phrase_shorten(struct text *text, size_t limit);
