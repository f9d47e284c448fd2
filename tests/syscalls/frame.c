/* Faults, alternate stacks, and the registers that calls and signals must leave alone. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include "tests/harness/test.h"

#define ALT_STACK_BYTES (64 * 1024UL)

static sigjmp_buf escape;
static siginfo_t seen;
static volatile sig_atomic_t count;
static stack_t stack_in_handler;

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };

	ck_assert_ok(sigaction(signal, &action, NULL));
}

static void leave(int signal, siginfo_t *info, void *context)
{
	seen = *info;
	sigaltstack(NULL, &stack_in_handler);
	siglongjmp(escape, 1);
}

#define ck_assert_faults(statement, signal, code)        \
	do {                                             \
		handle(signal, leave, SA_ONSTACK);       \
		seen.si_signo = 0;                       \
		if (!sigsetjmp(escape, 1)) {             \
			statement;                       \
		}                                        \
		ck_assert_int_eq(seen.si_signo, signal); \
		ck_assert_int_eq(seen.si_code, code);    \
	} while (0)

static void use_alt_stack(void)
{
	stack_t stack = { test_alloc(ALT_STACK_BYTES), 0, ALT_STACK_BYTES };

	ck_assert_ok(sigaltstack(&stack, NULL));
}

TEST(faults_say_what_and_where)
{
	int fd = ck_assert_ok(open("empty", O_RDWR | O_CREAT, 0600));
	volatile char *beyond = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);

	ck_assert_faults(__asm__ volatile("movb $1, 8"), SIGSEGV, SEGV_MAPERR);
	ck_assert_ptr_eq(seen.si_addr, (void *)8);
	ck_assert_faults(*beyond = 1, SIGSEGV, SEGV_ACCERR);
	ck_assert_faults(count = (unsigned char)beyond[5], SIGBUS, BUS_ADRERR);
	ck_assert_ptr_eq(seen.si_addr, (char *)beyond + 5);
	ck_assert_faults(__asm__ volatile("ud2"), SIGILL, ILL_ILLOPN);
	ck_assert_faults(__asm__ volatile("int3"), SIGTRAP, SI_KERNEL);
	ck_assert_faults(__asm__ volatile("hlt"), SIGSEGV, SI_KERNEL);
	ck_assert_faults(__asm__ volatile("divl %0" : : "c"(0) : "eax", "edx"), SIGFPE, FPE_INTDIV);
}

TEST(a_blocked_fault_kills)
{
	pid_t child = ck_assert_ok(fork());

	if (!child) {
		sigset_t all;

		handle(SIGILL, leave, 0);
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, NULL);
		__builtin_trap();
	}
	ck_assert_killed(child, SIGILL);
}

static void skip_instruction(int signal, siginfo_t *info, void *raw)
{
	ucontext_t *context = raw;

	context->uc_mcontext.gregs[REG_RIP] += 2;
	context->uc_mcontext.gregs[REG_RAX] = -512; /* not to be taken for a restart */
	context->uc_mcontext.gregs[REG_R11] = context->uc_mcontext.gregs[REG_RCX] + 1;
	context->uc_mcontext.fpregs->_xmm[0].element[0] = 77;
}

TEST(a_handler_can_change_registers)
{
	long rax, r11;
	int xmm0;

	handle(SIGILL, skip_instruction, 0);
	__asm__ volatile("ud2; mov %%r11, %1; movd %%xmm0, %2"
			 : "=a"(rax), "=d"(r11), "=S"(xmm0)
			 : "c"(40L)
			 : "r11", "xmm0");
	ck_assert_int_eq(rax, -512);
	ck_assert_int_eq(r11, 41);
	ck_assert_int_eq(xmm0, 77);
}

static void overflow_stack(void)
{
	__asm__ volatile("1: pushq $0; jmp 1b");
}

TEST(a_stack_overflow_is_caught_on_the_alternate_stack)
{
	use_alt_stack();
	ck_assert_faults(overflow_stack(), SIGSEGV, SEGV_MAPERR);
	ck_assert_int_eq(stack_in_handler.ss_flags, SS_ONSTACK);
}

