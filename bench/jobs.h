/* bench/jobs.h - what the benchmark times. Jobs run in a folder that bench/prepare has filled. */
#pragma once

#include <stdbool.h>

#define JOB_MAX_WORDS 5

enum job_kind {
	JOB_WORK,    /* these make up the mean, and run in every mode */
	JOB_START,   /* brief, so it is run more often */
	JOB_CALL,    /* times itself, and prints nanoseconds on its standard error */
	JOB_NETWORK, /* Turret beside native only */
};

struct job {
	const char *name;
	const char *title;
	enum job_kind kind;
	const char *argv[JOB_MAX_WORDS + 1];
	const char *input;     /* what bench/prepare must make for it */
	const char *workspace; /* a folder of that input, if not the top */
	const char *reset;     /* a shell command, not timed, that undoes a run's writes */
	bool needs_server; /* $SERVER leads to server.h; in a box by name, through the gateway */
	int connections;   /* if set, the time that a box adds to each is shown too */
};

/* Ends with a job that has no name. */
extern const struct job jobs[];
