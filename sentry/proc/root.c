/* sentry/proc/root.c - /proc itself, and its files about the whole system. */
#include <linux/magic.h>

#include "sentry/boot.h"
#include "sentry/machine.h"
#include "sentry/proc/files.h"
#include "sentry/usage.h"
#include "sentry/ipc/ipc.h"

#define LOAD_ONE (1UL << SI_LOAD_SHIFT)
/* Only the host knows which threads wait in a futex. Beyond so many, the rest are taken to. */
#define THREADS_LOOKED_AT 64

/* The processor time of all that the box runs and has run. */
static struct cpu_time box_time(const struct pid_space *pids)
{
	struct cpu_time sum = pids->reaped_time;

	map_for_each(p, &pids->processes, struct process, link)
		sum = cpu_time_sum(sum, process_cpu_time(p));
	return sum;
}

static int online_count(void)
{
	const cpu_set_t online = machine_online_cpus();

	return CPU_COUNT(&online);
}

static nanos idle_time(struct cpu_time used)
{
	return max(clock_now(CLOCK_BOOTTIME) - (used.user + used.system) / online_count(), 0);
}

static size_t running_count(const struct pid_space *pids)
{
	size_t count = 0, looks = 0;

	map_for_each(thread, &pids->tasks, struct task, link) {
		if (thread->state != TASK_RUNNING || looks++ < THREADS_LOOKED_AT)
			count += task_host_state_letter(thread) == 'R';
	}
	return count;
}

/* The box's time is spread evenly over the processors. */
static int show_stat(struct task *t, const struct subject *subject, struct text *out)
{
	const struct pid_space *pids = t->process->pids;
	const struct cpu_time used = box_time(pids);
	const cpu_set_t online = machine_online_cpus();
	const long cpus = online_count(), idle = nanos_to_ticks(idle_time(used));
	const long user = nanos_to_ticks(used.user), system = nanos_to_ticks(used.system);

	text_printf(out, "cpu  %ld 0 %ld %ld 0 0 0 0 0 0\n", user, system, idle * cpus);
	for (int cpu = 0; cpu < machine_cpu_count(); cpu++) {
		if (CPU_ISSET(cpu, &online))
			text_printf(out, "cpu%d %ld 0 %ld %ld 0 0 0 0 0 0\n", cpu, user / cpus,
				    system / cpus, idle);
	}
	text_printf(out, "intr 0\nctxt %lu\nbtime %ld\n",
		    pids->counts.of[VOLUNTARY_SWITCHES] + pids->counts.of[INVOLUNTARY_SWITCHES],
		    (clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME)) / SECOND);
	text_printf(out, "processes %lu\nprocs_running %zu\nprocs_blocked 0\nsoftirq 0\n",
		    pids->tasks_made, running_count(pids));
	return 0;
}

static int show_uptime(struct task *t, const struct subject *subject, struct text *out)
{
	long up = nanos_to_ticks(clock_now(CLOCK_BOOTTIME));
	long idle = nanos_to_ticks(idle_time(box_time(t->process->pids))) * online_count();

	text_printf(out, "%ld.%02ld %ld.%02ld\n", up / TICKS_PER_SECOND, up % TICKS_PER_SECOND,
		    idle / TICKS_PER_SECOND, idle % TICKS_PER_SECOND);
	return 0;
}

static int show_loadavg(struct task *t, const struct subject *subject, struct text *out)
{
	const struct pid_space *pids = t->process->pids;
	struct sysinfo info;

	machine_info(pids, &info);
	for (size_t i = 0; i < ARRAY_SIZE(info.loads); i++)
		text_printf(out, "%lu.%02lu ", info.loads[i] / LOAD_ONE,
			    info.loads[i] % LOAD_ONE * 100 / LOAD_ONE);
	text_printf(out, "%zu/%zu %d\n", running_count(pids), pids->tasks.count, pids->last);
	return 0;
}

static int show_vmstat(struct task *t, const struct subject *subject, struct text *out)
{
	const uint64_t *counts = t->process->pids->counts.of;

	text_printf(out, "pgpgin 0\npgpgout 0\npswpin 0\npswpout 0\npgfault %lu\npgmajfault %lu\n",
		    counts[MINOR_FAULTS] + counts[MAJOR_FAULTS], counts[MAJOR_FAULTS]);
	return 0;
}

static int show_meminfo(struct task *t, const struct subject *subject, struct text *out)
{
	struct sysinfo info;

	if (machine_read_meminfo(out))
		return 0;
	machine_info(t->process->pids, &info);

	const struct {
		const char *label;
		unsigned long units;
	} rows[] = {
		{ "MemTotal:", info.totalram },
		{ "MemFree:", info.freeram },
		{ "MemAvailable:", info.freeram + info.bufferram },
		{ "Buffers:", info.bufferram },
		{ "Cached:", info.sharedram },
		{ "SwapTotal:", info.totalswap },
		{ "SwapFree:", info.freeswap },
		{ "Shmem:", info.sharedram },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		text_printf(out, "%-16s%8lu kB\n", rows[i].label,
			    rows[i].units * info.mem_unit / KIB);
	return 0;
}

static const struct tree_entry sysvipc_entries[] = {
	TREE_FILE("msg", msg_show),
	TREE_FILE("sem", sem_show),
	TREE_FILE("shm", shm_show),
	TREE_END,
};

static const struct tree_entry root_entries[] = {
	TREE_TEXT("cmdline", "\n"),
	TREE_FILE("cpuinfo", proc_show_cpuinfo),
	TREE_TEXT("filesystems",
		  "nodev\tsysfs\nnodev\ttmpfs\nnodev\tproc\nnodev\tdevpts\nnodev\toverlay\n"),
	TREE_FILE("loadavg", show_loadavg),
	TREE_FILE("meminfo", show_meminfo),
	TREE_LINK("mounts", "self/mounts"),
	TREE_LINK("net", "self/net"),
	{ "self", S_IFLNK | 0777, .show = proc_show_self },
	TREE_FILE("stat", show_stat),
	TREE_FOLDER("sys", proc_sysctl),
	TREE_FOLDER("sysvipc", sysvipc_entries),
	{ "thread-self", S_IFLNK | 0777, .show = proc_show_thread_self },
	TREE_FILE("uptime", show_uptime),
	TREE_TEXT("version", KERNEL_NAME " version " KERNEL_RELEASE " " KERNEL_VERSION "\n"),
	TREE_FILE("vmstat", show_vmstat),
	TREE_END,
};

struct filesystem *procfs_new(void)
{
	static const struct tree_entry root = { "", S_IFDIR | 0555, .children = root_entries,
						.family = &proc_processes };

	return tree_new("proc", PROC_SUPER_MAGIC, &root);
}
