/* sentry/machine.h - what a box is told of the machine and the kernel that it runs on.
 * Processors keep the host's numbers, since the vDSO's getcpu gives those. */
#pragma once

#include <sched.h>
#include <sys/sysinfo.h>

#include "base/message.h"
#include "sentry/task.h"

/* The Linux whose behaviour the sentry follows. */
#define KERNEL_NAME    "Linux"
#define KERNEL_RELEASE "6.1.0-turret"
#define KERNEL_VERSION "#1 SMP Turret"

#define TICKS_PER_SECOND 100

static inline long nanos_to_ticks(nanos time)
{
	return time / (SECOND / TICKS_PER_SECOND);
}

/* One more than the highest number of a processor that the box may use. */
int machine_cpu_count(void);
/* All below that count, but under --cpus only those that the box may use. */
cpu_set_t machine_online_cpus(void);
/* Those that the box may use, and those of them that `t` has asked for. */
const cpu_set_t *machine_cpus(void);
cpu_set_t task_cpus(const struct task *t);
/* In hexadecimal, with a comma between words of 32 bits. */
void text_add_cpu_mask(struct text *out, const cpu_set_t *cpus);
/* As "0-3,8". */
void text_add_cpu_list(struct text *out, const cpu_set_t *cpus);

/* Load and uptime are the host's, and without --memory so is memory; the tasks are the box's. */
void machine_info(const struct pid_space *pids, struct sysinfo *info);
/* Adds the host's /proc/meminfo. False if it has none, or it does not hold for the box. */
bool machine_read_meminfo(struct text *out);

/* In KiB, as the host accounts for a process. All 0 for one without memory. */
struct memory_usage {
	uint64_t peak, size, peak_resident, resident, anonymous, file, shared, data, swapped,
		locked;
};

struct memory_usage process_memory_usage(struct process *p);
/* Opens a file of the host's /proc/PID for `p`; -ENXIO if it has no memory. */
int process_open_host_file(struct process *p, enum host_proc_file file);
/* Adds a file of the host's /proc/PID for `p`, or nothing if it has no memory. 0 or an errno. */
must_check int process_read_host_file(struct process *p, enum host_proc_file file,
				      struct text *out);
/* The same for one thread; nothing is added on a failure either. */
void task_read_host_file(const struct task *t, enum host_proc_file file, struct text *out);
/* The number after `label` in the text of a status file, or 0. */
uint64_t host_status_field(const struct text *status, const char *label);
