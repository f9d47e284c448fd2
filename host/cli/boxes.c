/* `turret ls` and `turret rm`. Both work on a box whose workspace is gone or whose files are
 * damaged. */
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/workspace.h"
#include "host/cli/commands.h"
#include "host/cli/json.h"
#include "host/cli/options.h"
#include "host/cli/report.h"
#include "host/cli/summary.h"
#include "host/review/hooks.h"

#define LS_ROW "%-*s  %-8s  %7s  %-*s  %4s  %6s  %5s\n"

static const struct option_spec ls_options[] = {
	{ KEY_BOX, "box", "NAME", "list only this box" },
	{ KEY_WORKSPACE, "workspace", "DIR", "list only the boxes of this workspace" },
	OPTION_JSON,
	{ 0 },
};

static const struct command_spec ls_command = {
	.name = "ls",
	.about =
		"Lists the kept boxes, with each one's age, the number of workspace files that it has\n"
		"changed, and the memory and disk that it takes. A box is idle, busy while it runs,\n"
		"paused, damaged, or orphaned if its workspace is gone.",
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

static struct box_choice parse(const struct command_spec *command, char **words, bool *json)
{
	struct options parser = { .command = command, .rest = words };

	while (options_next(&parser))
		*json = true;
	free(parser.operands);
	return parser.box;
}

static long count_changes(const struct box *box)
{
	return box->damaged ? -1 : review_count_changes(box);
}

static const char *workspace_shown(const struct box *box)
{
	return box->workspace ? shown(box->workspace) : "-";
}

static void print_row(const struct box *box, int name_width, int workspace_width)
{
	const struct summary summary = summary_of(box);
	const nanos now = clock_now(CLOCK_REALTIME);
	scoped_free char *age =
		format_age(summary.created < 0 ? -1 : max(now - summary.created, 0));
	scoped_free char *memory = format_size(summary.memory);
	scoped_free char *disk = format_size(summary.disk);
	scoped_free char *changes =
		summary.changes < 0 ? string_copy("?") : string_format("%ld", summary.changes);

	printf(LS_ROW, name_width, box->name, summary.state, changes, workspace_width,
	       workspace_shown(box), age, memory, disk);
}

static void print_table(struct box *const *boxes)
{
	int name_width = (int)strlen("NAME"), workspace_width = (int)strlen("WORKSPACE");

	for (size_t i = 0; boxes[i]; i++) {
		name_width = max(name_width, (int)strlen(boxes[i]->name));
		workspace_width = max(workspace_width, (int)strlen(workspace_shown(boxes[i])));
	}
	if (boxes[0])
		printf(LS_ROW, name_width, "NAME", "STATE", "CHANGES", workspace_width, "WORKSPACE",
		       "AGE", "MEMORY", "DISK");
	for (size_t i = 0; boxes[i]; i++)
		print_row(boxes[i], name_width, workspace_width);
}

static void print_json(struct box *const *boxes)
{
	scoped_text struct text out = { 0 };

	json_begin(&out);
	json_open(&out, "boxes", '[');
	for (size_t i = 0; boxes[i]; i++) {
		const struct summary summary = summary_of(boxes[i]);

		json_open(&out, NULL, '{');
		summary_add_json(&out, &summary);
		json_close(&out, '}');
	}
	json_close(&out, ']');
	json_print(&out);
}

int command_ls(char **words)
{
	bool json = false;
	struct box_choice choice = parse(&ls_command, words, &json);
	void (*print_boxes)(struct box *const *boxes) = json ? print_json : print_table;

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
	struct box_choice choice = parse(&rm_command, words, &(bool){ false });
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
