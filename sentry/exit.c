/* sentry/exit.c - the ends of threads and processes, after exit(2).
 * A process is a zombie as soon as its host process has been sent SIGKILL: its parent need not wait
 * for the host to take the memory apart. */
#include <string.h>

#include "base/alloc.h"
#include "fs/tty/tty.h"
#include "sentry/audit.h"
#include "sentry/command.h"
#include "sentry/delegation.h"
#include "sentry/ptrace/ptrace.h"
#include "sentry/seccomp.h"
#include "sentry/usage.h"
#include "sentry/ipc/ipc.h"
#include "sentry/futex.h"

static void mark_dying(struct task *t)
{
	t->dying = true;
	work_queue(&t->step);
}

void process_leave_space(struct process *p)
{
	p->earlier_time = process_cpu_time(p);
	if (!p->space)
		return;
	usage_expect(p, p->space);
	space_kill(take(p->space));
}

void process_kill(struct process *p, int status)
{
	if (p->state != PROCESS_ALIVE || !p->thread_count)
		return;
	p->state = PROCESS_EXITING;
	p->exit_status = status;
	p->stopped = false;
	if (!robust_release_begin(p))
		process_leave_space(p);
	list_for_each(t, &p->threads, struct task, thread_link)
		mark_dying(t);
}

void task_kill(struct task *t, int status)
{
	t->exit_status = status;
	list_for_each(other, &t->process->threads, struct task, thread_link) {
		if (other != t && !other->dying) {
			mark_dying(t);
			return;
		}
	}
	process_kill(t->process, status);
}

int task_exit_status(const struct task *t)
{
	return t->process->state == PROCESS_ALIVE ? t->exit_status : t->process->exit_status;
}

void task_kill_siblings(struct task *t)
{
	list_for_each(other, &t->process->threads, struct task, thread_link) {
		if (other == t)
			continue;
		other->dying = true;
		if (!other->call.in_handler)
			task_exit(other);
	}
}

static bool has_stopped_member(const struct process_group *group)
{
	list_for_each(p, &group->members, struct process, group_link) {
		if (p->stopped)
			return true;
	}
	return false;
}

/* `tie` was a group in the same session, and may have been all that kept `group` from being an
 * orphan. Nobody would be left to continue its stopped members. */
static void hang_up_if_orphaned(struct process_group *group, const struct process_group *tie)
{
	if (group == tie || group->session != tie->session || !group_orphaned(group, NULL) ||
	    !has_stopped_member(group))
		return;
	group_signal(group, SIGHUP);
	group_signal(group, SIGCONT);
}

static struct process *find_reaper(const struct process *p)
{
	struct process *reaper = p->parent;

	while (reaper->parent && !(reaper->is_subreaper && reaper->state == PROCESS_ALIVE))
		reaper = reaper->parent;
	return reaper;
}

static void give_children_away(struct process *p)
{
	struct process *reaper = find_reaper(p);

	list_for_each(child, &p->children, struct process, sibling_link) {
		bool has_news = list_linked(&child->news_link);

		list_remove(&child->sibling_link);
		list_remove(&child->news_link);
		child->parent = reaper;
		child->exit_signal = SIGCHLD;
		list_append(&reaper->children, &child->sibling_link);
		if (child->parent_death_signal)
			signal_pid(child->pid, child->parent_death_signal);
		hang_up_if_orphaned(child->group, p->group);
		if (child->state == PROCESS_ZOMBIE)
			process_announce(child);
		else if (has_news)
			list_append(&reaper->children_with_news, &child->news_link);
	}
}

static void drop_process_state(struct process *p)
{
	process_timers_exit(p);
	sem_undo_all(p);
	signal_queue_clear(&p->signals, ~0ULL);
	signal_actions_put(take(p->actions));
	memory_put(take(p->memory));
	p->state = PROCESS_ZOMBIE;
	p->unreported_stop = 0;
	p->unreported_continue = false;
	wake_up(&p->exit_waiters, POLLIN);
}

static void process_exit(struct process *p)
{
	audit_exit(p);
	if (p->parent->pid == INIT_PID)
		command_exited(p->pid, p->exit_status);
	drop_process_state(p);
	if (p->tty && p->group->session->sid == p->pid)
		tty_session_ended(p->tty);
	p->tty = NULL;
	give_children_away(p);
	hang_up_if_orphaned(p->group, p->parent->group);
	process_announce(p);
}

static void give_up_context(struct task *t)
{
	vfork_withdraw(t);
	if (!t->context)
		return;
	if (t->process->state != PROCESS_ALIVE)
		space_kill(context_space(t->context));
	else if (context_held(t->context))
		order_release_futexes(t->context, t->robust_list.raw, t->tid, t->tid_word.raw);
	context_release(take(t->context));
}

static void task_free(struct task *t)
{
	struct process *p = t->process;

	t->dying = true;
	delegation_recall();
	call_end(t);
	ptrace_note_end(t);
	give_up_context(t);
	fd_table_put(take(t->files));
	fs_context_put(take(t->fs));
	signal_queue_clear(&t->signals, ~0ULL);
	work_cancel(&t->step);
	text_free(&t->call.trace);
	call_filter_put(t->filter);
	io_counts_add(&p->earlier_io, &t->io);

	creds_put(p->last_creds);
	p->last_creds = t->creds;
	memcpy(p->last_name, t->name, sizeof(p->last_name));
	map_remove(&p->pids->tasks, &t->link);
	list_remove(&t->thread_link);
	futex_note_thread_end();
	p->pids->further_threads -= --p->thread_count > 0;
	p->halted_count -= t->halted;
	free(t);
}

void task_exit(struct task *t)
{
	struct process *p = t->process;

	signals_hand_over(t, ~t->blocked);
	task_free(t);
	if (p->thread_count)
		process_note_halt(p);
	else
		process_exit(p);
}

void task_discard(struct task *t)
{
	struct process *p = t->process;

	/* It may have run after all, if its parent's stub has lied. */
	if (t->has_run) {
		process_kill(p, SIGKILL);
		return;
	}
	ptrace_forget(t);
	if (p->thread_count > 1) {
		task_free(t);
		return;
	}
	process_leave_space(p);
	task_free(t);
	drop_process_state(p);
	process_reap(p);
}
