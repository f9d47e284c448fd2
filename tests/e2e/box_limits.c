/* --timeout, --memory, --pids, --disk and --cpus. All of this holds with and without a cgroup. */
#include <time.h>

#include "tests/e2e/hog.h"

#define MEMORY_LINE "turret: the box reached its limit of 48 MiB of memory, so "
#define DISK_LINE   "turret: the box reached its limit of 4 MiB on disk, so "

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Options */

TEST(bad_values_say_what_would_do)
{
	ck_assert_contains(shell_fails(125, "turret run --memory lots true"),
			   "--memory takes a size such as 512M or 2GiB, or 'none', not 'lots'");
	ck_assert_contains(shell_fails(125, "turret run --memory 512 true"),
			   "at least 8 MiB, not '512'; without a unit");
	ck_assert_contains(shell_fails(125, "turret run --pids 0 true"), "'none' lifts the limit");
	ck_assert_contains(shell_fails(125, "turret run --cpus -1 true"), "such as 2 or 1.5");
	ck_assert_contains(shell_fails(125, "turret run --timeout 99999d true"), "at most 3650 d");
	ck_assert_output("", "turret ls | sed 1d");
}

TEST(a_policy_sets_limits_and_the_last_one_wins)
{
	test_write_file("../policy.json",
			"{ \"limits\": { \"memory\": \"2GiB\", \"cpus\": 1.5, \"timeout\": 90,\n"
			"  \"pids\": 7, \"disk\": 1048576 },\n"
			"  \"profiles\": { \"free\": { \"limits\": { \"disk\": \"none\" } } } }");
	ck_assert_output("Limits\n"
			 " timeout 90 s ../policy.json:1\n"
			 " memory 2 GiB ../policy.json:1\n"
			 " pids 9 command line\n"
			 " disk none ../policy.json:3 (profile free)\n"
			 " cpus 1.5 ../policy.json:1\n",
			 "turret policy --pids 9 --policy ../policy.json --profile free | "
			 "grep -A 5 ^Limits | tr -s ' '");
	ck_assert_output("7\n", "turret run --policy ../policy.json cat /sys/fs/cgroup/pids.max");
	test_write_file("../policy.json", "{ \"limits\": {\n\"memory\": \"2 potatoes\" } }");
	ck_assert_contains(shell_fails(125, "turret run --policy ../policy.json true"),
			   "policy.json:2: --memory takes a size");
	test_write_file("../policy.json", "{ \"limits\": { \"pids\": true } }");
	ck_assert_contains(shell_fails(125, "turret run --policy ../policy.json true"),
			   "limits.pids takes a number or a string, not true");
}

TEST(limits_that_are_not_reached_say_nothing)
{
	ck_assert_str_eq(shell_fails(3, "turret run --timeout 1h --memory 4G --pids 9 --disk 1G "
					"--cpus 0.9 sh -c 'echo >/tmp/file; /bin/true; exit 3'"),
			 "");
}

TEST_IF(a_box_sees_its_limits, sentry_is_small())
{
	ck_assert_output(
		"1\n1\n1\nMemTotal: 65536 kB\n50000 100000\n67108864\n8192\n8192\n",
		"turret run --rm --memory 64M --cpus 0.5 --disk 8M sh -c '"
		"nproc; grep -c ^processor /proc/cpuinfo; grep -c ^cpu[0-9] /proc/stat; "
		"head -n 1 /proc/meminfo; cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/memory.max; "
		"df -k --output=size . | sed 1d; "
		"echo $(($(df -k --output=size /dev/shm | sed 1d) / 4))' | "
		"sed 's/^ *//; s/  */ /g'");
}

TEST_IF(free_memory_follows_what_the_box_uses, sentry_is_small())
{
	install_hog();
	shell_ok("turret run --rm --memory 64M sh -c '"
		 "free() { grep MemAvailable /proc/meminfo | tr -dc 0-9; }; "
		 "[ $(free) -gt 49152 ] || exit; ./hog private 32 & "
		 "until [ $(free) -lt 32768 ]; do sleep 0.02; done'");
}

/* Time */

TEST(a_timeout_gives_124_and_keeps_what_was_written)
{
	const char *err = shell_fails(124, "turret run --timeout 100ms --apply sleep 50");

	ck_assert_contains(
		err, "turret: the command timed out after 100 ms; --timeout sets the limit\n");
	ck_assert_contains(shell_ok("turret log --json"), "\"limit\":\"timeout\",\"value\":0.1");
	ck_assert_contains(shell_ok("turret log"), "Limits hit\n    timeout (100 ms)");
}

