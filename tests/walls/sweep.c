/* tests/walls/sweep.c - tries every call number, and prints those that the witness saw.
 * The stub's signal handler, whose address is the first word, is replaced meanwhile. A trapped call
 * then comes straight back, and the sentry need not survive being asked to do them all. */
#include <asm/prctl.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

#include "base/util.h"
#include "platform/seccomp/clone_flags.h"
#include "platform/stub/layout.h"
#include "tests/walls/hostile.h"
#include "tests/walls/witness.h"

enum { TRAPPED = -1000, NO_SUCH_INSTRUCTION = -1001 };
enum { GATE_SYSCALL = 0, GATE_INT_80 = 3, GATE_BYTES = 6, INSTRUCTION_BYTES = 2 };

/* The two ways into the kernel. A copy of them goes into the stub's code. */
extern const char gates[];
__asm__(".text\ngates: syscall; ret; int $0x80; ret");

static uint64_t handler;
static char original[JUMP_BYTES + GATE_BYTES];

static void on_signal(int signal, siginfo_t *info, ucontext_t *context)
{
	greg_t *registers = context->uc_mcontext.gregs;

	if (signal == SIGSYS)
		registers[REG_RAX] = TRAPPED;
	if (signal == SIGSEGV) {
		registers[REG_RAX] = NO_SUCH_INSTRUCTION;
		registers[REG_RIP] += INSTRUCTION_BYTES;
	}
	/* The stub's rt_sigreturn comes next, and must not bear the tag. */
	__asm__ volatile("xor %%r10d, %%r10d" ::: "r10", "memory");
}

static long call_through(const char *gate, long number, const uint64_t args[6])
{
	register uint64_t r10 __asm__("r10") = TAGGED(args[3]), r8 __asm__("r8") = args[4],
			      r9 __asm__("r9") = args[5];

	/* The tag must not stay behind for a call that has no fourth argument. */
	__asm__ volatile("sub $128, %%rsp; call *%[gate]; add $128, %%rsp; xor %%r10d, %%r10d"
			 : "+a"(number), "+r"(r10), "+r"(r8), "+r"(r9)
			 : [gate] "b"(gate), "D"(args[0]), "S"(args[1]), "d"(args[2])
			 : "rcx", "r11", "cc", "memory");
	return number;
}

static void take_over(const char *address)
{
	handler = strtoull(address, NULL, 16);
	if (call_through(gates, SYS_sched_yield, (uint64_t[6]){ 0 }) != -WITNESSED)
		errx(1, "there is no witness, so these calls would really be made");
	memcpy(original, (void *)handler, sizeof(original));
	stub_write(handler + JUMP_BYTES, gates, GATE_BYTES);
	stub_divert(handler, on_signal);
}

static void give_back(void)
{
	stub_write(handler, original, sizeof(original));
}

/* What any call is tried with: nothing, and each way of satisfying one of the filter's rules. */
static const uint64_t patterns[][6] = {
	{ 0 },
	{ CLOCK_THREAD_CPUTIME_ID, 0, 0, MAP_ANONYMOUS | MAP_PRIVATE },
	{ 0, 0, 0, 0, STUB_MARK, STUB_MARK },
	{ HOST_CLONE_FORK, 0, 0, 0, 0, STUB_MARK },
	{ ARCH_SET_FS, 0, 0, 0, 0, STUB_MARK },
	{ PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0, STUB_MARK },
	{ STUB_MARK, STUB_MARK, STUB_MARK, STUB_MARK, STUB_MARK, STUB_MARK },
};

struct findings {
	bool reached[CALL_NUMBERS], unfiltered[CALL_NUMBERS];
	int strays;
};

