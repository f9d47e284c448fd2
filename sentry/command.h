/* sentry/command.h - the processes that the host side starts. Each is a child of pid 1, and leads
 * a session. */
#pragma once

#include "sentry/stdio.h"
#include "sentry/task.h"

/* Of the first command, in a box that starts with one. */
#define COMMAND_PID (INIT_PID + 1)

/* Notes the host's resource limits for commands. Before the jail closes. */
void command_inherit_limits(void);
/* Makes pid 1, unless it is there. Borrows all three for the commands to come. */
void commands_init(const struct boot *boot, struct fs_context *fs, struct net_stack *net);
/* Executes the command in `boot`, as the box's user. Returns a MESSAGE_STARTED or a
 * MESSAGE_EXEC_FAILED. The streams are taken over unless `stdio->group` stays 0. */
struct message command_start(const struct boot *boot, struct stdio *stdio);
