/* host/copy/errand.h - sending the courier into a box; courier.c lists the errands.
 * The courier is a guest like any other, so all that comes back is the box's word.
 * The caller ignores SIGPIPE. */
#pragma once

#include "host/box/box.h"
#include "host/copy/parcel.h"

struct errand {
	FILE *to;
	struct parcel_reader from;

	int session; /* -1 if `turret run` carries it out */
	pid_t run;
	int messages;	     /* the standard error of that */
	bool too_late;	     /* the box had ended */
	struct text said;    /* by Turret, and perhaps by a guest */
	struct text failure; /* safe to show */
};

/* The path for an errand from one that a user gave: absolute, from "~", or from the workspace. The
 * caller frees it. */
char *errand_path(const char *workspace, const char *path);

/* Each returns a started errand, whose streams are at their end if it could not start. `words` ends
 * with NULL. The first takes `session` over, and `timeout` is as in `struct session_command`. */
struct errand *errand_join(int session, char *const *words, uint64_t timeout);
/* In the box `name`, be it running, idle or new. `user` is as for --user, or NULL. */
struct errand *errand_run(const char *name, const char *workspace, const char *user,
			  char *const *words);

/* Ends and frees it. `error` is 0 if the caller has sent and read all of its part, else what
 * stopped it. Returns NULL on success, or why the courier failed, which is safe to show; the caller
 * frees that. */
char *errand_finish(struct errand *errand, int error);
/* Ends and frees it, when the caller has lost interest. */
void errand_abandon(struct errand *errand);
