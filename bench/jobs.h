/* bench/jobs.h - what the benchmark times. Jobs run in the folder that bench/prepare filled. */
#ifndef BENCH_JOBS_H
#define BENCH_JOBS_H

#include <stdbool.h>

#define JOB_MAX_WORDS 4

struct job {
	const char *name;
	const char *title;
	const char *argv[JOB_MAX_WORDS + 1];
	const char *reset; /* a shell command, not timed, that undoes a run's writes */
	bool is_start;	   /* brief, so it is run more often, and kept out of the mean */
	bool is_network;   /* kept out of the mean; $SERVER leads to server.h, in a box by name */
	int connections;   /* if set, the time that a box adds to each is shown too */
};

/* Ends with a job that has no name. */
extern const struct job jobs[];

#endif
