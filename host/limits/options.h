/* host/limits/options.h - limits as people write and read them. */
#pragma once

#include "base/clock.h"
#include "base/limits.h"
#include "host/cli/options.h"

/* An option's key is this plus its `enum limit`. */
enum { KEY_LIMIT = 0x480 };

/* clang-format off */
#define OPTIONS_LIMITS \
	{ KEY_LIMIT + LIMIT_TIMEOUT, "timeout", "DURATION", "end the command after 90s, 10m, 2h..." }, \
	{ KEY_LIMIT + LIMIT_MEMORY, "memory", "SIZE", "limit the box's memory to 512M, 2GiB..." }, \
	{ KEY_LIMIT + LIMIT_PIDS, "pids", "N", "limit its processes and threads" }, \
	{ KEY_LIMIT + LIMIT_DISK, "disk", "SIZE", "limit the files that it holds" }, \
	{ KEY_LIMIT + LIMIT_CPUS, "cpus", "N", "limit it to 2, 1.5, 0.25... processors" }
/* clang-format on */

/* For each limit, 0 stands for its default. */
struct limits {
	uint64_t of[LIMIT_COUNT];
	bool in_cgroup; /* Turret itself runs in one that holds memory and processors to them */
};

/* Whether it was given, and not as "none". */
bool limit_is_set(const struct limits *limits, enum limit limit);
/* What was given, or else the default, which depends on the host. May be UNLIMITED. */
uint64_t limit_value(const struct limits *limits, enum limit limit);

/* "memory", as in the option and the record. */
const char *limit_name(enum limit limit);
/* False if `text` is not of the limit's kind. It may still be out of range. */
must_check bool limit_parse(enum limit limit, const char *text, uint64_t *value);
/* "1.5 GiB" or "none". The caller frees it. */
char *limit_format(enum limit limit, uint64_t value);

/* The parser's value as a time like --timeout's, for the option `name`. NEVER for "none", if that
 * `may_be_none`. Ends the program on a bad value. */
nanos duration_option(const struct options *parser, const char *name, bool may_be_none);

/* Takes one of OPTIONS_LIMITS, and ends the program on a bad value. It ignores any other key. */
void limits_take_option(struct limits *limits, const struct options *parser, int key);
