/* host/session/stand_in.h - the process that the user's shell waits for.
 *
 * A kept box may outlive the `turret` that began it, and its keeper must stay the sentry's parent
 * throughout. So `turret` forks: the child keeps the box, and the parent stands in for it. The
 * parent passes every signal on, stops when the command is to stop, and ends as the child does or
 * as soon as the child releases it. Without a stand-in, the rest of these do nothing. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "base/util.h"

/* Carries another signal's number, in either direction, so that none is merged with its like. */
#define STAND_IN_SIGNAL SIGRTMIN

/* Returns true in the child. The parent returns only with `goes_on`, once it is released with the
 * status 0, and has then lost all descriptors that Turret had opened. */
bool stand_in_start(bool goes_on);
/* Whether there is one, released or not. */
bool stand_in_present(void);
/* Whether it is still waiting for this process. */
bool stand_in_waits(void);

/* The signal that the user meant by one from a signalfd, or 0. One that reaches both processes
 * counts once. */
int stand_in_signal(const struct signalfd_siginfo *info);
/* Stops it, as SIGTSTP does. A SIGCONT follows. */
void stand_in_suspend(void);
/* This process dies with its stand-in unless it `outlives` it. It then gets STAND_IN_SIGNAL. */
void stand_in_outlive(bool outlives);
/* Has it exit with `status`, and leaves its session and standard streams. */
void stand_in_release(int status);
