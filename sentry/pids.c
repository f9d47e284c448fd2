/* sentry/pids.c - the box's own numbers for threads, processes, groups and sessions. */
#include "base/alloc.h"
#include "base/limits.h"
#include "sentry/task.h"

/* Where numbers start again after PID_MAX, as on Linux. */
#define PID_WRAP 300
/* With zombies, which hold no slot. */
#define PROCESSES_MAX 65536

struct pid_space *root_pids(void)
{
	static struct pid_space pids = { .last = INIT_PID };

	return &pids;
}

struct task *task_find(const struct pid_space *pids, pid_t tid)
{
	return map_find(&pids->tasks, hash_number(tid), struct task, link);
}

struct process *process_find(const struct pid_space *pids, pid_t pid)
{
	return map_find(&pids->processes, hash_number(pid), struct process, link);
}

struct process_group *group_find(const struct pid_space *pids, pid_t pgid)
{
	return map_find(&pids->groups, hash_number(pgid), struct process_group, link);
}

static bool in_use(const struct pid_space *pids, pid_t number)
{
	return task_find(pids, number) || process_find(pids, number) || group_find(pids, number) ||
	       map_match(&pids->sessions, NULL, hash_number(number));
}

pid_t pid_allocate(struct pid_space *pids)
{
	if (pids->processes.count + pids->ended_tracees >= PROCESSES_MAX)
		return -EAGAIN;
	/* Pid 1 is not the box's. */
	if (pids->processes.count - 1 + pids->further_threads >= box_limits[LIMIT_PIDS]) {
		limit_reached(LIMIT_PIDS);
		return -EAGAIN;
	}
	do
		pids->last = pids->last + 1 < PID_MAX ? pids->last + 1 : PID_WRAP;
	while (in_use(pids, pids->last));
	return pids->last;
}

static void group_free_if_empty(struct pid_space *pids, struct process_group *group)
{
	if (!group || !list_empty(&group->members))
		return;

	struct session *session = group->session;

	map_remove(&pids->groups, &group->link);
	list_remove(&group->session_link);
	free(group);
	if (list_empty(&session->groups)) {
		map_remove(&pids->sessions, &session->link);
		free(session);
	}
}

void group_leave(struct process *p)
{
	list_remove(&p->group_link);
	group_free_if_empty(p->pids, take(p->group));
}

void group_join(struct process *p, struct process_group *group)
{
	struct process_group *old = p->group;

	list_remove(&p->group_link);
	list_append(&group->members, &p->group_link);
	p->group = group;
	group_free_if_empty(p->pids, old);
}

void group_found(struct process *p, struct session *session)
{
	struct process_group *group = alloc(struct process_group);

	if (!session) {
		session = alloc(struct session);
		session->sid = p->pid;
		map_insert(&p->pids->sessions, &session->link, hash_number(p->pid));
	}
	group->pgid = p->pid;
	group->session = session;
	list_append(&session->groups, &group->session_link);
	map_insert(&p->pids->groups, &group->link, hash_number(p->pid));
	group_join(p, group);
}

bool group_orphaned(const struct process_group *group, const struct process *ignored)
{
	list_for_each(p, &group->members, struct process, group_link) {
		if (p != ignored && p->thread_count && p->parent && p->parent->group != group &&
		    p->parent->group->session == group->session)
			return false;
	}
	return true;
}

void group_signal(struct process_group *group, int signal)
{
	siginfo_t info = siginfo_kernel(signal);

	list_for_each(p, &group->members, struct process, group_link)
		signal_send(p, NULL, &info);
}
