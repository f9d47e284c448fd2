/* host/record/reader.h - reads a record, also while a run adds to it. It takes no lock.
 * A line that is no event, as a crash can leave one, is counted and skipped. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/text.h"
#include "host/record/source.h"

struct reader {
	const struct source *source;
	FILE *file; /* NULL if the box has no record */
	char *line; /* of the event in hand, with its newline */
	size_t length, capacity;
	uint64_t last_hash; /* of the last line that was read as an event */
	json_t *event;
	size_t events, damaged;
};

/* These die if the file cannot be read, or is of a later version. */
void reader_open(struct reader *reader, const struct source *source);
void reader_seek_last_run(struct reader *reader);
/* If a shorter file has taken the place of one that is read to its end, goes on in that. */
void reader_follow_compaction(struct reader *reader);
/* NULL at the end of what has been written whole so far. Borrowed until the next call. */
const json_t *reader_next(struct reader *reader);
/* Says how many lines were skipped. */
void reader_close(struct reader *reader);

/* A field that is missing or of another type gives "" or 0. */
const char *field_string(const json_t *object, const char *key);
double field_number(const json_t *object, const char *key);
uint64_t field_count(const json_t *object, const char *key);
bool event_is(const json_t *event, const char *name);
/* Adds what a string of the record stands for, as text_add_visible() shows it. */
void field_add_visible(struct text *out, const json_t *object, const char *key);
