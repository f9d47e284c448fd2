/* sentry/file_signals.c - finds the owner that a file's signals go to; see fs/sigio.h. */
#include "fs/sigio.h"
#include "sentry/task.h"

bool signal_target_exists(struct f_owner_ex owner)
{
	if (owner.type == F_OWNER_PGRP)
		return group_find(root_pids(), owner.pid);
	return task_find(root_pids(), owner.pid) || process_find(root_pids(), owner.pid);
}

static bool permitted(const struct signal_target *target, const struct id_set *uid)
{
	return !target->effective || target->effective == uid->real ||
	       target->effective == uid->saved || target->real == uid->real ||
	       target->real == uid->saved;
}

static void send_to(const struct signal_target *target, struct process *p, struct task *t,
		    const siginfo_t *info)
{
	const siginfo_t overflow = siginfo_kernel(SIGIO);

	if (p && p->thread_count && permitted(target, &process_creds(p)->uid) &&
	    signal_send(p, t, info))
		signal_send(p, t, &overflow);
}

void signal_target_send(const struct signal_target *target, const siginfo_t *info)
{
	pid_t id = target->owner.pid;

	if (target->owner.type == F_OWNER_PID) {
		send_to(target, process_find(root_pids(), id), NULL, info);
	} else if (target->owner.type == F_OWNER_TID) {
		struct task *t = task_find(root_pids(), id);

		send_to(target, t ? t->process : NULL, t, info);
	} else if (signal_target_exists(target->owner)) {
		list_for_each(p, &group_find(root_pids(), id)->members, struct process, group_link)
			send_to(target, p, NULL, info);
	}
}
