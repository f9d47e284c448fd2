/* Choosing a platform, falling back on hosts that lack something, and what is particular to the
 * ptrace platform. All other suites run on both. */
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "platform/ptrace/options.h"
#include "platform/seccomp/clone_flags.h"
#include "platform/seccomp/filters.h"
#include "platform/stub/slot.h"
#include "tests/harness/shell.h"

/* The sanitizers' leak check needs ptrace itself. */
#define WITHOUT	  "ASAN_OPTIONS=detect_leaks=0 test-without "
#define ON_PTRACE "turret run --rm --platform ptrace "

/* Forks, executes, starts threads, maps a file of the box's own, and takes a signal. */
#define JOB                                                                            \
	"sh -c 'cp /bin/echo /tmp; trap \"seq 300000 | sort -n --parallel 2 -S 50M | " \
	"tail -1 | xargs /tmp/echo\" USR1; kill -USR1 $$; cat'"
#define JOB_OUTPUT "300000\n"

/* Runs `command` until it has printed a line and reads its input. Gives that line and what `look`
 * prints, for which $sentry and $children are set, and the input is descriptor 3. */
static char *while_running(const char *command, const char *look)
{
	return shell_ok("rm -f ../in ../out; mkfifo ../in ../out; %s <../in >../out 2>../err &"
			"exec 3>../in 4<../out; head -1 <&4; sentry=$(pgrep -P $! turret-sentry) &&"
			"children=$(pgrep -P $sentry) && { %s; }; exec 3>&-; cat <&4; wait $!;"
			"echo $?; cat ../err",
			command, look);
}

/* The template is traced from the start. */
static void assert_runs_on(const char *platform, const char *command)
{
	const char *output =
		while_running(test_format("%s " JOB, command),
			      "for pid in $children; do cat /proc/$pid/status; done 2>/dev/null |"
			      "grep -q \"^TracerPid:.$sentry\" && echo ptrace || echo seccomp");

	ck_assert_msg(!strcmp(output, test_format(JOB_OUTPUT "%s\n0\n", platform)), "%s gave %s",
		      command, output);
}

static void compile(const char *body)
{
	test_write_file("guest.c", test_format("#define _GNU_SOURCE\n#include <errno.h>\n"
					       "#include <fcntl.h>\n#include <pthread.h>\n"
					       "#include <signal.h>\n#include <stdio.h>\n"
					       "#include <stdlib.h>\n#include <string.h>\n"
					       "#include <sys/mman.h>\n#include <sys/syscall.h>\n"
					       "#include <sys/wait.h>\n#include <time.h>\n"
					       "#include <unistd.h>\n"
					       "static void *nothing(void *x) { return x; }\n"
					       "static int spin(void *x) { for (;;); }\n"
					       "int main(int argc, char **argv) { %s }\n",
					       body));
	shell_ok("cc -o guest guest.c");
}

TEST(the_flag_outranks_the_variable)
{
	assert_runs_on("seccomp", "TURRET_PLATFORM= turret run --rm");
	assert_runs_on("ptrace", "TURRET_PLATFORM=ptrace turret run --rm");
	assert_runs_on("seccomp", "TURRET_PLATFORM=ptrace turret run --rm --platform auto");
	assert_runs_on("ptrace", "TURRET_PLATFORM=kvm turret run --rm --platform ptrace");
}

TEST(an_unknown_platform_is_named)
{
	ck_assert_contains(shell_fails(125, "turret run --platform kvm true"),
			   "--platform takes seccomp, ptrace or auto, not 'kvm'");
	ck_assert_contains(shell_fails(125, "TURRET_PLATFORM=kvm turret run true"),
			   "TURRET_PLATFORM takes seccomp, ptrace or auto, not 'kvm'");
}

static void assert_picks(const char *platform, const char *lacking)
{
	assert_runs_on(platform,
		       test_format(WITHOUT "%s turret run --rm --platform auto", lacking));
}

TEST(without_a_listener_turret_falls_back)
{
	assert_picks("ptrace", "notification");
	assert_picks("ptrace", "listener");
	assert_picks("ptrace", "addfd");
	assert_picks("ptrace", "addfd,close_range"); /* both came with Linux 5.9 */
}

TEST(the_seccomp_platform_needs_nothing_newer)
{
	assert_picks("seccomp", "wait-killable");
	assert_picks("seccomp", "sync-wake-up");
	assert_picks("seccomp", "ptrace");
}