TEST(a_stack_overflow_without_one_kills)
{
	pid_t child = ck_assert_ok(fork());

	if (!child) {
		handle(SIGSEGV, leave, 0);
		overflow_stack();
	}
	ck_assert_killed(child, SIGSEGV);
}

TEST(sigaltstack_checks_its_arguments)
{
	stack_t stack = { test_alloc(ALT_STACK_BYTES), 0, 100 };

	ck_assert_errno(sigaltstack(&stack, NULL), ENOMEM);
	stack = (stack_t){ stack.ss_sp, 8, ALT_STACK_BYTES };
	ck_assert_errno(sigaltstack(&stack, NULL), EINVAL);
	ck_assert_errno(sigaltstack(test_bad_pointer(), NULL), EFAULT);
	ck_assert_ok(sigaltstack(NULL, &stack));
	ck_assert_int_eq(stack.ss_flags, SS_DISABLE);
}

static void return_nowhere(int signal, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] = INT64_MIN;
}

static void spoil_fpu_state(int signal, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.fpregs = (void *)64;
}

TEST(a_spoilt_frame_kills)
{
	for (int i = 0; i < 3; i++) {
		pid_t child = ck_assert_ok(fork());

		if (!child) {
			if (i == 2)
				__asm__ volatile("xor %%esp, %%esp; syscall"
						 :
						 : "a"(SYS_rt_sigreturn));
			handle(SIGUSR1, i ? spoil_fpu_state : return_nowhere, 0);
			raise(SIGUSR1);
			_exit(0);
		}
		ck_assert_killed(child, SIGSEGV);
	}
}

static void count_signal(int signal, siginfo_t *info, void *context)
{
	__asm__ volatile("pcmpeqb %%xmm7, %%xmm7" : : : "xmm7");
	count++;
}

static void tick_fast(void)
{
	const struct itimerval often = { { 0, 200 }, { 0, 200 } };

	handle(SIGALRM, count_signal, SA_RESTART);
	ck_assert_ok(setitimer(ITIMER_REAL, &often, NULL));
}

/* Returns 0 if a call has kept the carry flag, a vector register, %rdx and the red zone. */
static long call_keeps_state(long value)
{
	long changed;

	__asm__ volatile("sub $128, %%rsp; movq %%rdx, %%xmm7; mov %%rdx, -8(%%rsp); stc;"
			 "mov %2, %%eax; syscall; setnc %%al; movzbl %%al, %%eax;"
			 "movq %%xmm7, %%rcx; xor %%rdx, %%rcx; or %%rcx, %%rax;"
			 "xor -8(%%rsp), %%rdx; or %%rdx, %%rax; add $128, %%rsp"
			 : "=a"(changed), "+d"(value)
			 : "i"(SYS_getppid)
			 : "rcx", "r11", "xmm7", "cc");
	return changed;
}

TEST(calls_keep_state_under_a_rain_of_signals)
{
	int fd = ck_assert_ok(open("/dev/zero", O_RDONLY));
	long wrong = 0;

	tick_fast();
	for (long i = 1; count < 1000; i++) {
		char byte = 1;

		wrong |= call_keeps_state(i);
		wrong |= read(fd, &byte, 1) != 1 || byte || read(-1, &byte, 1) != -1;
	}
	ck_assert_int_eq(wrong, 0);
}

TEST(single_steps_trap_once_each)
{
	handle(SIGTRAP, count_signal, 0);
	__asm__ volatile("sub $128, %%rsp; pushfq; pushfq; orl $0x100, (%%rsp); popfq;"
			 "nop; nop; nop; popfq; add $128, %%rsp"
			 :
			 :
			 : "cc", "memory");
	ck_assert_int_eq(count, 4);
}

TEST(unknown_calls_give_enosys)
{
	ck_assert_errno(syscall(1000), ENOSYS);
	ck_assert_errno(syscall(-1), ENOSYS);
}
