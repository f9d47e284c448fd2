#include "host/box/from.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/scratch.h"
#include "host/box/workspace.h"
#include "host/session/protocol.h"

#define MAGIC  "turret from "
#define HEADER MAGIC "1"

char *frozen_path(const char *id)
{
	scoped_free char *parent = state_path("frozen");

	return path_join(parent, id);
}

void box_from_free(struct box_from *from)
{
	free(take(from->id));
	free(take(from->workspace));
}

static void keep(struct box *box, const char *id, const char *workspace)
{
	struct box_from old = box->from;

	box->from.id = id ? string_copy(id) : NULL;
	box->from.workspace = workspace ? string_copy(workspace) : NULL;
	box_from_free(&old);
}

bool box_from_load(struct box *box)
{
	scoped_text struct text note = { 0 };
	const int error = file_read_whole(box->fd, FROM_FILE, 4UL * PATH_MAX, &note);
	const char *header = text_string(&note);
	struct stat store;

	box_from_free(&box->from);
	box->too_new = !strncmp(header, MAGIC, strlen(MAGIC)) &&
		       strtol(header + strlen(MAGIC), NULL, 10) > 1;
	if (error || strcmp(header, HEADER) != 0 || fstat(box->store_fd, &store))
		return error == -ENOENT;

	const bool next = field_integer(&note, "next-store", -1) == (int64_t)store.st_ino;
	const char *id = field_next(&note, next ? "next-id" : "id", NULL);

	if (id && !box_name_valid(id))
		return false;
	keep(box, id, field_next(&note, next ? "next-workspace" : "workspace", NULL));
	return true;
}

static void add_fields(struct text *note, const struct box_from *from, bool next)
{
	if (from->id)
		field_add(note, next ? "next-id" : "id", "%s", from->id);
	if (from->workspace)
		field_add(note, next ? "next-workspace" : "workspace", "%s", from->workspace);
}

static int save(const struct box *box, const struct text *note, bool durably)
{
	scoped_fd int fd =
		openat(box->fd, FROM_FILE ".new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	errno = fd < 0 ? errno : ENOSPC;
	if (fd < 0 || write(fd, note->bytes, note->length) != (ssize_t)note->length)
		return -errno;
	/* At least on its way to the disk ahead of anything in the store. */
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	if ((durably && fsync(fd)) || renameat(box->fd, FROM_FILE ".new", box->fd, FROM_FILE))
		return -errno;
	return durably && fsync(box->fd) ? -errno : 0;
}

static int set(struct box *box, const struct box_from *from, bool durably)
{
	scoped_text struct text note = { 0 };

	text_add(&note, HEADER, sizeof(HEADER));
	add_fields(&note, from, false);
	keep(box, from->id, from->workspace);
	box->fresh = false;
	return box->throwaway ? 0 : save(box, &note, durably);
}

int box_from_set(struct box *box, const struct box_from *from)
{
	return set(box, from, false);
}

int box_from_replace(struct box *box, const struct box_from *from, const char *path)
{
	scoped_text struct text note = { 0 };
	scoped_fd int fd = open(path, OPEN_OWN_FOLDER);
	struct stat store;

	if (fd < 0 || fstat(fd, &store))
		return -errno;
	text_add(&note, HEADER, sizeof(HEADER));
	add_fields(&note, &box->from, false);
	field_add(&note, "next-store", "%lu", store.st_ino);
	add_fields(&note, from, true);

	const int error = save(box, &note, true);

	if (error || renameat2(AT_FDCWD, path, box->fd, "store", RENAME_EXCHANGE))
		return error ?: -errno;
	close(box->store_fd);
	box->store_fd = take_fd(&fd);
	return set(box, from, true);
}

struct store_base from_open(const struct box_from *from, const char *workspace)
{
	if (!from->id)
		return (struct store_base){ 0 };

	scoped_free char *folder = frozen_path(from->id);
	scoped_free char *path = path_join(folder, "store");
	const int fd = open(path, OPEN_OWN_FOLDER);
	struct store_base base = { .folder_fd = fd < 0 ? -errno : fd };

	if (from->workspace && workspace && strcmp(from->workspace, workspace) != 0) {
		base.moved_from = from->workspace;
		base.moved_to = workspace;
	}
	return base;
}

struct store_base box_from_open(const struct box *box)
{
	return from_open(&box->from, box->workspace);
}

void box_from_close(struct store_base *base)
{
	if (base->folder_fd > 0)
		close(base->folder_fd);
	base->folder_fd = 0;
}
