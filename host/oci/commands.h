/* host/oci/commands.h - the commands of turret-oci, and all that its command line can say. */
#pragma once

#include "host/oci/state.h"

struct invocation {
	/* Before the command's name. */
	const char *root, *log, *log_format;
	bool systemd_cgroup, trust_annotations;

	const char *bundle, *pid_file, *console_socket, *process, *format, *resources;
	const char *cwd, *user, *preserve_fds;
	char **variables; /* ends with NULL */
	bool detach, force, all, quiet, tty, no_pivot, keep;

	const char *id;
	char **operands; /* after the id; ends with NULL */
};

/* Each returns the status to exit with, or dies. */
int command_create(const struct invocation *invocation);
int command_run(const struct invocation *invocation);
int command_exec(const struct invocation *invocation);

int command_start(const struct invocation *invocation);
int command_kill(const struct invocation *invocation);
int command_delete(const struct invocation *invocation);
int command_pause(const struct invocation *invocation);
int command_resume(const struct invocation *invocation);
int command_update(const struct invocation *invocation);

int command_state(const struct invocation *invocation);
int command_list(const struct invocation *invocation);
int command_ps(const struct invocation *invocation);
int command_features(const struct invocation *invocation);

/* What several of them do; in control.c. */

struct session_packet;

/* A connection to the container's keeper. */
int container_connect_to(const struct state *state);
/* Puts the keeper's answer in the place of `packet`. */
void container_request(const struct state *state, struct session_packet *packet);
void container_start(struct state *state);
/* Ends it if need be, and removes all that there is of it. */
void container_destroy(struct state *state);
/* Does nothing for a NULL `path`. */
void pid_file_write(const char *path, pid_t pid);
