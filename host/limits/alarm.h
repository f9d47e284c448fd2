/* host/limits/alarm.h - tells when an idle box runs again.
 * A guest gets memory from the host without a word to the sentry, but not without processor time.
 * So a timer on each process's own clock stands in for polling, and costs nothing while it rests. */
#pragma once

#include "host/limits/usage.h"

/* Start from one that is zeroed, but for an `fd` of -1. */
struct alarm {
	int fd; /* readable once it has gone off */
	int *timers;
	size_t count;
};

/* Goes off when one of the members has run for `slack` since it was listed. It knows of no process
 * that was born since. False, and not set, if the host has no timers to spare. */
must_check bool alarm_set(struct alarm *alarm, const struct usage *usage, nanos slack);
void alarm_clear(struct alarm *alarm);
