/* bench/contenders.h - the ways of running a job. The first, native, is the yardstick for both time
 * and output. */
#pragma once

#include "bench/execute.h"
#include "bench/jobs.h"

/* What a contender takes part in, besides jobs of work and of start that run alone. */
enum trait {
	IN_EVERY_MODE = 1,
	IN_CALLS = 2,
	IN_NETWORK = 4,
	IN_IDLE = 8,
	ONLY_IN_START = 16, /* a virtual machine, whose boot may hang */
	ONLY_ON_REQUEST = 32,
};

struct contender {
	const char *name;
	const char *title;
	unsigned traits;
	/* Why it cannot run here, or NULL. */
	const char *(*missing)(void);
	/* Adds the words that go before the job's own. */
	void (*prefix)(struct command *command, const struct job *job);
	/* Optional, and not timed. `first` is for the run that counts as the cold one. */
	void (*before)(const char *folder, bool first);
	bool keeps_files; /* its writes last and are not the host's, so it resets a job itself */
	bool chosen;
};

struct setting {
	const char *top;     /* of the source */
	const char *scratch; /* holds the workspaces, the boxes and the caches */
	const char *route;   /* the option that leads a box to the server */
	const char *firecracker, *firecracker_kernel;
};

#define CONTENDER_COUNT 13

extern struct contender contenders[CONTENDER_COUNT];
extern struct setting setting;

/* Ends the program if there is none. */
struct contender *contender_named(const char *name);
bool contender_runs(const struct contender *contender, const struct job *job);
struct command contender_command(const struct contender *contender, const struct job *job,
				 const char *folder);
