/* sentry/signal.c - sending signals, and their queues and actions. */
#include <string.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "sentry/ptrace/ptrace.h"

/* A bound on RLIMIT_SIGPENDING, which counts for each process here. */
#define QUEUED_MAX 16384
/* In the whole box. Beyond it, only one of each kind of signal is added to a queue. */
#define ALL_QUEUED_MAX bounded(1 << 18, 256)

#define SIGBITS_IGNORED_BY_DEFAULT \
	(SIGBIT(SIGCHLD) | SIGBIT(SIGCONT) | SIGBIT(SIGURG) | SIGBIT(SIGWINCH))
#define SIGBITS_FAULT                                                                           \
	(SIGBIT(SIGSEGV) | SIGBIT(SIGBUS) | SIGBIT(SIGILL) | SIGBIT(SIGTRAP) | SIGBIT(SIGFPE) | \
	 SIGBIT(SIGSYS))

static size_t all_queued;

siginfo_t siginfo_kernel(int signal)
{
	siginfo_t info;

	memset(&info, 0, sizeof(info));
	info.si_signo = signal;
	info.si_code = SI_KERNEL;
	return info;
}

siginfo_t siginfo_user(const struct task *sender, int signal, int code)
{
	siginfo_t info = siginfo_kernel(signal);

	info.si_code = code;
	info.si_pid = sender->process->pid;
	info.si_uid = sender->creds->uid.real;
	return info;
}

enum signal_effect signal_effect(const struct process *p, int signal)
{
	uint64_t handler = p->actions->of[signal].handler;

	if (handler != HANDLER_DEFAULT)
		return handler == HANDLER_IGNORE ? EFFECT_NONE : EFFECT_HANDLER;
	if (SIGBIT(signal) & SIGBITS_IGNORED_BY_DEFAULT)
		return EFFECT_NONE;
	return SIGBIT(signal) & SIGBITS_STOP ? EFFECT_STOP : EFFECT_KILL;
}

static void enqueue(struct signal_queue *queue, struct queued_signal *entry)
{
	int signal = entry->info.si_signo;

	entry->queue = queue;
	list_append(&queue->entries, &entry->link);
	queue->pending |= SIGBIT(signal);
	queue->counts[signal - 1]++;
	queue->length++;
	all_queued++;
}

void signal_withdraw(struct queued_signal *entry)
{
	if (!list_linked(&entry->link))
		return;

	struct signal_queue *queue = take(entry->queue);
	int signal = entry->info.si_signo;

	list_remove(&entry->link);
	queue->length--;
	all_queued--;
	if (!--queue->counts[signal - 1])
		queue->pending &= ~SIGBIT(signal);
}

void signal_queue_clear(struct signal_queue *queue, sigbits which)
{
	if (!(queue->pending & which))
		return;
	list_for_each(entry, &queue->entries, struct queued_signal, link) {
		if (!(SIGBIT(entry->info.si_signo) & which))
			continue;
		signal_withdraw(entry);
		if (!entry->taken)
			free(entry);
	}
}

static void discard_pending(struct process *p, sigbits which)
{
	signal_queue_clear(&p->signals, which);
	list_for_each(t, &p->threads, struct task, thread_link)
		signal_queue_clear(&t->signals, which);
}

/* What happens as a signal is sent, whatever becomes of it. Returns whether it is to be queued. */
static bool prepare(struct process *p, const struct task *t, int signal)
{
	if (signal == SIGKILL)
		ptrace_let_die(p);
	if (p->state != PROCESS_ALIVE || !p->thread_count)
		return false;
	if (signal == SIGKILL) {
		process_kill(p, SIGKILL);
		return false;
	}
	if (SIGBIT(signal) & SIGBITS_STOP)
		discard_pending(p, SIGBIT(SIGCONT));
	if (signal == SIGCONT) {
		discard_pending(p, SIGBITS_STOP);
		process_continue(p);
	}
	/* The action of a blocked signal may change before it is unblocked. A tracer sees all. */
	t = t ?: process_leader(p);
	return (t->blocked & SIGBIT(signal)) || task_tracer(t) ||
	       signal_effect(p, signal) != EFFECT_NONE;
}

static bool would_take(const struct task *t, sigbits signals)
{
	return !t->dying && (signals & (~t->blocked | t->awaited));
}

/* Such a task looks at its signals when it is let go, and not before. */
static bool is_kept(const struct task *t)
{
	return t->state == TASK_SETTLING || t->state == TASK_TRACED ||
	       (t->process->stopped && !t->passed_stop);
}

static struct task *find_taker(const struct process *p, int signal)
{
	list_for_each(t, &p->threads, struct task, thread_link) {
		if (would_take(t, SIGBIT(signal)) && !is_kept(t))
			return t;
	}
	return NULL;
}

static void announce(struct process *p, struct task *t, int signal)
{
	wake_up(&p->signal_waiters, POLLIN);
	t = t ? t : find_taker(p, signal);
	if (!t || !would_take(t, SIGBIT(signal)) || is_kept(t))
		return;
	if (signal_effect(p, signal) == EFFECT_KILL && !(t->blocked & SIGBIT(signal)) &&
	    !task_tracer(t))
		process_kill(p, signal);
	else
		task_alert(t);
}

