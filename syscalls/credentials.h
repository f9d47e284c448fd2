/* syscalls/credentials.h - what the calls about identity, limits and scheduling share. */
#pragma once

#include "sentry/task.h"

/* Installs changed credentials, and takes over the reference. */
void creds_commit(struct task *t, struct creds *creds);

/* The prctl options about capabilities; -EINVAL for any other. */
long capability_prctl(struct task *t, const struct syscall_args *args);

/* The thread that a call's pid argument names, where 0 is the caller; or NULL. */
static inline struct task *task_named(struct task *t, pid_t tid)
{
	return tid ? task_find(t->process->pids, tid) : t;
}
