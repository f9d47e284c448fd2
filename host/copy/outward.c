/* host/copy/outward.c - copying out of a box.
 * All of the copy goes to a private store first. That is then judged and written as `apply` would
 * a box's, with a folder around the destination for its workspace. */
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/workspace.h"
#include "host/cli/report.h"
#include "host/copy/copy.h"
#include "host/copy/errand.h"
#include "host/copy/stage.h"
#include "host/review/commands.h"
#include "host/review/flags.h"
#include "host/review/patterns.h"
#include "host/review/progress.h"
#include "host/review/words.h"
#include "host/review/write.h"

static struct box *scratch;

static void drop_scratch(void)
{
	progress_end();
	box_remove(scratch);
	box_free(take(scratch));
}

/* Where it goes */

static bool is_folder(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISDIR(file.st_mode);
}

static bool holds(const char *folder, const char *name)
{
	scoped_free char *path = path_join(folder, name);

	return !access(path, F_OK);
}

/* The user's own path may lead through links, but a link at its end is not followed. */
static char *resolve_folder_of(const char *word)
{
	scoped_free char *name = copy_name(word);
	scoped_free char *whole = word[0] == '/'
					  ? string_copy(word)
					  : path_join(current_folder() ?: "/proc/self/cwd", word);

	for (char *end = whole + strlen(whole); end > whole + 1 && end[-1] == '/';)
		*--end = '\0';
	if (!strcmp(name, "."))
		return path_canonical(whole);

	scoped_free char *parent = path_parent(whole);
	scoped_free char *folder = path_canonical(parent);

	return path_join(folder, name);
}

static char *choose_target(const struct copy *copy)
{
	scoped_free char *name = copy_name(copy->source);
	scoped_free char *existing = realpath(copy->destination, NULL);

	if (existing && is_folder(existing))
		return strcmp(name, ".") ? path_join(existing, name) : take(existing);

	scoped_free char *target = resolve_folder_of(copy->destination);
	scoped_free char *folder = path_parent(target);

	if (!is_folder(folder))
		die("cannot copy to %s: there is no folder %s", shown(copy->destination),
		    shown(folder));
	return take(target);
}

/* Whether what lies in this folder may be held for the folder's sake. */
static bool tells_of_its_files(const char *folder)
{
	return pattern_reason(folder + 1, true) || !strcmp(strrchr(folder, '/'), "/.git") ||
	       holds(folder, "pyvenv.cfg") || (holds(folder, "HEAD") && holds(folder, "objects"));
}

/* The nearest repository; or else the least that shows why a file at `target` would be held. */
static char *choose_surroundings(const char *target)
{
	char *chosen = path_parent(target);
	scoped_free char *at = string_copy(target);

	if (!strcmp(chosen, "/") && is_folder(target) && !tells_of_its_files(target)) {
		free(chosen);
		return take(at);
	}
	while (strcmp(at, "/") != 0) {
		char *parent = path_parent(at);
		const bool is_repository = holds(at, ".git");

		if (is_repository || tells_of_its_files(at)) {
			free(chosen);
			chosen = string_copy(is_repository ? at : parent);
		}
		free(at);
		at = parent;
		if (is_repository)
			break;
	}
	return chosen;
}

/* A box whose changes are the copy. It borrows from the scratch box and from the copy's. */
static struct box surround(const struct copy *copy, const char *target)
{
	const char *objection = workspace_objection(target);
	const char *workspace = copy->box->workspace;
	const bool is_inside = workspace && path_within(target, workspace);
	struct box around = is_inside ? *copy->box : (struct box){ 0 };

	if (objection)
		die("cannot copy to %s: that is %s; name a folder of its own for the copy",
		    shown(target), objection);
	around.workspace = is_inside ? string_copy(workspace) : choose_surroundings(target);
	around.throwaway = true;
	around.from = (struct box_from){ 0 };
	if (!strcmp(around.workspace, "/"))
		die("cannot copy straight into /; name a folder that exists, or a path in one");
	return around;
}

/* Fetching */

static void check_kind(const struct copy *copy, const char *target, const struct parcel_item *top)
{
	if (top->kind != PARCEL_FOLDER && copy->destination[strlen(copy->destination) - 1] == '/' &&
	    !is_folder(copy->destination))
		die("cannot copy to %s: there is no such folder", shown(target));
}