TEST(a_command_that_ignores_the_timeout_is_killed)
{
	struct shell_result run = shell("trap '' TERM; turret run --timeout 10ms sh -c '"
					"echo kept >file; while :; do sleep 50; done'");

	ck_assert_int_eq(run.status, 124);
	ck_assert_output("kept\n", "turret run cat file");
}

/* Memory */

static void check_killed_for_memory(const char *way)
{
	install_hog();
	ck_assert_contains(shell_fails(137, "turret run --memory 48M ./hog %s 96", way),
			   MEMORY_LINE);
	ck_assert_contains(shell_ok("turret log"), "Limits hit\n    memory (48.0 MiB)");
}

TEST_IF(private_memory_counts, sentry_is_small())
{
	check_killed_for_memory("private");
}

TEST_IF(shared_memory_counts, sentry_is_small())
{
	check_killed_for_memory("shared");
}

TEST_IF(a_memfd_that_is_no_longer_mapped_counts, sentry_is_small())
{
	check_killed_for_memory("mapped-memfd");
}

TEST_IF(a_box_that_was_idle_is_watched_again, sentry_is_small())
{
	check_killed_for_memory("after-rest");
	ck_assert_contains(shell_fails(0, "turret run --memory 48M ./hog child-after-rest 96"),
			   MEMORY_LINE);
}

TEST_IF(only_the_largest_process_is_killed, sentry_is_small())
{
	install_hog();

	struct shell_result run = shell("turret run --rm --memory 48M sh -c '"
					"sleep 50 & ./hog private 96; echo $?; kill $!' 2>&1");

	ck_assert_int_eq(run.status, 0);
	ck_assert_str_eq(run.out, "Killed\n137\n" MEMORY_LINE
				  "its largest process was killed; --memory sets the limit\n");
}

TEST_IF(shared_pages_count_once_and_address_space_not_at_all, sentry_is_small())
{
	install_hog();
	ck_assert_str_eq(shell_fails(0, "turret run --rm --memory 48M ./hog thrifty 24"), "");
}

TEST(an_idle_box_is_left_alone)
{
	shell_ok(
		"turret run --rm --memory 1G --disk 1M --cpus 0.5 sh -c 'echo up; sleep 50' >out & " AWAIT_SENTRY
		"turns() { cat /proc/$turret/task/*/status /proc/$sentry/task/*/status | grep ctxt; }; "
		"until [ \"$before\" = \"$(turns)\" ]; do before=$(turns); sleep 0.4; done; "
		"kill $turret");
}

/* Processes */

TEST(threads_and_zombies_count_exactly)
{
	install_hog();
	ck_assert_output("19 EAGAIN\n", "turret run --pids 20 ./hog threads 99");
	ck_assert_output("19 EAGAIN\n", "turret run --pids 20 ./hog zombies 99");
	ck_assert_contains(shell_ok("turret log --json"), "\"limit\":\"pids\",\"value\":20");
	ck_assert_output("",
			 "turret run --pids 2 sh -c 'for i in 1 2 3 4; do /bin/true; done' 2>&1");
}

TEST(the_default_leaves_the_user_half_of_their_processes)
{
	ck_assert_output("3001\n", "bash -c 'ulimit -Su 6000 && "
				   "turret run --rm cat /sys/fs/cgroup/pids.max'");
}

TEST(a_fork_bomb_leaves_another_box_well_and_nothing_behind)
{
	install_hog();
	ck_assert_output(
		"well\n143\nturret: the box reached its limit of 40 processes and threads, so no more "
		"could be started; --pids sets the limit\n",
		"turret run --box bomb --pids 40 sh -c 'echo up; exec ./hog bomb 8' >out 2>err & " AWAIT_SENTRY
		"until turret log --box bomb --json | grep -q reached; do sleep 0.05; done; "
		"turret run --rm sh -c '/bin/echo well | cat'; "
		"guests=$(cat /proc/$sentry/task/$sentry/children); "
		"[ $(echo $guests | wc -w) -le 44 ] || echo too many; "
		"kill $turret; wait $turret; echo $?; cat err; "
		"for pid in $guests; do [ ! -e /proc/$pid ] || echo left; done");
}

