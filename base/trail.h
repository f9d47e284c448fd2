/* base/trail.h - what a sentry tells the host side of its guests' deeds, for the record.
 *
 * Events lie end to end in a ring of memory that only those two share, so one costs no host call
 * and outlives a sentry that is killed. The sentry sends MESSAGE_TRAIL when the head passes
 * `wake_at`, and with the ring full it waits for the host side: no event is dropped.
 * Both ends are of one build, so this is no stored format. The host side trusts none of it. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"

#define TRAIL_RING_BYTES (256 * KIB)
#define TRAIL_TEXT_MAX	 (64 * KIB)

/* Each with its numbers, then its strings. */
enum trail_kind {
	TRAIL_FORK,	   /* parent */
	TRAIL_EXEC,	   /* parent, bytes of arguments left out; program, folder, arguments */
	TRAIL_EXIT,	   /* wait status, nanoseconds since the fork */
	TRAIL_CREATED,	   /* mode with type; path, and a symbolic link's target */
	TRAIL_LINKED,	   /* path, the file's other name */
	TRAIL_CHANGED,	   /* path */
	TRAIL_MAPPED,	   /* path */
	TRAIL_REMOVED,	   /* path */
	TRAIL_RENAMED,	   /* path, new path */
	TRAIL_EXCHANGED,   /* path, other path */
	TRAIL_MODE,	   /* mode; path */
	TRAIL_OWNER,	   /* uid, gid; path */
	TRAIL_TIMES,	   /* path */
	TRAIL_HIDDEN,	   /* path */
	TRAIL_MASKED,	   /* path */
	TRAIL_CREDENTIAL,  /* path */
	TRAIL_UNSUPPORTED, /* errno; call */
	TRAIL_LIMIT,	   /* errno; call */
	TRAIL_KIND_COUNT,
};

struct trail_event {
	uint32_t kind;
	uint32_t length; /* of the strings that follow, each with its NUL */
	int32_t pid;
	int32_t first;
	int64_t second;
	nanos time; /* CLOCK_MONOTONIC */
};

/* Positions count bytes from the start of the run. */
struct trail_ring {
	uint64_t head;			 /* the sentry's: whole events end here */
	_Alignas(64) uint64_t tail;	 /* the host side's: it has taken all before this */
	uint64_t wake_at;		 /* the host side's */
	_Alignas(64) char bytes[TRAIL_RING_BYTES];
};

/* The sentry's end. Runs under the kernel lock. */

/* NULL if the run is not recorded. Nothing is added then. */
extern struct trail_ring *trail;

/* Maps and closes `ring_fd`, unless that is -1. */
void trail_start(int ring_fd, int channel_fd, int reply_fd);
/* Sets the event's time. `text` has `event.length` bytes, at most TRAIL_TEXT_MAX. */
void trail_add(struct trail_event event, const char *text);
/* Whether `key` has just been asked about. It forgets, so a repeat can pass for new. */
bool trail_repeats(uint64_t key);
/* Adds an event that is only a path, once for each process. */
void trail_attempt(pid_t pid, enum trail_kind kind, const char *path);