static void fetch(struct copy *copy, const char *target, struct store *store)
{
	scoped_free char *path = errand_path(copy->workspace, copy->source);
	struct errand *errand = errand_run(copy->box_name, copy->workspace, copy->user,
					   (char *[]){ "get", path, NULL });
	scoped(names_free) struct names skipped = { 0 };
	struct staging staging = { &errand->from, store, &skipped, .items = 0 };
	int error = parcel_next(&errand->from);

	if (!error)
		check_kind(copy, target, &errand->from.item);
	progress_begin("reading", 0);
	error = error ?: stage_tree(&staging, target);
	progress_end();
	if (staging.problem) {
		errand_abandon(errand);
		die("cannot copy to %s: %s; nothing was copied", shown(staging.path.bytes),
		    staging.problem);
	}

	scoped_free char *failure = errand_finish(errand, error);

	if (failure)
		die("cannot copy out of box %s: %s; nothing was copied", copy->box_name, failure);
	for (size_t i = 0; i < skipped.count; i++)
		copy_note(copy, "skipped", skipped.names[i], COPY_SKIPPED);
	text_free(&staging.path);
}

static void fill_scratch(struct copy *copy, const char *target)
{
	const struct store_options options = { .spares_disk = true };
	struct store *store;
	int error = store_open(scratch->store_fd, &options, &store);

	if (!error) {
		fetch(copy, target, store);
		error = store_close(store);
	}
	if (error)
		die("cannot write to %s: %s; nothing was copied", shown(scratch->path),
		    store_strerror(error));
}

/* Judging and writing */

static void resolve_trusted(struct names *words, const struct box *around)
{
	for (size_t i = 0; i < words->count; i++) {
		scoped_free char *word = words->names[i];
		scoped_free char *path = resolve_folder_of(word);
		const char *inner =
			path_within(around->workspace, path) ? "" : path_in_workspace(around, path);

		if (!inner || !*word)
			die("--trust '%s': the copy puts nothing there", shown(word));
		words->names[i] = string_copy(inner);
	}
}

static void report(struct copy *copy, const struct changes *changes, const struct notes *notes)
{
	bool any_held = false;

	for (const struct note *note = notes->list; note && note < notes->list + notes->count;
	     note++) {
		scoped_free char *path = box_host_path(changes->box, note->change->path);
		const bool held = note->kind == NOTE_HELD || note->kind == NOTE_DEPENDENCIES;

		copy_note(copy, note_kind_name(held ? NOTE_HELD : note->kind), path, note->reason);
		any_held |= held;
	}
	if (any_held && !copy->json)
		notice("once you have read what is held, copy again with --trust PATH");
	for (const struct change *at = changes->root; at; at = change_next(at, true)) {
		if (!at->node || S_ISDIR(at->mode) || at->differs || at->ignored)
			continue;
		copy->files++;
		copy->bytes += S_ISREG(at->mode) ? at->size : 0;
	}
}

static void write_out(struct copy *copy, const struct box *around)
{
	scoped(notes_free) struct notes notes = { 0 };
	scoped(changes_close) struct changes changes;
	scoped_fd int turn = open(around->workspace, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct change *failed;

	/* Copies and applies use one temporary name. */
	TEMP_FAILURE_RETRY(flock(turn, LOCK_EX));
	command_open(&changes, around, true);
	changes.is_no_project = !around->path && !holds(around->workspace, ".git");
	command_scan(&changes);
	if (changes.unread) {
		scoped_free char *path = box_host_path(around, changes.unread->path);

		die("cannot copy to %s: %s; nothing was copied", shown(path),
		    changes.unread->problem);
	}
	apply_decide(&changes, &copy->trusted);
	flags_collect(&notes, &changes);
	progress_begin("writing", change_count(changes.root, false));

	const int error = write_changes(&changes, &failed);

	progress_end();
	if (error)
		die("cannot write %s: %s; only a part was copied",
		    shown(box_host_path(around, failed->path)), store_strerror(error));
	notes_of_staying(&notes, &changes);
	report(copy, &changes, &notes);
}

void copy_out(struct copy *copy)
{
	scoped_free char *target = choose_target(copy);
	struct box around = surround(copy, target);

	resolve_trusted(&copy->trusted, &around);
	scratch = box_open_throwaway(NULL);
	before_dying = drop_scratch;
	around.name = copy->box_name;
	around.store_fd = scratch->store_fd;
	around.store_path = scratch->store_path;
	fill_scratch(copy, target);
	write_out(copy, &around);
	take(before_dying)();
	free(around.workspace);
}
