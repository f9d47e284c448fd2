/* `turret run`, `start` and `mcp`: each becomes the keeper of an idle box; `run` joins a running one. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/landlock.h"
#include "host/agents/agents.h"
#include "host/box/folders.h"
#include "host/box/rules.h"
#include "host/box/workspace.h"
#include "host/cli/commands.h"
#include "host/cli/json.h"
#include "host/cli/report.h"
#include "host/cli/request.h"
#include "host/cli/summary.h"
#include "host/limits/limits.h"
#include "host/mcp/server.h"
#include "host/network/broker.h"
#include "host/policy/options.h"
#include "host/record/record.h"
#include "host/review/hooks.h"
#include "host/run/run.h"
#include "host/run/spawn.h"
#include "host/session/client.h"
#include "host/session/join.h"
#include "host/session/stand_in.h"
#include "host/session/terms.h"

/* Static, as the process ends with all of it in use. */
static struct request request;

/* Says so if the workspace is not the folder that the user is in or has named. */
static void explain_workspace(const char *workspace, const struct box_choice *choice)
{
	const char *here = current_folder();

	if (workspace) {
		if (!choice->workspace && !(here && path_within(here, workspace)))
			notice("running in %s, the workspace of box %s", shown(workspace),
			       choice->name);
		return;
	}

	scoped_free char *folder = workspace_folder(choice->workspace);

	notice("no workspace, as %s is %s; start in a project's folder or use --workspace DIR",
	       shown(folder), workspace_objection(folder));
}

/* Joining */

static void print_detached(pid_t pid)
{
	scoped_text struct text out = { 0 };

	if (!request.json) {
		printf("%d\n", pid);
		return;
	}
	json_begin(&out);
	json_text(&out, "box", request.box_name);
	json_count(&out, "pid", pid);
	json_print(&out);
}

static int join_running(void)
{
	struct join join = {
		.box_name = request.box_name,
		.argv = request.parser.operands,
		.policy = &request.policy,
		.terms = &request.keeper.terms,
		.detach = request.detach,
	};
	const int session = session_connect(request.box_name);

	if (session == -ESRCH)
		return JOIN_TOO_LATE;
	if (session < 0)
		session_die(request.box_name, session);
	root_check_join(&request.policy.root_choice, request.box_name, request.workspace);
	from_check_running(&request);

	const int status = join_box(session, &join);

	if (!status && request.detach)
		print_detached(join.pid);
	if (status == JOIN_TOO_LATE || !request.applier.on_success)
		return status;
	return applier_after_join(&request.applier, request.box_name, status);
}

/* Keeping */

/* This comes before the box, so that a bad --ro or --record leaves none behind. */
static void prepare(void)
{
	static bool prepared;

	if (prepared)
		return;
	prepared = true;
	landlock_check(request.policy.require_jail);
	network_read_proxies(&request.policy.network);
	policy_apply(&request.policy, &request.boot);
	broker_prepare(&request.policy.network, &request.boot);
	if (request.record)
		record_keep_in(request.record);
	if (request.no_record)
		record_switch_off();
}

/* A run does without, as on a file system that has no sockets. */
static void open_to_joins(bool needed)
{
	struct keeper_options *options = &request.keeper;
	scoped_free char *uid = string_format("%u", request.boot.uid);

	options->follows = request.applier.live;
	options->network = &request.policy.network;
	terms_add(&options->terms, "user", uid, NULL);

	const int error = keeper_listen(request.box, options);

	if (error && needed)
		die("cannot make the control socket in %s: %s", shown(request.box->path),
		    strerror(-error));
}

