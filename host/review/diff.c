/* host/review/diff.c - `turret diff`.
 * It takes no lock, so a pager left open keeps no run waiting. The store's reader trusts nothing on
 * disk, which makes it as safe beside a running sentry as after one. */
#include <errno.h>
#include <git2.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/review/commands.h"
#include "host/review/as_json.h"
#include "host/review/flags.h"
#include "host/review/frozen.h"
#include "host/review/output.h"
#include "host/review/words.h"

#define NAME_COLUMNS 50
#define BAR_COLUMNS  20
#define MAX_COMMITS  ((size_t)50)

static const struct command_spec spec = {
	.name = "diff",
	.about =
		"Shows what is held or flagged and why, the new commits, and the box's changes to the\n"
		"workspace. On a terminal big trees fold to a line; piped, it is a whole patch that\n"
		"git apply takes.",
	.options =
		(const struct option_spec[]){
			{ 's', "stat", NULL, "print one line for each file instead" },
			{ 'j', "json", NULL, "print the same as JSON, without the content" },
			OPTION_BOX,
			OPTION_WORKSPACE,
			{ 0 },
		},
};

struct printer {
	struct changes *changes;
	bool stat, json;
	bool for_reader; /* a person, and not git apply */
	size_t files, name_columns;
	struct patch_counts total;
	bool incomplete;
	struct names left_out; /* messages, which wait until the pager has ended */
};

/* `git apply` passes over these lines. */
static void print_notes(const struct notes *notes, enum note_kind kind)
{
	enum colour colour = kind == NOTE_FLAGGED ? YELLOW : kind == NOTE_DEPENDENCIES ? CYAN : RED;
	size_t count = 0;

	for (size_t i = 0; i < notes->count; i++) {
		if (notes->list[i].kind != kind || ++count > MAX_NOTES)
			continue;

		scoped_free char *line = note_line(&notes->list[i]);

		output_printf(colour, "# %s", line);
		putchar('\n');
	}
	if (count > MAX_NOTES)
		printf("# and %zu more, which --json lists\n", count - MAX_NOTES);
}

static void print_repository(const struct commits *commits, const struct change *git, size_t *next)
{
	size_t files = change_count(git, false), first = *next;

	while (*next < commits->ids.count &&
	       (!strcmp(commits->repositories.names[*next], git->path)))
		++*next;
	printf("# %s/: %zu file%s changed", shown(git->path[0] ? git->path : "."), files,
	       plural(files));
	if (*next > first)
		printf(", %zu new commit%s", *next - first, plural(*next - first));
	putchar('\n');
	for (size_t i = first; i < min(*next, first + MAX_COMMITS); i++) {
		printf("#   ");
		output_printf(YELLOW, "%.7s", shown(commits->ids.names[i]));
		printf(" %s (%s)\n", shown(commits->subjects.names[i]),
		       shown(commits->authors.names[i]));
	}
	if (*next - first > MAX_COMMITS)
		printf("#   and %zu more, which --json lists\n", *next - first - MAX_COMMITS);
}

static void print_opening(const struct changes *changes, const struct notes *notes)
{
	static const enum note_kind order[] = { NOTE_HELD, NOTE_FLAGGED, NOTE_CONFLICT,
						NOTE_BLOCKED, NOTE_DEPENDENCIES };
	const struct commits *commits = &changes->commits;
	size_t next = 0;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		print_notes(notes, order[i]);
	for (const struct change *at = changes->root; at; at = change_next(at, at->differs_below)) {
		bool is_top =
			at->in_git && !at->parent->in_git && (at->differs || at->differs_below);

		if (is_top || (next < commits->ids.count &&
			       !strcmp(commits->repositories.names[next], at->path)))
			print_repository(commits, at, &next);
	}
}

static char *name_of(const struct item *item)
{
	if (item->from)
		return string_format("%s => %s", shown(item->from->path),
				     shown(item->change->path));
	return string_format("%s%s", shown(item->change->path), item->folded ? "/" : "");
}

static void print_stat(struct printer *printer, const struct item *item, struct patch_counts counts)
{
	static const char pluses[] = "++++++++++++++++++++", minuses[] = "--------------------";
	const struct change *before = item->from ?: item->change, *after = item->change;
	size_t lines = counts.added + counts.removed, bar = min(lines, (size_t)BAR_COLUMNS);
	size_t plus = lines ? (counts.added * bar + lines / 2) / lines : 0;
	mode_t old = change_git_mode(before->host.mode), new = change_git_mode(after->mode);
	scoped_free char *name = name_of(item);

	printf(" %-*s | ", (int)printer->name_columns, name);
	if (item->folded)
		printf("%zu file%s %s", item->folded, plural(item->folded), item_status(item));
	else if (counts.binary)
		printf("Bin %jd -> %jd bytes", old ? before->host.size : 0, new ? after->size : 0);
	else
		printf("%4zu%s", lines, lines ? " " : "");
	if (lines) {
		output_printf(GREEN, "%.*s", (int)plus, pluses);
		output_printf(RED, "%.*s", (int)(bar - plus), minuses);
	}
	if (old && new &&old != new)
		printf(" (mode %o -> %o)", old, new);
	else if (S_ISLNK(new ?: old))
		printf(" (link)");
	putchar('\n');
	printer->files += item->folded ?: 1;
	printer->total.added += counts.added;
	printer->total.removed += counts.removed;
}

