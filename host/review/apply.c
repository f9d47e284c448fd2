/* host/review/apply.c - `turret apply`.
 *
 * First the store is made independent of the host, then what will be overwritten is saved, then the
 * host is written, and only then do copies leave the store, with a sync after each step. So wherever
 * an apply stops, the box has all that the host lacks, and the next one finds what was written to
 * be no longer a change. */
#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/review/as_json.h"
#include "host/review/commands.h"
#include "host/review/flags.h"
#include "host/review/frozen.h"
#include "host/review/held.h"
#include "host/review/repository.h"
#include "host/review/screen.h"
#include "host/review/settle.h"
#include "host/review/undo.h"
#include "host/review/words.h"

static const struct command_spec spec = {
	.name = "apply",
	.operands = "[PATH...]",
	.about =
		"Writes the box's changes to the workspace, or only those at or under each PATH. Files\n"
		"that a tool outside the box would run, and files that you have changed meanwhile,\n"
		"stay in the box; the status is then 1. 'turret undo' takes an apply back.",
	.options =
		(const struct option_spec[]){
			{ 't', "trust", "PATH", "also apply the held changes at or under PATH" },
			{ 'j', "json", NULL, "also print the outcome as JSON" },
			OPTION_BOX,
			OPTION_WORKSPACE,
			{ 0 },
		},
};

static bool json;

static void print_notes(const struct notes *notes)
{
	for (size_t i = 0; i < min(notes->count, MAX_NOTES); i++) {
		scoped_free char *line = note_line(&notes->list[i]);

		notice("%s", line);
	}
	if (notes->count > MAX_NOTES)
		notice("and %zu more", notes->count - MAX_NOTES);
}

static void print_hints(const struct box *box, const struct notes *notes)
{
	scoped_text struct text trust = { 0 }, discard = { 0 };
	scoped_free char *flag = box_flag(box);

	for (size_t i = 0; i < min(notes->count, MAX_NOTES); i++) {
		const struct change *change = notes->list[i].change;

		if (change->conflict || change->problem) {
			word_add_path(&discard, box, change->path);
		} else if (notes->list[i].kind == NOTE_HELD && !change->follows_trust) {
			text_add_string(&trust, " --trust");
			word_add_path(&trust, box, change->path);
		}
	}
	if (trust.length)
		notice("once you have read what is held: turret apply%s%s", flag, trust.bytes);
	if (discard.length)
		notice("to drop the box's version: turret discard%s%s", flag, discard.bytes);
}

static int report(const struct changes *changes, size_t applied, const struct notes *flagged,
		  bool typed)
{
	scoped(notes_free) struct notes notes = { 0 };
	int status = 0;

	notes_of_staying(&notes, changes);
	if (applied)
		notice("applied %zu change%s", applied, plural(applied));
	else if (!notes.count && typed)
		notice("nothing to apply");
	screen_report_kept(changes);
	print_notes(&notes);
	if (!changes->box->throwaway)
		print_hints(changes->box, &notes);
	for (size_t i = 0; i < notes.count; i++) {
		if (notes.list[i].kind != NOTE_DEPENDENCIES)
			status = EXIT_SOME_STAYED;
	}
	for (size_t i = 0; json && i < flagged->count; i++)
		notes_add(&notes, flagged->list[i]);
	if (json)
		print_outcome_as_json(changes->box, "applied", applied, &notes);
	return status;
}

/* Turns what the user typed into paths from the workspace. */
static void resolve(const struct box *box, struct names *words, const char *what)
{
	for (size_t i = 0; i < words->count; i++) {
		scoped_free char *word = words->names[i];
		scoped_free char *path = word_to_path(box, word);
		const char *inner = path_in_workspace(box, path);

		if (!inner || !word[0])
			die("%s'%s' is not a path in the workspace, %s", what, shown(word),
			    shown(box->workspace));
		words->names[i] = string_copy(inner);
	}
}

static void set_left_out(struct change *change, bool left_out)
{
	change->left_out = left_out;
	change_for_each(child, change)
		set_left_out(child, left_out);
}

/* A ref is of no use without its objects, so a path among git's data stands for all of it. */
static struct change *whole_of(struct change *change)
{
	static const char *const apart[] = { "config", "hooks", "info", NULL };

	while (change->in_git && change->parent->in_git) {
		if (!change->parent->parent->in_git && name_is_one_of(change->name, apart))
			return NULL;
		change = change->parent;
	}
	return change;
}

static void choose(struct changes *changes, const struct names *paths)
{
	if (paths->count)
		set_left_out(changes->root, true);
	for (size_t i = 0; i < paths->count; i++) {
		struct change *change = change_find(changes->root, paths->names[i]);
		struct stat file;

		if (!change) {
			if (beneath_stat(&changes->workspace, paths->names[i], &file) ||
			    !file.st_mode)
				die("there is no %s in the box or in the workspace; nothing was applied",
				    shown(paths->names[i]));
			notice("the box has no changes at %s", shown(paths->names[i]));
			continue;
		}
		set_left_out(whole_of(change) ?: change, false);
		for (; change; change = change->parent)
			change->left_out = false;
	}
}

static void drop_git_caches(struct changes *changes)
{
	for (struct change *at = changes->root; at; at = change_next(at, at->differs_below)) {
		int error = at->differs && at->entry && at->mode && repository_is_cache(at)
				    ? settle_remove(changes, at)
				    : 0;

		if (error)
			die("cannot write to the box's store: %s; nothing was applied",
			    store_strerror(error));
	}
}

void apply_decide(struct changes *changes, const struct names *trusted)
{
	held_judge(changes, trusted);
	repository_keep_whole(changes);
}

/* `typed` is NULL as the end of a run, which has no need to hear that all is as it was. */
static int apply(const struct box *box, struct names *paths, struct names *trusted,
		 const struct frozen_copy *typed)
{
	scoped(notes_free) struct notes flagged = { 0 };
	scoped(changes_close) struct changes changes;

	command_open(&changes, box, true);
	command_scan(&changes);
	resolve(box, paths, "");
	resolve(box, trusted, "--trust ");
	choose(&changes, paths);
	command_lock_workspace(&changes);
	apply_decide(&changes, trusted);
	command_detach(&changes);
	drop_git_caches(&changes);
	flags_collect(&flagged, &changes);
	print_notes(&flagged);

	size_t before = change_count(changes.root, false);

	undo_prepare(&changes);
	command_write(&changes, "apply");
	undo_seal(box);
	if (typed)
		frozen_tell_applied(typed, &changes);
	return report(&changes, before - min(before, change_count(changes.root, false)), &flagged,
		      typed);
}

int apply_box(struct box *box, struct names *trust_words)
{
	return apply(box, &(struct names){ 0 }, trust_words, NULL);
}

int apply_command(char **words)
{
	struct options parser = { .command = &spec, .rest = words };
	scoped(names_free) struct names paths = { 0 }, trusted = { 0 };

	for (int key; (key = options_next(&parser));) {
		if (key == 't')
			names_add(&trusted, parser.value);
		json |= key == 'j';
	}
	for (size_t i = 0; i < parser.operand_count; i++)
		names_add(&paths, parser.operands[i]);
	free(parser.operands);

	struct box *box = box_find(&parser.box);

	if (!box) {
		notice("nothing to apply: this workspace has no box");
		if (json)
			print_outcome_as_json(NULL, "applied", 0, &(struct notes){ 0 });
		return 0;
	}

	scoped(frozen_release) struct frozen_copy copy;

	frozen_lock(&copy, box);

	int status = apply(box, &paths, &trusted, &copy);

	box_free(box);
	return status;
}
