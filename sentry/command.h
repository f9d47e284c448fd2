/* sentry/command.h - the box's first process. */
#pragma once

#include "base/boot.h"
#include "sentry/task.h"

#define COMMAND_PID (INIT_PID + 1)

/* Notes the host's resource limits for the command. Before the jail closes. */
void command_inherit_limits(void);
/* Makes pid 1 and the command's task, and executes the command. 0 or execve's negative errno. */
int command_start(const struct boot *boot, struct fs_context *fs, struct net_stack *net);
