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
#include "host/review/content.h"
#include "host/review/patch.h"
#include "host/review/words.h"

#define MAX_FILE_BYTES (256 * MIB)
#define NAME_COLUMNS   50
#define BAR_COLUMNS    20

static const struct command_spec spec = {
	.name = "diff",
	.about =
		"Prints the box's changes to the workspace, .git aside, as a patch that git apply takes.",
	.options =
		(const struct option_spec[]){
			{ 's', "stat", NULL, "print one line for each file instead" },
			OPTION_BOX,
			OPTION_WORKSPACE,
			{ 0 },
		},
};

struct printer {
	struct changes *changes;
	bool stat, terminal;
	bool incomplete;
	size_t files, name_columns;
	struct patch_counts total;
};

static mode_t git_mode(mode_t mode)
{
	if (S_ISREG(mode))
		return mode & S_IXUSR ? 0100755 : 0100644;
	return S_ISLNK(mode) ? S_IFLNK : 0;
}

static bool is_shown(const struct change *change)
{
	return !change->in_git && !change->ignored;
}

static bool in_patch(const struct change *change)
{
	return change->differs && is_shown(change) &&
	       (git_mode(change->mode) || git_mode(change->host.mode));
}

/* Tabs, line ends and backslashes are most of what escaping would spoil, and drive nothing. */
static void print_visibly(const struct text *patch)
{
	scoped_text struct text visible = { 0 };

	for (size_t at = 0; at < patch->length; at++) {
		size_t length = strcspn(patch->bytes + at, "\t\n\\");

		text_add_visible(&visible, patch->bytes + at, length);
		at += length;
		if (at < patch->length && patch->bytes[at])
			text_add(&visible, patch->bytes + at, 1);
		else if (at < patch->length)
			text_add_visible(&visible, "", 1);
	}
	fwrite(visible.bytes, 1, visible.length, stdout);
}

static void print_stat(struct printer *printer, const struct change *change,
		       struct patch_counts counts)
{
	static const char pluses[] = "++++++++++++++++++++", minuses[] = "--------------------";
	size_t lines = counts.added + counts.removed, bar = min(lines, (size_t)BAR_COLUMNS);
	size_t plus = lines ? (counts.added * bar + lines / 2) / lines : 0;

	printf(" %-*s | ", (int)printer->name_columns, shown(change->path));
	if (counts.binary)
		printf("Bin %jd -> %jd bytes\n",
		       git_mode(change->host.mode) ? change->host.size : 0,
		       git_mode(change->mode) ? change->size : 0);
	else
		printf("%4zu%s%.*s%.*s\n", lines, lines ? " " : "", (int)plus, pluses,
		       (int)(bar - plus), minuses);
	printer->files++;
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

static void leave_out(struct printer *printer, const struct change *change, const char *reason)
{
	notice("left out of the diff: %s: %s", shown(change->path), reason);
	printer->incomplete = true;
}

static void print_change(struct printer *printer, const struct change *change)
{
	struct version old = { .mode = git_mode(change->host.mode) };
	struct version new = { .mode = git_mode(change->mode) };
	scoped_text struct text patch = { 0 };
	struct patch_counts counts = { 0 };
	int error = content_load(printer->changes, change, HOST_SIDE, MAX_FILE_BYTES, &old.bytes);

	error = error
			?: content_load(printer->changes, change, BOX_SIDE, MAX_FILE_BYTES,
					&new.bytes);
	if (!error)
		patch_add(&patch, change->path, &old, &new, !printer->stat && !printer->terminal,
			  &counts);
	text_free(&old.bytes);
	text_free(&new.bytes);

	if (error == -EFBIG && printer->stat)
		print_stat(printer, change, (struct patch_counts){ .binary = true });
	else if (error)
		leave_out(printer, change, store_strerror(error));
	else if (patch.length && printer->stat)
		print_stat(printer, change, counts);
	else if (patch.length && printer->terminal)
		print_visibly(&patch);
	else if (patch.length)
		fwrite(patch.bytes, 1, patch.length, stdout);
}

static void print_changes(struct printer *printer)
{
	const struct change *root = printer->changes->root;
	size_t conflicts = 0;

	for (const struct change *at = root; at; at = change_next(at, is_shown(at))) {
		if (in_patch(at) && strlen(at->path) <= NAME_COLUMNS)
			printer->name_columns = max(printer->name_columns, strlen(at->path));
	}
	for (const struct change *at = root; at && !ferror(stdout);
	     at = change_next(at, is_shown(at) && !at->problem)) {
		if (at->problem && is_shown(at) && !S_ISCHR(at->mode) && !S_ISBLK(at->mode))
			leave_out(printer, at, at->problem);
		else if (in_patch(at))
			print_change(printer, at);
		conflicts += in_patch(at) && at->conflict;
	}
	if (printer->files)
		print_summary(printer);
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %m");
	if (conflicts)
		notice("the host has changed %zu of these files too; apply leaves such files alone",
		       conflicts);
}

int diff_command(char **words)
{
	struct options parser = { .command = &spec, .rest = words };
	struct changes changes;
	struct printer printer = { .changes = &changes, .terminal = isatty(STDOUT_FILENO) };

	while (options_next(&parser))
		printer.stat = true;
	free(parser.operands);

	struct box *box = box_find(&parser.box);

	if (!box)
		return 0;
	if (box_busy(box))
		notice("box %s is running, so its latest changes may be missing", box->name);
	command_open(&changes, box, false);
	command_scan(&changes);
	if (git_libgit2_init() < 0)
		die("cannot start libgit2");
	print_changes(&printer);
	git_libgit2_shutdown();
	changes_close(&changes);
	box_free(box);
	return printer.incomplete ? EXIT_TURRET : 0;
}
