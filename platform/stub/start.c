/* platform/stub/start.c - how the first stub walls itself in, and how every thread begins.
 * The first stub never runs a guest: it is the template that empty address spaces are forked from. */
#include <elf.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <asm/prctl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "platform/rewrite/format.h"
#include "platform/seccomp/clone_flags.h"
#include "platform/seccomp/filters.h"
#include "platform/stub/stub.h"

#define SA_RESTORER 0x04000000

_Static_assert(offsetof(struct thread, lane_entry) == LANE_ENTRY_OFFSET, "cells jump there");
_Static_assert(offsetof(struct thread, lane_entry_cmp) == LANE_ENTRY_CMP_OFFSET, "and there");

struct stub_facts facts;
bool on_ptrace;

/* The sentry takes the exit status for the errno. */
static long must(long result)
{
	if (result < 0)
		host_call(__NR_exit, -result, 0, 0, 0);
	return result;
}

static void map_own_memory(void)
{
	uint64_t areas = STUB_IMAGE - STUB_START;

	if ((uint64_t)lone_syscall != STUB_LONE_SYSCALL)
		must(-1);
	must(host_mmap(STUB_START, areas, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_NORESERVE, -1, 0));
	host_call(__NR_madvise, STUB_START, areas, MADV_NOHUGEPAGE, 0);
	/* A child starts on an area of its own, so fork need not copy or protect these. */
	must(host_call(__NR_madvise, STUB_START, areas, MADV_WIPEONFORK, 0));
	must(host_mmap(STUB_SLOTS, STUB_END - STUB_SLOTS, PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_FIXED_NOREPLACE, STUB_SLOTS_FD, 0));
}

static bool is_mapped(uint64_t page)
{
	return !host_call(__NR_madvise, page, PAGE_BYTES, MADV_NORMAL, 0);
}

static void gather_facts(const uint64_t *stack)
{
	const uint64_t *at = stack + stack[0] + 2;

	while (*at++)
		continue;
	for (; at[0] != AT_NULL; at += 2) {
		if (at[0] == AT_SYSINFO_EHDR)
			facts.vdso = at[1];
	}
	facts.stack_top = page_down((uint64_t)stack);

	/* The vDSO's data pages lie next to it, in a number that only the kernel knows. */
	facts.vdso_start = facts.vdso_end = facts.vdso;
	while (facts.vdso && is_mapped(facts.vdso_start - PAGE_BYTES))
		facts.vdso_start -= PAGE_BYTES;
	while (facts.vdso && is_mapped(facts.vdso_end))
		facts.vdso_end += PAGE_BYTES;

	facts.mmap_top =
		must(host_mmap(0, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	fpu_init();
}

static void catch_signals(void)
{
	static const int caught[] = {
		SIGSYS, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, KICK_SIGNAL
	};
	/* Nothing is ever blocked, so a handler may leave without rt_sigreturn. */
	const uint64_t action[4] = {
		(uint64_t)on_host_signal,
		SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART | SA_RESTORER,
		(uint64_t)signal_return,
	};
	const uint64_t none = 0;

	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		must(host_call(__NR_rt_sigaction, caught[i], (uint64_t)action, 0, sizeof(none)));
	must(host_call(__NR_rt_sigprocmask, SIG_SETMASK, (uint64_t)&none, 0, sizeof(none)));
}

static long install_filter(const struct sock_filter *code, unsigned short length, unsigned flags)
{
	const struct sock_fprog program = { length, (struct sock_filter *)code };

	return must(host_call(__NR_seccomp, SECCOMP_SET_MODE_FILTER, flags, (uint64_t)&program, 0));
}

static int get_listener(void)
{
	if (host_call(__NR_fcntl, STUB_LISTENER_FD, F_GETFD, 0, 0) >= 0)
		return STUB_LISTENER_FD;
	return (int)install_filter(notify_filter, ARRAY_SIZE(notify_filter),
				   SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

static void start_lender(void)
{
	if (must(host_call(__NR_clone, HOST_CLONE_FORK, 0, 0, 0)))
		return;

	long pid = host_call(__NR_getpid, 0, 0, 0, 0);

	must(host_call(__NR_munmap, STUB_SLOTS, STUB_END - STUB_SLOTS, 0, 0));
	install_filter(lender_filter, ARRAY_SIZE(lender_filter), 0);
	lender_serve((int32_t)pid);
}

/* The sentry leaves no others open. Linux 5.9 and later can make sure of it. */
static void close_descriptors(void)
{
	if (host_call(__NR_close_range, 0, LENDER_FD - 1, 0, 0)) {
		for (int fd = 0; fd <= STUB_LISTENER_FD; fd++)
			host_call(__NR_close, fd, 0, 0, 0);
	}
	host_call(__NR_close_range, LENDER_FD + 1, ~0U, 0, 0);
	if (!on_ptrace)
		must(host_call(__NR_close, LENDER_FD, 0, 0, 0));
}

/* The guest filter comes last, and so needs no room for sockets, or for execve. The one that brings
 * clones to the sentry is a filter apart. */
static void raise_wall(void)
{
	/* This also grows the table, which would stall once that is shared. */
	must(host_call(__NR_dup2, STUB_SOCKET_FD, LENDER_FD, 0, 0));
	/* If the sentry has died already, sending fails. */
	must(host_call(__NR_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0));
	must(send_packet(LENDER_FD, &facts, sizeof(facts), on_ptrace ? -1 : get_listener()));
	close_descriptors();
	if (on_ptrace) {
		start_lender();
		install_filter(trace_filter, ARRAY_SIZE(trace_filter), 0);
	}
	install_filter(guest_filter, ARRAY_SIZE(guest_filter), 0);
}

void stub_main(uint64_t *stack)
{
	on_ptrace = stack[0] > 1;
	map_own_memory();
	gather_facts(stack);
	catch_signals();
	raise_wall();
	enter_thread(thread_at(0), 0, 0);
}

void thread_main(uint64_t number, uint64_t cookie)
{
	struct thread *thread = thread_at(number);
	const stack_t stack = { .ss_sp = (char *)(thread + 1) - THREAD_BYTES,
				.ss_size = THREAD_BYTES - sizeof(*thread) };

	thread->lane_entry = lane_entry;
	thread->lane_entry_cmp = lane_entry_cmp;
	thread->self = thread;
	thread->slot = (struct slot *)(STUB_SLOTS + number * SLOT_BYTES);
	thread->number = number;
	thread->count = thread->slot->request.count;
	thread->read_reach = 0;
	thread->eintr_at = 0;
	thread->posted = __builtin_ia32_rdtsc();
	thread->answers = NULL;
	thread->delegated = false;
	thread->folders.count = 0;
	must(host_call(__NR_arch_prctl, ARCH_SET_GS, (uint64_t)thread, 0, 0));
	must(host_call(__NR_sigaltstack, (uint64_t)&stack, 0, 0, 0));
	/* If the sentry has died already, the doorbell ends this thread. */
	must(host_call(__NR_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0));
	if (cookie)
		ring_doorbell(thread, cookie);
	follow_replies(thread);
	resume_guest();
}
