#include "host/run/applier.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/screen/mask.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/review/for_run.h"
#include "host/review/hooks.h"
#include "host/review/words.h"
#include "host/run/spawn.h"
#include "host/terminal/relay.h"

#define NOT_APPLIED "nothing was applied, as the run ended with status %d"

void applier_check(struct applier *applier, const char *workspace)
{
	const struct box box = { .workspace = (char *)workspace };

	if (!applier->on_success && !applier->live)
		return;
	if (!workspace)
		die("%s needs a workspace; start in a project's folder or use --workspace DIR",
		    applier->live ? "--live" : "--apply");
	free(helper_require("turret-review"));
	for (size_t i = 0; i < applier->trusted.count; i++) {
		scoped_free char *word = applier->trusted.names[i];

		applier->trusted.names[i] = word_to_path(&box, word);
		if (!word[0] || !path_in_workspace(&box, applier->trusted.names[i]))
			die("--trust '%s' is not a path in the workspace, %s", shown(word),
			    shown(workspace));
	}
}

/* `input` becomes the helper's standard input, unless it is -1; it then runs beside the box. */
static pid_t spawn(const struct applier *applier, const struct box *box, const char *job, int input)
{
	scoped_free char *helper = helper_require("turret-review");
	scoped_free const char **argv =
		alloc_zeroed((2 + FOR_RUN_TRUSTED + applier->trusted.count + 1) * sizeof(char *));
	const char **words = argv + 2;
	scoped_fd int errors = input >= 0 ? relay_open_helper_errors() : -1;
	posix_spawn_file_actions_t actions;
	pid_t pid;

	argv[0] = "turret";
	argv[1] = job;
	words[FOR_RUN_NAME] = box->name ?: "";
	words[FOR_RUN_IMPLIED] = box->implied ? "implied" : "";
	words[FOR_RUN_PATH] = box->path;
	words[FOR_RUN_WORKSPACE] = box->workspace;
	words[FOR_RUN_FROM] = box->from.id ?: "";
	words[FOR_RUN_FROM_WORKSPACE] = box->from.workspace ?: "";
	for (size_t i = 0; i < applier->trusted.count; i++)
		words[FOR_RUN_TRUSTED + i] = applier->trusted.names[i];

	scoped_fd int rules = mask_memfd(&box->rules, (off_t)box->rules.length);
	scoped_free char *rules_word = string_format("%d", rules);

	if (rules < 0)
		die("cannot pass the box's rules on: %s", strerror(-rules));
	words[FOR_RUN_RULES] = rules_word;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, rules, rules);
	posix_spawn_file_actions_adddup2(&actions, box->fd, box->fd);
	if (input >= 0)
		posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	if (errors >= 0)
		posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	/* Standard output is the command's alone. */
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);

	int error = helper_spawn(&pid, helper, &actions, (char **)argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (error)
		die("cannot start %s: %s", shown(helper), strerror(abs(error)));
	return pid;
}

static int await(pid_t helper)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(helper, &status, 0)) < 0)
		die("cannot wait for turret-review: %m");
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	notice("turret-review was killed by signal %d (%s)", WTERMSIG(status),
	       strsignal(WTERMSIG(status)));
	return EXIT_TURRET;
}

void applier_start(struct applier *applier, const struct box *box, struct boot *boot)
{
	int ends[2];

	boot->live_fd = -1;
	if (!applier->live)
		return;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		die("cannot make a socket pair: %m");
	applier->follower = spawn(applier, box, FOR_RUN_FOLLOW, ends[0]);
	close(ends[0]);
	boot->live_fd = ends[1];
}

int applier_after_join(const struct applier *applier, const char *box_name, int status)
{
	if (status) {
		notice(NOT_APPLIED, status);
		return status;
	}

	scoped_free char *helper = helper_require("turret-review");
	scoped_free const char **argv =
		alloc_zeroed((4 + 2 * applier->trusted.count + 1) * sizeof(char *));
	const char **next = argv;

	*next++ = "turret";
	*next++ = "apply";
	*next++ = "--box";
	*next++ = box_name;
	for (size_t i = 0; i < applier->trusted.count; i++) {
		*next++ = "--trust";
		*next++ = applier->trusted.names[i];
	}
	execv(helper, (char **)argv);
	die("cannot start %s: %m", shown(helper));
}

int applier_finish(struct applier *applier, const struct box *box, int status)
{
	relay_drain_helper_errors();
	if (applier->live && await(applier->follower))
		notice("the workspace stopped following the box; applying the rest now");
	if (!applier->live && (!applier->on_success || status)) {
		if (applier->on_success)
			notice(NOT_APPLIED, status);
		review_after_run(box);
		return status;
	}

	int applied = await(spawn(applier, box, FOR_RUN_APPLY, -1));

	/* This tells what goes with the box. */
	if (box->throwaway)
		review_after_run(box);
	return status ?: applier->on_success || applied == EXIT_TURRET ? applied : 0;
}
