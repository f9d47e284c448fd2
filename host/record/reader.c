#include "host/record/reader.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/map.h"
#include "host/cli/report.h"
#include "host/record/file.h"
#include "host/record/line.h"

void reader_open(struct reader *reader, const struct source *source)
{
	*reader = (struct reader){ .source = source, .file = fopen(source->path, "re") };
	if (!reader->file && (errno != ENOENT || !source->box))
		die("cannot open %s: %m", shown(source->path));
}

/* A last line without its newline is left for later. */
static bool read_line(struct reader *reader)
{
	if (!reader->file)
		return false;
	clearerr(reader->file);

	ssize_t length = getline(&reader->line, &reader->capacity, reader->file);

	if (length < 0 && !feof(reader->file))
		die("cannot read %s: %m", shown(reader->source->path));
	if (length > 0 && reader->line[length - 1] != '\n') {
		fseeko(reader->file, -length, SEEK_CUR);
		return false;
	}
	reader->length = max(length, 0);
	return length > 0;
}

void reader_seek_last_run(struct reader *reader)
{
	off_t start = 0;

	/* A pipe can be read only once. */
	if (!reader->file || ftello(reader->file) < 0)
		return;
	for (off_t at = 0; read_line(reader); at += (off_t)reader->length) {
		if (!strncmp(reader->line, RECORD_START, strlen(RECORD_START)))
			start = at;
	}
	fseeko(reader->file, start, SEEK_SET);
}

void reader_follow_compaction(struct reader *reader)
{
	struct stat file;

	if (!reader->file || fstat(fileno(reader->file), &file) || file.st_nlink ||
	    ftello(reader->file) < file.st_size)
		return;

	FILE *successor = fopen(reader->source->path, "re");

	if (!successor)
		return;
	fclose(reader->file);
	reader->file = successor;
	while (read_line(reader) &&
	       hash_bytes(reader->line, reader->length, 0) != reader->last_hash)
		;
}

const json_t *reader_next(struct reader *reader)
{
	json_decref(take(reader->event));
	while (read_line(reader)) {
		reader->last_hash = hash_bytes(reader->line, reader->length, 0);
		reader->event = json_loadb(reader->line, reader->length, 0, NULL);
		if (*field_string(reader->event, "event"))
			break;
		json_decref(take(reader->event));
		reader->damaged++;
	}
	reader->events += reader->event != NULL;
	if (!reader->events && reader->damaged && !reader->source->box)
		die("%s is not a record; 'turret run --record FILE' writes one, in UTF-8",
		    shown(reader->source->path));
	if (event_is(reader->event, "run") &&
	    field_count(reader->event, "version") > RECORD_VERSION)
		die("this record was written by a newer Turret; use that to read it");
	return reader->event;
}

void reader_close(struct reader *reader)
{
	if (reader->damaged)
		notice("skipped %zu damaged line%s of the record", reader->damaged,
		       reader->damaged == 1 ? "" : "s");
	json_decref(reader->event);
	free(reader->line);
	if (reader->file)
		fclose(reader->file);
}

const char *field_string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

double field_number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

uint64_t field_count(const json_t *object, const char *key)
{
	return max(json_integer_value(json_object_get(object, key)), 0);
}

bool event_is(const json_t *event, const char *name)
{
	return !strcmp(field_string(event, "event"), name);
}

void field_add_visible(struct text *out, const json_t *object, const char *key)
{
	scoped_text struct text bytes = { 0 };

	line_string_decode(&bytes, field_string(object, key));
	text_add_visible(out, bytes.bytes, bytes.length);
}
