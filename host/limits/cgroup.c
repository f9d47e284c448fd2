/* A group that has processes cannot hand controllers to groups below it. So the box's group goes
 * beside Turret's own, if the one above is delegated; or else below it, if Turret's own is delegated
 * and Turret is alone there and can step aside, as under `systemd-run --scope -p Delegate=yes`. */
#include "host/limits/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/alloc.h"
#include "host/box/folders.h"

#define MOUNT_POINT "/sys/fs/cgroup"
#define NAME_PREFIX "turret-"
#define CPU_PERIOD  100000 /* microseconds */
/* The sentry keeps the exact count. The host also counts its threads, and guests that are ending. */
#define SPARE_PIDS 1024

static const char *const controllers[] = { "cpu", "memory", "pids" };

static bool read_setting(const char *group, const char *name, struct text *value)
{
	scoped_free char *path = path_join(group, name);

	return !file_read_whole(AT_FDCWD, path, 64 * KIB, value);
}

static int open_setting(const char *group, const char *name, int flags)
{
	scoped_free char *path = path_join(group, name);

	return open(path, flags | O_CLOEXEC);
}

static bool write_setting(const char *group, const char *name, const char *value)
{
	scoped_fd int fd = open_setting(group, name, O_WRONLY);

	return fd >= 0 && write(fd, value, strlen(value)) > 0;
}

static bool write_number(const char *group, const char *name, uint64_t number)
{
	scoped_free char *value = string_format("%" PRIu64, number);

	return write_setting(group, name, value);
}

/* NULL unless the host has cgroup v2 alone, and Turret is below the top of what it can see. */
static char *own_group(void)
{
	scoped_text struct text lines = { 0 };

	if (!read_setting("/proc/self", "cgroup", &lines))
		return NULL;

	const char *line = text_string(&lines);

	if (strncmp(line, "0::/", 4) != 0 || line[4] == '\n' || strstr(line, "/.."))
		return NULL;
	return string_format(MOUNT_POINT "%.*s", (int)strcspn(line + 3, "\n"), line + 3);
}

/* Root may write anywhere, so it goes by the mark that systemd leaves. */
static bool is_delegated(const char *group)
{
	scoped_free char *procs = path_join(group, "cgroup.procs");
	char mark = 0;

	if (access(group, W_OK) || access(procs, W_OK))
		return false;
	if (geteuid())
		return true;
	return (getxattr(group, "trusted.delegate", &mark, 1) == 1 ||
		getxattr(group, "user.delegate", &mark, 1) == 1) &&
	       mark == '1';
}

/* Whether a box beside this group would escape what was meant for Turret and all that it starts. */
static bool has_limits(const char *group)
{
	static const char *const names[] = { "memory.max", "memory.high", "cpu.max" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		scoped_text struct text value = { 0 };

		if (read_setting(group, names[i], &value) &&
		    strncmp(text_string(&value), "max", 3) != 0)
			return true;
	}
	return false;
}

static bool is_alone_in(const char *group)
{
	scoped_free char *self = string_format("%d\n", getpid());
	scoped_text struct text procs = { 0 };

	return read_setting(group, "cgroup.procs", &procs) && !strcmp(text_string(&procs), self);
}

/* One at a time, as a write that names an absent one does nothing. */
static void switch_controllers(const char *group, char sign)
{
	for (size_t i = 0; i < ARRAY_SIZE(controllers); i++) {
		scoped_free char *word = string_format("%c%s", sign, controllers[i]);

		write_setting(group, "cgroup.subtree_control", word);
	}
}

static bool step_aside(struct cgroup *group, const char *own)
{
	group->parent = string_copy(own);
	group->refuge = path_join(own, "turret");
	if (mkdir(group->refuge, 0755) || !write_setting(group->refuge, "cgroup.procs", "0"))
		return false;
	switch_controllers(own, '+');
	return true;
}

static bool choose_parent(struct cgroup *group)
{
	scoped_free char *own = own_group();

	if (!own)
		return false;
	if (is_delegated(own) && is_alone_in(own))
		return step_aside(group, own);
	group->parent = path_parent(own);
	return is_delegated(group->parent) && !has_limits(own);
}

/* A Turret that was killed leaves its group behind. One with processes cannot be removed. */
static void remove_abandoned(const char *parent)
{
	DIR *folder = opendir(parent);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (strncmp(entry->d_name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
			continue;

		char *end;
		pid_t owner = (pid_t)strtol(entry->d_name + strlen(NAME_PREFIX), &end, 10);

		if (!*end && owner > 0 && (owner == getpid() || (kill(owner, 0) && errno == ESRCH)))
			unlinkat(dirfd(folder), entry->d_name, AT_REMOVEDIR);
	}
	closedir(folder);
}

static bool limit_memory(struct cgroup *group, uint64_t bytes)
{
	if (bytes == UNLIMITED || !write_number(group->path, "memory.max", bytes))
		return false;
	/* A host without swap has no such file. */
	write_number(group->path, "memory.swap.max", 0);
	group->events_fd = open_setting(group->path, "memory.events", O_RDONLY);
	return true;
}

static bool limit_cpus(const struct cgroup *group, uint64_t cpus)
{
	if (cpus == UNLIMITED)
		return false;

	scoped_free char *share =
		string_format("%" PRIu64 " %d", cpus * CPU_PERIOD / ONE_CPU, CPU_PERIOD);

	return write_setting(group->path, "cpu.max", share);
}

void cgroup_make(struct cgroup *group, const struct limits *limits)
{
	uint64_t pids = limit_value(limits, LIMIT_PIDS);

	if (choose_parent(group)) {
		remove_abandoned(group->parent);
		group->path = string_format("%s/" NAME_PREFIX "%d", group->parent, getpid());
		if (mkdir(group->path, 0755))
			free(take(group->path));
		else
			group->procs_fd = open_setting(group->path, "cgroup.procs", O_WRONLY);
	}
	if (group->procs_fd < 0) {
		cgroup_remove(group);
		return;
	}
	group->holds[LIMIT_MEMORY] = limit_memory(group, limit_value(limits, LIMIT_MEMORY));
	group->holds[LIMIT_CPUS] = limit_cpus(group, limit_value(limits, LIMIT_CPUS));
	group->holds[LIMIT_PIDS] =
		pids != UNLIMITED && write_number(group->path, "pids.max", pids + SPARE_PIDS);
}

uint64_t cgroup_memory_kills(const struct cgroup *group)
{
	static const char label[] = "\noom_kill ";
	char events[512] = "";

	if (group->events_fd < 0 || pread(group->events_fd, events, sizeof(events) - 1, 0) < 0)
		return 0;

	const char *line = strstr(events, label);

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

void cgroup_remove(struct cgroup *group)
{
	close_scoped(&group->procs_fd);
	close_scoped(&group->events_fd);
	if (group->path)
		rmdir(group->path);
	if (group->refuge) {
		switch_controllers(group->parent, '-');
		write_setting(group->parent, "cgroup.procs", "0");
		rmdir(group->refuge);
	}
	free(group->parent);
	free(group->path);
	free(group->refuge);
	*group = (struct cgroup)CGROUP_NONE;
}
