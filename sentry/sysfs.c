/* sentry/sysfs.c - /sys: the processors, each a core of its own in one package. */
#include <linux/magic.h>

#include "sentry/boot.h"
#include "sentry/machine.h"
#include "sentry/proc/files.h"

static int show_all_list(struct task *t, const struct subject *subject, struct text *out)
{
	if (machine_cpu_count() > 1)
		text_add_string(out, "0-");
	text_printf(out, "%d\n", machine_cpu_count() - 1);
	return 0;
}

static int show_online(struct task *t, const struct subject *subject, struct text *out)
{
	const cpu_set_t online = machine_online_cpus();

	text_add_cpu_list(out, &online);
	text_add_string(out, "\n");
	return 0;
}

static int show_number(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%d\n", subject->number);
	return 0;
}

static int show_mask(struct text *out, int first, int end)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	for (int cpu = first; cpu < end; cpu++)
		CPU_SET(cpu, &cpus);
	text_add_cpu_mask(out, &cpus);
	text_add_string(out, "\n");
	return 0;
}

static int show_all_mask(struct task *t, const struct subject *subject, struct text *out)
{
	return show_mask(out, 0, machine_cpu_count());
}

static int show_own_mask(struct task *t, const struct subject *subject, struct text *out)
{
	return show_mask(out, subject->number, subject->number + 1);
}

static bool select_cpu(struct task *t, struct subject *subject, int cpu)
{
	subject->number = cpu;
	return cpu < machine_cpu_count();
}

static void list_cpus(struct task *t, const struct subject *subject, struct tree_listing *listing)
{
	for (int cpu = 0; cpu < machine_cpu_count(); cpu++)
		tree_list_member(listing, cpu);
}

static const struct tree_entry topology_entries[] = {
	TREE_FILE("core_cpus", show_own_mask),
	TREE_FILE("core_cpus_list", show_number),
	TREE_FILE("core_id", show_number),
	TREE_FILE("core_siblings", show_all_mask),
	TREE_FILE("core_siblings_list", show_all_list),
	TREE_TEXT("physical_package_id", "0\n"),
	TREE_FILE("thread_siblings", show_own_mask),
	TREE_FILE("thread_siblings_list", show_number),
	TREE_END,
};

static const struct tree_entry one_cpu_entries[] = {
	TREE_TEXT("online", "1\n"),
	TREE_FOLDER("topology", topology_entries),
	TREE_END,
};

static const struct tree_family cpus = {
	TREE_FOLDER("cpu", one_cpu_entries),
	select_cpu,
	list_cpus,
};

static const struct tree_entry cpu_entries[] = {
	TREE_TEXT("kernel_max", "1023\n"),   TREE_TEXT("offline", "\n"),
	TREE_FILE("online", show_online),    TREE_FILE("possible", show_all_list),
	TREE_FILE("present", show_all_list), TREE_END,
};

static const struct tree_entry system_entries[] = {
	{ "cpu", S_IFDIR | 0555, .children = cpu_entries, .family = &cpus },
	TREE_END,
};

static const struct tree_entry devices_entries[] = {
	TREE_FOLDER("system", system_entries),
	TREE_END,
};

static const struct tree_entry class_entries[] = {
	TREE_FOLDER("net", sys_class_net),
	TREE_END,
};

static int show_limit(struct text *out, uint64_t value, const char *end)
{
	if (value == UNLIMITED)
		text_printf(out, "max%s", end);
	else
		text_printf(out, "%ju%s", (uintmax_t)value, end);
	return 0;
}

static int show_cpu_max(struct task *t, const struct subject *subject, struct text *out)
{
	const uint64_t limit = box_limits[LIMIT_CPUS];

	return show_limit(out, limit == UNLIMITED ? limit : limit * 100000 / ONE_CPU, " 100000\n");
}

static int show_memory_max(struct task *t, const struct subject *subject, struct text *out)
{
	return show_limit(out, box_limits[LIMIT_MEMORY], "\n");
}

static int show_pids_max(struct task *t, const struct subject *subject, struct text *out)
{
	return show_limit(out, box_limits[LIMIT_PIDS], "\n");
}

/* Runtimes look here for the limits of a container. */
static const struct tree_entry cgroup_entries[] = {
	TREE_FILE("cpu.max", show_cpu_max),
	TREE_FILE("memory.max", show_memory_max),
	TREE_FILE("pids.max", show_pids_max),
	TREE_END,
};

static const struct tree_entry fs_entries[] = {
	TREE_FOLDER("cgroup", cgroup_entries),
	TREE_END,
};

static const struct tree_entry root_entries[] = {
	TREE_FOLDER("block", NULL),
	TREE_FOLDER("class", class_entries),
	TREE_FOLDER("devices", devices_entries),
	TREE_FOLDER("fs", fs_entries),
	TREE_FOLDER("kernel", NULL),
	TREE_END,
};

struct filesystem *sysfs_new(void)
{
	static const struct tree_entry root = TREE_FOLDER("", root_entries);
	struct filesystem *fs = tree_new("sysfs", SYSFS_MAGIC, &root);

	fs->lookup_lifetime = NEVER;
	return fs;
}
