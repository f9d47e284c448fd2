/* Waits through syscall(3), whose site a box rewrites though the host runs the call. */
#include <linux/futex.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include "tests/harness/test.h"

static uint32_t word;
static volatile uintptr_t interrupted_at;

static void note_place(int signal, siginfo_t *info, void *context)
{
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;

	if (regs[REG_RDI] == (greg_t)&word)
		interrupted_at = regs[REG_RIP];
	if (interrupted_at)
		word = 1;
}

static long wait_for_alarm(int flags, const struct timespec *timeout)
{
	struct sigaction action = { .sa_sigaction = note_place, .sa_flags = SA_SIGINFO | flags };
	const struct itimerval often = { { 0, 20000 }, { 0, 20000 } }, never = { 0 };

	interrupted_at = word = 0;
	ck_assert_ok(sigaction(SIGALRM, &action, NULL));
	ck_assert_ok(setitimer(ITIMER_REAL, &often, NULL));

	long result = syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, timeout) ? -errno : 0;

	ck_assert_ok(setitimer(ITIMER_REAL, &never, NULL));
	ck_assert_uint_lt(interrupted_at - (uintptr_t)syscall, 128);
	return result;
}

TEST(a_handler_finds_the_wait_in_the_wrapper)
{
	ck_assert_int_eq(wait_for_alarm(0, NULL), -EINTR);
	ck_assert_int_eq(wait_for_alarm(SA_RESTART, NULL), -EAGAIN);
	ck_assert_int_eq(wait_for_alarm(SA_RESTART, &(struct timespec){ 50, 0 }), -EINTR);
}

TEST(the_wrapper_tells_results_from_errors)
{
	ck_assert_int_eq(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1), 0);
	ck_assert_errno(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 5, NULL), EAGAIN);
	ck_assert_errno(syscall(SYS_munmap, 1, 1), EINVAL);
	ck_assert_int_eq(syscall(SYS_getpid), getpid());
}
