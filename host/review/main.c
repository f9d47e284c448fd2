/* host/review/main.c - turret-review, which `turret` executes with its own arguments. It is a
 * program of its own so that a run does not pay for loading libgit2. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/copy/copy.h"
#include "host/review/commands.h"
#include "host/review/for_run.h"
#include "host/review/gitjail.h"
#include "host/review/progress.h"
#include "host/review/settle.h"
#include "host/review/words.h"
#include "host/review/write.h"

char *discard_hint(const struct box *box, const char *path)
{
	scoped_free char *flag = box_flag(box);
	struct text hint = { 0 };

	text_printf(&hint, "turret discard%s", flag);
	word_add_path(&hint, box, path);
	return hint.bytes;
}

void command_open(struct changes *changes, const struct box *box, bool writable)
{
	int error = changes_open(changes, box, box->store_fd, writable);

	if (error)
		die("cannot open the files of box %s: %s", box->name, store_strerror(error));
}

void command_scan(struct changes *changes)
{
	const struct box *box = changes->box;

	if (!box->workspace)
		die("box %s has no workspace; run in a project's folder, or give --workspace",
		    box->name);

	progress_begin("comparing", 0);

	int error = changes_scan(changes);

	progress_end();
	if (error)
		die("cannot compare box %s with %s: %s", box->name, shown(box->workspace),
		    store_strerror(error));
}

void command_detach(struct changes *changes)
{
	struct change *failed = changes->unread;
	const char *reason = failed ? failed->problem : NULL;

	progress_begin("copying moved files", 0);

	int error = failed ? 0 : settle_detach(changes, &failed);

	progress_end();
	if (!reason && !error)
		return;

	scoped_free char *hint = discard_hint(changes->box, failed->path);

	die("cannot take %s from the box: %s; nothing was changed; to drop it: %s",
	    shown(failed->path), reason ?: store_strerror(error), hint);
}

void command_lock_workspace(struct changes *changes)
{
	if (flock(changes->workspace.root_fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		die("another apply is writing to this workspace; try again when it has ended");
}

void command_write(struct changes *changes, const char *verb)
{
	struct change *failed;

	if (!changes->root->entry && !changes->root->child_count)
		return;

	int error = settle_begin_apply(changes);

	if (error)
		die("cannot write to the box's store: %s; nothing was changed",
		    store_strerror(error));
	progress_begin("writing", change_count(changes->root, false));

	/* An undo must work on the disk that its apply has filled. */
	bool is_undo = !strcmp(verb, "undo");
	int write_error = (is_undo ? write_changes_making_room : write_changes)(changes, &failed);

	if (beneath_sync(&changes->workspace))
		die("cannot sync the workspace: %m; the box still has all its changes");
	error = settle_tidy(changes, true) ?: store_sync(changes->store, NULL);
	progress_end();
	if (write_error)
		die("cannot %s %s: %s; nothing is lost: mend that and %s again%s", verb,
		    shown(failed->path), store_strerror(write_error), verb,
		    is_undo ? "" : ", or take back what was written with turret undo");
	if (error)
		die("cannot drop the written files from the box's store: %s; %s again",
		    store_strerror(error), verb);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(char **words);
	} commands[] = {
		{ "diff", diff_command },
		{ "diff-for-report", diff_for_report_command },
		{ "apply", apply_command },
		{ "undo", undo_command },
		{ "discard", discard_command },
		{ "cp", copy_command },
		{ FOR_RUN_APPLY, run_apply_command },
		{ FOR_RUN_FOLLOW, run_follow_command },
	};

	signal(SIGXFSZ, SIG_IGN);
	gitjail_checked =
		argc > 1 && (!strcmp(argv[1], FOR_RUN_APPLY) || !strcmp(argv[1], FOR_RUN_FOLLOW));
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[1], commands[i].name))
			return commands[i].run(argv + 2);
	}
	die("this program is a part of turret; see 'turret --help'");
}
