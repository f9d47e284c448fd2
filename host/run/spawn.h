/* host/run/spawn.h - starting a sentry as base/boot.h describes, and ending it. */
#pragma once

#include <spawn.h>

#include "base/boot.h"

/* Those that Turret was started to ignore, as in `struct boot`. */
uint64_t signals_ignored(void);
/* Blocks the signals that a run handles and returns a signalfd for them. Notes in `boot` those
 * that Turret was started to ignore. */
int signals_take(struct boot *boot);
bool signal_is_taken(int number);
/* Whether it is one by which a user asks a program to end. */
bool signal_ends_turret(int number);
/* Unblocks them again. Those that have come meanwhile act as they would have. */
void signals_give_back(int signal_fd);
/* Once the command is gone: drops the signals that were meant for it, and lets later ones end a
 * Turret whose output nobody reads. */
void signals_release(int signal_fd);

/* Optional: has a sentry load meanwhile, for this process's next sentry_spawn(). Dies on failure. */
void sentry_load(void);
/* Ends that one again, if it has not been used. */
void sentry_unload(void);
/* Returns the sentry's pid, which is also the process group of all its guests, and gives the pipe
 * of its standard error. The caller keeps its copies of the descriptors. Dies on failure. */
pid_t sentry_spawn(struct boot *boot, int *diagnostics_fd);

/* Reaps nothing. */
bool sentry_has_died(pid_t sentry);
/* Kills and reaps the sentry and every guest. Returns the sentry's wait status. */
int sentry_destroy(pid_t sentry);

/* posix_spawn(3) in a new session, with no signal blocked or ignored. */
int helper_spawn(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,
		 char *const argv[], char *const envp[]);
