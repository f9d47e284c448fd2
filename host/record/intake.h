/* host/record/intake.h - from a sentry's events to the record's lines.
 * A sentry may lie about its guests. It cannot make a line that is not one of its own kinds, break
 * a line's syntax, or date one outside the time since its last. */
#pragma once

#include "base/trail.h"
#include "host/record/writer.h"

struct intake {
	struct writer *writer;
	const char *workspace; /* may be NULL */
	uint64_t tail;	       /* the ring's copy of this is the sentry's to spoil */
	nanos latest;
};

/* Takes all that the ring holds. False if something there is malformed. */
must_check bool intake_drain(struct intake *intake, struct trail_ring *ring);

struct event_kind {
	const char *name; /* lasts */
	enum share share; /* SHARE_OTHER_FILES stands for both shares of files */
};

/* One of the sentry's events; else its name is NULL. */
struct event_kind intake_kind_named(const char *name, size_t length);
