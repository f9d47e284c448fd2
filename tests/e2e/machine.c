/* What a box is told of the machine, through the programs that ask. */
#include "tests/harness/shell.h"

TEST(ps_shows_the_box_alone)
{
	ck_assert_output(
		"1 0 turret\n2 1 sh\n3 2 ps\n",
		"turret run --rm sh -c 'ps -eo pid=,ppid=,comm=; true' | awk '{ $1 = $1 } 1'");
}

TEST(processors_and_memory_are_the_hosts)
{
	const char *script = "sh -c 'nproc; free | grep Mem: | cut -c -20'";
	const char *outside = shell_ok("%s", script);

	ck_assert_output(outside, "turret run --rm %s", script);
}

TEST(the_hosts_identity_stays_outside)
{
	const char *boot_id = "cat /proc/sys/kernel/random/boot_id";
	const char *inside = shell_ok("turret run --rm %s", boot_id);
	const char *outside = shell_ok("%s", boot_id);

	ck_assert_str_ne(inside, outside);
	ck_assert_output("turret\n", "turret run --rm uname -n");
}

TEST(maps_hold_no_path_of_turrets_own)
{
	const char *script = "sh -c 'cp /bin/cat /tmp/cat && /tmp/cat /proc/self/maps'";
	const char *maps = shell_ok("turret run --rm %s", script);

	ck_assert_contains(maps, " /tmp/cat\n");
	ck_assert_ptr_null(strstr(maps, "turret"));
	ck_assert_ptr_null(strstr(maps, "memfd"));
}

TEST(pid_1_has_the_boxs_mounts)
{
	shell_ok("turret run --rm cmp /proc/1/mountinfo /proc/self/mountinfo");
}

TEST(root_names_its_box)
{
	ck_assert_output("inner\n", "turret run --rm --user 0 python3 -c 'import socket; "
				    "socket.sethostname(\"inner\"); print(socket.gethostname())'");
}
