/* The walls around guests and around the sentry, and a guest that breaks the stub's protocol. */
#include "platform/stub/slot.h"
#include "tests/harness/shell.h"

static void compile(const char *body)
{
	test_write_file("guest.c", test_format("#define _GNU_SOURCE\n#include <errno.h>\n"
					       "#include <pthread.h>\n"
					       "#include <signal.h>\n#include <stdio.h>\n"
					       "#include <stdlib.h>\n#include <sys/syscall.h>\n"
					       "#include <sys/wait.h>\n#include <unistd.h>\n"
					       "int main(int argc, char **argv) { %s }\n",
					       body));
	shell_ok("cc -o guest guest.c");
}

TEST(every_process_below_turret_is_confined)
{
	shell_ok("mkfifo ../in ../out");
	ck_assert_output(
		"CapEff:\t0000000000000000\nCapPrm:\t0000000000000000\nNoNewPrivs:\t1\nSeccomp:\t2\n",
		"turret run --rm -- sh -c 'echo; cat' <../in >../out & exec 3>../in; read x <../out;"
		"sentry=$(pgrep -P $! turret-sentry);"
		"for pid in $sentry $(pgrep -P $sentry); do cat /proc/$pid/task/*/status; done |"
		"grep -E '^(CapEff|CapPrm|NoNewPrivs|Seccomp):' | sort -u; exec 3>&-; wait");
}

TEST(the_stubs_mark_opens_no_other_call)
{
	compile(test_format(
		"long mark = %#lx;"
		"printf(\"%%ld \", syscall(SYS_getpid, 0, 0, 0, 0, 0, mark));"
		"printf(\"%%ld \", syscall(SYS_mkdir, \"made\", 0700, 0, 0, 0, mark));"
		"printf(\"%%ld\\n\", syscall(SYS_access, \"/proc/1/ns\", 0, 0, 0, 0, mark));",
		STUB_MARK));
	ck_assert_output("2 0 -1\n", "turret run --rm ./guest");
	ck_assert_errno(access("made", F_OK), ENOENT);
}

TEST(a_clone_that_was_not_ordered_is_refused)
{
	compile(test_format("printf(\"%%ld\\n\", syscall(SYS_clone, 0x8611, 0, 2, 0, 0, %#lx));",
			    STUB_MARK));
	ck_assert_output("-1\n", "turret run --rm ./guest");
}

/* The limit is put on the guest's host process alone, and binds nobody with root's uid. */
TEST_IF(clones_that_the_host_refuses_use_no_slots_up, getuid())
{
	compile(test_format(
		"pthread_t thread; int forks = 0, threads = 0, tid = 7;"
		"puts(\"\"); fflush(stdout); getchar();"
		"for (int i = 0; i < %d; i++) {"
		"  forks += fork() < 0 && errno == EAGAIN;"
		"  threads += pthread_create(&thread, NULL, (void *)pause, NULL) == EAGAIN;"
		"}"
		"syscall(SYS_clone, CLONE_VM | CLONE_PARENT_SETTID, 0, &tid, 0, 0);"
		"printf(\"%%d %%d %%d\\n\", forks, threads, tid); fflush(stdout); getchar();"
		"for (int i = 0; i < 200; i++)"
		"  if (pthread_create(&thread, NULL, (void *)pause, NULL)) return 1;",
		SLOT_COUNT));
	shell_ok("mkfifo ../in ../out");
	ck_assert_output(
		test_format("%d %d 7\n", SLOT_COUNT, SLOT_COUNT),
		"turret run --rm ./guest <../in >../out & exec 3>../in 4<../out; read x <&4;"
		"limit() { for pid in $(pgrep -P $(pgrep -P $! turret-sentry)); do"
		"  prlimit --pid $pid --nproc=$1:; done; };"
		"limit 0; echo >&3; head -1 <&4;"
		"limit $(prlimit --nproc --noheadings --output SOFT); echo >&3; wait $!");
}

TEST(other_abis_get_enosys)
{
	compile("printf(\"%d\\n\", syscall(0x40000000 | SYS_getpid) == -1 && errno == ENOSYS);");
	ck_assert_output("1\n", "turret run --rm ./guest");
}

/* The child makes up requests, windows and registers in its own slot. */
TEST(a_guest_that_forges_requests_harms_no_sentry)
{
	compile(test_format(
		"for (int round = 0; round < atoi(argv[1]); round++) {"
		"  if (!fork()) {"
		"    unsigned char *slot; unsigned long number;"
		"    ualarm(20000, 0); srand(round);"
		"    __asm__(\"mov %%%%gs:%d, %%0\" : \"=r\"(slot));"
		"    number = ((unsigned long)slot - %#lx) / %d;"
		"    for (int i = 0; i < 200; i++) {"
		"      static const long calls[] = { 0, 1, 4, 9, 12, 13, 14, 15, 16, 19, 20, 21, 89, 131, 262 };"
		"      for (int at = 5; at < %zu; at++) if (at < 64 || at >= %zu) slot[at] = rand() %% 3 ? 0 : rand();"
		"      slot[4] = rand() %% 8 ? 1 : rand() %% 7;"
		"      *(long *)(slot + 8) = calls[rand() %% 15];"
		"      ++*(volatile int *)slot;"
		"      syscall(SYS_close, %u, number, 0, 0, 0, %#lx);"
		"    }"
		"    for (;;);"
		"  }"
		"  usleep(5000); kill(-1, SIGKILL); wait(NULL);"
		"}"
		"return 42;",
		THREAD_SLOT, STUB_SLOTS, SLOT_BYTES, offsetof(struct slot, orders),
		offsetof(struct slot, windows), DOORBELL_FD, STUB_MARK));
	for (int lane = 0; lane < 2; lane++)
		shell_fails(42, "turret run --rm --lane %s ./guest %d >/dev/null 2>&1",
			    lane ? "on" : "off", test_is_full() ? 400 : 40);
}

TEST(strace_shows_calls_and_keeps_text_harmless)
{
	char *trace = shell_fails(
		3,
		"turret run --rm --strace sh -c 'cat \"$(printf \"a\\033b\")\" 2>/dev/null; exit 3'");

	ck_assert_contains(trace, "b\", 0, 0) = -1 ENOENT\n");
	ck_assert_contains(trace, "[2] exit_group(3) = ?\n");
	ck_assert_ptr_null(strchr(trace, '\033'));
}
