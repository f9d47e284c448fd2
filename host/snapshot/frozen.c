#include "host/snapshot/frozen.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/from.h"
#include "host/box/scratch.h"
#include "host/box/workspace.h"
#include "host/cli/report.h"
#include "host/session/protocol.h"
#include "host/snapshot/failure.h"

#define INFO_MAGIC  "turret snapshot "
#define INFO_HEADER INFO_MAGIC "1"
#define LINK_PREFIX "../frozen/"
#define BLOCK_BYTES 512

void frozen_close(struct frozen *frozen)
{
	if (frozen->is_draft)
		tree_remove(AT_FDCWD, frozen->path);
	if (frozen->path)
		close_scoped(&frozen->fd);
	free(frozen->id);
	free(frozen->path);
	free(frozen->info.box);
	free(frozen->info.workspace);
	free(frozen->info.home);
	free(frozen->info.system);
	free(frozen->info.below);
	*frozen = (struct frozen){ 0 };
}

/* The info */

static void add_string(struct text *out, const char *name, const char *value)
{
	if (value)
		field_add(out, name, "%s", value);
}

void frozen_info_encode(const struct frozen_info *info, struct text *out)
{
	text_add(out, INFO_HEADER, sizeof(INFO_HEADER));
	add_string(out, "box", info->box);
	add_string(out, "workspace", info->workspace);
	add_string(out, "home", info->home);
	add_string(out, "system", info->system);
	field_add(out, "taken", "%" PRId64, info->taken);
	field_add(out, "files", "%" PRIu64, info->files);
	add_string(out, "setup", info->is_setup ? "1" : NULL);
	add_string(out, "below", info->below);
}

/* Absolute, canonical, and not the root. */
static bool is_place(const char *path)
{
	scoped_free char *closed = string_format("%s/", path);

	for (const char *name = path; *name; name += strcspn(name + 1, "/") + 1) {
		if (strcspn(name + 1, "/") > NAME_MAX)
			return false;
	}
	return path[0] == '/' && strlen(path) < PATH_MAX && !strstr(closed, "//") &&
	       !strstr(closed, "/./") && !strstr(closed, "/../");
}

static bool take_string(char **out, const struct text *text, const char *name,
			bool (*valid)(const char *value))
{
	const char *value = field_next(text, name, NULL);

	*out = value && valid(value) ? string_copy(value) : NULL;
	return !value || *out;
}

int frozen_info_decode(struct frozen_info *info, const struct text *text)
{
	const char *header = text_string(text);

	if (!strncmp(header, INFO_MAGIC, strlen(INFO_MAGIC)) &&
	    strtol(header + strlen(INFO_MAGIC), NULL, 10) > 1)
		return -EPROTONOSUPPORT;
	if (strcmp(header, INFO_HEADER) != 0 ||
	    !take_string(&info->box, text, "box", box_name_valid) ||
	    !take_string(&info->workspace, text, "workspace", is_place) ||
	    !take_string(&info->home, text, "home", is_place) ||
	    !take_string(&info->system, text, "system", box_name_valid) ||
	    !take_string(&info->below, text, "below", box_name_valid))
		return -EUCLEAN;
	info->taken = max(field_integer(text, "taken", 0), 0);
	info->files = max(field_integer(text, "files", 0), 0);
	info->is_setup = field_integer(text, "setup", 0);
	return 0;
}

/* Names */

char *link_path(const char *kind, const char *name)
{
	scoped_free char *folder = state_path(kind);

	return path_join(folder, name);
}

char *link_target_id(const char *kind, const char *name)
{
	scoped_free char *path = link_path(kind, name);
	char target[sizeof(LINK_PREFIX) + BOX_NAME_MAX + 1] = "";
	const char *id = target + strlen(LINK_PREFIX);

	if (readlink(path, target, sizeof(target) - 1) < 0 ||
	    strncmp(target, LINK_PREFIX, strlen(LINK_PREFIX)) != 0 || !box_name_valid(id))
		return NULL;
	return string_copy(id);
}

void state_list(const char *folder, struct names *names)
{
	scoped_free char *path = state_path(folder);
	DIR *list = opendir(path);

	if (!list && errno != ENOENT)
		die("cannot read %s: %m", shown(path));
	if (!list)
		return;
	for (const struct dirent *entry; (entry = readdir(list));) {
		if (box_name_valid(entry->d_name))
			names_add(names, entry->d_name);
	}
	closedir(list);
	names_sort(names);
}

int snapshot_check_name(const char *name)
{
	if (box_name_valid(name))
		return 0;
	return snapshot_fail(-EINVAL,
			     "'%s' cannot name a snapshot: use up to %d letters, digits, '.', '_' "
			     "and '-', and do not start with '.' or '-'",
			     shown(name), BOX_NAME_MAX);
}