TEST(a_platform_that_cannot_work_says_why)
{
	static const char *const cases[][3] = {
		{ "notification", "seccomp", "no seccomp user notification" },
		{ "listener", "seccomp",
		  "holds the seccomp listener already; try --platform ptrace" },
		{ "addfd", "seccomp", "Linux 5.9" },
		{ "ptrace", "ptrace", "cannot use the ptrace platform: the host refuses ptrace" },
		{ "listener,ptrace", "auto", "listener already, and the host refuses ptrace" },
		{ "process-vm", "seccomp", "the host refuses process_vm_readv" },
		{ "process-vm", "ptrace", "the host refuses process_vm_readv" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		ck_assert_contains(shell_fails(125, WITHOUT "%s turret run --platform %s true",
					       cases[i][0], cases[i][1]),
				   cases[i][2]);
}

/* The one fails before the stub has sent its facts, and the other after. */
TEST(a_stub_that_cannot_start_hangs_nothing)
{
	for (int i = 0; i < 4; i++)
		ck_assert_contains(shell_fails(125, "test-without %s turret run --platform %s true",
					       i & 1 ? "wipe-on-fork" : "set-gs",
					       i & 2 ? "seccomp" : "ptrace"),
				   "the first stub cannot start");
}

TEST(guests_inherit_no_descriptor_on_an_old_kernel)
{
	ck_assert_str_eq(
		while_running("test-without close_range " ON_PTRACE "sh -c 'echo; cat'",
			      "set -- $children; stat -L -c %F /proc/$1/fd/* | sort -u;"
			      "ls -l /proc/$1/fd | grep -c -e socket: -e turret-slots -e /state/"),
		"\nregular file\nsocket\n1\n0\n");
}

/* Or each of its calls that traps would stop too. */
TEST(a_guest_is_traced_only_around_a_clone)
{
	ck_assert_str_eq(while_running(ON_PTRACE "--lane off sh -c '(:); echo; read x; exit 0'",
				       "for pid in $children; do grep -qs libc /proc/$pid/maps &&"
				       "grep ^TracerPid /proc/$pid/status; done"),
			 "\nTracerPid:\t0\n0\n");
}

/* The marked call is the first that stops after a fork, and so finds the guest still traced. */
TEST(a_clone_that_was_not_ordered_is_refused_traced_or_not)
{
	compile(test_format(
		"for (int i = 0; i < 50; i++) {"
		"  if (!syscall(SYS_fork)) _exit(0);"
		"  for (int try = 0; try < 2; try++)"
		"    if (syscall(SYS_clone, %#x, 0, i %% 4, 0, 0, %#lx) != -1) return 1;"
		"  wait(NULL);"
		"}"
		"return 42;",
		HOST_CLONE_FORK, STUB_MARK));
	shell_fails(42, ON_PTRACE "./guest");
}

TEST(the_lenders_socket_is_out_of_a_guests_reach)
{
	compile(test_format("int fd = %d; long mark = %#lx;"
			    "if (syscall(SYS_recvmsg, fd, 0, 0, 0, 0, mark) != -1) return 1;"
			    "printf(\"%%d \", errno);"
			    "if (!syscall(SYS_fork)) _exit(0);"
			    "for (int i = 0; i < 2; i++)"
			    "  printf(\"%%ld \", syscall(SYS_close, fd, 0, 0, 0, 0, mark));"
			    "fflush(stdout); return system(\"cp /bin/echo /tmp; /tmp/echo lent\");",
			    LENDER_FD, STUB_MARK));
	ck_assert_output(test_format("%d -1 -1 lent\n", EBADF), ON_PTRACE "./guest");
}

TEST(the_lenders_death_ends_the_box)
{
	/* Stopped, it has a loan waiting when it dies. */
	const char *output = while_running(
		ON_PTRACE "sh -c 'echo; read x; /bin/date; sleep 100'",
		"lender=$(for pid in $children; do grep -qs slots /proc/$pid/maps || echo $pid; done |"
		"head -1); kill -STOP $lender; echo >&3; sleep 0.05; kill -KILL $lender");

	ck_assert_contains(output, "125\nturret: the process that lends files to guests was ended");
}

/* More files than the guests' table holds, both those that stay lent and those that do not. */
TEST(every_loan_is_of_the_right_file)
{
	int files = STUB_FD_LIMIT + 100;

	for (int i = 0; i < files; i++)
		test_write_file(test_format("%d", i), test_format("%d", i));
	compile(test_format(
		"int status, child = fork(), other = fork();"
		"for (int i = 0; i < %d; i++) {"
		"  char name[16]; sprintf(name, \"%%d\", (i + 200 * !child + 7 * !other) %% %d);"
		"  int own = i %% 3 == 0, fd = own ? memfd_create(name, 0) : open(name, O_RDONLY);"
		"  if (own) dprintf(fd, \"%%s\", name);"
		"  char *text = mmap(NULL, 16, PROT_READ, MAP_PRIVATE, fd, 0);"
		"  if (text == MAP_FAILED || strcmp(text, name)) return 1;"
		"  munmap(text, 16); close(fd);"
		"}"
		"while (wait(&status) > 0) if (status) return 1;",
		2 * files, files));
	shell_ok("turret run --rm ./guest");
}

TEST(clones_go_on_under_a_hail_of_signals)
{
	compile(test_format(
		"signal(SIGALRM, (void *)nothing); ualarm(150, 150);"
		"for (int i = 0; i < %d; i++) {"
		"  pthread_t thread; int status, child = fork();"
		"  if (!child) _exit(7);"
		"  if (waitpid(child, &status, 0) != child || status != 7 << 8) return 1;"
		"  if (pthread_create(&thread, NULL, nothing, NULL) || pthread_join(thread, NULL))"
		"    return 2;"
		"}",
		test_is_full() ? 3000 : 200));
	shell_ok("turret run --rm ./guest");
}

/* The first thread is still traced when the box is told to stand still, and takes that signal. */
TEST(a_traced_thread_does_not_keep_the_others_from_stopping)
{
	compile(test_format(
		"static char stack[65536]; struct timespec start, now;"
		"clock_gettime(CLOCK_MONOTONIC, &start);"
		"if (clone(spin, stack + sizeof(stack), %#x, NULL) < 0) return 1;"
		"do clock_gettime(CLOCK_MONOTONIC, &now);"
		"while ((now.tv_sec - start.tv_sec) * 1e9 + now.tv_nsec - start.tv_nsec < 3e8);"
		"return 42;",
		HOST_CLONE_THREAD));
	shell_fails(42, ON_PTRACE "--cpus 0.2 ./guest");
}

TEST(a_guest_that_rings_every_doorbell_harms_no_sentry)
{
	const size_t bits = offsetof(struct box_words, doorbell.groups);

	compile(test_format("for (int i = 0; i < 20; i++) {"
			    "  memset((void *)%#lx, 0xff, %zu);"
			    "  if (getppid() < 0 || (i %% 4 == 0 && system(\"true\"))) return 1;"
			    "}"
			    "return 42;",
			    STUB_SLOTS + sizeof(struct slot) + bits,
			    sizeof(struct doorbell) - offsetof(struct doorbell, groups)));
	shell_fails(42, ON_PTRACE "--lane off ./guest");
}

static bool is_refused(long request, pid_t tracee, uint64_t address, uint64_t data)
{
	return syscall(SYS_ptrace, request, (long)tracee, address, data) < 0 && errno == ENOSYS;
}

/* Gives 0, or the number of the step that went wrong. */
static int trace_under_the_filter(pid_t tracee)
{
	const struct sock_fprog program = { ARRAY_SIZE(tracing_sentry_filter),
					    (struct sock_filter *)tracing_sentry_filter };
	const size_t number = offsetof(struct user_regs_struct, orig_rax);
	const size_t result = offsetof(struct user_regs_struct, rax);

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program))
		return 1;
	if (!is_refused(PTRACE_SEIZE, tracee, 0, TRACER_OPTIONS | PTRACE_O_SUSPEND_SECCOMP) ||
	    syscall(SYS_ptrace, (long)PTRACE_SEIZE, (long)tracee, 0L, (long)TRACER_OPTIONS))
		return 2;
	for (long i = 0; i < 128; i++) {
		long request = i < 64 ? i : PTRACE_SETOPTIONS + i - 64;
		bool allowed = request == PTRACE_GETREGS || request == PTRACE_CONT ||
			       request == PTRACE_DETACH || request == PTRACE_LISTEN;

		if (is_refused(request, tracee, 0, 0) == allowed)
			return 3;
	}
	for (size_t at = 0; at < sizeof(struct user); at += sizeof(long)) {
		if (!is_refused(PTRACE_POKEUSER, tracee, at, SYS_getpid) ||
		    is_refused(PTRACE_POKEUSER, tracee, at, -1UL) != (at != number) ||
		    is_refused(PTRACE_POKEUSER, tracee, at, -EINTR) != (at != result))
			return 4;
	}
	return 0;
}

TEST(the_sentrys_filter_lets_it_steer_no_tracee)
{
	pid_t tracer = ck_assert_ok(fork());

	if (!tracer) {
		pid_t tracee = fork();

		if (!tracee)
			_exit(pause());
		syscall(SYS_exit_group, tracee < 0 ? 1 : trace_under_the_filter(tracee));
	}
	ck_assert_exits(tracer, 0);
}
