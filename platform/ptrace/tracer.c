/* platform/ptrace/tracer.c - consent to clones, and the kernel's word on what they made.
 *
 * The filter has a clone stop for a tracer, and fail where there is none. So a thread is attached
 * before it sees its order. Its child is born traced, and is let go at its first ring, a stop too,
 * which names it. The parent stays attached, as it is likely to clone again, until it stops for
 * anything else.
 *
 * The host takes ptrace requests only from the thread that attached: here the event loop's, which
 * hears of stops as it does of deaths. The jail lets it set no register but to fail a call, and
 * the guest filter judges a call again after its stop.
 *
 * Host syscalls: eventfd at start; then ptrace, tgkill, write. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "base/alloc.h"
#include "platform/ptrace/options.h"
#include "platform/ptrace/ptrace.h"

struct tracee {
	struct map_link link;
	pid_t tid;
	bool is_process;
	struct context *context; /* NULL until its first ring; may have gone to another since */
};

static struct map tracees;
static struct list withheld;
static struct host_watch summons;

static long trace(int request, pid_t tid, uint64_t address, uint64_t data)
{
	return syscall(SYS_ptrace, (long)request, (long)tid, address, data);
}

static bool is_thread_of(pid_t process, pid_t tid)
{
	return !syscall(SYS_tgkill, process, tid, 0);
}

static struct tracee *tracee_find(pid_t tid)
{
	return map_find(&tracees, hash_number(tid), struct tracee, link);
}

static struct tracee *tracee_add(pid_t tid, bool is_process)
{
	struct tracee *tracee = alloc(struct tracee);

	tracee->tid = tid;
	tracee->is_process = is_process;
	map_insert(&tracees, &tracee->link, hash_number(tid));
	return tracee;
}

static void tracee_forget(struct tracee *tracee)
{
	map_remove(&tracees, &tracee->link);
	free(tracee);
}

int tracer_attach(struct context *context)
{
	pid_t process = context->space->host_pid, tid = context->host_tid;

	/* A thread may have ended unasked, and left its number to a stranger. */
	if (!is_thread_of(process, tid) || trace(PTRACE_SEIZE, tid, 0, TRACER_OPTIONS))
		return -errno;
	tracee_add(tid, tid == process)->context = context;
	return 0;
}

bool tracer_withhold_reply(struct context *parent)
{
	const uint64_t one = 1;

	if (tracee_find(parent->host_tid))
		return false;
	if (list_empty(&withheld) && write(summons.fd, &one, sizeof(one)) < 0)
		return false;
	list_append(&withheld, &parent->withheld_link);
	return true;
}

/* Where attaching fails, so does the clone. */
static void on_summons(struct host_watch *watch, uint32_t events)
{
	list_for_each(parent, &withheld, struct context, withheld_link) {
		tracer_attach(parent);
		context_post_reply(parent);
	}
}

void tracer_prepare(void)
{
	summons = (struct host_watch){ eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), on_summons };
	if (summons.fd < 0 || host_watch_start(&summons, POLLIN))
		die("cannot prepare to trace guests: %s", strerror(errno));
}

static bool is_needed(const struct tracee *tracee)
{
	const struct context *context = tracee->context;

	return !context || (context->space && context->host_tid == tracee->tid && context->child);
}

/* A request fails for a tracee that has been killed. Its end is then still to be heard of. */
static void let_go_on(struct tracee *tracee, int signal)
{
	if (is_needed(tracee))
		trace(PTRACE_CONT, tracee->tid, 0, signal);
	else if (!trace(PTRACE_DETACH, tracee->tid, 0, signal))
		tracee_forget(tracee);
}

static bool take_first_ring(struct tracee *tracee, const struct user_regs_struct *regs)
{
	struct context *context = context_at(regs->rsi);

	/* To waitid, a traced thread looks like a child process. */
	if (tracee->context || (uint32_t)regs->rdi != DOORBELL_FD || !context ||
	    tracee->is_process != (context->space->leader == context) ||
	    !context_identify(context, tracee->tid, regs->rdx))
		return false;
	tracee->context = context;
	context_answer_ring(context);
	return true;
}

/* Skipped, a call gives ENOSYS. */
static void refuse_call(const struct tracee *tracee, bool is_clone)
{
	trace(PTRACE_POKEUSER, tracee->tid, offsetof(struct user_regs_struct, orig_rax), -1);
	if (is_clone)
		trace(PTRACE_POKEUSER, tracee->tid, offsetof(struct user_regs_struct, rax), -EINTR);
}

static void judge_call(struct tracee *tracee)
{
	struct user_regs_struct regs;

	if (trace(PTRACE_GETREGS, tracee->tid, 0, (uint64_t)&regs))
		return;

	bool is_clone = (int)regs.orig_rax == SYS_clone;

	if (is_clone ? !clone_consent(tracee->tid, regs.rdi, regs.rdx)
		     : !take_first_ring(tracee, &regs))
		refuse_call(tracee, is_clone);
	let_go_on(tracee, 0);
}

static void take_stop(struct tracee *tracee, int signal, int event)
{
	if (event == PTRACE_EVENT_SECCOMP)
		judge_call(tracee);
	else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
		trace(PTRACE_LISTEN, tracee->tid, 0, 0); /* stopped from outside, until SIGCONT */
	else if (event)
		trace(PTRACE_CONT, tracee->tid, 0, 0);
	else
		let_go_on(tracee, signal);
}

bool tracer_take_event(const siginfo_t *info)
{
	pid_t tid = info->si_pid;
	struct tracee *tracee = tracee_find(tid);

	if (info->si_code == CLD_TRAPPED) {
		take_stop(tracee ?: tracee_add(tid, is_thread_of(tid, tid)), info->si_status & 0xff,
			  info->si_status >> 8);
		return true;
	}

	bool is_thread = tracee && !tracee->is_process;

	if (tracee)
		tracee_forget(tracee);
	return is_thread;
}
