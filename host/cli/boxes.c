/* `turret ls` and `turret rm`. Both work on a box whose workspace is gone or whose files are
 * damaged. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/workspace.h"
#include "host/cli/commands.h"
#include "host/cli/options.h"
#include "host/cli/report.h"
#include "host/review/hooks.h"

static const struct option_spec ls_options[] = {
	{ KEY_BOX, "box", "NAME", "list only this box" },
	{ KEY_WORKSPACE, "workspace", "DIR", "list only the boxes of this workspace" },
	{ 0 },
};

static const struct command_spec ls_command = {
	.name = "ls",
	.about = "Lists the kept boxes, with the number of workspace files that each has changed.\n"
		 "A box is idle, busy, damaged, or orphaned if its workspace is gone.",
	.options = ls_options,
};

static const struct option_spec rm_options[] = {
	{ KEY_BOX, "box", "NAME", "remove this box, not the workspace's default one" },
	OPTION_WORKSPACE,
	{ 0 },
};

static const struct command_spec rm_command = {
	.name = "rm",
	.about = "Removes a box with all its files, changes that were not applied included. On a\n"
		 "terminal and without --box, it asks before it drops such changes.",
	.options = rm_options,
};

static struct box_choice parse(const struct command_spec *command, char **words)
{
	struct options parser = { .command = command, .rest = words };

	options_next(&parser);
	free(parser.operands);
	return parser.box;
}

static long count_changes(const struct box *box)
{
	return box->damaged ? -1 : review_count_changes(box);
}

static const char *state_of(const struct box *box, long changes)
{
	if (box_busy(box))
		return "busy";
	if (box->workspace && access(box->workspace, F_OK) && errno != EACCES)
		return "orphaned";
	return box->too_new ? "newer" : changes < 0 ? "damaged" : "idle";
}

static void print_boxes(struct box *const *boxes)
{
	int width = (int)strlen("NAME");

	for (size_t i = 0; boxes[i]; i++)
		width = max(width, (int)strlen(boxes[i]->name));
	if (boxes[0])
		printf("%-*s  %-8s  %7s  %s\n", width, "NAME", "STATE", "CHANGES", "WORKSPACE");
	for (size_t i = 0; boxes[i]; i++) {
		const struct box *box = boxes[i];
		long changes = count_changes(box);
		scoped_free char *count =
			changes < 0 ? string_copy("?") : string_format("%ld", changes);

		printf("%-*s  %-8s  %7s  %s\n", width, box->name, state_of(box, changes), count,
		       box->workspace ? shown(box->workspace) : "-");
	}
}

int command_ls(char **words)
{
	struct box_choice choice = parse(&ls_command, words);

	if (choice.name) {
		struct box *box = box_find_any(&choice);

		print_boxes((struct box *[]){ box, NULL });
		box_free(box);
		return 0;
	}

	scoped_free char *workspace = choice.workspace ? workspace_folder(choice.workspace) : NULL;
	scoped_free struct box **boxes = box_list();
	size_t kept = 0;

	for (size_t i = 0; boxes[i]; i++) {
		struct box *box = take(boxes[i]);

		if (!workspace || (box->workspace && !strcmp(box->workspace, workspace)))
			boxes[kept++] = box;
		else
			box_free(box);
	}
	print_boxes(boxes);
	while (kept)
		box_free(boxes[--kept]);
	return 0;
}

static bool user_agrees(const struct box *box, long changes)
{
	char answer[16];

	fprintf(stderr, "turret: box %s has %ld changed file%s, not applied. Remove it? [y/N] ",
		box->name, changes, changes == 1 ? "" : "s");
	return fgets(answer, sizeof(answer), stdin) && (answer[0] == 'y' || answer[0] == 'Y');
}

int command_rm(char **words)
{
	struct box_choice choice = parse(&rm_command, words);
	struct box *box = box_find_any(&choice);

	if (!box)
		die("this workspace has no default box; 'turret ls' lists the boxes");
	box_lock(box);

	long changes = count_changes(box);
	bool ask = changes > 0 && !choice.name && isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
	bool agreed = !ask || user_agrees(box, changes);

	if (agreed)
		box_remove(box);
	if (changes > 0 && !ask)
		notice("removed box %s, and with it %ld changed file%s, not applied", box->name,
		       changes, changes == 1 ? "" : "s");
	box_free(box);
	return agreed ? 0 : EXIT_FAILURE;
}
