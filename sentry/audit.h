/* sentry/audit.h - the events of processes and calls for the record; see base/trail.h. */
#pragma once

#include "sentry/exec.h"

void audit_fork(const struct process *child);
void audit_exec(struct task *t, const struct program *program);
void audit_exit(const struct process *p);
/* Records a call that failed for a limit or for lack of support. `name` may be NULL. */
void audit_failure(struct task *t, const char *name, int error);
