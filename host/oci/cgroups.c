#include "host/oci/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/oci/log.h"

#define TOP	     "/sys/fs/cgroup"
#define REMOVE_TRIES 1000
#define REMOVE_PAUSE 2000 /* microseconds */

static bool is_of_type(const char *folder, long type)
{
	struct statfs status;

	return !statfs(folder, &status) && status.f_type == type;
}

bool cgroups_are_unified(void)
{
	return is_of_type(TOP, CGROUP2_SUPER_MAGIC);
}

/* Finding */

/* A slice named a-b.slice lies in a.slice. */
static char *path_of_unit(const char *named)
{
	scoped_free char *copy = string_copy(named);
	char *name = copy;
	const char *given = strsep(&name, ":"), *prefix = strsep(&name, ":");
	const char *slice = *given ? given : "system.slice";
	struct text path = { 0 };

	if (!name || strchr(named, '/'))
		die("with --systemd-cgroup, linux.cgroupsPath must be SLICE:PREFIX:NAME, not '%s'",
		    shown(named));
	for (const char *at = slice; *slice != '-' && (at = strchr(at, '-')); at++)
		text_printf(&path, "/%.*s.slice", (int)(at - slice), slice);
	if (*slice != '-')
		text_printf(&path, "/%s", slice);
	text_printf(&path, "/%s-%s.scope", prefix, name);
	warn_of("the cgroup %s is made without telling systemd", shown(path.bytes));
	return path.bytes;
}

/* `line` is one of /proc/self/cgroup. */
static void add_hierarchy(json_t *groups, char *line, const char *path)
{
	strsep(&line, ":");

	const char *controllers = strsep(&line, ":");

	if (!line)
		return;

	const char *name = !strncmp(controllers, "name=", 5) ? controllers + 5
			   : *controllers		     ? controllers
			   : cgroups_are_unified()	     ? "."
							     : "unified";
	scoped_free char *top = path_join(TOP, name);
	const char *own = path[0] == '/' || !strcmp(line, "/") ? "" : line;

	if (is_of_type(top, *controllers ? CGROUP_SUPER_MAGIC : CGROUP2_SUPER_MAGIC))
		json_object_set_new(groups, controllers,
				    json_sprintf("%s%s/%s", top, own, path + strspn(path, "/")));
}

json_t *cgroups_locate(const char *named, bool systemd)
{
	scoped_free char *path = systemd ? path_of_unit(named) : string_copy(named);
	scoped_free char *fenced = string_format("/%s/", path);
	scoped_text struct text own = { 0 };
	json_t *groups = json_object();

	if (strstr(fenced, "/../") || !path[strspn(path, "/.")])
		die("linux.cgroupsPath must name a cgroup below the top, without '..', not '%s'",
		    shown(named));
	if (file_read_whole(AT_FDCWD, "/proc/self/cgroup", 64 * KIB, &own))
		return groups;
	for (char *rest = own.bytes, *line; (line = strsep(&rest, "\n"));)
		add_hierarchy(groups, line, path);
	return groups;
}

/* Making */

/* Returns 0 or a negative errno. */
static int write_file(const char *folder, const char *file, const char *value)
{
	scoped_free char *path = path_join(folder, file);
	scoped_fd int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 || write(fd, value, strlen(value)) < 0 ? -errno : 0;
}

static bool has_controller(const char *controllers, const char *name, size_t length)
{
	scoped_free char *list = string_format(",%s,", controllers);
	scoped_free char *word = string_format(",%.*s,", (int)length, name);

	return strstr(list, word);
}

/* A new cpuset of cgroup v1 has no processor, and takes no process. */
static void inherit(const char *parent, const char *folder, const char *file)
{
	scoped_free char *path = path_join(parent, file);
	scoped_text struct text value = { 0 };

	if (!file_read_whole(AT_FDCWD, path, 64 * KIB, &value))
		write_file(folder, file, text_string(&value));
}

