/* host/record/writer.h - appends one run's lines to a record, and bounds how many.
 *
 * Each share of the record has an allowance of bytes, which refills slowly. Once that is spent its
 * events are counted instead, in "flood" lines, and the other shares go on as before. */
#pragma once

#include "host/record/line.h"

enum share {
	SHARE_PROCESSES,
	SHARE_WORKSPACE,
	SHARE_OTHER_FILES,
	SHARE_ATTEMPTS,
	SHARE_CALLS,
	SHARE_CONNECTIONS,
	SHARE_REFUSALS,
	SHARE_SECRETS,
	SHARE_COMMANDS,
	SHARE_CONTROL,
	SHARE_COUNT,
};

#define ALLOWANCE_BYTES	    (16 * MIB)
#define ALLOWANCE_A_SECOND  (4 * KIB)
#define ALLOWANCE_A_COMMAND (64 * KIB)

/* More than there are names of events, with those of files counted twice. */
#define FLOODS_MAX 48

struct flood {
	const char *event;
	enum share share;
	uint64_t count;
	struct text under; /* what the paths have in common */
};

/* The box's own file, and that of --record. */
#define SINKS_MAX 2

struct sink {
	int fd;
	bool torn; /* the file does not end with a newline */
	int error; /* why lines were lost */
	uint64_t lost, lost_untold;
};

/* Times here are CLOCK_MONOTONIC. */
struct writer {
	struct sink sinks[SINKS_MAX];
	size_t sink_count;
	struct text lines; /* not yet written */
	nanos epoch;	   /* what makes such a time one since 1970 */

	struct {
		int64_t bytes;
		nanos refilled;
	} allowances[SHARE_COUNT];
	uint64_t written[SHARE_COUNT]; /* bytes; see compact.h */
	enum share share;	       /* of the line in hand */
	size_t line_start;
	struct flood floods[FLOODS_MAX];
	size_t flood_count;
	nanos flood_since;
};

void writer_start(struct writer *writer);
/* All lines go to `fd` too, which is open for reading and appending. Takes it over. */
void writer_add_sink(struct writer *writer, int fd);
/* Begins a line, to which the caller adds before writer_end(). NULL if the event was counted as part
 * of a flood. `event` must last; `path` may be NULL. */
struct text *writer_begin(struct writer *writer, enum share share, const char *event, nanos time,
			  const char *path);
void writer_end(struct writer *writer);
/* Adds to every allowance, for a command that joins the run. */
void writer_grant(struct writer *writer);
/* Counts events that the first sink no longer lists, in that one alone. */
void writer_tell_dropped(struct writer *writer, const struct flood *dropped);
/* Whether writer_flush() has anything to do, now or later. */
bool writer_pending(const struct writer *writer);
/* Adds the counts of floods to the lines. */
void writer_summarize(struct writer *writer);
/* Writes the lines, and once a second those counts. */
void writer_flush(struct writer *writer);
void writer_free(struct writer *writer);
