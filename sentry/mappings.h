/* sentry/mappings.h - a process's memory map, as the host's /proc has it.
 * Reading one is a trip to the host side, so it is for calls that are rare. */
#pragma once

#include "sentry/task.h"

/* The file is the host's. */
struct mapping {
	uint64_t start, end, offset;
	char access[5];
	dev_t dev;
	ino_t ino;
	const char *host_name;
};

/* False for the lines that smaps adds below each mapping. */
bool mapping_parse(char *line, struct mapping *mapping);
/* Whether it maps this file in memory. */
bool mapping_is_of(const struct mapping *mapping, struct inode *memfile);

struct mappings {
	struct text text;
	char *rest;
};

/* `mappings` must be zeroed. */
must_check int mappings_read(struct process *p, struct mappings *mappings);
/* Gives them from the lowest up, without the stub's. False at the end. */
bool mappings_next(struct mappings *mappings, struct mapping *mapping);
void mappings_free(struct mappings *mappings);
#define scoped_mappings scoped(mappings_free)
