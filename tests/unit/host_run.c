#include <signal.h>

#include "base/alloc.h"
#include "base/message.h"
#include "host/box/folders.h"
#include "host/box/workspace.h"
#include "host/run/diagnostics.h"
#include "host/run/proc.h"
#include "tests/harness/test.h"

TEST(paths_nest_by_whole_names)
{
	ck_assert(path_within("/a/b", "/a") && path_within("/a", "/a") && path_within("/a", "/"));
	ck_assert(!path_within("/ab", "/a") && !path_within("/", "/a"));
}

TEST(a_canonical_path_need_not_exist)
{
	scoped_free char *here = realpath(".", NULL);

	ck_assert_ok(symlink(".", "self"));

	scoped_free char *path = path_canonical(test_format("%s/self//./new/x/../y/", here));

	ck_assert_str_eq(path, test_format("%s/new/y", here));
}

TEST(default_names_are_valid_and_never_change)
{
	static const char *const cases[][2] = {
		{ "/home/ada/project", "project-5d26b53e34" },
		{ "/srv/.-my app\n\033", "myapp-dd7d831dac" },
		{ "/\xe6\x97\xa5", "box-158e4bcf71" },
		{ NULL, "no-workspace" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped_free char *name = box_default_name(cases[i][0]);

		ck_assert_str_eq(name, cases[i][1]);
		ck_assert(box_name_valid(name));
	}
}

TEST(diagnostics_are_whole_harmless_lines)
{
	scoped_text struct text pending = { 0 };
	scoped_text struct text out = { 0 };

	text_add_string(&pending, "write(1, \"a\\n\")\n\nhalf\033");
	diagnostics_convert(&pending, false, &out);
	ck_assert_str_eq(text_string(&out), "write(1, \"a\\n\")\n\n");
	text_add_string(&pending, "[2J\r");
	diagnostics_convert(&pending, true, &out);
	ck_assert_contains(text_string(&out), "half\\");
	ck_assert_ptr_null(strpbrk(text_string(&out), "\033\r"));
	ck_assert_uint_eq(pending.length, 0);
}

TEST(proc_files_open_only_for_children_of_the_sentry)
{
	pid_t self = getpid();
	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(pause());

	int fd = ck_assert_ok(guest_proc_open(self, child, 0, HOST_PROC_STAT));

	ck_assert_int_eq(strtol(test_read_fd(fd, NULL), NULL, 10), child);
	ck_assert_int_eq(guest_proc_open(self, self, 0, HOST_PROC_MAPS), -ESRCH);
	ck_assert_int_eq(guest_proc_open(child, child, 0, HOST_PROC_MAPS), -ESRCH);
	ck_assert_int_eq(guest_proc_open(self, child, 0, -1), -EINVAL);
	ck_assert_int_eq(guest_proc_open(self, child, 0, 99), -EINVAL);
	ck_assert_int_eq(guest_proc_open(self, self, 0, HOST_PROC_MEM), -ESRCH);
	ck_assert_int_eq(guest_proc_open(self, child, self, HOST_PROC_MEM), -ENOENT);
	ck_assert_ok(guest_proc_open(self, child, child, HOST_PROC_STATUS));
	kill(child, SIGKILL);
	ck_assert_killed(child, SIGKILL);
	ck_assert_int_eq(guest_proc_open(self, child, 0, HOST_PROC_STAT), -ESRCH);
}