/* The disk */

TEST(a_disk_filler_gets_enospc_and_can_clean_up)
{
	const char *err =
		shell_fails(1, "turret run --disk 4M dd if=/dev/zero of=/tmp/f bs=1M count=64");

	ck_assert_contains(err, "No space left on device");
	ck_assert_contains(err, DISK_LINE "writes failed; --disk sets the limit\n");
	ck_assert_contains(shell_ok("turret log --json"), "\"limit\":\"disk\",\"value\":4194304");

	long kib = strtol(shell_ok("du -sk $XDG_STATE_HOME"), NULL, 10);

	ck_assert_int_gt(kib, 3900);
	ck_assert_int_lt(kib, 4608);
	/* What earlier runs have left counts, also against a limit that is lower than that. */
	ck_assert_output("0\nfull\nroom\n",
			 "turret run --disk 2M sh -c 'df --output=avail . | tr -dc 0-9; echo; "
			 "mkdir /tmp/new || echo full; rm /tmp/f; "
			 "head -c 1M /dev/zero >/tmp/g && echo room'");
}

TEST(small_files_copies_and_fallocate_count_but_holes_do_not)
{
	shell_ok("head -c 5M /dev/urandom >large");
	ck_assert_output("copy\nfallocate\nsparse\nsmall\n",
			 "turret run --rm --disk 4M sh -c 'echo more >>large || echo copy; "
			 "fallocate -l 5M /tmp/f || echo fallocate; "
			 "truncate -s 1G /tmp/f && echo end >>/tmp/f && echo sparse; "
			 "head -c 8M /dev/zero | split -a 3 -b 30K - /tmp/x || echo small'");
}

TEST(filling_a_file_through_a_mapping_ends_the_run)
{
	install_hog();
	ck_assert_contains(shell_fails(137, "turret run --disk 4M ./hog mapped-file 24"),
			   DISK_LINE "the command was killed");
	ck_assert_output("gone\n",
			 "turret run --disk 4M sh -c 'sleep 0.1; rm mapped && echo gone'");
}

static bool may_mount(void)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	return !system("unshare -rm mount -t tmpfs none /tmp 2>/dev/null");
}

TEST_IF(a_disk_filler_leaves_room_for_the_host_and_other_boxes, may_mount())
{
	ck_assert_output("turret: writes failed, as the disk that holds the box is nearly full; "
			 "free some space, or drop boxes with 'turret rm'\nwell\n",
			 "mkdir -p $XDG_STATE_HOME && unshare -rm sh -c '"
			 "mount -t tmpfs -o size=40M tmpfs $XDG_STATE_HOME && "
			 "turret run dd if=/dev/zero of=/tmp/f bs=1M count=64 2>&1 | tail -n 1 && "
			 "head -c 3M /dev/zero >$XDG_STATE_HOME/file && "
			 "turret run --box other sh -c \"echo well >/tmp/f && cat /tmp/f\"'");
}

/* Processors */

TEST(whole_processors_are_all_that_the_host_gives)
{
	ck_assert_output("1\n",
			 "turret run --rm --cpus 1 sh -c 'echo up; sleep 50' >out & " AWAIT_SENTRY
			 "for pid in $sentry $(cat /proc/$sentry/task/$sentry/children); do "
			 "grep Cpus_allowed_list /proc/$pid/status; done | sort -u | "
			 "grep -c ':.[0-9]*$'; kill $turret");
}

/* A busy host only makes this take longer. */
TEST(a_fraction_of_a_processor_is_all_that_a_box_gets)
{
	install_hog();

	double start = now();

	shell_ok("turret run --rm --cpus 0.25 sh -c 'for i in 1 2 3; do ./hog spin 100; done'");
	ck_assert_double_gt(now() - start, 0.7);
}

TEST(a_box_that_is_held_back_ends_with_turret)
{
	install_hog();
	shell_ok(
		"turret run --rm --cpus 0.05 sh -c 'echo up; ./hog spin 2000' >out & " AWAIT_SENTRY
		"grep -q turret- /proc/$sentry/cgroup || "
		"until grep -q 'State:.T' /proc/$sentry/status; do sleep 0.01; done; kill -KILL $turret; "
		"while grep -qs 'State:.[^Z]' /proc/$sentry/status; do sleep 0.02; done");
}
