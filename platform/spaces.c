/* platform/spaces.c - the births and deaths of host threads and processes.
 *
 * A stub clones when it is ordered to. What it then says of the child is only a hint: a host pid
 * counts once the kernel has named it as the caller of a ring with the child's cookie. Until
 * then the child keeps its slot, so there are never more host threads than slots.
 *
 * The first stub is the template, which forks empty spaces, one ahead of need.
 *
 * Host syscalls: kill, tgkill, waitid, clock_gettime. */
#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "platform/ops.h"
#include "platform/seccomp/clone_flags.h"

#define CHILD_EVENTS_PER_ROUND 64

static struct map spaces;
static struct context *template, *spare;
static struct list awaiting_template, unborn;
static bool reaped_a_stranger; /* a child whose pid no space had */

static void set_host_pid(struct space *space, pid_t pid)
{
	space->host_pid = pid;
	map_insert(&spaces, &space->link, hash_number(pid));
	platform.client->space_born();
}

static void order_clone(struct context *parent, struct context *child, enum clone_kind kind)
{
	static const uint64_t flags[] = {
		[CLONE_KIND_FORK] = HOST_CLONE_FORK,
		[CLONE_KIND_SHARED] = HOST_CLONE_SHARED,
		[CLONE_KIND_THREAD] = HOST_CLONE_THREAD,
	};

	if (kind == CLONE_KIND_SHARED)
		parent->space->shares_memory = child->space->shares_memory = true;
	parent->child = child;
	parent->child_flags = flags[kind];
	parent->child_cookie = child->cookie;
	list_remove(&child->queue_link);
	list_append(&unborn, &child->queue_link);
	order_add(parent,
		  (struct order){ ORDER_CLONE, { flags[kind], child->number, child->cookie } });
}

struct context *context_clone(struct context *parent, enum clone_kind kind, void *owner)
{
	struct context *child =
		context_allocate(kind == CLONE_KIND_THREAD ? parent->space : NULL, owner);

	if (child)
		order_clone(parent, child, kind);
	return child;
}

/* Lets through the very clone that was ordered, once. Its arguments are registers, which nothing
 * can change meanwhile. For one that a late kick has restarted, the sentry orders another. */
bool clone_consent(pid_t tid, uint64_t flags, uint64_t parent_number)
{
	const struct context *parent = context_at(parent_number);
	struct context *child = parent ? parent->child : NULL;

	if (!child || parent->held || parent->host_tid != tid || !child->space ||
	    child->cookie != parent->child_cookie || child->may_exist ||
	    flags != parent->child_flags)
		return false;
	child->may_exist = true;
	return true;
}

static void lose(struct context *context, int signal)
{
	if (context == spare) {
		spare = NULL;
		context_release(context);
	} else if (!context->released) {
		platform.client->lost(context->owner, signal);
	}
}

static bool is_new_child_process(pid_t pid)
{
	siginfo_t info;

	return !map_find(&spaces, hash_number(pid), struct space, link) &&
	       !waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT);
}

static struct context *find_vanished(void)
{
	list_for_each(context, &unborn, struct context, queue_link) {
		if (context->space->leader == context && context->reported_pid > 0 &&
		    !is_new_child_process(context->reported_pid))
			return context;
	}
	return NULL;
}

/* A child that was reaped before its parent's report will never be heard of. A guest can feign
 * that with a wrong pid, so the slot stays in doubt. */
static void give_up_vanished(struct work *work)
{
	for (struct context *child; (child = find_vanished());) {
		child->reported_pid = -1;
		if (child->released)
			context_doubt(child);
		else
			lose(child, SIGKILL);
	}
}

void clone_settle(struct context *parent, long result)
{
	static struct work search = { .run = give_up_vanished };
	struct context *child = take(parent->child);

	/* It may have come and gone, and the context be another's by now. */
	if (!child->space || child->cookie != parent->child_cookie)
		return;
	child->reported_pid = result > 0 ? (pid_t)result : -1;
	if (child->released && !child->may_exist)
		context_free(child);
	else if (child->released && child->reported_pid < 0)
		context_doubt(child);
	else if (reaped_a_stranger)
		work_queue(&search);
}

