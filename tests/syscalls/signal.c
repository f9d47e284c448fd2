/* Signals: actions, masks, queues, restarts, stops and signalfd. */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/harness/test.h"

static volatile sig_atomic_t count;
static siginfo_t seen[8];
static sigset_t mask_in_handler;

static void record(int signal, siginfo_t *info, void *context)
{
	seen[count++ % 8] = *info;
	sigprocmask(SIG_BLOCK, NULL, &mask_in_handler);
}

static sigset_t set_of(int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	return set;
}

static void catch_signal(int signal, int flags)
{
	struct sigaction action = { .sa_sigaction = record,
				    .sa_flags = SA_SIGINFO | flags,
				    .sa_mask = set_of(SIGUSR2) };

	ck_assert_ok(sigaction(signal, &action, NULL));
}

static void change_mask(int how, int signal)
{
	sigset_t set = set_of(signal);

	ck_assert_ok(sigprocmask(how, &set, NULL));
}

static bool is_blocked(int signal)
{
	sigset_t set;

	sigprocmask(SIG_BLOCK, NULL, &set);
	return sigismember(&set, signal);
}

static bool is_pending(int signal)
{
	sigset_t set;

	sigpending(&set);
	return sigismember(&set, signal);
}

static void tick(int flags)
{
	const struct itimerval often = { { 0, 5000 }, { 0, 5000 } };

	catch_signal(SIGALRM, flags);
	ck_assert_ok(setitimer(ITIMER_REAL, &often, NULL));
}

TEST(a_handler_runs_before_kill_returns)
{
	catch_signal(SIGUSR1, 0);
	ck_assert_ok(kill(getpid(), SIGUSR1));
	ck_assert_int_eq(count, 1);
	ck_assert_int_eq(seen[0].si_code, SI_USER);
	ck_assert_int_eq(seen[0].si_pid, getpid());
	ck_assert(sigismember(&mask_in_handler, SIGUSR1) && sigismember(&mask_in_handler, SIGUSR2));
	ck_assert(!is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
}

TEST(nodefer_and_resethand)
{
	catch_signal(SIGUSR1, SA_NODEFER | (int)SA_RESETHAND);
	raise(SIGUSR1);
	ck_assert_int_eq(seen[0].si_code, SI_TKILL);
	ck_assert(!sigismember(&mask_in_handler, SIGUSR1));
	ck_assert(signal(SIGUSR1, SIG_IGN) == SIG_DFL);
}

TEST(the_stubs_own_signals_are_a_guests_too)
{
	static const int signals[] = { SIGSYS, SIGURG, SIGSEGV, SIGTRAP };

	for (int i = 0; i < 4; i++) {
		catch_signal(signals[i], 0);
		change_mask(SIG_BLOCK, signals[i]);
		raise(signals[i]);
		ck_assert_int_eq(count, i);
		change_mask(SIG_UNBLOCK, signals[i]);
		ck_assert_int_eq(seen[i].si_signo, signals[i]);
	}
}

TEST(ordinary_signals_merge_and_realtime_ones_queue)
{
	sigset_t all, none;

	sigfillset(&all);
	catch_signal(SIGUSR1, 0);
	catch_signal(SIGRTMIN, 0);
	sigprocmask(SIG_SETMASK, &all, &none);
	for (int i = 0; i < 3; i++) {
		ck_assert_ok(sigqueue(getpid(), SIGRTMIN, (union sigval){ .sival_int = i }));
		ck_assert_ok(kill(getpid(), SIGUSR1));
	}
	sigprocmask(SIG_SETMASK, &none, NULL);
	ck_assert_int_eq(count, 4);
	/* The frame pushed last runs first. */
	for (int i = 0; i < 3; i++)
		ck_assert_int_eq(seen[i].si_value.sival_int, i);
	ck_assert_int_eq(seen[3].si_signo, SIGUSR1);
}

TEST(ignoring_discards_what_is_pending)
{
	change_mask(SIG_BLOCK, SIGUSR1);
	raise(SIGUSR1);
	ck_assert(is_pending(SIGUSR1));
	signal(SIGUSR1, SIG_IGN);
	ck_assert(!is_pending(SIGUSR1));
	raise(SIGUSR1);
	ck_assert(is_pending(SIGUSR1));
}

TEST(arguments_are_checked)
{
	siginfo_t info = { .si_code = SI_USER };
	sigset_t set = set_of(SIGKILL);
	char action[32] = { 0 };

	ck_assert_errno(syscall(SYS_rt_sigaction, SIGKILL, action, NULL, 8), EINVAL);
	ck_assert_errno(syscall(SYS_rt_sigaction, 65, NULL, action, 8), EINVAL);
	ck_assert_errno(syscall(SYS_rt_sigaction, SIGINT, action, NULL, 4), EINVAL);
	ck_assert_errno(syscall(SYS_rt_sigaction, SIGINT, test_bad_pointer(), NULL, 8), EFAULT);
	ck_assert_errno(syscall(SYS_rt_sigaction, SIGINT, NULL, test_before_bad_pointer(8), 8),
			EFAULT);
	ck_assert_errno(syscall(SYS_rt_sigprocmask, 7, &set, NULL, 8), EINVAL);
	ck_assert_errno(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, "read-only", 8), EFAULT);
	ck_assert_errno(syscall(SYS_rt_sigsuspend, NULL, 8), EFAULT);
	ck_assert_errno(syscall(SYS_rt_sigqueueinfo, getppid(), 0, &info), EPERM);
	ck_assert_errno(sigtimedwait(&set, NULL, &(struct timespec){ 0, -1 }), EINVAL);
	ck_assert_errno(kill(getpid(), -1), EINVAL);
	ck_assert_errno(tgkill(getppid(), gettid(), 0), ESRCH);
	ck_assert_errno(tgkill(0, gettid(), 0), EINVAL);
	change_mask(SIG_BLOCK, SIGKILL);
	ck_assert(!is_blocked(SIGKILL));
}

