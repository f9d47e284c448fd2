#include "host/image/root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/scratch.h"
#include "host/box/workspace.h"
#include "host/cli/report.h"
#include "host/image/cache.h"

#define MAGIC  "turret root "
#define HEADER MAGIC "1"

static void root_free(struct root *root)
{
	free(take(root->path));
	free(take(root->image));
}
#define scoped_root scoped(root_free)

/* Fills in the names. Returns 0, -ENOENT, -EPROTONOSUPPORT for a later version, or another errno. */
static int read_note(const char *folder, struct root *root)
{
	scoped_free char *file = path_join(folder, ROOT_FILE);
	scoped_text struct text note = { 0 };
	int error = file_read_whole(AT_FDCWD, file, 2UL * PATH_MAX, &note);
	const char *header = text_string(&note), *end = header + note.length;

	if (error)
		return error;
	if (strcmp(header, HEADER) != 0)
		return strncmp(header, MAGIC, strlen(MAGIC)) ? -EBADMSG : -EPROTONOSUPPORT;

	const char *image = header + sizeof(HEADER);
	const char *path = image < end ? image + strlen(image) + 1 : end;

	if (path >= end || path[0] != '/' || (*image && !image_id_valid(image)))
		return -EBADMSG;
	root->path = string_copy(path);
	root->image = *image ? string_copy(image) : NULL;
	return 0;
}

static void recall(const char *folder, struct root *root)
{
	int error = read_note(folder, root);

	if (error == -EPROTONOSUPPORT)
		die("%s was made by a newer Turret; use that, or another box", shown(folder));
	if (error && error != -ENOENT && error != -ENOTDIR)
		die("cannot read %s/" ROOT_FILE ": %s; 'turret rm' removes a damaged box",
		    shown(folder), strerror(-error));
}

/* A root is not screened, so it may not be a second way to what is hidden. */
static const char *folder_objection(const char *folder, const char *workspace)
{
	const char *own[] = { state_folder(), config_folder() };

	if (workspace_objection(folder))
		return workspace_objection(folder);
	if (workspace && path_within(workspace, folder))
		return "the workspace, or a folder above it";
	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		if (own[i] && path_within(own[i], folder))
			return "above a folder of Turret's own";
	}
	return NULL;
}

static void open_folder(struct root *root, const char *folder, const char *workspace)
{
	root->path = realpath(folder, NULL);
	root->fd = root->path ? open(root->path, OPEN_OWN_FOLDER) : -1;
	if (root->fd < 0)
		die("--rootfs '%s': %s%s", shown(folder), strerror(errno),
		    errno == ENOTDIR ? "; --image takes an archive" : "");

	const char *objection = folder_objection(root->path, workspace);

	if (objection)
		die("--rootfs '%s': that is %s; name a folder that holds only a system's files",
		    shown(folder), objection);
}

static void open_archive(struct root *root, const char *archive)
{
	root->fd = image_open_archive(archive, &root->image);
	root->path = realpath(archive, NULL);
	if (!root->path)
		die("--image '%s': %m", shown(archive));
}

static void reopen_folder(struct root *root, const struct root *known, const char *workspace)
{
	scoped_free char *now = realpath(known->path, NULL);

	if (!now || strcmp(now, known->path) != 0)
		die("the box's system, %s, is gone; put it back, or remove the box with 'turret rm'",
		    shown(known->path));
	open_folder(root, known->path, workspace);
}

static void reopen_image(struct root *root, const struct root *known)
{
	root->fd = image_open(known->image);
	if (root->fd >= 0) {
		root->path = string_copy(known->path);
		root->image = string_copy(known->image);
		return;
	}
	if (!access(known->path, F_OK))
		open_archive(root, known->path);
	if (!root->image || strcmp(root->image, known->image) != 0)
		die("the box's image, %.12s, is no longer in the cache or in %s; name an archive of "
		    "it with --image",
		    known->image, shown(known->path));
}

