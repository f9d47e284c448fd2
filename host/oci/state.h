/* host/oci/state.h - what is kept of a container between commands.
 *
 *	ROOT/ID/state.json	see state_save(); replaced whole, and versioned
 *	ROOT/ID/control		the keeper's socket; see host/session/protocol.h
 *
 * A command that changes a container holds flock(2) on its folder. Functions die on failure. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "base/util.h"

#define OCI_VERSION "1.1.0"

enum status { STATUS_CREATING, STATUS_CREATED, STATUS_RUNNING, STATUS_PAUSED, STATUS_STOPPED };

struct state {
	const char *id;
	char *folder;
	int fd; /* the folder */
	enum status status;
	pid_t pid;     /* the front's; see front.h */
	int64_t birth; /* when that began, which tells it from a later process of that number */
	const char *bundle, *root, *created;
	json_t *annotations, *hooks, *cgroups;
	json_t *loaded; /* holds those, if they came from the file */
};

/* Makes the folder, and locks it. */
void state_create(struct state *state, const char *root, const char *id);
/* False if there is no such container. One whose process has gone reads as stopped. */
must_check bool state_find(struct state *state, const char *root, const char *id, bool lock);
void state_open(struct state *state, const char *root, const char *id, bool lock);
void state_save(const struct state *state);
void state_set_process(struct state *state, pid_t pid);
void state_unlock(const struct state *state);
/* Waits for the container's process to end. False if it has not after so long. */
bool state_await_end(const struct state *state, int milliseconds);
/* Sends that process SIGKILL. */
void state_kill(const struct state *state);
void state_remove(const struct state *state);
void state_close(struct state *state);

const char *status_name(enum status status);
/* A new object, as the specification has it. */
json_t *state_describe(const struct state *state);
