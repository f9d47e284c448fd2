#include "host/oci/resources.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/oci/log.h"

#define DEFAULT_PERIOD 100000 /* microseconds */
#define SHARES_LEAST   2
#define SHARES_MOST    262144
#define WEIGHT_MOST    10000
/* The sentry keeps the exact count. The host also counts Turret's processes and threads. */
#define SPARE_PIDS 1024

static void set(struct resources *resources, const char *file, const char *value)
{
	if (!value)
		return;
	resources->settings = alloc_array(resources->settings, resources->count + 1,
					  sizeof(*resources->settings));
	resources->settings[resources->count++] = (struct cgroup_setting){ file, value };
}

static const char *decimal(int64_t number)
{
	return document_keep(string_format("%" PRId64, number));
}

/* 0 leaves a setting as it is, and -1 lifts it. */
static int64_t take_amount(struct place from, const char *key)
{
	return take_number(from, key, -1, INT64_MAX, 0);
}

static const char *amount(int64_t number, bool unified)
{
	return !number ? NULL : number < 0 && unified ? "max" : decimal(number);
}

static void read_memory(struct place memory, bool unified, struct resources *resources)
{
	const int64_t limit = take_amount(memory, "limit"), with_swap = take_amount(memory, "swap");

	if (with_swap > 0 && (limit <= 0 || with_swap < limit))
		die("%s.swap counts memory too, so it needs a limit that is no higher",
		    memory.name);
	resources->limits.of[LIMIT_MEMORY] = max(limit, 0);
	set(resources, unified ? "memory.max" : "memory.limit_in_bytes", amount(limit, unified));
	set(resources, unified ? "memory.low" : "memory.soft_limit_in_bytes",
	    amount(take_amount(memory, "reservation"), unified));
	if (unified) {
		set(resources, "memory.swap.max",
		    with_swap > 0 ? decimal(with_swap - limit) : amount(with_swap, true));
		return;
	}

	const int64_t swappiness = take_number(memory, "swappiness", 0, 200, -1);

	set(resources, "memory.memsw.limit_in_bytes", amount(with_swap, false));
	set(resources, "memory.swappiness", swappiness < 0 ? NULL : decimal(swappiness));
	set(resources, "memory.oom_control", take_flag(memory, "disableOOMKiller") ? "1" : NULL);
}

static int64_t weight_of(int64_t shares)
{
	shares = min(max(shares, SHARES_LEAST), SHARES_MOST);
	return 1 + (shares - SHARES_LEAST) * (WEIGHT_MOST - 1) / (SHARES_MOST - SHARES_LEAST);
}

static void read_cpu(struct place cpu, bool unified, struct resources *resources)
{
	const int64_t shares = take_number(cpu, "shares", 0, INT32_MAX, 0);
	const int64_t quota = take_number(cpu, "quota", -1, INT32_MAX, 0);
	const int64_t period = take_number(cpu, "period", 0, INT32_MAX, 0);

	if (quota > 0)
		resources->limits.of[LIMIT_CPUS] =
			max(quota * ONE_CPU / (period ?: DEFAULT_PERIOD), ONE_CPU / 100);
	set(resources, "cpuset.cpus", take_string(cpu, "cpus"));
	set(resources, "cpuset.mems", take_string(cpu, "mems"));
	if (!unified) {
		set(resources, "cpu.shares", amount(shares, false));
		set(resources, "cpu.cfs_period_us", amount(period, false));
		set(resources, "cpu.cfs_quota_us", amount(quota, false));
		return;
	}
	set(resources, "cpu.weight", shares ? decimal(weight_of(shares)) : NULL);
	if (quota || period)
		set(resources, "cpu.max",
		    document_keep(string_format("%s %" PRId64, amount(quota, true) ?: "max",
						period ?: DEFAULT_PERIOD)));
}

static void read_unified(struct place files, struct resources *resources)
{
	for (void *first; (first = json_object_iter(files.json));) {
		const char *file = document_keep(string_copy(json_object_iter_key(first)));

		if (strchr(file, '/') || !strchr(file, '.'))
			die("%s: '%s' is not the name of a cgroup's file", files.name, shown(file));
		set(resources, file, take_required_string(files, file));
	}
}

void resources_read(struct place from, bool unified, struct resources *resources)
{
	read_memory(take_object(from, "memory"), unified, resources);
	read_cpu(take_object(from, "cpu"), unified, resources);
	if (unified)
		read_unified(take_object(from, "unified"), resources);
	/* A guest can reach no device of the host's, and map no huge page. */
	take_array(from, "devices");
	take_array(from, "hugepageLimits");
}

void resources_read_pids(struct place from, struct resources *resources)
{
	enum { PID_MAX_LIMIT = 1 << 22 };
	const int64_t limit = take_amount(take_object(from, "pids"), "limit");

	if (limit <= 0 || limit > PID_MAX_LIMIT - SPARE_PIDS)
		return;
	resources->limits.of[LIMIT_PIDS] = limit;
	set(resources, "pids.max", decimal(limit + SPARE_PIDS));
}

void resources_warn_of_rest(const struct resources *resources)
{
	static const char held[] = " memory.max memory.limit_in_bytes cpu.max cpu.cfs_period_us "
				   "cpu.cfs_quota_us pids.max ";

	for (size_t i = 0; i < resources->count; i++) {
		scoped_free char *word = string_format(" %s ", resources->settings[i].file);

		if (!strstr(held, word))
			not_honoured("%s (no cgroup)", shown(resources->settings[i].file));
	}
}
