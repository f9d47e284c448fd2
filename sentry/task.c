/* sentry/task.c - makes tasks and processes, and answers questions about them. */
#include <string.h>

#include "base/alloc.h"
#include "sentry/run.h"

struct process *process_new(struct process *parent, pid_t pid)
{
	struct process *p = alloc(struct process);

	p->refs = 1;
	p->pid = pid;
	p->pids = parent->pids;
	map_insert(&p->pids->processes, &p->link, hash_number(pid));
	p->exit_signal = SIGCHLD;
	p->parent = parent;
	list_append(&parent->children, &p->sibling_link);
	group_join(p, parent->group);
	memcpy(p->limits, parent->limits, sizeof(p->limits));
	p->started = clock_now(CLOCK_BOOTTIME);
	p->tty = parent->tty;
	p->dumpable = parent->dumpable;
	p->oom_score_adj = parent->oom_score_adj;
	return p;
}

struct process *process_get(struct process *p)
{
	p->refs++;
	return p;
}

void process_put(struct process *p)
{
	if (!p || --p->refs)
		return;
	wait_queue_destroy(&p->child_waiters);
	wait_queue_destroy(&p->exit_waiters);
	wait_queue_destroy(&p->signal_waiters);
	wait_queue_destroy(&p->figure_waiters);
	creds_put(p->last_creds);
	free(p);
}

struct task *task_new(struct process *p, pid_t tid)
{
	struct task *t = alloc(struct task);

	t->tid = tid;
	map_insert(&p->pids->tasks, &t->link, hash_number(tid));
	t->process = p;
	list_append(&p->threads, &t->thread_link);
	p->pids->further_threads += p->thread_count++ > 0;
	p->had_threads |= p->thread_count > 1;
	p->pids->tasks_made++;
	t->state = TASK_READY;
	t->step.run = task_step;
	t->alt_stack.flags = SS_DISABLE;
	return t;
}

struct task *process_leader(const struct process *p)
{
	return list_first(&p->threads, struct task, thread_link);
}

const struct creds *process_creds(const struct process *p)
{
	const struct task *leader = process_leader(p);

	return leader ? leader->creds : p->last_creds;
}

const char *process_name(const struct process *p)
{
	const struct task *leader = process_leader(p);

	return leader ? leader->name : p->last_name;
}

void task_set_creds(struct task *t, struct creds *creds)
{
	creds_put(t->creds);
	t->creds = creds;
}

bool task_may_unshare_files(const struct task *t)
{
	return !fd_table_shared(t->files) || fd_table_may_copy(t->files);
}

void task_unshare_files(struct task *t)
{
	struct fd_table *shared = t->files;

	if (!fd_table_shared(shared))
		return;
	t->files = fd_table_copy(shared);
	fd_table_put(shared);
}

struct cpu_time process_cpu_time(const struct process *p)
{
	struct cpu_time time = p->space ? space_cpu_time(p->space) : (struct cpu_time){ 0 };

	time.user += p->earlier_time.user;
	time.system += p->earlier_time.system;
	return time;
}

char task_state_letter(const struct task *t)
{
	if (t->state == TASK_TRACED)
		return 't';
	if (t->halted && !t->passed_stop)
		return 'T';
	if (t->vfork_child)
		return 'S';
	return t->state == TASK_PARKED || t->state == TASK_LENT || t->call.stub_sleeps ? 'S' : 'R';
}

static bool all_are(const struct id_set *ids, uint32_t id)
{
	return ids->real == id && ids->effective == id && ids->saved == id;
}

static bool may_access(const struct task *t, uid_t uid, gid_t gid, const struct process *p,
		       const struct creds *other)
{
	if (p == t->process || creds_capable(t->creds, CAP_SYS_PTRACE))
		return true;
	return p->dumpable && all_are(&other->uid, uid) && all_are(&other->gid, gid) &&
	       !(other->permitted & ~t->creds->permitted);
}

bool task_may_inspect(const struct task *t, const struct process *p)
{
	return may_access(t, t->creds->uid.fs, t->creds->gid.fs, p, process_creds(p));
}

bool task_may_attach(const struct task *t, const struct task *target)
{
	return may_access(t, t->creds->uid.real, t->creds->gid.real, target->process,
			  target->creds);
}

struct space *process_space(const struct process *p)
{
	const struct task *leader = process_leader(p);

	if (p->space || p->state != PROCESS_ALIVE || !leader || !leader->context)
		return p->space;
	return context_space(leader->context);
}
