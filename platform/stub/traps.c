/* platform/stub/traps.c - what brings a thread into the stub: a trapped call, a rewritten one, a
 * fault or a kick. Each saves the guest's registers in struct thread and ends in resume_guest(). */
#include <asm/errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#include "platform/rewrite/format.h"
#include "platform/stub/stub.h"

#define SYS_SECCOMP_CODE 1
#define ARITHMETIC_FLAGS 0x8d5

enum { OPCODE_JMP = 0xe9, OPCODE_HLT = 0xf4, OPCODE_MOV_EAX = 0xb8, OPCODE_SYSCALL = 0x050f };
enum { SYSCALL_LENGTH = 2, MOV_LENGTH = 5, CMP_LENGTH = 6 };

static bool within(uint64_t address, const char *start, const char *end)
{
	return address >= (uint64_t)start && address < (uint64_t)end;
}

static void forward_call(struct thread *thread)
{
	const struct guest_regs *regs = &thread->regs;
	uint64_t *words = thread->request.words;

	if (serve_delegated(thread) || answer_here(thread) || answer_readlink_here(thread))
		return;
	words[0] = (int64_t)(int32_t)regs->rax;
	words[1] = regs->rdi;
	words[2] = regs->rsi;
	words[3] = regs->rdx;
	words[4] = regs->r10;
	words[5] = regs->r8;
	words[6] = regs->r9;
	ask_sentry(thread, REQUEST_CALL);
}

static bool may_run_on_host(const struct guest_regs *regs)
{
	switch ((int32_t)regs->rax) {
	case __NR_mmap:
		return (regs->r10 & (MAP_ANONYMOUS | MAP_SHARED)) == MAP_ANONYMOUS;
	case __NR_clock_gettime:
		return regs->rdi == CLOCK_THREAD_CPUTIME_ID;
	case __NR_mprotect:
	case __NR_munmap:
	case __NR_mremap:
	case __NR_madvise:
	case __NR_futex:
	case __NR_sched_yield:
	case __NR_restart_syscall:
		return true;
	default:
		return false;
	}
}

/* One of the host's calls is made as guest code, where the filter sorts it as usual. */
void on_lane_call(void)
{
	struct thread *thread = this_thread();

	thread->regs.r11 = thread->regs.rflags;
	if (may_run_on_host(&thread->regs))
		thread->regs.rip -= SYSCALL_LENGTH;
	else
		forward_call(thread);
}

/* Does the `cmp` that a patch has displaced. */
static void step_over_cmp(struct guest_regs *regs, uint64_t operand)
{
	uint64_t flags;

	__asm__("cmp %2, %1; pushfq; pop %0" : "=r"(flags) : "r"(regs->rax), "r"(operand) : "cc");
	regs->rflags = (regs->rflags & ~ARITHMETIC_FLAGS) | (flags & ARITHMETIC_FLAGS);
	regs->rip += CMP_LENGTH;
}

void on_lane_call_cmp(void)
{
	struct thread *thread = this_thread();
	uint64_t operand = thread->regs.r11, after_syscall = thread->regs.rip;

	thread->regs.r11 = thread->regs.rflags;
	if (may_run_on_host(&thread->regs)) {
		thread->operand = operand;
		thread->after_cmp = after_syscall + CMP_LENGTH;
		thread->regs.rip = (uint64_t)bare_syscall;
		return;
	}
	forward_call(thread);
	if (thread->regs.rip == after_syscall && !(thread->slot->reply.flags & REPLY_REGS))
		step_over_cmp(&thread->regs, operand);
}

/* Moves a thread from bare_syscall to the same point of its site, before anyone sees it there. */
static void return_to_site(struct thread *thread)
{
	uint64_t *rip = &thread->regs.rip;

	if (*rip == (uint64_t)bare_syscall)
		*rip = thread->after_cmp - CMP_LENGTH - SYSCALL_LENGTH;
	else if (*rip == (uint64_t)bare_compare)
		*rip = thread->after_cmp - CMP_LENGTH;
	else if (*rip == (uint64_t)bare_return)
		*rip = thread->after_cmp;
}

/* Copies the cell that `address` lies in. Returns where its site's `syscall` ends, or 0. */
static uint64_t read_cell(uint64_t address, struct lane_cell *cell)
{
	address &= -sizeof(*cell);
	if (guarded_copy(cell, (void *)address, sizeof(*cell)) || cell->magic != LANE_CELL_MAGIC)
		return 0;
	return address + offsetof(struct lane_cell, rest) + cell->lea_displacement;
}

/* Whether a patch stands for a `cmp` at `address`. If so, copies its cell. */
static bool is_displaced_cmp(uint64_t address, struct lane_cell *cell)
{
	struct {
		uint8_t hlt, jmp;
		int32_t displacement;
	} __attribute__((packed)) patch;

	return !guarded_copy(&patch, (void *)address, sizeof(patch)) && patch.hlt == OPCODE_HLT &&
	       patch.jmp == OPCODE_JMP &&
	       read_cell(address + sizeof(patch) + patch.displacement, cell) == address;
}