/* The parent's order has failed or will never be reported on, and no owner will hear of that. */
static void clone_abandon(struct context *parent)
{
	struct context *child = parent->child;

	if (!child)
		return;

	bool in_doubt = child->space && child->cookie == parent->child_cookie && !child->released;

	clone_settle(parent, -1);
	if (in_doubt)
		lose(child, SIGKILL);
}

static void keep_template_busy(void)
{
	struct context *next = list_first(&awaiting_template, struct context, queue_link);

	if (!next || !template->held)
		return;
	order_clone(template, next, CLONE_KIND_FORK);
	context_run_orders(template);
}

static struct context *order_empty_space(void)
{
	struct context *context = context_allocate(NULL, NULL);

	if (context) {
		list_append(&awaiting_template, &context->queue_link);
		keep_template_busy();
	}
	return context;
}

struct context *context_new(void *owner)
{
	static bool any_before;
	struct context *context = spare ? take(spare) : order_empty_space();

	if (context)
		context->owner = owner;
	/* Many a box runs one program and no more. */
	if (any_before)
		spare = order_empty_space();
	any_before = true;
	return context;
}

bool spare_awaits_consent(void)
{
	return spare && spare->cookie && !spare->may_exist;
}

bool is_template(const struct context *context)
{
	return context == template;
}

/* Being stopped or frozen has cut the template's clone short. Its child may have an owner and
 * orders already, so it is tried again, and a stand-in bears the doubt about the first try. */
static bool fork_again(void)
{
	struct context *child = template->child, *stand_in;

	if (!child || !child->space || child->cookie != template->child_cookie ||
	    !(stand_in = context_allocate(NULL, NULL)))
		return false;
	stand_in->released = true;
	context_doubt(stand_in);
	template->child = NULL;
	child->may_exist = false;
	list_remove(&child->queue_link);
	list_prepend(&awaiting_template, &child->queue_link);
	return true;
}

void template_reported(long result)
{
	static bool any_before;

	if (result < 0 && !any_before)
		die("cannot start a thread for guests: %s", strerror((int)-result));
	any_before = true;
	if (result < 0 && !(result == -EINTR && fork_again()))
		clone_abandon(template);
	else if (template->child)
		clone_settle(template, result);
	keep_template_busy();
}

void template_started(pid_t first_stub)
{
	template->host_tid = first_stub;
	set_host_pid(template->space, first_stub);
	spare = order_empty_space();
}

struct context *template_prepare(void)
{
	template = context_allocate(NULL, NULL);
	template->cookie = 0;
	order_wipe(template);
	return template;
}

bool context_identify(struct context *context, pid_t tid, uint64_t cookie)
{
	struct space *space = context->space;

	if (!context->cookie)
		return tid == context->host_tid;
	if (cookie != context->cookie || !context->may_exist)
		return false;
	if (space->leader == context) {
		if (!is_new_child_process(tid))
			return false;
		set_host_pid(space, tid);
		if (space->killed)
			kill(tid, SIGKILL);
	} else if (!space->host_pid || syscall(SYS_tgkill, space->host_pid, tid, 0)) {
		return false;
	}
	context->host_tid = tid;
	context->cookie = 0;
	list_remove(&context->queue_link);
	if (context->released && space->leader != context)
		context_free_later(context);
	return true;
}

void context_release(struct context *context)
{
	struct space *space = context->space;
	bool never_born = context->cookie && !context->may_exist && context->reported_pid;

	context->released = true;
	if (space->dead || never_born) {
		context_free(context);
	} else if (context->cookie && context->reported_pid < 0) {
		if (space->leader == context)
			space_kill(space);
		context_doubt(context);
	} else if (space->killed || !context->held) {
		space_kill(space);
	} else if (space->leader == context) {
		/* It reports and gets no reply: the host would not copy to a dead leader's pid. */
		context_run_orders(context);
	} else {
		order_add(context, (struct order){ .op = ORDER_EXIT });
		context_resume(context);
		if (!context->cookie)
			context_free_later(context);
	}
}