/* One at a time, as a write that names an absent one does nothing. */
static void hand_down_controllers(const char *parent)
{
	static const char *const words[] = { "+cpu", "+cpuset", "+memory", "+pids", "+io" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		write_file(parent, "cgroup.subtree_control", words[i]);
}

static bool make_one(const char *controllers, const char *folder)
{
	scoped_free char *parent = path_parent(folder);

	if (mkdir(folder, 0755))
		return errno == EEXIST;
	if (!*controllers && cgroups_are_unified())
		hand_down_controllers(parent);
	if (has_controller(controllers, "cpuset", strlen("cpuset"))) {
		inherit(parent, folder, "cpuset.cpus");
		inherit(parent, folder, "cpuset.mems");
	}
	return true;
}

static bool make_with_parents(const char *controllers, const char *folder)
{
	for (const char *end = strchrnul(folder + sizeof(TOP), '/'); *end;) {
		end = strchrnul(end + 1, '/');

		scoped_free char *part = string_format("%.*s", (int)(end - folder), folder);

		if (!make_one(controllers, part))
			return false;
	}
	return true;
}

bool cgroups_make(json_t *groups)
{
	const char *controllers;
	json_t *folder;

	json_object_foreach(groups, controllers, folder) {
		if (make_with_parents(controllers, json_string_value(folder)))
			continue;
		if (errno != EACCES && errno != EPERM && errno != EROFS)
			die("cannot make the cgroup %s: %m", shown(json_string_value(folder)));
		return false;
	}
	errno = ENOENT;
	return json_object_size(groups);
}

static const char *folder_for(json_t *groups, const char *file)
{
	const char *controllers;
	json_t *folder;

	json_object_foreach(groups, controllers, folder) {
		if (*controllers ? has_controller(controllers, file, strcspn(file, "."))
				 : cgroups_are_unified())
			return json_string_value(folder);
	}
	return NULL;
}

static int write_setting(json_t *groups, const struct cgroup_setting *setting)
{
	const char *folder = folder_for(groups, setting->file);

	return folder ? write_file(folder, setting->file, setting->value) : -ENOENT;
}

void cgroups_apply(json_t *groups, const struct resources *resources)
{
	scoped_free bool *done = alloc_zeroed(resources->count * sizeof(bool));

	/* Twice, as some are bounded by others: memory by memory with swap, a quota by its period. */
	for (size_t i = 0; i < resources->count; i++)
		done[i] = !write_setting(groups, &resources->settings[i]);
	for (size_t i = 0; i < resources->count; i++) {
		const struct cgroup_setting *setting = &resources->settings[i];
		const int error = done[i] ? 0 : write_setting(groups, setting);

		if (error == -ENOENT && strstr(setting->file, "sw"))
			not_honoured("%s (the host counts no swap)", shown(setting->file));
		else if (error)
			die("cannot set the cgroup's %s to %s: %s", shown(setting->file),
			    shown(setting->value),
			    error == -ENOENT ? "the cgroup lacks that controller"
					     : strerror(-error));
	}
}

void cgroups_enter(json_t *groups)
{
	const char *controllers;
	json_t *folder;

	json_object_foreach(groups, controllers, folder) {
		/* A thread that moves itself need not wait for every processor to pass by. */
		const int error = write_file(json_string_value(folder),
					     *controllers ? "tasks" : "cgroup.procs", "0");

		if (error)
			die("cannot enter the cgroup %s: %s", shown(json_string_value(folder)),
			    strerror(-error));
	}
}

void cgroups_remove(json_t *groups)
{
	const char *controllers;
	json_t *folder;
	int tries = 0;

	json_object_foreach(groups, controllers, folder) {
		const char *path = json_string_value(folder) ?: "";

		while (rmdir(path) && errno == EBUSY && tries++ < REMOVE_TRIES)
			usleep(REMOVE_PAUSE);
		if (!access(path, F_OK))
			warn_of("the cgroup %s is still in use, and stays", shown(path));
	}
}
