/* `turret snapshot`: taking, listing, restoring and removing them. */
#include "host/cli/snapshot.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/commands.h"
#include "host/cli/json.h"
#include "host/cli/options.h"
#include "host/cli/report.h"
#include "host/cli/summary.h"
#include "host/snapshot/snapshot.h"

#define ROW "%-*s  %7s  %5s  %4s  %5s  %s\n"

enum action { TAKE, LIST, RESTORE, REMOVE };

static const struct command_spec command = {
	.name = "snapshot",
	.operands = "[SNAPSHOT]",
	.about =
		"Freezes all files that a box has made or changed, in the workspace and elsewhere,\n"
		"under the name SNAPSHOT. The box may be running, and stands still meanwhile.\n"
		"'turret run --from SNAPSHOT' then begins any number of boxes with those files.\n"
		"Boxes that began from a snapshot keep its files when it is removed.",
	.options =
		(const struct option_spec[]){
			{ LIST, "list", NULL, "list the snapshots" },
			{ RESTORE, "restore", NULL,
			  "replace all of an idle box's files by SNAPSHOT's" },
			{ REMOVE, "rm", NULL, "remove SNAPSHOT" },
			OPTION_JSON,
			OPTION_BOX,
			OPTION_WORKSPACE,
			{ 0 },
		},
};

static const char *state_of(const struct snapshot *snapshot)
{
	return snapshot->too_new ? "newer" : snapshot->damaged ? "damaged" : "sound";
}

static void add_json(struct text *out, const struct snapshot *snapshot)
{
	json_text(out, "name", snapshot->name);
	json_text(out, "state", state_of(snapshot));
	json_text(out, "box", snapshot->box);
	json_text(out, "workspace", snapshot->workspace);
	json_time(out, "taken", snapshot->damaged ? -1 : snapshot->taken);
	json_count(out, "files", snapshot->damaged ? -1 : (int64_t)snapshot->files);
	json_count(out, "disk", (int64_t)snapshot->bytes);
	json_count(out, "boxes", (int64_t)snapshot->boxes);
}

static void print_row(const struct snapshot *snapshot, int width)
{
	scoped_free char *files = snapshot->damaged ? string_copy(state_of(snapshot))
						    : string_format("%" PRIu64, snapshot->files);
	scoped_free char *disk = format_size((int64_t)snapshot->bytes);
	scoped_free char *age = format_age(
		snapshot->damaged ? -1 : max(clock_now(CLOCK_REALTIME) - snapshot->taken, 0));
	scoped_free char *boxes = string_format("%zu", snapshot->boxes);

	printf(ROW, width, snapshot->name, files, disk, age, boxes,
	       snapshot->workspace ? shown(snapshot->workspace) : "-");
}

static void print_table(const struct snapshot *list)
{
	int width = (int)strlen("NAME");

	for (const struct snapshot *snapshot = list; snapshot->name; snapshot++)
		width = max(width, (int)strlen(snapshot->name));
	if (list->name)
		printf(ROW, width, "NAME", "FILES", "DISK", "AGE", "BOXES", "WORKSPACE");
	for (; list->name; list++)
		print_row(list, width);
}

static void print_json(const struct snapshot *list)
{
	scoped_text struct text out = { 0 };

	json_begin(&out);
	json_open(&out, "snapshots", '[');
	for (; list->name; list++) {
		json_open(&out, NULL, '{');
		add_json(&out, list);
		json_close(&out, '}');
	}
	json_close(&out, ']');
	json_print(&out);
}

static void list_all(bool json)
{
	struct snapshot *list = snapshot_list();

	(json ? print_json : print_table)(list);
	snapshot_list_free(list);
}

void snapshot_report_new(const char *name, bool json)
{
	struct snapshot *list = snapshot_list(), *snapshot = list;
	scoped_text struct text out = { 0 };

	while (snapshot->name && strcmp(snapshot->name, name) != 0)
		snapshot++;
	if (!snapshot->name)
		die("snapshot %s has just been removed", name);

	scoped_free char *disk = format_size((int64_t)snapshot->bytes);

	if (json) {
		json_begin(&out);
		add_json(&out, snapshot);
		json_print(&out);
	} else {
		notice("snapshot %s has %" PRIu64
		       " file%s in %s; next: turret run --rm --from %s -- "
		       "COMMAND",
		       name, snapshot->files, snapshot->files == 1 ? "" : "s", disk, name);
	}
	snapshot_list_free(list);
}

static struct box *find_box(const struct box_choice *choice)
{
	struct box *box = box_find(choice);

	if (!box)
		die("this workspace has no default box; 'turret ls' lists the boxes");
	return box;
}

static void take_one(const struct box_choice *choice, const char *name, bool json)
{
	struct box *box = find_box(choice);

	if (snapshot_take_any(box, name))
		die("%s", snapshot_failure());
	box_free(box);
	snapshot_report_new(name, json);
}

static void restore(const struct box_choice *choice, const char *name, bool json)
{
	struct box *box = find_box(choice);
	scoped_text struct text out = { 0 };

	box_lock(box);
	if (snapshot_roll_back(box, name))
		die("%s", snapshot_failure());
	if (json) {
		json_begin(&out);
		json_text(&out, "name", name);
		json_text(&out, "box", box->name);
		json_print(&out);
	}
	box_free(box);
}

static void remove_one(const char *name, bool json)
{
	scoped_text struct text out = { 0 };
	uint64_t freed = 0;

	if (snapshot_remove(name, &freed))
		die("%s", snapshot_failure());
	if (!json)
		return;
	json_begin(&out);
	json_text(&out, "name", name);
	json_count(&out, "freed", (int64_t)freed);
	json_print(&out);
}

static void check_words(const struct options *parser, enum action action)
{
	if (action == LIST && parser->operand_count)
		usage_error(&command, "--list takes no name");
	if (action != LIST && parser->operand_count != 1)
		usage_error(&command, "name one snapshot, or list them with --list");
	if ((action == LIST || action == REMOVE) && (parser->box.name || parser->box.workspace))
		usage_error(&command,
			    "a snapshot belongs to no box, so --%s takes no --box or "
			    "--workspace",
			    action == LIST ? "list" : "rm");
}

int command_snapshot(char **words)
{
	struct options parser = { .command = &command, .rest = words };
	enum action action = TAKE;
	bool json = false;

	for (int key; (key = options_next(&parser));) {
		if (key == KEY_AS_JSON)
			json = true;
		else if (action == TAKE)
			action = key;
		else
			usage_error(&command, "give only one of --list, --restore and --rm");
	}
	check_words(&parser, action);
	/* Past `ulimit -f`, a write is to fail like any other. */
	signal(SIGXFSZ, SIG_IGN);
	if (action == TAKE)
		take_one(&parser.box, parser.operands[0], json);
	else if (action == LIST)
		list_all(json);
	else if (action == RESTORE)
		restore(&parser.box, parser.operands[0], json);
	else
		remove_one(parser.operands[0], json);
	free(parser.operands);
	return 0;
}
