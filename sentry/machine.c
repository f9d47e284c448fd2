/* sentry/machine.c - see machine.h.
 * Host syscalls: sched_getaffinity and openat before the jail closes; pread64 and sysinfo. */
#include "sentry/machine.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "platform/stub/layout.h"
#include "sentry/boot.h"
#include "sentry/limits.h"
#include "sentry/memory_locks.h"

#define HOST_FILE_MAX_BYTES (32 * MIB)

static cpu_set_t usable_cpus;
/* Kept open, as sysinfo() does not tell how much memory the page cache would give up. */
static int meminfo_fd = -1;

void host_facts_gather(void)
{
	/* It fails on a host with more processors than a set holds. */
	if (sched_getaffinity(0, sizeof(usable_cpus), &usable_cpus))
		memset(&usable_cpus, 0xff, sizeof(usable_cpus));
	meminfo_fd = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
}

int machine_cpu_count(void)
{
	static int count;

	if (!count) {
		count = CPU_SETSIZE;
		while (count > 1 && !CPU_ISSET(count - 1, &usable_cpus))
			count--;
	}
	return count;
}

cpu_set_t machine_online_cpus(void)
{
	cpu_set_t cpus = usable_cpus;

	for (int cpu = 0; box_limits[LIMIT_CPUS] == UNLIMITED && cpu < machine_cpu_count(); cpu++)
		CPU_SET(cpu, &cpus);
	return cpus;
}

const cpu_set_t *machine_cpus(void)
{
	return &usable_cpus;
}

cpu_set_t task_cpus(const struct task *t)
{
	cpu_set_t cpus;

	_Static_assert(sizeof(cpus) == sizeof(t->settings.affinity), "one is copied to the other");
	memcpy(&cpus, t->settings.affinity, sizeof(cpus));
	return CPU_COUNT(&cpus) ? cpus : usable_cpus;
}

static void show_memory_limit(struct sysinfo *info)
{
	uint64_t total = min(box_limits[LIMIT_MEMORY], info->totalram * info->mem_unit);

	info->totalram = total;
	info->freeram = total - min(limits_memory_in_use(), total);
	info->sharedram = info->bufferram = info->totalswap = info->freeswap = 0;
	info->mem_unit = 1;
}

void machine_info(const struct pid_space *pids, struct sysinfo *info)
{
	memset(info, 0, sizeof(*info)); /* the padding too */
	sysinfo(info);
	if (box_limits[LIMIT_MEMORY] != UNLIMITED)
		show_memory_limit(info);
	info->procs = min(pids->tasks.count, (size_t)USHRT_MAX);
}

static int read_whole(int fd, struct text *out)
{
	char chunk[PAGE_BYTES * 4];

	for (off_t offset = 0; offset < (off_t)HOST_FILE_MAX_BYTES;) {
		ssize_t length = pread(fd, chunk, sizeof(chunk), offset);

		if (length <= 0)
			return length ? -errno : 0;
		text_add(out, chunk, length);
		offset += length;
	}
	return -ENOMEM;
}

bool machine_read_meminfo(struct text *out)
{
	return box_limits[LIMIT_MEMORY] == UNLIMITED && meminfo_fd >= 0 &&
	       !read_whole(meminfo_fd, out);
}

int process_open_host_file(struct process *p, enum host_proc_file file)
{
	const struct space *space = process_space(p);
	pid_t host_pid = space ? space_host_pid(space) : 0;

	return host_pid ? host_open_proc(host_pid, 0, file) : -ENXIO;
}

int process_read_host_file(struct process *p, enum host_proc_file file, struct text *out)
{
	scoped_fd int fd = process_open_host_file(p, file);

	if (fd == -ENXIO)
		return 0;
	return fd < 0 ? fd : read_whole(fd, out);
}

void task_read_host_file(const struct task *t, enum host_proc_file file, struct text *out)
{
	pid_t host_pid = t->context ? space_host_pid(context_space(t->context)) : 0;

	if (!host_pid || !context_host_tid(t->context))
		return;

	scoped_fd int fd = host_open_proc(host_pid, context_host_tid(t->context), file);

	if (fd >= 0)
		read_whole(fd, out);
}

uint64_t host_status_field(const struct text *status, const char *label)
{
	const char *line = strstr(text_string(status), label);

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

long host_count_processes(void)
{
	scoped_fd int fd = host_open_proc(0, 0, HOST_PROC_CHILDREN);
	scoped_text struct text pids = { 0 };
	long count = 0;

	if (fd < 0 || read_whole(fd, &pids))
		return -EIO;
	for (size_t i = 0; i < pids.length; i++)
		count += pids.bytes[i] == ' ';
	return count;
}

long host_count_threads(pid_t host_pid)
{
	scoped_fd int fd = host_open_proc(host_pid, 0, HOST_PROC_STATUS);
	scoped_text struct text status = { 0 };

	return fd < 0 || read_whole(fd, &status) ? -EIO
						 : (long)host_status_field(&status, "\nThreads:");
}

/* The stub reserves gigabytes that it never touches. */
static uint64_t less_stub(uint64_t kib, uint64_t stub_bytes)
{
	return kib - min(kib, stub_bytes / KIB);
}

struct memory_usage process_memory_usage(struct process *p)
{
	scoped_text struct text status = { 0 };

	if (process_read_host_file(p, HOST_PROC_STATUS, &status))
		return (struct memory_usage){ 0 };
	return (struct memory_usage){
		.peak = less_stub(host_status_field(&status, "\nVmPeak:"), STUB_END - STUB_START),
		.size = less_stub(host_status_field(&status, "\nVmSize:"), STUB_END - STUB_START),
		.peak_resident = host_status_field(&status, "\nVmHWM:"),
		.resident = host_status_field(&status, "\nVmRSS:"),
		.anonymous = host_status_field(&status, "\nRssAnon:"),
		.file = host_status_field(&status, "\nRssFile:"),
		.shared = host_status_field(&status, "\nRssShmem:"),
		.data = less_stub(host_status_field(&status, "\nVmData:"), STUB_IMAGE - STUB_START),
		.swapped = host_status_field(&status, "\nVmSwap:"),
		.locked = memory_locked_bytes(p) / KIB,
	};
}

void text_add_cpu_mask(struct text *out, const cpu_set_t *cpus)
{
	for (int digit = (machine_cpu_count() - 1) / 4; digit >= 0; digit--) {
		int value = 0;

		for (int bit = 0; bit < 4; bit++)
			value |= !!CPU_ISSET(digit * 4 + bit, cpus) << bit;
		text_printf(out, digit && digit % 8 == 0 ? "%x," : "%x", value);
	}
}

void text_add_cpu_list(struct text *out, const cpu_set_t *cpus)
{
	const int count = machine_cpu_count();
	const char *separator = "";

	for (int cpu = 0; cpu < count; cpu++) {
		int first = cpu;

		if (!CPU_ISSET(cpu, cpus))
			continue;
		while (cpu + 1 < count && CPU_ISSET(cpu + 1, cpus))
			cpu++;
		text_printf(out, "%s%d", separator, first);
		if (cpu > first)
			text_printf(out, "-%d", cpu);
		separator = ",";
	}
}
