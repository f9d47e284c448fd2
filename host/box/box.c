/* A box's info file is the line "turret box 1", then "workspace PATH" and a newline if it has a
 * workspace. The path runs to the file's last byte but one, so it may hold any character. */
#include "host/box/box.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/box/folders.h"
#include "host/box/from.h"
#include "host/box/rules.h"
#include "host/box/scratch.h"
#include "host/box/spare.h"
#include "host/box/workspace.h"
#include "host/cli/report.h"
#include "host/session/protocol.h"

#define INFO_MAGIC     "turret box "
#define INFO_HEADER    INFO_MAGIC "1\n"
#define INFO_WORKSPACE "workspace "

/* The sentry of a killed run keeps the lock while it closes the store. */
#define BUSY_PATIENCE (500 * MILLISECOND)
#define BUSY_RETRY    (5 * MILLISECOND)

static bool same_workspace(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

/* NULL where the folder cannot be a workspace. */
static char *chosen_workspace(const struct box_choice *choice)
{
	scoped_free char *folder = workspace_folder(choice->workspace);

	return workspace_objection(folder) ? NULL : take(folder);
}

static char *chosen_name(const struct box_choice *choice)
{
	if (!choice->name) {
		scoped_free char *workspace = chosen_workspace(choice);

		return box_default_name(workspace);
	}
	if (!box_name_valid(choice->name))
		die("'%s' cannot name a box: use up to %d letters, digits, '.', '_' and '-', and "
		    "do not start with '.' or '-'",
		    shown(choice->name), BOX_NAME_MAX);
	return string_copy(choice->name);
}

static bool is_implied(const struct box *box)
{
	const char *here = current_folder();

	if (!here)
		return false;

	scoped_free char *name = box_default_name(workspace_objection(here) ? NULL : here);

	return !strcmp(name, box->name);
}

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static bool read_info(struct box *box)
{
	scoped_text struct text info = { 0 };

	if (file_read_whole(box->fd, "info", 2UL * PATH_MAX, &info) ||
	    strlen(text_string(&info)) != info.length)
		return false;

	const char *rest = after_prefix(text_string(&info), INFO_HEADER);

	if (!rest) {
		rest = after_prefix(text_string(&info), INFO_MAGIC);
		box->too_new = rest && strtol(rest, NULL, 10) > 1;
		return false;
	}
	if (!*rest)
		return true;
	rest = after_prefix(rest, INFO_WORKSPACE);
	if (!rest || rest[0] != '/' || info.bytes[info.length - 1] != '\n')
		return false;
	box->workspace = string_format("%.*s", (int)strlen(rest) - 1, rest);
	return true;
}

static int write_info(int box_fd, const char *workspace)
{
	scoped_fd int fd = openat(box_fd, "info", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	scoped_text struct text info = { 0 };

	if (fd < 0)
		return -errno;
	text_add_string(&info, INFO_HEADER);
	if (workspace)
		text_printf(&info, INFO_WORKSPACE "%s\n", workspace);
	errno = ENOSPC;
	if (write(fd, info.bytes, info.length) != (ssize_t)info.length)
		return -errno;
	/* Sends it on its way to the disk ahead of anything in the store, without waiting. */
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return 0;
}

/* What the holder of the lock may change. */
static void read_state(struct box *box)
{
	close_scoped(&box->store_fd);
	text_free(&box->rules);
	box->store_fd = box_rules_load(box) ? openat(box->fd, "store", OPEN_OWN_FOLDER) : -1;
	if (box->store_fd >= 0 && !box_from_load(box))
		close(take_fd(&box->store_fd));
	box->damaged = box->store_fd < 0;
}

/* NULL if there is no such box. */
static struct box *load(const char *name)
{
	scoped_free char *boxes = state_path("boxes");
	scoped_free char *path = path_join(boxes, name);
	int fd = open(path, OPEN_OWN_FOLDER);

	if (fd < 0 && errno == ENOENT)
		return NULL;

	struct stat status;
	int error = errno;

	if (fd < 0 && (error == EMFILE || lstat(path, &status)))
		die("cannot open %s: %s; XDG_STATE_HOME names another place for boxes", shown(path),
		    strerror(error));

	struct box *box = alloc(struct box);

	box->name = string_copy(name);
	box->store_path = path_join(path, "store");
	box->path = take(path);
	box->fd = fd;
	box->store_fd = -1;
	box->damaged = true;
	if (fd >= 0 && read_info(box))
		read_state(box);
	box->implied = is_implied(box);
	return box;
}

/* Another process may get there first. */
static void create(const char *name, const char *workspace)
{
	scoped_free char *boxes = state_path("boxes");
	scoped_free char *draft = NULL;
	scoped_fd int fd = scratch_make(&draft);
	scoped_fd int boxes_fd = folder_open_or_make(boxes);
	int error = boxes_fd < 0 ? boxes_fd : write_info(fd, workspace);

	if (!error && (mkdirat(fd, "store", 0700) || renameat(AT_FDCWD, draft, boxes_fd, name)))
		error = -errno;
	if (!error)
		return;
	tree_remove(AT_FDCWD, draft);
	if (error != -ENOTEMPTY && error != -EEXIST)
		die("cannot make a box in %s: %s", shown(boxes), strerror(-error));
}

static void check_sound(const struct box *box)
{
	if (box->too_new)
		die("box %s was made by a newer Turret; use that, or choose another box with --box",
		    box->name);
	if (box->damaged)
		die("box %s is damaged: cannot read its files in %s; 'turret rm --box %s' removes it",
		    box->name, shown(box->path), box->name);
}

static no_return void die_of_other_workspace(const struct box *box)
{
	if (!box->workspace)
		die("box %s was made without a workspace; choose another name with --box",
		    box->name);
	die("box %s belongs to %s; go there or name it with --workspace, or choose another name "
	    "with --box",
	    box->name, shown(box->workspace));
}

/* Only --box alone can mean a box of any workspace. */
static void check_workspace(const struct box *box, const struct box_choice *choice)
{
	if (box->damaged || (choice->name && !choice->workspace))
		return;

	scoped_free char *workspace = chosen_workspace(choice);

	if (!same_workspace(workspace, box->workspace))
		die_of_other_workspace(box);
}

/* A command typed in one project must not run in another. */
static void check_current_folder(const struct box *box)
{
	const char *here = current_folder();

	if (here && !workspace_objection(here) &&
	    !(box->workspace && path_within(here, box->workspace)))
		die_of_other_workspace(box);
}

/* Used to git, people look for a project's box from any of its folders. */
static void point_to_box_above(void)
{
	scoped_free char *folder = string_copy(current_folder() ?: "/");

	for (char *slash; (slash = strrchr(folder, '/')) > folder;) {
		*slash = '\0';

		scoped_free char *name = box_default_name(folder);
		struct box *box = load(name);

		if (box) {
			notice("this folder has no box, but %s has; go there, or add --box %s",
			       shown(folder), name);
			box_free(box);
			return;
		}
	}
}

struct box *box_find_any(const struct box_choice *choice)
{
	scoped_free char *name = chosen_name(choice);
	struct box *box = load(name);

	if (!box && choice->name)
		die("there is no box %s; 'turret ls' lists the boxes", name);
	if (box)
		check_workspace(box, choice);
	else if (!choice->workspace)
		point_to_box_above();
	return box;
}

struct box *box_find(const struct box_choice *choice)
{
	struct box *box = box_find_any(choice);

	if (box)
		check_sound(box);
	return box;
}

bool box_try_lock(struct box *box)
{
	/* A box whose folder does not open cannot be in use. */
	if (box->fd < 0 || !flock(box->fd, LOCK_EX | LOCK_NB))
		return true;
	if (errno != EWOULDBLOCK)
		die("cannot lock %s: %m", shown(box->path));
	return false;
}

bool box_try_lock_listed(struct box *box)
{
	box->fd = open(box->path, OPEN_OWN_FOLDER);
	return box->fd >= 0 && box_try_lock(box) && folder_is_at(box->fd, box->path);
}

static bool is_running(const struct box *box)
{
	scoped_fd int session = session_socket_connect(box->path);

	return session >= 0;
}

static no_return void die_of_busy(const struct box *box)
{
	if (is_running(box))
		die("box %s is busy, as it is running or paused; 'turret stop --box %s' ends it",
		    box->name, box->name);
	die("box %s is busy; wait for its command to end, or use another box with --box NAME",
	    box->name);
}

enum lock_outcome { LOCKED, REMOVED, RUNNING };

static enum lock_outcome lock_patiently(struct box *box, bool may_run)
{
	nanos deadline = monotonic_now() + BUSY_PATIENCE;
	struct timespec pause = nanos_to_timespec(BUSY_RETRY);

	while (!box_try_lock(box)) {
		if (may_run && is_running(box))
			return RUNNING;
		if (monotonic_now() > deadline)
			die_of_busy(box);
		nanosleep(&pause, NULL);
	}
	if (box->fd >= 0 && !folder_is_at(box->fd, box->path))
		return REMOVED;
	if (!box->damaged) {
		read_state(box);
		check_sound(box);
	}
	return LOCKED;
}

static bool lock(struct box *box, bool may_run)
{
	const enum lock_outcome outcome = lock_patiently(box, may_run);

	if (outcome == REMOVED)
		die("box %s has just been removed", box->name);
	return outcome == LOCKED;
}

void box_lock(struct box *box)
{
	lock(box, false);
}

bool box_lock_unless_running(struct box *box)
{
	return lock(box, true);
}

char *box_workspace_for_run(const struct box_choice *choice)
{
	scoped_free char *name = choice->name ? chosen_name(choice) : NULL;
	struct box *box = name && !choice->workspace ? load(name) : NULL;

	if (!box)
		return chosen_workspace(choice);
	check_sound(box);
	check_current_folder(box);
	if (box->workspace && access(box->workspace, F_OK))
		die("cannot open %s, the workspace of box %s: %m; 'turret rm --box %s' removes the box",
		    shown(box->workspace), name, name);
	if (box->workspace && workspace_objection(box->workspace))
		die("box %s cannot run, as its workspace %s is now %s", name, shown(box->workspace),
		    workspace_objection(box->workspace));

	char *workspace = take(box->workspace);

	box_free(box);
	return workspace;
}

static struct box *open_box(const char *name, const char *workspace, bool may_run)
{
	scoped_free char *default_name = name ? NULL : box_default_name(workspace);

	for (name = name ?: default_name;;) {
		struct box *box = load(name);

		if (!box) {
			create(name, workspace);
			continue;
		}
		check_sound(box);
		if (!same_workspace(workspace, box->workspace))
			die_of_other_workspace(box);

		const enum lock_outcome outcome = lock_patiently(box, may_run);

		if (outcome == LOCKED)
			return box;
		box_free(box);
		if (outcome == RUNNING)
			return NULL;
	}
}

struct box *box_open(const char *name, const char *workspace)
{
	return open_box(name, workspace, false);
}

struct box *box_open_unless_running(const char *name, const char *workspace)
{
	return open_box(name, workspace, true);
}

char *box_folder(const char *name)
{
	scoped_free char *boxes = state_path("boxes");

	return path_join(boxes, name);
}

char *box_name_for_run(const struct box_choice *choice, const char *workspace)
{
	if (!choice->name)
		return box_default_name(workspace);

	char *name = chosen_name(choice);
	struct box *box = choice->workspace ? load(name) : NULL;

	if (box && !box->damaged && !same_workspace(workspace, box->workspace))
		die_of_other_workspace(box);
	box_free(box);
	return name;
}

static struct box *open_throwaway(const char *workspace, bool try_spare)
{
	struct box *box = alloc(struct box);

	box->workspace = workspace ? string_copy(workspace) : NULL;
	box->fd = try_spare ? spare_take(&box->path) : -1;
	box->in_spare = box->fd >= 0;
	if (!box->in_spare)
		box->fd = scratch_make(&box->path);
	box->store_path = string_copy(box->path);
	box->store_fd = openat(box->fd, ".", OPEN_OWN_FOLDER);
	if (box->store_fd < 0)
		die("cannot open %s: %m", shown(box->path));
	box->fresh = box->throwaway = true;
	return box;
}

struct box *box_open_throwaway(const char *workspace)
{
	return open_throwaway(workspace, false);
}

struct box *box_open_for_one_run(const char *workspace)
{
	return open_throwaway(workspace, true);
}

static void close_folders(struct box *box)
{
	close_scoped(&box->fd);
	close_scoped(&box->store_fd);
	box->fd = box->store_fd = -1;
}

static int names_a_box(const struct dirent *entry)
{
	return box_name_valid(entry->d_name);
}

struct box **box_list(void)
{
	scoped_free char *path = state_path("boxes");
	scoped_free struct dirent **entries = NULL;
	int count = scandir(path, &entries, names_a_box, alphasort);

	if (count < 0 && errno != ENOENT)
		die("cannot read %s: %m", shown(path));

	struct box **boxes = alloc_zeroed((max(count, 0) + 1) * sizeof(struct box *));
	struct box **next = boxes;

	for (int i = 0; i < count; i++) {
		*next = load(entries[i]->d_name);
		if (*next)
			close_folders(*next++);
		free(entries[i]);
	}
	return boxes;
}

bool box_busy(const struct box *box)
{
	scoped_fd int fd = open(box->path, OPEN_OWN_FOLDER);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
}

void box_remove(struct box *box)
{
	scoped_free char *doomed = box->throwaway ? string_copy(box->path) : scratch_path();

	if (!box->throwaway && rename(box->path, doomed))
		die("cannot remove %s: %m", shown(box->path));

	int error =
		box->in_spare ? spare_give_back(box->fd, box->path) : tree_remove(AT_FDCWD, doomed);

	if (error)
		notice("cannot delete all of %s: %s", shown(doomed), strerror(-error));
	scratch_sweep();
	if (!box->in_spare)
		spare_sweep();
}

void box_free(struct box *box)
{
	if (!box)
		return;
	close_folders(box);
	free(box->name);
	free(box->workspace);
	free(box->path);
	free(box->store_path);
	box_from_free(&box->from);
	text_free(&box->rules);
	free(box);
}

char *box_flag(const struct box *box)
{
	return box->implied || !box->name ? string_copy("") : string_format(" --box %s", box->name);
}
