/* sentry/caller.c - base/caller.h's view of a task: its memory, its identity, its job. */
#include <string.h>

#include "sentry/task.h"

static size_t below_end(guest_addr address, size_t length)
{
	return address.raw < GUEST_ADDR_END ? min(length, (size_t)(GUEST_ADDR_END - address.raw))
					    : 0;
}

size_t copy_some_from_guest(struct task *t, void *dst, guest_addr src, size_t len)
{
	return context_copy_in(t->context, dst, src.raw, below_end(src, len));
}

size_t copy_some_to_guest(struct task *t, guest_addr dst, const void *src, size_t len)
{
	return context_copy_out(t->context, dst.raw, src, below_end(dst, len));
}

int copy_from_guest(struct task *t, void *dst, guest_addr src, size_t len)
{
	return copy_some_from_guest(t, dst, src, len) == len ? 0 : -EFAULT;
}

int copy_to_guest(struct task *t, guest_addr dst, const void *src, size_t len)
{
	return copy_some_to_guest(t, dst, src, len) == len ? 0 : -EFAULT;
}

long copy_string_from_guest(struct task *t, char *dst, guest_addr src, size_t size)
{
	for (size_t done = 0; done < size;) {
		guest_addr at = guest_addr_of(src.raw + done);
		size_t piece = context_cheap_bytes(t->context, at.raw);

		piece = min(piece ? piece : PAGE_BYTES - at.raw % PAGE_BYTES, size - done);
		if (copy_from_guest(t, dst + done, at, piece))
			return -EFAULT;

		const char *end = memchr(dst + done, '\0', piece);

		if (end)
			return end - dst;
		done += piece;
	}
	return -ENAMETOOLONG;
}

const struct creds *task_creds(const struct task *t)
{
	return t->creds;
}

pid_t task_pid(const struct task *t)
{
	return t->process->pid;
}

pid_t task_tid(const struct task *t)
{
	return t->tid;
}

pid_t task_pgid(const struct task *t)
{
	return t->process->group->pgid;
}

pid_t task_sid(const struct task *t)
{
	return t->process->group->session->sid;
}

uint64_t task_rlimit(const struct task *t, int resource)
{
	return t->process->limits[resource].rlim_cur;
}

struct fd_table *task_files(const struct task *t)
{
	return t->files;
}

struct fs_context *task_fs(const struct task *t)
{
	return t->fs;
}

struct net_stack *task_net(const struct task *t)
{
	return t->net;
}

void task_raise(struct task *t, int signal)
{
	siginfo_t info = siginfo_user(t, signal, SI_USER);

	signal_send(t->process, t, &info);
}

void signal_pid(pid_t pid, int signal)
{
	struct process *p = process_find(root_pids(), pid);
	siginfo_t info = siginfo_kernel(signal);

	if (p)
		signal_send(p, NULL, &info);
}

void signal_pgid(pid_t pgid, int signal)
{
	struct process_group *group = group_find(root_pids(), pgid);

	if (group)
		group_signal(group, signal);
}

bool task_blocks_or_ignores(const struct task *t, int signal)
{
	return (t->blocked & SIGBIT(signal)) ||
	       t->process->actions->of[signal].handler == HANDLER_IGNORE;
}

pid_t pgid_session(pid_t pgid)
{
	const struct process_group *group = group_find(root_pids(), pgid);

	return group ? group->session->sid : 0;
}

bool pgid_orphaned(pid_t pgid)
{
	const struct process_group *group = group_find(root_pids(), pgid);

	return !group || group_orphaned(group, NULL);
}

struct tty *task_tty(const struct task *t)
{
	return t->process->tty;
}

void task_set_tty(struct task *t, struct tty *tty)
{
	t->process->tty = tty;
}

void task_clear_tty(struct task *t)
{
	t->process->tty = NULL;
}

void session_clear_tty(pid_t sid)
{
	struct session *session =
		map_find(&root_pids()->sessions, hash_number(sid), struct session, link);

	if (!session)
		return;
	list_for_each(group, &session->groups, struct process_group, session_link) {
		list_for_each(p, &group->members, struct process, group_link)
			p->tty = NULL;
	}
}
