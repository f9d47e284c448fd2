/* sentry/joins.h - the commands that join a running box; see base/message.h. */
#pragma once

#include "base/message.h"
#include "sentry/task.h"

/* Takes over the descriptor of a MESSAGE_JOIN. */
void join_accept(int channel_fd);
/* For every child of pid 1. */
void join_exited(pid_t pid, int status);
/* Carries out a MESSAGE_SIGNAL with SIGNAL_TO_SESSION. */
void session_take_signal(pid_t sid, const struct message *message);
bool joins_running(void);
/* The box is ending, and the commands that still run are killed with it. */
void joins_finish(void);

/* A memfd for MESSAGE_PROCESSES, or a negative errno. */
int processes_describe(void);