static void print_summary(const struct printer *printer)
{
	const struct patch_counts *total = &printer->total;

	printf(" %zu file%s changed", printer->files, plural(printer->files));
	if (total->added)
		printf(", %zu insertion%s(+)", total->added, plural(total->added));
	if (total->removed)
		printf(", %zu deletion%s(-)", total->removed, plural(total->removed));
	printf("\n");
}

static void print_file(struct printer *printer, const struct item *item)
{
	enum patch_style style =
		printer->stat || printer->for_reader ? PATCH_TO_READ : PATCH_TO_APPLY;
	scoped_text struct text patch = { 0 };
	struct patch_counts counts = { 0 };
	int error = item_patch(printer->changes, item, style, &patch, &counts);

	if (error == -EFBIG && printer->stat) {
		print_stat(printer, item, (struct patch_counts){ .binary = true });
	} else if (error) {
		scoped_free char *message =
			string_format("%s: %s", shown(item->change->path),
				      item->change->problem ?: store_strerror(error));

		names_add(&printer->left_out, message);
		printer->incomplete |= !item->change->secret;
	} else if (patch.length && printer->stat) {
		print_stat(printer, item, counts);
	} else {
		output_patch(&patch);
	}
}

static void print_folded(const struct listing *listing)
{
	for (const struct item *item = listing->items; item < listing->items + listing->count;
	     item++) {
		if (item->folded)
			printf("# %s/: %zu file%s %s; 'turret diff | less' shows them\n",
			       shown(item->change->path), item->folded, plural(item->folded),
			       item_status(item));
	}
}

static void print_listing(struct printer *printer, const struct listing *listing)
{
	for (size_t i = 0; printer->stat && i < listing->count; i++) {
		scoped_free char *name = name_of(&listing->items[i]);

		if (strlen(name) <= NAME_COLUMNS)
			printer->name_columns = max(printer->name_columns, strlen(name));
	}
	if (!printer->stat)
		print_folded(listing);
	for (size_t i = 0; i < listing->count && !ferror(stdout); i++) {
		if (!listing->items[i].folded)
			print_file(printer, &listing->items[i]);
		else if (printer->stat)
			print_stat(printer, &listing->items[i], (struct patch_counts){ 0 });
	}
	if (printer->files)
		print_summary(printer);
}

static void print_changes(struct printer *printer, const struct box *box)
{
	scoped(notes_free) struct notes notes = { 0 };
	scoped(changes_close) struct changes changes;
	scoped(listing_free) struct listing listing;

	printer->changes = &changes;
	command_open(&changes, box, false);
	command_scan(&changes);
	apply_decide(&changes, &(struct names){ 0 });
	notes_of_staying(&notes, &changes);
	flags_collect(&notes, &changes);
	listing_make(&listing, &changes, !printer->json && (printer->stat || printer->for_reader));
	if (printer->json) {
		print_diff_as_json(&changes, &notes, &listing);
	} else if (changes.root->differs_below) {
		output_open();
		print_opening(&changes, &notes);
		print_listing(printer, &listing);
	}
	printer->changes = NULL;
}

/* A running box stands still for no longer than it takes to read it, whatever the pager does. */
static void print_frozen(struct printer *printer, const struct box *box)
{
	const int session = frozen_hold(box);

	if (session < 0 && box_busy(box))
		notice("box %s is busy, so its latest changes may be missing", box->name);
	if (session >= 0)
		output_hold_back();
	print_changes(printer, box);
	close_scoped(&session);
}

static int diff(char **words, bool for_reader)
{
	struct options parser = { .command = &spec, .rest = words };
	struct printer printer = { .for_reader = for_reader };

	for (int key; (key = options_next(&parser));)
		*(key == 's' ? &printer.stat : &printer.json) = true;
	free(parser.operands);
	if (printer.stat && printer.json)
		usage_error(&spec, "--stat cannot go with --json, which has the same counts");

	struct box *box = box_find(&parser.box);

	if (git_libgit2_init() < 0)
		die("cannot start libgit2");
	if (box) {
		print_frozen(&printer, box);
		box_free(box);
	} else if (printer.json) {
		print_diff_as_json(NULL, &(struct notes){ 0 }, &(struct listing){ 0 });
	}
	output_close();
	git_libgit2_shutdown();
	for (size_t i = 0; i < printer.left_out.count; i++)
		notice("left out of the diff: %s", printer.left_out.names[i]);

	int status = printer.incomplete ? EXIT_TURRET : 0;

	names_free(&printer.left_out);
	return status;
}

int diff_command(char **words)
{
	return diff(words, isatty(STDOUT_FILENO));
}

int diff_for_report_command(char **words)
{
	return diff(words, true);
}
