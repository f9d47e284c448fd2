/* host/review/apply.c - `turret apply`.
 *
 * First the store is made independent of the host, then the host is written, and only then do
 * copies leave the store, with a sync after each step. So wherever an apply stops, the box has all
 * that the host lacks, and the next one finds what was written to be no longer a change. */
#include <errno.h>
#include <string.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/review/commands.h"
#include "host/review/held.h"
#include "host/review/settle.h"
#include "host/review/words.h"
#include "host/review/write.h"

#define EXIT_SOME_STAYED 1
#define MAX_NAMED	 100

static const struct command_spec spec = {
	.name = "apply",
	.about =
		"Writes the box's changes to the workspace. Files that a tool outside the box would\n"
		"run, and files that you have changed meanwhile, stay in the box; the status is then 1.",
	.options =
		(const struct option_spec[]){
			{ 't', "trust", "PATH", "also apply the held changes at or under PATH" },
			OPTION_BOX,
			OPTION_WORKSPACE,
			{ 0 },
		},
};

struct outcome {
	const struct box *box;
	size_t stayed;
	struct text trust, discard; /* words for the commands to suggest */
};

static bool has_conflict_at(const struct change *git, const char *name)
{
	const struct change *child = change_child(git, name);

	return child && change_has_conflict(child);
}

static bool removes_any(const struct change *change)
{
	change_for_each(child, change) {
		if (removes_any(child))
			return true;
	}
	return change->differs && !change->mode;
}

/* Half of a commit is worse than none: a new branch tip under an old index reads as a revert. */
static void keep_repositories_whole(struct changes *changes)
{
	for (struct change *at = changes->root; at; at = change_next(at, at->differs_below)) {
		if (!at->in_git ||
		    !(has_conflict_at(at, "index") || has_conflict_at(at, "HEAD") ||
		      has_conflict_at(at, "refs") || has_conflict_at(at, "packed-refs")))
			continue;
		change_for_each(child, at) {
			bool harmless = !strcmp(child->name, "objects") && !removes_any(child);

			child->waits = (child->differs || child->differs_below) &&
				       !child->held_by && !harmless;
		}
	}
}

static size_t count_held(const struct change *change)
{
	size_t count = 0;

	if (change->ignored || change->conflict || change->problem)
		return 0;
	change_for_each(child, change)
		count += count_held(child);
	return count ?: change->differs && change->held_by;
}

static bool name_next(struct outcome *outcome)
{
	return ++outcome->stayed <= MAX_NAMED;
}

static void report_held(struct outcome *outcome, const struct change *change)
{
	size_t count = count_held(change);

	if (!count || !name_next(outcome))
		return;
	if (change->child_count)
		notice("held: %s/ (%zu file%s): %s", shown(change->path[0] ? change->path : "."),
		       count, plural(count), change->held);
	else
		notice("held: %s: %s", shown(change->path), change->held);
	text_add_string(&outcome->trust, " --trust");
	word_add_path(&outcome->trust, outcome->box, change->path);
}

static void report_stayed(struct outcome *outcome, const struct change *change)
{
	if (change->ignored)
		return;
	if (change->conflict || change->problem) {
		if (!name_next(outcome))
			return;
		notice("not applied: %s: %s", shown(change->path),
		       change->problem ?: "it has changed on the host too");
		word_add_path(&outcome->discard, outcome->box, change->path);
		return;
	}
	if (change->waits && !change_has_conflict(change)) {
		if (name_next(outcome))
			notice("not applied: %s: it goes with git's files that have changed on the host",
			       shown(change->path));
		return;
	}
	if (change->held)
		report_held(outcome, change);
	change_for_each(child, change)
		report_stayed(outcome, child);
}

static int report(const struct changes *changes, bool wrote)
{
	struct outcome outcome = { .box = changes->box };
	scoped_free char *flag = box_flag(changes->box);

	report_stayed(&outcome, changes->root);
	if (outcome.stayed > MAX_NAMED)
		notice("and %zu more", outcome.stayed - MAX_NAMED);
	if (outcome.trust.length)
		notice("once you have read what is held: turret apply%s%s", flag,
		       outcome.trust.bytes);
	if (outcome.discard.length)
		notice("to drop the box's version: turret discard%s%s", flag,
		       outcome.discard.bytes);
	if (!wrote && !outcome.stayed)
		notice("nothing to apply");
	text_free(&outcome.trust);
	text_free(&outcome.discard);
	return outcome.stayed ? EXIT_SOME_STAYED : 0;
}

static void resolve_trusted(const struct box *box, struct names *trusted)
{
	for (size_t i = 0; i < trusted->count; i++) {
		scoped_free char *word = trusted->names[i];
		scoped_free char *path = word_to_path(box, word);
		const char *inner = path_in_workspace(box, path);

		if (!inner || !word[0])
			die("--trust '%s' is not a path in the workspace, %s", shown(word),
			    shown(box->workspace));
		trusted->names[i] = string_copy(inner);
	}
}

static void write_and_settle(struct changes *changes)
{
	struct change *failed;
	int error = settle_begin_apply(changes);

	if (error)
		die("cannot write to the box's store: %s; nothing was applied",
		    store_strerror(error));

	int write_error = write_changes(changes, &failed);

	if (syncfs(changes->workspace.root_fd))
		die("cannot sync the workspace: %m; the box still has all its changes");
	error = settle_tidy(changes, true) ?: store_sync(changes->store, NULL);
	if (write_error) {
		scoped_free char *hint = discard_hint(changes->box, failed->path);

		die("cannot apply %s: %s; the rest is still in the box: mend that and apply again, "
		    "or drop the file with: %s",
		    shown(failed->path), store_strerror(write_error), hint);
	}
	if (error)
		die("cannot drop the applied files from the box: %s; apply again",
		    store_strerror(error));
}

static int apply(struct changes *changes, struct names *trusted)
{
	command_scan(changes);
	resolve_trusted(changes->box, trusted);
	if (!changes->root->entry)
		return report(changes, false);
	if (flock(changes->workspace.root_fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		die("another apply is writing to this workspace; try again when it has ended");

	size_t before = change_count(changes->root, false);

	held_judge(changes, trusted);
	keep_repositories_whole(changes);
	command_detach(changes);
	write_and_settle(changes);

	size_t applied = before - min(before, change_count(changes->root, false));

	if (applied)
		notice("applied %zu change%s", applied, plural(applied));
	return report(changes, before);
}

int apply_command(char **words)
{
	struct options parser = { .command = &spec, .rest = words };
	scoped(names_free) struct names trusted = { 0 };
	struct changes changes;

	while (options_next(&parser))
		names_add(&trusted, parser.value);
	free(parser.operands);

	struct box *box = box_find(&parser.box);

	if (!box) {
		notice("nothing to apply: this workspace has no box");
		return 0;
	}
	box_lock(box);
	command_open(&changes, box, true);

	int status = apply(&changes, &trusted);

	changes_close(&changes);
	box_free(box);
	return status;
}
