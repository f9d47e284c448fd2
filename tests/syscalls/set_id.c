/* Set-id programs, as /proc/self/status shows a new program's ids and capabilities. */
#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "tests/syscalls/privilege.h"

enum { OWNER = 1234, GROUP = 2345, CALLER = 3456 };

static bool can_make_set_id_programs(void)
{
	struct statvfs fs;

	return can_change_ids() && !prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) &&
	       !statvfs(getenv("TMPDIR") ?: "/tmp", &fs) && !(fs.f_flag & ST_NOSUID);
}

static void install(const char *path, const void *bytes, size_t size, uid_t owner, mode_t mode)
{
	test_write_bytes(path, bytes, size);
	ck_assert_ok(chown(path, owner, GROUP));
	ck_assert_ok(chmod(path, mode));
	ck_assert_ok(chmod(".", 0755));
}

static void install_cat(const char *path, uid_t owner, mode_t mode)
{
	size_t size;
	char *bytes = test_read_fd(ck_assert_ok(open("/bin/cat", O_RDONLY)), &size);

	install(path, bytes, size, owner, mode);
}

static void become_caller(void)
{
	ck_assert_ok(setgroups(0, NULL));
	ck_assert_ok(setresgid(CALLER, CALLER, CALLER));
	ck_assert_ok(setresuid(CALLER, CALLER, CALLER));
}

static char *status_of(const char *program)
{
	int ends[2];

	ck_assert_ok(pipe(ends));

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		dup2(ends[1], STDOUT_FILENO);
		execl(program, "cat", "/proc/self/status", NULL);
		_exit(errno);
	}
	close(ends[1]);

	char *status = test_read_fd(ends[0], NULL);

	ck_assert_exits(child, 0);
	return status;
}

#define NO_CAPABILITIES "\t0000000000000000\n"

TEST_IF(each_bit_sets_its_effective_and_saved_id, can_make_set_id_programs())
{
	install_cat("user", OWNER, 04755);
	install_cat("group", OWNER, 02755);
	install_cat("locking", OWNER, 02745);
	become_caller();
	ck_assert_contains(status_of("./user"),
			   "Uid:\t3456\t1234\t1234\t1234\nGid:\t3456\t3456\t3456\t3456\n");
	ck_assert_contains(status_of("./group"),
			   "Uid:\t3456\t3456\t3456\t3456\nGid:\t3456\t2345\t2345\t2345\n");
	ck_assert_contains(status_of("./locking"), "Gid:\t3456\t3456\t3456\t3456\n");
}

TEST_IF(capabilities_follow_the_new_uid, can_make_set_id_programs())
{
	install_cat("root", 0, 04755);
	install_cat("user", OWNER, 04755);

	const char *demoted = status_of("./user");

	ck_assert_contains(demoted, "CapEff:" NO_CAPABILITIES);
	ck_assert_ptr_null(strstr(demoted, "CapPrm:" NO_CAPABILITIES));
	become_caller();
	ck_assert_ptr_null(strstr(status_of("./root"), "CapEff:" NO_CAPABILITIES));
}

TEST_IF(a_changed_id_clears_the_ambient_set, can_make_set_id_programs())
{
	install_cat("plain", OWNER, 0755);
	install_cat("group", OWNER, 02755);
	ck_assert_ok(prctl(PR_SET_KEEPCAPS, 1));
	become_caller();
	ck_assert_ok(set_caps(0, CAP_BIT(CAP_KILL), CAP_BIT(CAP_KILL)));
	ck_assert_ok(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_KILL, 0, 0));
	ck_assert_contains(status_of("./plain"), "CapAmb:\t0000000000000020\n");
	ck_assert_contains(status_of("./group"), "CapAmb:" NO_CAPABILITIES);
}

TEST_IF(no_new_privs_and_scripts_gain_nothing, can_make_set_id_programs())
{
	static const char script[] = "#!/bin/cat\n", through[] = "#!./root\n";

	install_cat("root", 0, 04755);
	install("script", script, strlen(script), 0, 04755);
	install("through", through, strlen(through), 0, 0755);
	become_caller();
	ck_assert_contains(status_of("./script"), "Uid:\t3456\t3456\t");
	ck_assert_contains(status_of("./through"), "Uid:\t3456\t0\t");
	ck_assert_ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	ck_assert_contains(status_of("./root"), "Uid:\t3456\t3456\t");
}

TEST_IF(a_program_under_an_unprivileged_tracer_gains_nothing, can_make_set_id_programs())
{
	int status;

	install_cat("root", 0, 04755);
	become_caller();
	ck_assert_ok(prctl(PR_SET_DUMPABLE, 1));

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(ptrace(PTRACE_TRACEME, 0, 0, 0) || execl("./root", "cat", "/dev/null", NULL));
	ck_assert_ok(waitpid(child, &status, 0));
	ck_assert(WIFSTOPPED(status));

	const char *traced = test_read_file(test_format("/proc/%d/status", child));

	ck_assert_contains(traced, "Uid:\t3456\t3456\t3456\t3456\n");
	ck_assert_contains(traced, "CapPrm:" NO_CAPABILITIES);
	ck_assert_ok(ptrace(PTRACE_CONT, child, 0, 0));
	ck_assert_exits(child, 0);
}