TEST(a_handler_ends_a_wait)
{
	struct timespec left;
	int ends[2];
	char byte;

	ck_assert_ok(pipe(ends));
	tick(0);
	ck_assert_errno(read(ends[0], &byte, 1), EINTR);
	tick(SA_RESTART);
	ck_assert_errno(pause(), EINTR);
	ck_assert_errno(poll(NULL, 0, -1), EINTR);
	ck_assert_errno(nanosleep(&(struct timespec){ 100, 0 }, &left), EINTR);
	ck_assert(left.tv_sec > 50 && left.tv_sec <= 100);
}

TEST(sa_restart_takes_a_wait_up_again)
{
	int ends[2], status;
	char byte;

	ck_assert_ok(pipe(ends));

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(usleep(40000) || write(ends[1], "x", 1) != 1 || usleep(40000));
	tick(SA_RESTART);
	ck_assert_int_eq(read(ends[0], &byte, 1), 1);
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, 0);
	ck_assert_int_gt(count, 0);
}

TEST(sigsuspend_restores_the_mask)
{
	sigset_t during = set_of(SIGHUP);

	catch_signal(SIGUSR1, 0);
	change_mask(SIG_BLOCK, SIGUSR1);
	raise(SIGUSR1);
	ck_assert_errno(sigsuspend(&during), EINTR);
	ck_assert_int_eq(count, 1);
	ck_assert(sigismember(&mask_in_handler, SIGHUP));
	ck_assert(is_blocked(SIGUSR1) && !is_blocked(SIGHUP));
}

TEST(sigtimedwait_takes_a_blocked_signal)
{
	sigset_t set = set_of(SIGCHLD);
	siginfo_t info;

	change_mask(SIG_BLOCK, SIGCHLD);
	ck_assert_errno(sigtimedwait(&set, &info, &(struct timespec){ 0, 1000000 }), EAGAIN);

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(usleep(10000) + 3);
	ck_assert_int_eq(sigwaitinfo(&set, &info), SIGCHLD);
	ck_assert_int_eq(info.si_pid, child);
	ck_assert_int_eq(info.si_status, 3);
}

TEST(signalfd_reads_blocked_signals)
{
	sigset_t set = set_of(SIGUSR1);
	struct pollfd ready = { ck_assert_ok(signalfd(-1, &set, SFD_NONBLOCK)), POLLIN, 0 };
	struct signalfd_siginfo info[2];

	change_mask(SIG_BLOCK, SIGUSR1);
	ck_assert_errno(read(ready.fd, info, sizeof(info)), EAGAIN);
	ck_assert_errno(read(ready.fd, info, 8), EINVAL);
	ck_assert_errno(signalfd(-1, &set, 1), EINVAL);
	ck_assert_errno(signalfd(STDERR_FILENO, &set, 0), EINVAL);
	if (!ck_assert_ok(fork()))
		_exit(usleep(10000) ||
		      sigqueue(getppid(), SIGUSR1, (union sigval){ .sival_int = 8 }));
	ck_assert_int_eq(poll(&ready, 1, -1), 1);
	ck_assert_int_eq(read(ready.fd, info, sizeof(info)), sizeof(info[0]));
	ck_assert_int_eq(info[0].ssi_signo, SIGUSR1);
	ck_assert_int_eq(info[0].ssi_int, 8);
}

TEST(a_busy_process_stops_and_continues)
{
	pid_t child = ck_assert_ok(fork());
	int status;

	while (!child && !count)
		continue;
	ck_assert_ok(kill(child, SIGSTOP));
	ck_assert_int_eq(waitpid(child, &status, WUNTRACED), child);
	ck_assert(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
	ck_assert_int_eq(waitpid(child, &status, WUNTRACED | WNOHANG), 0);
	ck_assert_ok(kill(child, SIGCONT));
	ck_assert_int_eq(waitpid(child, &status, WCONTINUED), child);
	ck_assert(WIFCONTINUED(status));

	/* A stopped process acts on SIGKILL alone. */
	ck_assert_ok(kill(child, SIGSTOP));
	ck_assert_int_eq(waitpid(child, &status, WUNTRACED), child);
	ck_assert_ok(kill(child, SIGTERM));
	usleep(10000);
	ck_assert_int_eq(waitpid(child, &status, WNOHANG), 0);
	ck_assert_ok(kill(child, SIGCONT));
	ck_assert_killed(child, SIGTERM);
}

TEST(a_stop_does_not_end_a_sleep)
{
	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(usleep(100000) ? 1 : 0);
	usleep(10000);
	kill(child, SIGSTOP);
	ck_assert_ok(waitid(P_PID, child, &(siginfo_t){ 0 }, WSTOPPED | WEXITED | WNOWAIT));
	kill(child, SIGCONT);
	ck_assert_exits(child, 0);
}

TEST(sigcont_and_stop_signals_discard_each_other)
{
	change_mask(SIG_BLOCK, SIGTSTP);
	change_mask(SIG_BLOCK, SIGCONT);
	raise(SIGTSTP);
	raise(SIGCONT);
	ck_assert(!is_pending(SIGTSTP) && is_pending(SIGCONT));
	raise(SIGTSTP);
	ck_assert(is_pending(SIGTSTP) && !is_pending(SIGCONT));
}
