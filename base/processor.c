/* Host syscalls: sched_getaffinity, sched_setaffinity; openat, read and close for the load. */
#include "base/processor.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>

#include "base/alloc.h"

bool processors_suffice(void)
{
	scoped_fd int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	char line[64] = ""; /* three averages, then RUNNING/ALL */
	cpu_set_t own;

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0 ||
	    sched_getaffinity(0, sizeof(own), &own))
		return false;
	*strchrnul(line, '/') = '\0';

	const char *running = strrchr(line, ' ');

	return running && strtol(running, NULL, 10) <= CPU_COUNT(&own);
}

/* Linux remembers the set that was asked for, and keeps to it when a cpuset grows. So all are asked
 * for, unless that gives more than the caller has. */
static void set_free(pid_t child, const cpu_set_t *own)
{
	cpu_set_t set;

	memset(&set, 0xff, sizeof(set));
	if (sched_setaffinity(child, sizeof(set), &set) ||
	    sched_getaffinity(child, sizeof(set), &set) || !CPU_EQUAL(&set, own))
		sched_setaffinity(child, sizeof(*own), own);
}

void start_elsewhere(pid_t child)
{
	const int here = sched_getcpu();
	cpu_set_t own, others;

	if (here < 0 || sched_getaffinity(0, sizeof(own), &own))
		return;
	others = own;
	CPU_CLR(here, &others);
	if (CPU_COUNT(&others) && !sched_setaffinity(child, sizeof(others), &others))
		set_free(child, &own);
}
