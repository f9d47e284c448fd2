/* host/review/undo.c - `turret undo`.
 *
 * A box's folder "undo" is a store of its own, whose changes lead from the workspace after the last
 * apply to the one before it. So an undo is an apply of that store, with the same conflicts, and it
 * can be stopped and run again in the same way. */
#include "host/review/undo.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/scratch.h"
#include "host/cli/report.h"
#include "host/review/as_json.h"
#include "host/review/bases.h"
#include "host/review/capture.h"
#include "host/review/commands.h"
#include "host/review/notes.h"
#include "host/review/repository.h"
#include "host/review/words.h"

#define FOLDER	   "undo"
#define NEW_FOLDER "undo.new"
#define OLD_FOLDER "undo.old"
#define UNFINISHED "unfinished"

static const struct command_spec spec = {
	.name = "undo",
	.about =
		"Takes back the box's last apply, finished or not, and returns its changes to the box.\n"
		"Files that you have changed since stay as they are; the status is then 1.",
	.options =
		(const struct option_spec[]){
			{ 'j', "json", NULL, "also print the outcome as JSON" },
			OPTION_BOX,
			OPTION_WORKSPACE,
			{ 0 },
		},
};

static bool json;

/* Whatever the result, changes_close() must follow. */
static int open_saved(struct changes *saved, const struct box *box, const char *name, int fd)
{
	scoped_free char *path = path_join(box->path, name);
	int error = changes_open_other(saved, box, fd);

	saved->unscreened = true;
	bases_free(saved->bases);
	saved->bases = bases_new(path);
	return error;
}

static int capture_in(struct changes *changes, const char *name, const struct change **failed)
{
	const struct box *box = changes->box;
	scoped_fd int fd = openat(box->fd, name, OPEN_OWN_FOLDER);
	scoped_fd int mark = fd < 0 ? -1 : openat(fd, UNFINISHED, O_CREAT | O_CLOEXEC, 0600);

	if (mark < 0)
		return -errno;

	scoped(changes_close) struct changes saved;

	return open_saved(&saved, box, name, fd) ?: capture(changes, &saved, RENEW_FILES, failed);
}

/* What the apply before saved goes only once its successor is whole. */
static int capture_anew(struct changes *changes, const struct change **failed)
{
	int box = changes->box->fd;
	int error = tree_remove(box, NEW_FOLDER) ?: tree_remove(box, OLD_FOLDER);

	if (!error && mkdirat(box, NEW_FOLDER, 0700))
		error = -errno;
	error = error ?: capture_in(changes, NEW_FOLDER, failed);
	if (!error && ((renameat(box, FOLDER, box, OLD_FOLDER) && errno != ENOENT) ||
		       renameat(box, NEW_FOLDER, box, FOLDER) || fsync(box)))
		error = -errno;
	tree_remove(box, error ? NEW_FOLDER : OLD_FOLDER);
	return error;
}

void undo_prepare(struct changes *changes)
{
	const struct change *failed = changes->root;

	if (changes->box->throwaway || !change_is_due(changes->root))
		return;

	bool resumed = !faccessat(changes->box->fd, FOLDER "/" UNFINISHED, F_OK, 0);
	int error = resumed ? capture_in(changes, FOLDER, &failed) : capture_anew(changes, &failed);

	if (error)
		die("cannot apply %s: %s, while saving it in %s for an undo; nothing was changed",
		    shown(failed->path[0] ? failed->path : "."), store_strerror(error),
		    shown(changes->box->path));
}

void undo_seal(const struct box *box)
{
	unlinkat(box->fd, FOLDER "/" UNFINISHED, 0);
}

static void return_to_box(struct changes *saved)
{
	scoped(changes_close) struct changes changes;
	const struct change *failed;

	command_open(&changes, saved->box, true);
	command_scan(&changes);
	command_detach(&changes);

	int error = capture(saved, &changes, KEEP_ENTRIES, &failed);

	if (error)
		die("cannot return %s to the box: %s; nothing was undone", shown(failed->path),
		    store_strerror(error));
}

static int report(const struct changes *saved, size_t undone)
{
	scoped(notes_free) struct notes notes = { 0 };

	notes_of_staying(&notes, saved);
	if (undone)
		notice("took back %zu change%s, which the box has again", undone, plural(undone));
	else if (!notes.count)
		notice("nothing to undo");
	for (size_t i = 0; i < min(notes.count, MAX_NOTES); i++) {
		const struct note *note = &notes.list[i];

		notice("not undone: %s: %s", shown(note->change->path),
		       note->change->conflict ? "it has changed since" : note->reason);
	}
	if (notes.count > MAX_NOTES)
		notice("and %zu more", notes.count - MAX_NOTES);
	if (json)
		print_outcome_as_json(saved->box, "undone", undone, &notes);
	return notes.count ? EXIT_SOME_STAYED : 0;
}

static int undo(const struct box *box, int fd)
{
	scoped(changes_close) struct changes saved;
	int error = open_saved(&saved, box, FOLDER, fd);

	if (error)
		die("cannot read what the last apply saved: %s", store_strerror(error));
	command_scan(&saved);
	command_lock_workspace(&saved);
	repository_keep_whole(&saved);
	repository_spare_if_used(&saved);

	size_t before = change_count(saved.root, false);

	if (change_is_due(saved.root))
		return_to_box(&saved);
	undo_seal(box);
	command_write(&saved, "undo");
	return report(&saved, before - min(before, change_count(saved.root, false)));
}

static int nothing_to_undo(const struct box *box)
{
	notice("nothing to undo%s", box ? "" : ": this workspace has no box");
	if (json)
		print_outcome_as_json(box, "undone", 0, &(struct notes){ 0 });
	return 0;
}

int undo_command(char **words)
{
	struct options parser = { .command = &spec, .rest = words };

	while (options_next(&parser))
		json = true;
	free(parser.operands);

	struct box *box = box_find(&parser.box);

	if (!box)
		return nothing_to_undo(NULL);
	box_lock(box);

	scoped_fd int fd = openat(box->fd, FOLDER, OPEN_OWN_FOLDER);

	if (fd < 0 && errno != ENOENT)
		die("cannot open what the last apply saved: %m");

	int status = fd < 0 ? nothing_to_undo(box) : undo(box, fd);

	box_free(box);
	return status;
}
