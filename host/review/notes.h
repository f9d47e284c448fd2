/* host/review/notes.h - what a user must be told about a judged tree. */
#pragma once

#include "host/review/changes.h"

/* How many notes of one sort a report spells out. */
#define MAX_NOTES ((size_t)100)

enum note_kind {
	NOTE_HELD,
	NOTE_DEPENDENCIES, /* held, but expected to stay */
	NOTE_CONFLICT,
	NOTE_BLOCKED, /* it has a problem, or waits for a conflict */
	NOTE_FLAGGED,
};

struct note {
	enum note_kind kind;
	const struct change *change;
	const char *reason; /* safe to print */
	size_t files;
};

/* A zeroed list is empty. */
struct notes {
	struct note *list;
	size_t count, capacity;
};

void notes_add(struct notes *notes, struct note note);
void notes_free(struct notes *notes);

/* Adds what stays in the box, but for what the user has left out. */
void notes_of_staying(struct notes *notes, const struct changes *changes);

/* A word that lasts from version to version. */
const char *note_kind_name(enum note_kind kind);
/* One line, without its end, that is safe to print. The caller frees it. */
char *note_line(const struct note *note);
