/* readlink of folders that it has been asked about before, which a box's stub answers by itself. */
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/syscalls/privilege.h"
#include "tests/syscalls/waiting.h"

static const char *outer, *inner;

static int error_of(const char *path)
{
	char target[PATH_MAX];

	return readlink(path, target, sizeof(target)) < 0 ? errno : 0;
}

static void make_and_resolve(void)
{
	char here[PATH_MAX];

	ck_assert_ptr_nonnull(getcwd(here, sizeof(here)));
	outer = test_format("%s/outer", here);
	inner = test_format("%s/inner", outer);
	ck_assert_ok(mkdir(outer, 0755));
	ck_assert_ok(mkdir(inner, 0755));
	ck_assert_int_eq(error_of(inner), EINVAL);
	ck_assert_int_eq(error_of(outer), EINVAL);
}

TEST(only_the_folders_on_the_way_are_known)
{
	make_and_resolve();
	ck_assert_int_eq(error_of(test_format("%.*s", (int)strlen(inner) - 1, inner)), ENOENT);
	ck_assert_int_eq(error_of(test_format("%sx", inner)), ENOENT);
	ck_assert_int_eq(error_of(test_format("%s/x", inner)), ENOENT);
	ck_assert_int_eq(error_of(inner + 1), ENOENT);
	ck_assert_int_eq(error_of(""), ENOENT);
	ck_assert_int_eq(error_of(test_bad_pointer()), EFAULT);
}

TEST(a_link_on_the_way_stays_one)
{
	make_and_resolve();
	ck_assert_ok(symlink(".", "outer/link"));
	ck_assert_int_eq(error_of(test_format("%s/link/inner", outer)), EINVAL);
	ck_assert_int_eq(error_of(test_format("%s/link", outer)), 0);
}

TEST(a_removed_folder_is_missed)
{
	make_and_resolve();
	ck_assert_ok(rmdir(inner));
	ck_assert_int_eq(error_of(inner), ENOENT);
}

TEST(another_process_puts_a_link_in_its_place)
{
	make_and_resolve();
	ck_assert_exits(in_child(_exit(rename(outer, "moved") || symlink("moved", outer))), 0);
	ck_assert_int_eq(error_of(outer), 0);
}

TEST(a_folder_that_is_shut_refuses)
{
	drop_caps();
	make_and_resolve();
	ck_assert_ok(chmod(outer, 0));
	ck_assert_int_eq(error_of(inner), EACCES);
}

TEST(the_folder_of_a_process_ends_with_it)
{
	ck_assert_ptr_ne(signal(SIGCHLD, SIG_IGN), SIG_ERR);

	pid_t child = in_child(usleep(2000));
	const char *folder = test_format("/proc/%d", child);

	while (!access(folder, F_OK))
		error_of(folder);
	ck_assert_int_eq(error_of(folder), ENOENT);
}

TEST(a_new_filter_sees_the_call)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_readlink, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDOM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { sizeof(rules) / sizeof(*rules), rules };

	ck_assert_ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	make_and_resolve();
	ck_assert_ok(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	ck_assert_int_eq(error_of(inner), EDOM);
}
