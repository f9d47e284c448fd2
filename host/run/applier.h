/* host/run/applier.h - `run --apply` and `run --live`. turret-review does the work, as a child
 * that shares the box's lock. */
#pragma once

#include "base/boot.h"
#include "host/box/box.h"
#include "host/review/beneath.h"

struct applier {
	bool on_success, live;
	struct names trusted; /* as typed, until applier_check() */
	pid_t follower;	      /* applies the rounds of a live run */
};

/* Ends the program if the request cannot be met, before a command has run in vain. */
void applier_check(struct applier *applier, const char *workspace);
/* Before the run. Sets `boot->live_fd`. */
void applier_start(struct applier *applier, const struct box *box, struct boot *boot);
/* For a command that has joined a running box. Takes its status, and gives the run's. */
int applier_after_join(const struct applier *applier, const char *box_name, int status);
/* After the run, in place of review_after_run(). Takes the command's status and gives the run's. */
int applier_finish(struct applier *applier, const struct box *box, int status);