static bool link_exists(const char *kind, const char *name)
{
	scoped_free char *path = link_path(kind, name);

	return !lstat(path, &(struct stat){ 0 });
}

int snapshot_check_new_name(const char *name)
{
	const int error = snapshot_check_name(name);

	if (error || !link_exists(SNAPSHOTS, name))
		return error;
	return snapshot_fail(-EEXIST,
			     "there is a snapshot %s already; choose another name, or remove it "
			     "with 'turret snapshot --rm %s'",
			     name, name);
}

/* Opening */

int frozen_open(struct frozen *frozen, const char *id)
{
	scoped_text struct text info = { 0 };

	*frozen = (struct frozen){ .id = string_copy(id), .path = frozen_path(id) };
	frozen->fd = open(frozen->path, OPEN_OWN_FOLDER);
	if (frozen->fd < 0 || TEMP_FAILURE_RETRY(flock(frozen->fd, LOCK_SH)))
		return -errno;
	if (!folder_is_at(frozen->fd, frozen->path))
		return -ENOENT;
	if (file_read_whole(frozen->fd, "info", 4UL * PATH_MAX, &info))
		return -EUCLEAN;
	return frozen_info_decode(&frozen->info, &info);
}

int frozen_open_link(struct frozen *frozen, const char *kind, const char *name)
{
	scoped_free char *id = link_target_id(kind, name);
	const int error = id ? frozen_open(frozen, id) : -ENOENT;

	return error == -ENOENT && link_exists(kind, name) ? -EUCLEAN : error;
}

int frozen_open_snapshot(struct frozen *frozen, const char *name)
{
	int error = snapshot_check_name(name);

	if (error)
		return error;
	error = frozen_open_link(frozen, SNAPSHOTS, name);
	if (error == -ENOENT)
		return snapshot_fail(error,
				     "there is no snapshot %s; 'turret snapshot --list' lists them",
				     name);
	if (error == -EPROTONOSUPPORT)
		return snapshot_fail(error, "snapshot %s was made by a newer Turret; use that",
				     name);
	if (error == -EUCLEAN)
		return snapshot_fail(error,
				     "snapshot %s is damaged; 'turret snapshot --rm %s' removes it",
				     name, name);
	return error ? snapshot_fail(error, "cannot open snapshot %s: %s", name, strerror(-error))
		     : 0;
}

/* Making */

int frozen_draft(struct frozen *draft)
{
	*draft = (struct frozen){ .is_draft = true };
	draft->fd = scratch_make(&draft->path);
	draft->id = string_copy(strrchr(draft->path, '/') + 1);
	return mkdirat(draft->fd, "store", 0700) ? -errno : 0;
}

int frozen_write_file(const struct frozen *draft, const char *name, const struct text *content)
{
	scoped_fd int fd = openat(draft->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	errno = fd < 0 ? errno : ENOSPC;
	if (fd < 0 || write(fd, content->bytes, content->length) != (ssize_t)content->length)
		return -errno;
	return 0;
}

static int open_state_folder(const char *name)
{
	scoped_free char *path = state_path(name);

	return folder_open_or_make(path);
}

int frozen_publish(struct frozen *draft, const char *kind, const char *name)
{
	scoped_fd int frozen_fd = open_state_folder("frozen");
	scoped_fd int links_fd = open_state_folder(kind);
	scoped_free char *target = string_format(LINK_PREFIX "%s", draft->id);
	scoped_text struct text info = { 0 };

	frozen_info_encode(&draft->info, &info);

	const int error =
		min(min(frozen_fd, links_fd), 0) ?: frozen_write_file(draft, "info", &info);

	if (error || syncfs(draft->fd) || renameat(AT_FDCWD, draft->path, frozen_fd, draft->id))
		return error ?: -errno;
	free(draft->path);
	draft->path = frozen_path(draft->id);
	if (fsync(frozen_fd) || symlinkat(target, links_fd, name))
		return -errno;
	draft->is_draft = false;
	return fsync(links_fd) ? -errno : 0;
}

uint64_t frozen_bytes(const char *path, bool alone)
{
	scoped_free char *store = path_join(path, "store");
	DIR *list = opendir(store);
	uint64_t bytes = 0;
	struct stat file;

	if (!list)
		return 0;
	for (const struct dirent *entry; (entry = readdir(list));) {
		if (!fstatat(dirfd(list), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) &&
		    S_ISREG(file.st_mode) && (!alone || file.st_nlink == 1))
			bytes += file.st_blocks * BLOCK_BYTES;
	}
	closedir(list);
	return bytes;
}
