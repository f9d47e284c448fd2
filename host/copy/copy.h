/* host/copy/copy.h - `turret cp`. The functions end the program if they fail. */
#pragma once

#include "host/box/box.h"
#include "host/review/beneath.h"

struct copy {
	const struct box *box; /* may be NULL on the way in */
	char *box_name, *workspace;
	const char *user;
	const char *source, *destination; /* as typed, without the box's name */
	struct names trusted;		  /* as typed */
	bool json;

	uint64_t files, bytes;
	size_t left_out;
	struct text notes; /* as an open JSON array */
};

int copy_command(char **words);
void copy_out(struct copy *copy);

/* The name that a copy of `path` has in a folder; "." if only its content is meant. The caller
 * frees it. */
char *copy_name(const char *path);
/* Tells of a file that was not copied, unless `kind` is "flagged". `reason` is safe to show. */
void copy_note(struct copy *copy, const char *kind, const char *path, const char *reason);

#define COPY_SKIPPED "it is a device, a FIFO or a socket"
