/* A box does not grow with the commands that it has run. */
#include "tests/e2e/endurance.h"
#include "tests/e2e/sessions.h"

/* At the large size, ten bytes a command would exceed this. */
#define MEMORY_SLACK_KIB 900
#define DESCRIPTOR_SLACK 4
/* Without compaction, each command would add more than 4 KiB. */
#define STORE_KIB (32L * 1024)
/* Three shares fill up: commands, processes and the workspace's files. */
#define RECORD_KIB (3 * 33L * 1024)

#define PARTS "keeper=" LISTED("keeper") "; set -- $keeper $(pgrep -P $keeper -x turret-sentry);"
#define BOX   "$XDG_STATE_HOME/turret/boxes/*"

static long number_from(const char *command)
{
	return strtol(shell_ok("%s", command), NULL, 10);
}

static long memory_kib(void)
{
	return number_from(PARTS
			   "awk '/^(RssAnon|RssShmem|VmSwap):/ { sum += $2 } END { print sum }' "
			   "/proc/$1/status /proc/$2/status");
}

/* The keeper's can be listed only by root. */
static long descriptors(void)
{
	return number_from(PARTS "ls /proc/$1/fd /proc/$2/fd 2>/dev/null | wc -l");
}

static void run_commands(long count)
{
	shell_ok("seq %ld | xargs -P 2 -I N turret run sh -c 'printf %%4000s N >t.N; mv t.N last'",
		 count);
}

TEST_TIMEOUT(memory_store_and_record_stay_bounded, endurance_is_long() ? 3000 : 120)
{
	const long count = endurance_is_long() ? 100000 : 200;

	shell_ok("turret start --lifetime %ds", test_seconds_left());
	run_commands(max(count / 20, 100));

	const long kib = memory_kib(), fds = descriptors();
	const bool sanitized = !shell(PARTS "grep -q 'lib[at]san' /proc/$2/maps").status;

	run_commands(count);

	const long store = number_from("du -sk " BOX "/store"),
		   record = number_from("du -sk " BOX "/record.jsonl");

	if (endurance_is_long())
		printf("after %ld commands: %ld KiB from %ld; store %ld KiB, record %ld KiB\n",
		       count, memory_kib(), kib, store, record);
	ck_assert_int_gt(kib, 0);
	if (!sanitized)
		ck_assert_int_le(memory_kib(), kib + MEMORY_SLACK_KIB);
	ck_assert_int_le(descriptors(), fds + DESCRIPTOR_SLACK);
	ck_assert_int_le(store, STORE_KIB);
	ck_assert_int_le(record, RECORD_KIB);
	shell_ok(
		"turret run echo the latest && turret stop && turret log --json | tail | grep latest");
}