/* From a cell, or from the jump to one that lies inside a displaced `cmp`. */
static void rewind_from_cell(struct guest_regs *regs)
{
	struct lane_cell cell;
	uint64_t after_syscall = read_cell(regs->rip, &cell);

	if (after_syscall)
		regs->rip = after_syscall - SYSCALL_LENGTH -
			    (cell.rest[0] == OPCODE_MOV_EAX ? MOV_LENGTH : 0);
	else if (is_displaced_cmp(regs->rip - 1, &cell))
		regs->rip -= 1 + SYSCALL_LENGTH;
}

/* Whether the fault was on the `hlt` that stands for a displaced `cmp`, which is then done. */
static bool mend_displaced_cmp(struct guest_regs *regs)
{
	struct lane_cell cell;
	int32_t operand;

	if (!is_displaced_cmp(regs->rip, &cell))
		return false;
	__builtin_memcpy(&operand, &cell.rest[3], sizeof(operand));
	step_over_cmp(regs, (int64_t)operand);
	return true;
}

static bool is_syscall_at(uint64_t address)
{
	uint16_t opcode;

	return !guarded_copy(&opcode, (void *)address, sizeof(opcode)) && opcode == OPCODE_SYSCALL;
}

/* If the kick has cut a futex wait on the host short, leaves the thread after that call and
 * returns the number of the call that would take the wait up again. */
static long interrupted_wait(struct thread *thread)
{
	struct guest_regs *regs = &thread->regs;
	int operation = (int)regs->rsi & FUTEX_CMD_MASK;

	if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
		return 0;
	/* The host has rewound one without a timeout, and ended one with a timeout. */
	if (regs->rax == __NR_futex && regs->rcx == regs->rip + SYSCALL_LENGTH &&
	    is_syscall_at(regs->rip)) {
		regs->rip += SYSCALL_LENGTH;
		return __NR_futex;
	}
	if (regs->rax == (uint64_t)-EINTR && regs->r10 && regs->rcx == regs->rip &&
	    regs->rip != thread->eintr_at && is_syscall_at(regs->rip - SYSCALL_LENGTH))
		return __NR_restart_syscall;
	return 0;
}

static void report_interrupt(struct thread *thread, long wait_number)
{
	thread->request.words[0] = wait_number;
	ask_sentry(thread, REQUEST_INTERRUPT);
}

void on_interrupt(void)
{
	return_to_site(this_thread());
	report_interrupt(this_thread(), 0);
}

static void report_fault(struct thread *thread, const siginfo_t *info, const greg_t *saved)
{
	uint64_t *words = thread->request.words;

	words[0] = info->si_signo;
	words[1] = info->si_code;
	words[2] = info->si_code > 0 ? (uint64_t)info->si_addr : 0;
	words[3] = saved[REG_TRAPNO];
	words[4] = saved[REG_ERR];
	ask_sentry(thread, REQUEST_FAULT);
}

/* A kick waits for the test in resume_guest(). */
static void on_signal_in_stub(const siginfo_t *info, ucontext_t *context)
{
	greg_t *saved = context->uc_mcontext.gregs;
	bool resuming = within(saved[REG_RIP], resume_start, resume_end);

	if (info->si_signo == KICK_SIGNAL || info->si_code <= 0) {
		if (resuming)
			saved[REG_RIP] = (greg_t)resume_start;
		else if (within(saved[REG_RIP], sleep_start, sleep_end))
			saved[REG_RIP] = (greg_t)sleep_start;
	} else if (within(saved[REG_RIP], guarded_start, guarded_end)) {
		saved[REG_RIP] = (greg_t)guarded_fault;
	} else if (resuming) {
		/* The guest's own instruction pointer was no address. */
		guarded_xrstor(context->uc_mcontext.fpregs, fpu_features);
		report_fault(this_thread(), info, saved);
		resume_guest();
	} else {
		ask_sentry(this_thread(), REQUEST_BROKEN);
		exit_thread();
	}
}

void on_host_signal(int signal, void *raw_info, void *raw_context)
{
	const siginfo_t *info = raw_info;
	ucontext_t *context = raw_context;
	const greg_t *saved = context->uc_mcontext.gregs;

	/* The host keeps a guest's alignment-check flag, and the stub's accesses are not aligned. */
	if (saved[REG_EFL] & 0x40000)
		__asm__ volatile("pushq $0x202; popfq" ::: "cc");
	if (within(saved[REG_RIP], stub_code_start, stub_code_end)) {
		on_signal_in_stub(info, context);
		return;
	}

	struct thread *thread = this_thread();

	thread->regs = *(const struct guest_regs *)saved;
	guarded_xrstor(context->uc_mcontext.fpregs, fpu_features);
	if (signal == SIGSYS && info->si_code == SYS_SECCOMP_CODE) {
		return_to_site(thread);
		forward_call(thread);
	} else if (signal == KICK_SIGNAL) {
		rewind_from_cell(&thread->regs);

		long wait_number = interrupted_wait(thread);

		return_to_site(thread);
		report_interrupt(thread, wait_number);
	} else if (signal != SIGSEGV || info->si_code != SI_KERNEL ||
		   !mend_displaced_cmp(&thread->regs)) {
		return_to_site(thread);
		report_fault(thread, info, saved);
	}
	resume_guest();
}
