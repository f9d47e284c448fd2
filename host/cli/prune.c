/* `turret prune`. Each box is judged under its lock, so none changes between that and its end. */
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/scratch.h"
#include "host/box/spare.h"
#include "host/box/workspace.h"
#include "host/cli/commands.h"
#include "host/cli/json.h"
#include "host/cli/report.h"
#include "host/cli/summary.h"
#include "host/image/cache.h"
#include "host/limits/options.h"
#include "host/review/words.h"
#include "host/snapshot/snapshot.h"

enum { KEY_OLDER_THAN = 1, KEY_FORCE, KEY_DRY_RUN };

static const struct command_spec command = {
	.name = "prune",
	.about =
		"Frees space. Removes the boxes that are not in use and have nothing left to apply,\n"
		"with their records and what they hold outside the workspace. A box with changes,\n"
		"or one whose changes cannot be told, stays unless there is --force. Then go cached\n"
		"set-ups, the files of removed snapshots, and the images that nothing has any more.",
	.options =
		(const struct option_spec[]){
			{ KEY_OLDER_THAN, "older-than", "DURATION",
			  "only what is unused for 12h, 30d..." },
			{ KEY_FORCE, "force", NULL, "also drop changes that were not applied" },
			{ KEY_DRY_RUN, "dry-run", NULL, "say what would go, and remove nothing" },
			{ KEY_WORKSPACE, "workspace", "DIR", "only the boxes of this workspace" },
			OPTION_JSON,
			{ 0 },
		},
};

struct pruning {
	char *workspace;
	nanos unused_since;
	bool force, dry_run, json;
	struct text removed, kept; /* as JSON arrays */
	size_t images;
	int64_t freed;
};

static void parse(struct pruning *pruning, char **words)
{
	struct options parser = { .command = &command, .rest = words };

	pruning->unused_since = NEVER;
	for (int key; (key = options_next(&parser));) {
		if (key == KEY_OLDER_THAN)
			pruning->unused_since = clock_now(CLOCK_REALTIME) -
						duration_option(&parser, "--older-than", false);
		pruning->force |= key == KEY_FORCE;
		pruning->dry_run |= key == KEY_DRY_RUN;
		pruning->json |= key == KEY_AS_JSON;
	}
	free(parser.operands);
	pruning->workspace = parser.box.workspace ? workspace_folder(parser.box.workspace) : NULL;
}

/* NULL if nothing would be lost with it. */
static const char *reason_to_keep(const struct summary *summary)
{
	if (summary->changes > 0)
		return "it has changes that were not applied";
	if (summary->box->too_new)
		return "a newer Turret made it";
	if (summary->changes < 0)
		return "its changes cannot be told";
	return summary->box->workspace ? NULL : "it has no workspace to apply its files to";
}

static void note(struct text *list, const struct summary *summary, const char *reason)
{
	json_open(list, NULL, '{');
	json_text(list, "name", summary->box->name);
	json_count(list, "changes", summary->changes);
	json_count(list, "disk", summary->disk);
	if (reason)
		json_text(list, "reason", reason);
	json_close(list, '}');
}

static void consider(struct pruning *pruning, struct box *box)
{
	if (pruning->workspace && strcmp(box->workspace ?: "", pruning->workspace) != 0)
		return;
	if (!box_try_lock_listed(box))
		return;

	const struct summary summary = summary_at_rest(box);
	const char *reason = pruning->force ? NULL : reason_to_keep(&summary);
	scoped_free char *size = format_size(summary.disk);

	if (summary.used > pruning->unused_since)
		return;
	note(reason ? &pruning->kept : &pruning->removed, &summary, reason);
	if (!reason && !pruning->dry_run)
		box_remove(box);
	pruning->freed += reason ? 0 : summary.disk;
	if (pruning->json)
		return;
	if (reason)
		printf("kept %s: %s; --force drops it\n", box->name, reason);
	else
		printf("%s %s, %s\n", pruning->dry_run ? "would remove" : "removed", box->name,
		       size);
}

static void prune_images(struct pruning *pruning)
{
	const struct images_pruned pruned = images_prune(pruning->unused_since, pruning->dry_run);
	scoped_free char *size = format_size((int64_t)pruned.bytes);

	pruning->images = pruned.count;
	pruning->freed += (int64_t)pruned.bytes;
	if (pruned.count && !pruning->json)
		printf("%s %zu unused image%s, %s\n", pruning->dry_run ? "would remove" : "removed",
		       pruned.count, plural(pruned.count), size);
}

static void prune_snapshots(struct pruning *pruning)
{
	const nanos now = clock_now(CLOCK_REALTIME);
	const nanos age = pruning->workspace ? NEVER : now - min(pruning->unused_since, now);
	const int64_t freed = (int64_t)snapshot_prune(age, pruning->dry_run);
	scoped_free char *size = format_size(freed);

	pruning->freed += freed;
	if (freed && !pruning->json)
		printf("%s the files of set-ups and removed snapshots, %s\n",
		       pruning->dry_run ? "would remove" : "removed", size);
}

static void print_result(const struct pruning *pruning)
{
	scoped_text struct text out = { 0 };
	scoped_free char *size = format_size(pruning->freed);

	if (!pruning->json) {
		printf("%s %s\n", pruning->dry_run ? "would free" : "freed", size);
		return;
	}
	json_begin(&out);
	text_printf(&out, ",\"removed\":%s],\"kept\":%s]", pruning->removed.bytes,
		    pruning->kept.bytes);
	json_count(&out, "images", (int64_t)pruning->images);
	json_count(&out, "freed", pruning->freed);
	json_print(&out);
}

int command_prune(char **words)
{
	static struct pruning pruning;

	parse(&pruning, words);
	text_add_string(&pruning.removed, "[");
	text_add_string(&pruning.kept, "[");

	scoped_free struct box **boxes = box_list();

	for (struct box **box = boxes; *box; box++) {
		consider(&pruning, *box);
		box_free(*box);
	}
	prune_snapshots(&pruning);
	if (!pruning.dry_run) {
		scratch_sweep();
		spare_sweep();
	}
	if (!pruning.workspace)
		prune_images(&pruning);
	print_result(&pruning);
	return 0;
}
