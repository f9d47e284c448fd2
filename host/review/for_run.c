#include "host/review/for_run.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/alloc.h"
#include "host/box/rules.h"
#include "host/cli/report.h"
#include "host/review/commands.h"
#include "host/review/live.h"
#include "host/review/words.h"

static struct box *throwaway_box(char **words)
{
	struct box *box = alloc(struct box);

	box->workspace = string_copy(words[FOR_RUN_WORKSPACE]);
	box->path = string_copy(words[FOR_RUN_PATH]);
	box->store_path = string_copy(box->path);
	box->fd = open(box->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	box->store_fd = open(box->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	box->throwaway = true;
	if (words[FOR_RUN_FROM][0])
		box->from.id = string_copy(words[FOR_RUN_FROM]);
	if (words[FOR_RUN_FROM_WORKSPACE][0])
		box->from.workspace = string_copy(words[FOR_RUN_FROM_WORKSPACE]);
	if (box->fd < 0 || box->store_fd < 0)
		die("cannot open %s: %m", shown(box->path));

	scoped_fd int rules = (int)strtol(words[FOR_RUN_RULES], NULL, 10);

	if (mask_read(rules, SIZE_MAX / 2, &box->rules))
		die("cannot read the box's rules");
	box_rules_parse(box);
	return box;
}

static struct box *take_box(char **words)
{
	for (int i = 0; i < FOR_RUN_TRUSTED; i++) {
		if (!words[i])
			die("this program is a part of turret; see 'turret --help'");
	}
	/* An apply may be killed at any point, and must not outlast its run. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (!words[FOR_RUN_NAME][0])
		return throwaway_box(words);

	struct box *box = box_find(&(struct box_choice){ .name = words[FOR_RUN_NAME] });

	box->implied = words[FOR_RUN_IMPLIED][0];
	return box;
}

int run_apply_command(char **words)
{
	struct box *box = take_box(words);
	scoped(names_free) struct names trusted = { 0 };

	for (char **word = words + FOR_RUN_TRUSTED; *word; word++)
		names_add(&trusted, *word);

	int status = apply_box(box, &trusted);

	box_free(box);
	return status;
}

int run_follow_command(char **words)
{
	struct box *box = take_box(words);
	scoped(names_free) struct names trusted = { 0 };

	for (char **word = words + FOR_RUN_TRUSTED; *word; word++) {
		if (path_in_workspace(box, *word))
			names_add(&trusted, path_in_workspace(box, *word));
	}

	int status = live_follow(box, &trusted, STDIN_FILENO);

	box_free(box);
	return status;
}
