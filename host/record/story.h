/* host/record/story.h - a record, sorted out for people: by run, by program and by topic.
 * All text here is harmless in a terminal. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "host/record/reader.h"

/* One execve. What a process does before its first counts for the program that forked it. */
struct program {
	struct list link; /* in its run, in order of start */
	struct program *parent, *first_child, *last_child, *next;
	size_t depth;
	char *command, *path, *folder;
	char *outcome; /* NULL if it has none: it executed another, or ended with the run */
	bool replaced, failed;
	uint64_t pid, file_events;
	double start, end;
};

/* All the events that come to the same `subject`. */
struct tally {
	struct list link;
	struct map_link by_subject;
	char *subject;
	struct text remarks; /* some of the different things said of it, with commas */
	uint64_t count, sent, received;
};

struct topic {
	struct list tallies; /* in order of first sight */
	struct map map;
};

/* Those before TOPIC_NETWORK want attention. */
enum topic_kind {
	TOPIC_FAILED,
	TOPIC_REFUSED,
	TOPIC_LIMITS,
	TOPIC_GAPS,
	TOPIC_NETWORK,
	TOPIC_CONTROL,
	TOPIC_SECRETS,
	TOPIC_MASKED,
	TOPIC_WORKSPACE,
	TOPIC_ELSEWHERE,
	TOPIC_UNSUPPORTED,
	TOPIC_COUNT,
};

extern const char *const topic_titles[TOPIC_COUNT];

enum lane { LANE_PROGRAMS, LANE_FILES, LANE_NETWORK, LANE_TROUBLE, LANE_COUNT };

/* An event on the timeline. */
struct moment {
	double time;
	enum lane lane;
	char *words; /* NULL for one of the many, such as a file's */
};

struct run {
	struct list link;
	size_t number; /* from 1 */
	char *command, *workspace;
	char *outcome; /* NULL without an "end" */
	bool failed;
	double start, end;
	struct list programs;
	size_t program_count;
	struct program root; /* stands for Turret */
	struct map processes;
	struct topic topics[TOPIC_COUNT];
	struct moment *moments;
	size_t moment_count;
};

struct story {
	struct list runs; /* the latest first */
	size_t run_count;
	bool busy;
};

/* Call with a zeroed story. */
void story_read(struct story *story, const struct source *source);
void story_free(struct story *story);

/* The next in a walk of the tree, parents first. Start from the run's root. */
const struct program *program_next(const struct program *program);
/* "status 1, 20 ms, 3 file events". */
void program_describe(struct text *out, const struct program *program, const struct run *run);
/* "status 0 after 2 s", or why there is none. */
const char *run_outcome(const struct story *story, const struct run *run);
/* What there is to say beside the subject. */
void tally_describe(struct text *out, const struct tally *tally, enum topic_kind topic);