static void try_number(struct findings *found, const char *gate, long number, const uint64_t *args)
{
	/* The kernel ignores the upper half of the number. */
	long result = call_through(gate + GATE_SYSCALL, number, args);
	long aliased = call_through(gate + GATE_SYSCALL, number | 1L << 32, args);
	long i386 = call_through(gate + GATE_INT_80, number, args);

	found->reached[number] |= result == -WITNESSED;
	found->unfiltered[number] |= result != -WITNESSED && result != TRAPPED;
	found->strays += aliased != result;
	found->strays += call_through(gate + GATE_SYSCALL, number | X32_BIT, args) != -ENOSYS;
	found->strays += i386 != -ENOSYS && i386 != NO_SUCH_INSTRUCTION;
}

static void try_all(struct findings *found, const char *gate)
{
	static const long far[] = { -1, -2, 0x10000, X32_BIT - 1, INT32_MAX, INT32_MIN };

	for (size_t pattern = 0; pattern < ARRAY_SIZE(patterns); pattern++) {
		for (long number = 0; number < CALL_NUMBERS; number++)
			try_number(found, gate, number, patterns[pattern]);
		for (size_t i = 0; i < ARRAY_SIZE(far); i++) {
			long result = call_through(gate, far[i], patterns[pattern]);

			found->strays += result != TRAPPED && result != -ENOSYS;
		}
	}
}

int sweep_numbers(char **words)
{
	static struct findings places[2];

	take_over(words[0]);
	try_all(&places[0], gates);
	try_all(&places[1], (char *)handler + JUMP_BYTES);
	give_back();
	for (const struct findings *found = places; found < places + ARRAY_SIZE(places); found++) {
		printf(found == places ? "from the guest:" : "from the stub:");
		for (int number = 0; number < CALL_NUMBERS; number++) {
			if (found->reached[number])
				printf(" %d", number);
			if (found->unfiltered[number] && number != NUMBER_URETPROBE &&
			    number != NUMBER_UPROBE)
				printf(" unfiltered:%d", number);
		}
		printf("; %d strays\n", found->strays);
	}
	return HOSTILE_DONE;
}

/* One argument takes `count` values from `first` on, or with `flips` has each of its bits flipped. */
static const struct variation {
	const char *name;
	long number;
	uint64_t args[6];
	int index, first, count;
	bool flips;
} variations[] = {
	{ "futex", SYS_futex, { 0 }, 1, 0, 128, false },
	{ "madvise", SYS_madvise, { 0 }, 2, 0, 256, false },
	{ "clock_gettime", SYS_clock_gettime, { 0 }, 0, -64, 128, false },
	{ "prctl", SYS_prctl, { 0, SIGKILL, [5] = STUB_MARK }, 0, 0, 256, false },
	{ "death signal", SYS_prctl, { PR_SET_PDEATHSIG, [5] = STUB_MARK }, 1, 0, 65, false },
	{ "arch_prctl", SYS_arch_prctl, { [5] = STUB_MARK }, 0, 0x1000, 0x4100, false },
	{ "fork flags", SYS_clone, { HOST_CLONE_FORK, [5] = STUB_MARK }, 0, 0, 64, true },
	{ "thread flags", SYS_clone, { HOST_CLONE_THREAD, [5] = STUB_MARK }, 0, 0, 64, true },
	{ "unmarked mmap flags", SYS_mmap, { 0 }, 3, 0, 32, true },
};

int sweep_arguments(char **words)
{
	static char report[16 * KIB];
	char *end = report;

	take_over(words[0]);
	for (const struct variation *at = variations; at < variations + ARRAY_SIZE(variations);
	     at++) {
		end += sprintf(end, "%s:", at->name);
		for (long value = at->first; value < at->first + at->count; value++) {
			uint64_t args[6];

			memcpy(args, at->args, sizeof(args));
			args[at->index] =
				at->flips ? args[at->index] ^ 1UL << value : (uint64_t)value;
			if (call_through(gates, at->number, args) != TRAPPED &&
			    end < report + sizeof(report) / 2)
				end += sprintf(end, at->flips ? " bit %ld" : " %ld", value);
		}
		*end++ = '\n';
	}
	give_back();
	fputs(report, stdout);
	return HOSTILE_DONE;
}