static int keep_box(void)
{
	struct box *box = request.box;
	const struct run_rules rules = { request.boot.screen_rules, request.policy.guarded,
					 &request.policy.worktree };
	const struct run_options options = {
		.limits = &request.policy.limits,
		.stays = request.applier.on_success || request.applier.live,
	};

	explain_workspace(request.workspace, &request.parser.box);
	agents_announce(&request.policy);
	if (!box->fresh)
		review_before_run(box);
	box_rules_keep(box, &rules, review_count_changes_quickly);
	applier_start(&request.applier, box, &request.boot);

	int status = run_in_box(box, &request.boot, &options);

	status = applier_finish(&request.applier, box, status);
	if (box->throwaway)
		box_remove(box);
	keeper_finish();
	return status;
}

/* Locks the box, and gives it a keeper. Returns false if it has one already. With a first command
 * this process then stands in for that to the end; otherwise it returns once the box is ready. */
static bool begin_box(bool with_command)
{
	static char *no_command[] = { NULL };

	prepare();
	request.box = box_open_unless_running(request.parser.box.name, request.workspace);
	if (!request.box)
		return false;
	root_keep(&request.policy.root, request.box);
	from_begin(&request);
	open_to_joins(!with_command);
	if (!stand_in_start(!with_command))
		return true;
	if (!with_command) {
		request.boot.argv = no_command;
		request.policy.limits.of[LIMIT_TIMEOUT] = 0;
	}
	exit(keep_box());
}

static int run_throwaway(void)
{
	const bool applies = request.applier.on_success || request.applier.live;

	/* A set-up may first run for minutes, in a box of its own. */
	if (!request.from.script)
		sentry_load();
	request_resolve(&request);
	from_find(&request);
	/* A cgroup can be made only while this process is alone in its own. */
	if (limits_want_cgroup(&request.policy.limits))
		sentry_unload();
	else if (request.from.script)
		sentry_load();
	prepare();
	request.box = applies ? box_open_throwaway(request.workspace)
			      : box_open_for_one_run(request.workspace);
	from_begin(&request);
	return keep_box();
}

int command_run(char **words)
{
	int status;

	request_parse(&request, &run_command, words);
	if (request.throwaway)
		return run_throwaway();
	request_resolve(&request);
	from_find(&request);
	while ((status = join_running()) == JOIN_TOO_LATE) {
		if (request.box)
			die("box %s ended before the command began", request.box_name);
		begin_box(!request.detach);
	}
	return status;
}

static void take_default_timeout(void)
{
	if (limit_is_set(&request.policy.limits, LIMIT_TIMEOUT))
		request.keeper.timeout = request.policy.limits.of[LIMIT_TIMEOUT];
}

int command_start(char **words)
{
	request_parse(&request, &start_command, words);
	request_resolve(&request);
	request.keeper.lasting = true;
	take_default_timeout();

	scoped_fd int running = session_connect(request.box_name);

	if (running < 0)
		from_find(&request);
	if (running >= 0 || !begin_box(false))
		die("box %s is running already; 'turret run --box %s' joins it, and "
		    "'turret stop --box %s' ends it",
		    request.box_name, request.box_name, request.box_name);
	if (!request.json) {
		puts(request.box_name);
		return 0;
	}

	const struct summary summary = summary_at_start(request.box);
	scoped_text struct text out = { 0 };

	json_begin(&out);
	summary_add_json(&out, &summary);
	json_print(&out);
	return 0;
}

/* Later the box goes on with its own files, which a roll-back may have put on another snapshot. */
static void begin_served_box(bool first)
{
	const int running = session_connect(request.box_name);

	if (running < 0 && first)
		from_find(&request);
	if (running >= 0 || !begin_box(false))
		die("box %s is running already, by a policy of its own; end it with 'turret stop "
		    "--box %s', or give this server another with --box NAME",
		    request.box_name, request.box_name);
}

int command_mcp(char **words)
{
	request_parse(&request, &mcp_command, words);
	request_resolve(&request);
	take_default_timeout();
	return mcp_serve(&(struct mcp_options){ request.box_name, request.workspace,
						request.keeper.timeout, begin_served_box });
}
