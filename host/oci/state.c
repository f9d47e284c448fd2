#include "host/oci/state.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/oci/document.h"

#define STATE_VERSION	1
#define STATE_FILE	"state.json"
#define STATE_MAX_BYTES (16 * MIB)
#define ID_CHARACTERS	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-."
/* Of /proc/PID/stat, counted from the one after the name. */
#define FIELDS_BEFORE_BIRTH 19

static const char *const status_names[] = { "creating", "created", "running", "paused", "stopped" };

const char *status_name(enum status status)
{
	return status_names[status];
}

/* The process */

/* -1 if it has ended. */
static int64_t birth_of(pid_t pid)
{
	scoped_free char *path = string_format("/proc/%d/stat", pid);
	scoped_text struct text line = { 0 };

	if (file_read_whole(AT_FDCWD, path, PAGE_BYTES, &line))
		return -1;

	const char *at = strrchr(text_string(&line), ')');

	if (!at || !strncmp(at, ") Z", 3) || !strncmp(at, ") X", 3))
		return -1;
	for (int i = 0; at && i <= FIELDS_BEFORE_BIRTH; i++)
		at = strchr(at + 1, ' ');
	return at ? strtoll(at, NULL, 10) : -1;
}

void state_set_process(struct state *state, pid_t pid)
{
	state->pid = pid;
	state->birth = birth_of(pid);
}

static bool process_lives(const struct state *state)
{
	return state->birth >= 0 && birth_of(state->pid) == state->birth;
}

/* -1 if it has ended. */
static int open_process(const struct state *state)
{
	scoped_fd int fd = (int)syscall(SYS_pidfd_open, state->pid, 0);

	return process_lives(state) ? take_fd(&fd) : -1;
}

bool state_await_end(const struct state *state, int milliseconds)
{
	scoped_fd int fd = open_process(state);

	return fd < 0 || poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, milliseconds) > 0;
}

void state_kill(const struct state *state)
{
	scoped_fd int fd = open_process(state);

	if (fd >= 0)
		syscall(SYS_pidfd_send_signal, fd, SIGKILL, NULL, 0);
}

/* The folder */

static void name_folder(struct state *state, const char *root, const char *id)
{
	if (!*id || *id == '.' || id[strspn(id, ID_CHARACTERS)] || strlen(id) > NAME_MAX)
		die("'%s' is no container id: use letters, digits and _+-. with no dot first",
		    shown(id));
	*state = (struct state){ .id = id, .folder = path_join(root, id), .fd = -1, .birth = -1 };
	state->bundle = state->root = state->created = "";
}

static bool open_folder(struct state *state, bool lock)
{
	struct stat status;

	state->fd = open(state->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (state->fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return false;
	if (state->fd < 0 || (lock && flock(state->fd, LOCK_EX)) || fstat(state->fd, &status))
		die("cannot open %s: %m", shown(state->folder));
	return status.st_nlink;
}

void state_unlock(const struct state *state)
{
	flock(state->fd, LOCK_UN);
}

static const char *time_now(void)
{
	struct timespec now;
	struct tm parts;
	char seconds[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(seconds, sizeof(seconds), "%FT%T", gmtime_r(&now.tv_sec, &parts));
	return document_keep(string_format("%s.%09ldZ", seconds, now.tv_nsec));
}

void state_create(struct state *state, const char *root, const char *id)
{
	name_folder(state, root, id);

	scoped_fd int root_fd = folder_open_or_make(root);

	if (root_fd < 0)
		die("cannot make %s: %s; name another folder with --root", shown(root),
		    strerror(-root_fd));
	if (mkdirat(root_fd, id, 0700)) {
		if (errno == EEXIST)
			die("container %s already exists; delete it, or choose another id", id);
		die("cannot make %s: %m", shown(state->folder));
	}
	if (!open_folder(state, true))
		die("container %s was deleted while it was created", id);
	state->created = time_now();
}

void state_save(const struct state *state)
{
	json_auto_t *all =
		json_pack("{si ss si sI ss ss ss sO* sO* sO*}", "version", STATE_VERSION, "status",
			  status_name(state->status), "pid", state->pid, "birth",
			  (json_int_t)state->birth, "bundle", state->bundle, "rootfs", state->root,
			  "created", state->created, "annotations", state->annotations, "hooks",
			  state->hooks, "cgroups", state->cgroups);
	scoped_free char *text = json_dumps(all, JSON_COMPACT);

	if (!text)
		die("the paths of the bundle and the root must be UTF-8");

	scoped_fd int fd = openat(state->fd, STATE_FILE ".new",
				  O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0 || dprintf(fd, "%s\n", text) < 0 ||
	    renameat(state->fd, STATE_FILE ".new", state->fd, STATE_FILE))
		die("cannot write %s/" STATE_FILE ": %m", shown(state->folder));
}

static void parse(struct state *state, const struct text *content)
{
	const char *status = "";
	json_int_t birth = -1;

	state->loaded = json_loadb(text_string(content), content->length, 0, NULL);
	if (json_integer_value(json_object_get(state->loaded, "version")) > STATE_VERSION)
		die("container %s was made by a later Turret; use that one", state->id);
	if (json_unpack(state->loaded, "{ss si sI ss ss ss s?o s?o s?o}", "status", &status, "pid",
			&state->pid, "birth", &birth, "bundle", &state->bundle, "rootfs",
			&state->root, "created", &state->created, "annotations",
			&state->annotations, "hooks", &state->hooks, "cgroups", &state->cgroups))
		die("%s/" STATE_FILE " is damaged; remove it, and delete the container",
		    shown(state->folder));
	state->birth = birth;
	while (state->status < STATUS_STOPPED && strcmp(status_name(state->status), status) != 0)
		state->status++;
}

static bool is_being_created(const struct state *state, bool locked)
{
	if (locked || state->status != STATUS_CREATING)
		return false;
	if (flock(state->fd, LOCK_SH | LOCK_NB))
		return true;
	state_unlock(state);
	return false;
}

bool state_find(struct state *state, const char *root, const char *id, bool lock)
{
	scoped_text struct text content = { 0 };

	name_folder(state, root, id);
	if (!open_folder(state, lock))
		return false;

	const int error = file_read_whole(state->fd, STATE_FILE, STATE_MAX_BYTES, &content);

	if (error && error != -ENOENT)
		die("cannot read %s/" STATE_FILE ": %s", shown(state->folder), strerror(-error));
	if (!error)
		parse(state, &content);
	if (!process_lives(state) && !is_being_created(state, lock))
		state->status = STATUS_STOPPED;
	return true;
}

void state_open(struct state *state, const char *root, const char *id, bool lock)
{
	if (!state_find(state, root, id, lock))
		die("container %s does not exist", id);
}

void state_remove(const struct state *state)
{
	DIR *folder = opendir(state->folder);

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		unlinkat(state->fd, entry->d_name, 0);
	if (folder)
		closedir(folder);
	if (rmdir(state->folder) && errno != ENOENT)
		die("cannot remove %s: %m", shown(state->folder));
}

void state_close(struct state *state)
{
	close_scoped(&state->fd);
	free(state->folder);
	json_decref(state->loaded);
}

json_t *state_describe(const struct state *state)
{
	return json_pack("{ss ss ss si ss ss ss sO*}", "ociVersion", OCI_VERSION, "id", state->id,
			 "status", status_name(state->status), "pid",
			 state->status == STATUS_STOPPED ? 0 : state->pid, "bundle", state->bundle,
			 "rootfs", state->root, "created", state->created, "annotations",
			 state->annotations);
}