int signal_send(struct process *p, struct task *t, const siginfo_t *info)
{
	struct signal_queue *queue = t ? &t->signals : &p->signals;
	int signal = info->si_signo;

	if (!prepare(p, t, signal))
		return 0;

	bool pending = queue->pending & SIGBIT(signal);

	if (signal >= SIGNAL_FIRST_REALTIME &&
	    (queue->length >= min(p->limits[RLIMIT_SIGPENDING].rlim_cur, (rlim_t)QUEUED_MAX) ||
	     all_queued >= ALL_QUEUED_MAX)) {
		/* kill(2) must not fail for want of room. */
		if (info->si_code != SI_USER)
			return -EAGAIN;
		if (pending)
			return 0;
	}
	if (signal < SIGNAL_FIRST_REALTIME && pending)
		return 0;

	struct queued_signal *entry = alloc(struct queued_signal);

	entry->info = *info;
	enqueue(queue, entry);
	announce(p, t, signal);
	return 0;
}

bool signal_send_entry(struct process *p, struct task *t, struct queued_signal *entry)
{
	if (!prepare(p, t, entry->info.si_signo))
		return false;
	enqueue(t ? &t->signals : &p->signals, entry);
	announce(p, t, entry->info.si_signo);
	return true;
}

void signal_force(struct task *t, const siginfo_t *info)
{
	if (task_blocks_or_ignores(t, info->si_signo)) {
		t->process->actions->of[info->si_signo].handler = HANDLER_DEFAULT;
		t->blocked &= ~SIGBIT(info->si_signo);
	}
	signal_send(t->process, t, info);
}

bool signal_permitted(const struct task *sender, const struct process *target, int signal)
{
	const struct id_set *own = &sender->creds->uid, *other = &process_creds(target)->uid;

	if (target == sender->process || creds_capable(sender->creds, CAP_KILL))
		return true;
	if (signal == SIGCONT && target->group->session == sender->process->group->session)
		return true;
	return own->effective == other->real || own->effective == other->saved ||
	       own->real == other->real || own->real == other->saved;
}

static int dequeue(struct signal_queue *queue, sigbits wanted, siginfo_t *info)
{
	sigbits ready = queue->pending & wanted;

	if (!ready)
		return 0;

	int signal =
		__builtin_ffsll((long long)(ready & SIGBITS_FAULT ? ready & SIGBITS_FAULT : ready));

	list_for_each(entry, &queue->entries, struct queued_signal, link) {
		if (entry->info.si_signo != signal)
			continue;
		*info = entry->info;
		signal_withdraw(entry);
		if (entry->taken)
			entry->taken(entry, info);
		else
			free(entry);
		break;
	}
	return signal;
}

int signal_take(struct task *t, sigbits wanted, siginfo_t *info)
{
	int signal = dequeue(&t->signals, wanted, info);

	return signal ? signal : dequeue(&t->process->signals, wanted, info);
}

sigbits signals_pending(const struct task *t)
{
	return t->signals.pending | t->process->signals.pending;
}

bool task_signal_pending(const struct task *t)
{
	return (signals_pending(t) & ~t->blocked) || t->trap_due ||
	       (t->process->stopped && !t->passed_stop);
}

void signals_hand_over(struct task *t, sigbits which)
{
	which &= t->process->signals.pending;
	list_for_each(other, &t->process->threads, struct task, thread_link) {
		if (!which)
			break;
		if (other != t && would_take(other, which)) {
			task_alert(other);
			which &= other->blocked & ~other->awaited;
		}
	}
}

void signal_set_mask(struct task *t, sigbits blocked)
{
	sigbits newly = blocked & ~SIGBITS_UNBLOCKABLE & ~t->blocked;

	t->blocked = blocked & ~SIGBITS_UNBLOCKABLE;
	signals_hand_over(t, newly);
}

void signal_set_action(struct process *p, int signal, const struct signal_action *action)
{
	p->actions->of[signal] = *action;
	p->actions->of[signal].mask &= ~SIGBITS_UNBLOCKABLE;
	if (signal_effect(p, signal) == EFFECT_NONE)
		discard_pending(p, SIGBIT(signal));
}

struct signal_actions *signal_actions_copy(const struct signal_actions *actions)
{
	struct signal_actions *copy =
		actions ? alloc_copy(actions, sizeof(*actions)) : alloc(struct signal_actions);

	copy->refs = 1;
	return copy;
}

void signal_actions_put(struct signal_actions *actions)
{
	if (actions && !--actions->refs)
		free(actions);
}

void signal_actions_reset(struct process *p)
{
	struct signal_actions *old = p->actions;

	p->actions = signal_actions_copy(NULL);
	for (int signal = 1; signal <= SIGNAL_MAX; signal++) {
		if (old->of[signal].handler == HANDLER_IGNORE)
			p->actions->of[signal].handler = HANDLER_IGNORE;
	}
	signal_actions_put(old);
}
