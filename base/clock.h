/* base/clock.h - time as nanoseconds. Arithmetic saturates, so guest values cannot overflow it. */
#pragma once

#include <sys/time.h>
#include <time.h>

#include "base/util.h"

typedef int64_t nanos;

#define MICROSECOND 1000L
#define MILLISECOND 1000000L
#define SECOND	    1000000000L
#define NEVER	    INT64_MAX

static inline nanos nanos_add(nanos a, nanos b)
{
	nanos sum;

	if (__builtin_add_overflow(a, b, &sum))
		return b > 0 ? NEVER : INT64_MIN;
	return sum;
}

static inline bool timespec_valid(struct timespec time)
{
	return time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < SECOND;
}

/* `time` must be valid. */
static inline nanos timespec_to_nanos(struct timespec time)
{
	return time.tv_sec >= NEVER / SECOND ? NEVER : time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec nanos_to_timespec(nanos time)
{
	return (struct timespec){ time / SECOND, time % SECOND };
}

static inline struct timeval nanos_to_timeval(nanos time)
{
	return (struct timeval){ time / SECOND, time % SECOND / MICROSECOND };
}

/* 0 if the host has no such clock. */
static inline nanos clock_now(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return timespec_to_nanos(time);
}

static inline nanos monotonic_now(void)
{
	return clock_now(CLOCK_MONOTONIC);
}

/* The monotonic time at which `clock` will show `time`, if nobody sets it meanwhile. */
static inline nanos clock_to_monotonic(clockid_t clock, nanos time)
{
	if (clock == CLOCK_MONOTONIC)
		return time;

	nanos left = time - clock_now(clock);

	return nanos_add(monotonic_now(), left);
}
