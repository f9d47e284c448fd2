/* Once its caches are warm, a sentry does not grow with the work that it has done. */
#include "tests/e2e/endurance.h"

/* A worker thread that starts late takes about 100 KiB. A million operations that each lost one
 * byte would exceed this. */
#define MEMORY_SLACK_KIB 900
/* A guest's process may not have been taken apart yet. */
#define DESCRIPTOR_SLACK 4

struct figures {
	long kib, descriptors;
};

static pid_t find_sentry(void)
{
	struct relative family[FAMILY_MAX];

	for (size_t i = 0, count = family_list(family); i < count; i++) {
		if (!strcmp(family[i].name, "turret-sentry"))
			return family[i].pid;
	}
	ck_abort_msg("there is no sentry: %s", test_read_file("../stderr"));
}

static long number_from(const char *command)
{
	return strtol(shell_ok("%s", command), NULL, 10);
}

static struct figures measure_at_pause(const struct started *run)
{
	ck_assert_msg(read(run->output, &(char){ 0 }, 1) == 1, "%s", test_read_file("../stderr"));

	pid_t sentry = find_sentry();

	return (struct figures){
		number_from(test_format("awk '/^(RssAnon|RssShmem|VmSwap):/ { sum += $2 } "
					"END { print sum }' /proc/%d/status",
					sentry)),
		number_from(test_format("ls /proc/%d/fd | wc -l", sentry)),
	};
}

TEST_TIMEOUT(memory_and_descriptors_stay_flat, endurance_is_long() ? 3000 : 120)
{
	const long count = endurance_is_long() ? 1000000 : 10000;
	struct started run =
		load_start("", test_format("mix %ld %ld", max(count / 10, 10000L), count));
	struct figures before = measure_at_pause(&run);
	/* ASan holds freed memory back, and TSan's history of accesses grows. */
	bool sanitized = !shell("grep -q 'lib[at]san' /proc/%d/maps", find_sentry()).status;

	ck_assert_ok(write(run.input, "\n", 1));

	struct figures after = measure_at_pause(&run);

	if (endurance_is_long())
		printf("after %ld operations: %ld KiB from %ld; %ld descriptors from %ld\n", count,
		       after.kib, before.kib, after.descriptors, before.descriptors);
	ck_assert_int_gt(before.descriptors, 0);
	ck_assert_int_le(after.descriptors, before.descriptors + DESCRIPTOR_SLACK);
	ck_assert_int_gt(before.kib, 0);
	if (!sanitized)
		ck_assert_int_le(after.kib, before.kib + MEMORY_SLACK_KIB);
	close(run.input);
	ck_assert_exits(run.turret, 0);
}