static void space_died(struct space *space, int signal)
{
	if (space == template->space)
		die("the box's first stub was ended from outside, by signal %d", signal);
	if (space->host_pid)
		map_remove(&spaces, &space->link);
	space->host_pid = 0;
	space->dead = space->killed = true;
	/* From the last to the first, since a thread's unborn child comes after it. */
	for (struct context *context = list_last(&space->contexts, struct context, space_link),
			    *before;
	     context; context = before) {
		before = list_object(&space->contexts, context->space_link.prev,
				     offsetof(struct context, space_link));
		clone_abandon(context);
		if (context->released)
			context_free(context);
		else
			lose(context, signal);
	}
}

static struct space *space_of(pid_t pid)
{
	struct space *space = map_find(&spaces, hash_number(pid), struct space, link);

	if (space)
		return space;
	list_for_each(context, &unborn, struct context, queue_link) {
		if (context->reported_pid == pid && context->space->leader == context)
			return context->space;
	}
	return NULL;
}

/* False if there is none. */
static bool take_child_event(void)
{
	siginfo_t info = { 0 };
	struct rusage usage;

	if (syscall(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOHANG, &usage) || !info.si_pid)
		return false;
	if (platform_ops->take_child_event && platform_ops->take_child_event(&info))
		return true;

	struct space *space = space_of(info.si_pid);

	if (!space) {
		reaped_a_stranger = true;
		return true;
	}
	if (space->end_listener)
		platform.client->space_ended(take(space->end_listener), &usage);
	space_died(space, info.si_code == CLD_EXITED ? SIGKILL : info.si_status);
	return true;
}

static void reap_more(struct timer *timer)
{
	spaces_reap();
}

/* Traced guests can stop over and over, and must not hold the event loop with that. */
void spaces_reap(void)
{
	static struct timer later = { .fire = reap_more };

	for (int i = 0; i < CHILD_EVENTS_PER_ROUND; i++) {
		if (!take_child_event())
			return;
	}
	timer_start(&later, monotonic_now());
}

size_t spaces_on_host(void)
{
	return spaces.count;
}

void space_kill(struct space *space)
{
	if (!space->killed && space->host_pid)
		kill(space->host_pid, SIGKILL);
	space->killed = true;
}

bool space_tell_end(struct space *space, void *listener)
{
	if (space->host_pid)
		space->end_listener = listener;
	return space->host_pid;
}

void platform_stop(void)
{
	map_for_each(space, &spaces, struct space, link)
		space_kill(space);
}

struct space *context_space(const struct context *context)
{
	return context->space;
}

bool context_lost(const struct context *context)
{
	return context->space->killed;
}

bool context_alone(const struct context *context)
{
	const struct space *space = context->space;

	return !space->shares_memory && !space->killed && space->leader == context &&
	       space->contexts.next == space->contexts.prev;
}

pid_t space_host_pid(const struct space *space)
{
	return space->host_pid;
}

enum cpu_clock { CPU_CLOCK_TICKS, CPU_CLOCK_USER_TICKS, CPU_CLOCK_EXACT };

static nanos read_cpu_clock(pid_t pid, enum cpu_clock kind)
{
	return clock_now((clockid_t)(~(unsigned)pid << 3 | kind));
}

/* The total is exact, and split by where the host's ticks fell, as getrusage does. */
struct cpu_time space_cpu_time(const struct space *space)
{
	if (!space->host_pid)
		return (struct cpu_time){ 0 };

	nanos total = read_cpu_clock(space->host_pid, CPU_CLOCK_EXACT);
	nanos user_ticks = read_cpu_clock(space->host_pid, CPU_CLOCK_USER_TICKS);
	nanos ticks = read_cpu_clock(space->host_pid, CPU_CLOCK_TICKS);
	nanos user = ticks > user_ticks ? (nanos)((__int128)total * user_ticks / ticks) : total;

	return (struct cpu_time){ user, total - user };
}
