#include "host/limits/usage.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "base/alloc.h"
#include "host/box/folders.h"

/* The fields of /proc/PID/stat between the name and the times of children that were waited for. */
#define FIELDS_BEFORE_CUTIME 13 /* after the name */
#define CPUCLOCK_SCHED	     2

clockid_t process_cpu_clock(pid_t pid)
{
	return (clockid_t)(~(unsigned)pid << 3 | CPUCLOCK_SCHED);
}

static bool read_proc(pid_t pid, const char *name, struct text *out)
{
	scoped_free char *path = string_format("/proc/%d/%s", pid, name);

	return !file_read_whole(AT_FDCWD, path, 16 * MIB, out);
}

static nanos time_of_the_dead(pid_t sentry)
{
	scoped_text struct text stat = { 0 };
	const char *rest =
		read_proc(sentry, "stat", &stat) ? strrchr(text_string(&stat), ')') : NULL;
	char *end;

	for (int field = 0; rest && field <= FIELDS_BEFORE_CUTIME; field++)
		rest = strchr(rest + 1, ' ');
	if (!rest)
		return 0;

	const long user = strtol(rest, &end, 10), system = strtol(end, NULL, 10);

	return (user + system) * (SECOND / sysconf(_SC_CLK_TCK));
}

static nanos add_member(struct usage *usage, pid_t pid)
{
	if (usage->count == usage->capacity) {
		usage->capacity = 2 * usage->capacity + 16;
		usage->members =
			alloc_array(usage->members, usage->capacity, sizeof(struct member));
	}

	nanos time = clock_now(process_cpu_clock(pid));

	usage->members[usage->count++] = (struct member){ .pid = pid, .cpu_time = time };
	return time;
}

bool usage_list(struct usage *usage)
{
	scoped_free char *name = string_format("task/%d/children", usage->sentry);
	scoped_text struct text children = { 0 };
	/* In this order, one that ends meanwhile is missed for now, and not counted twice. */
	nanos time = time_of_the_dead(usage->sentry);

	usage->listed = monotonic_now();
	usage->count = 0;
	time += add_member(usage, usage->sentry);

	bool told = read_proc(usage->sentry, name, &children);
	char *at = children.bytes;

	for (pid_t pid; at && (pid = (pid_t)strtol(at, &at, 10)) > 0;)
		time += add_member(usage, pid);
	usage->cpu_time = max(usage->cpu_time, time);
	return told;
}

static uint64_t field(const struct text *file, const char *label, int base)
{
	const char *line = strstr(text_string(file), label);

	return line ? strtoull(line + strlen(label), NULL, base) : 0;
}

static uint64_t bytes_in(const struct text *file, const char *label)
{
	return field(file, label, 10) * KIB;
}

/* Pages of files on disk do not count, as the host can drop them. Only a close look divides the
 * pages that several processes have, as after fork, among them. */
static void measure(struct member *member, bool closely)
{
	scoped_text struct text status = { 0 }, shares = { 0 };

	member->own = member->shared = 0;
	if (!read_proc(member->pid, "status", &status) ||
	    field(&status, "\nShdPnd:", 16) & 1U << (SIGKILL - 1))
		return;
	if (closely && read_proc(member->pid, "smaps_rollup", &shares)) {
		member->own = bytes_in(&shares, "\nPss_Anon:") + bytes_in(&shares, "\nSwapPss:");
		member->shared = bytes_in(&shares, "\nPss_Shmem:");
	} else {
		member->own = bytes_in(&status, "\nRssAnon:") + bytes_in(&status, "\nVmSwap:");
		member->shared = bytes_in(&status, "\nRssShmem:");
	}
	member->own += bytes_in(&status, "\nVmPTE:");
}

static DIR *list_folder(int parent_fd, const char *name)
{
	int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? NULL : fdopendir(fd);
}

static uint64_t size_at(DIR *folder, const char *name, int flags)
{
	struct stat status;

	if (fstatat(dirfd(folder), name, &status, flags) || !S_ISREG(status.st_mode))
		return 0;
	return status.st_blocks * S_BLKSIZE;
}

/* The sentry has a descriptor for each, whether or not anybody maps it. */
static uint64_t files_in_memory(pid_t sentry)
{
	static const char mark[] = "/memfd:";
	scoped_free char *path = string_format("/proc/%d/fd", sentry);
	DIR *folder = list_folder(AT_FDCWD, path);
	char start[sizeof(mark) - 1];
	uint64_t sum = 0;

	if (!folder)
		return 0;
	for (const struct dirent *fd; (fd = readdir(folder));) {
		if (readlinkat(dirfd(folder), fd->d_name, start, sizeof(start)) == sizeof(start) &&
		    !memcmp(start, mark, sizeof(start)))
			sum += size_at(folder, fd->d_name, 0);
	}
	closedir(folder);
	return sum;
}

static void sum_up(struct usage *usage, uint64_t files)
{
	uint64_t own = 0, shared = 0;

	for (size_t i = 0; i < usage->count; i++) {
		own += usage->members[i].own;
		shared += usage->members[i].shared;
	}
	/* Shared pages may be those of the files, so the two are not added. */
	usage->memory = own + max(shared, files);
	usage->held = usage->members[0].own + files;
}

void usage_measure_memory(struct usage *usage, uint64_t enough, bool to_show)
{
	struct sysinfo host;

	for (size_t i = 0; i < usage->count; i++)
		measure(&usage->members[i], false);
	/* Far from the limit, it will do to charge the box with all such files on the host. */
	if (!to_show && !sysinfo(&host)) {
		sum_up(usage, host.sharedram * host.mem_unit);
		if (usage->memory < enough / 2)
			return;
	}

	uint64_t files = files_in_memory(usage->sentry);

	sum_up(usage, files);
	if (usage->memory <= enough)
		return;
	for (size_t i = 0; i < usage->count; i++)
		measure(&usage->members[i], true);
	sum_up(usage, files);
}

void usage_free(struct usage *usage)
{
	free(take(usage->members));
	usage->count = usage->capacity = 0;
}

struct disk_usage usage_of_store(int store_fd)
{
	DIR *folder = list_folder(store_fd, ".");
	struct disk_usage usage = { 0 };

	if (!folder)
		return usage;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		bool numbered = !entry->d_name[strspn(entry->d_name, "0123456789")];

		*(numbered ? &usage.files : &usage.journal) +=
			size_at(folder, entry->d_name, AT_SYMLINK_NOFOLLOW);
	}
	closedir(folder);
	return usage;
}