void root_open(struct root *root, const struct root_choice *choice, const char *origin,
	       const char *workspace)
{
	scoped_root struct root known = { 0 };

	if (choice->folder)
		open_folder(root, choice->folder, workspace);
	else if (choice->archive)
		open_archive(root, choice->archive);
	else if (origin)
		recall(origin, &known);

	if (known.image)
		reopen_image(root, &known);
	else if (known.path)
		reopen_folder(root, &known, workspace);
}

static bool same_system(const struct root *a, const struct root *b)
{
	if (a->image || b->image)
		return a->image && b->image && !strcmp(a->image, b->image);
	return a->path && b->path ? !strcmp(a->path, b->path) : a->path == b->path;
}

static char *describe(const struct root *root)
{
	if (root->image)
		return string_format("image %.12s from %s", root->image, shown(root->path));
	if (root->path)
		return string_format("the system in %s", shown(root->path));
	return string_copy("the host's system");
}

/* Durable before the store can hold anything that it is needed for. */
static void write_note(const struct root *root, const struct box *box)
{
	scoped_fd int fd =
		openat(box->fd, ROOT_FILE ".new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0 ||
	    dprintf(fd, HEADER "%c%s%c%s%c", 0, root->image ?: "", 0, root->path, 0) < 0 ||
	    fsync(fd) || renameat(box->fd, ROOT_FILE ".new", box->fd, ROOT_FILE))
		die("cannot write to %s: %m", shown(box->path));
}

static bool holds_nothing(const struct box *box)
{
	return box->fresh || (!box->from.id && faccessat(box->store_fd, "journal", F_OK, 0));
}

static no_return void die_of_change(const char *box_name, const struct root *known,
				    const struct root *wanted)
{
	die("box %s has %s, and cannot change to %s; use another box with --box NAME or --rm, or "
	    "remove this one with 'turret rm --box %s'",
	    box_name, describe(known), describe(wanted), box_name);
}

void root_keep(const struct root *root, const struct box *box)
{
	scoped_root struct root known = { 0 };

	recall(box->path, &known);
	if (!same_system(root, &known) && (known.path || !holds_nothing(box)))
		die_of_change(box->name, &known, root);
	if (root->path && (!known.path || strcmp(root->path, known.path) != 0))
		write_note(root, box);
}

void root_check_join(const struct root_choice *choice, const char *box_name, const char *workspace)
{
	scoped_root struct root known = { 0 }, wanted = { 0 };

	if (!choice->folder && !choice->archive)
		return;

	scoped_free char *folder = box_folder(box_name);

	root_open(&wanted, choice, NULL, workspace);
	close(wanted.fd);
	recall(folder, &known);
	if (!same_system(&wanted, &known))
		die_of_change(box_name, &known, &wanted);
}

const char *root_kind(const struct root *root)
{
	return root->image ?: root->path ? ROOT_ANY_FOLDER : NULL;
}

char *root_kind_of(const struct box *box)
{
	scoped_root struct root known = { 0 };

	recall(box->path, &known);
	return known.path ? string_copy(root_kind(&known)) : NULL;
}

bool root_is_own(const struct box *box)
{
	scoped_free char *file = path_join(box->path, ROOT_FILE);

	return !access(file, F_OK);
}

static bool may_name(const char *folder, const char *id)
{
	scoped_root struct root known = { 0 };

	return read_note(folder, &known) == -EPROTONOSUPPORT ||
	       (known.image && !strcmp(known.image, id));
}

static bool is_named_below(const char *folder, int depth, const char *id)
{
	if (!depth)
		return may_name(folder, id);

	DIR *listing = opendir(folder);
	bool named = false;

	if (!listing)
		return false;
	for (const struct dirent *entry; !named && (entry = readdir(listing));) {
		scoped_free char *path = path_join(folder, entry->d_name);

		named = *entry->d_name != '.' && is_named_below(path, depth - 1, id);
	}
	closedir(listing);
	return named;
}

bool root_image_is_named(const char *id)
{
	return state_folder() && is_named_below(state_folder(), 2, id);
}
