#include <string.h>

#include "base/alloc.h"
#include "base/landlock.h"
#include "host/agents/agents.h"
#include "host/box/folders.h"
#include "host/box/rules.h"
#include "host/box/workspace.h"
#include "host/cli/commands.h"
#include "host/cli/options.h"
#include "host/cli/report.h"
#include "host/network/broker.h"
#include "host/network/presets/presets.h"
#include "host/policy/options.h"
#include "host/record/record.h"
#include "host/review/hooks.h"
#include "host/run/applier.h"
#include "host/run/run.h"

enum {
	KEY_RM = 1,
	KEY_STRACE,
	KEY_LANE,
	KEY_PLATFORM,
	KEY_APPLY,
	KEY_LIVE,
	KEY_TRUST,
	KEY_RECORD,
	KEY_NO_RECORD
};

static const struct option_spec options[] = {
	{ KEY_RM, "rm", NULL, "use a fresh box, and drop it afterwards" },
	{ KEY_APPLY, "apply", NULL, "if the command succeeds, apply its changes" },
	{ KEY_LIVE, "live", NULL, "apply changes while the command runs" },
	{ KEY_TRUST, "trust", "PATH", "with those two, also apply what is held at PATH" },
	{ KEY_RECORD, "record", "FILE", "also add the run's record to FILE" },
	{ KEY_NO_RECORD, "no-record", NULL, "with --rm, record nothing" },
	OPTION_BOX,
	OPTION_WORKSPACE,
	OPTIONS_POLICY,
	{ KEY_STRACE, "strace", NULL, "print the system calls to standard error" },
	{ KEY_LANE, "lane", "on|off", "rewrite call sites for speed (default: on)" },
	{ KEY_PLATFORM, "platform", "NAME", "seccomp, ptrace or auto (default: auto)" },
	{ 0 },
};

static const struct command_spec command = {
	.name = "run",
	.operands = "-- COMMAND [ARG...]",
	.about =
		"Runs a command in a box. It sees the system, the workspace and an empty home, and\n"
		"reaches only the hosts that you allow. What it writes stays in the box until\n"
		"'turret apply'. Network options may repeat; a host without a port means 80 and\n"
		"443. The presets are " PRESET_NAMES ".\n\n"
		"Keys, .env files and tokens in the workspace are hidden or masked. More rules come\n"
		"from ~/.config/turret/policy.json; 'turret policy' prints them all.\n\n"
		"The commands " AGENT_NAMES " pick a built-in profile with their API's host,\n"
		"key and settings, unless there is --profile " PROFILE_NONE ".\n\n"
		"A secret's RULE is NAME[:METHOD,...]@HOST[:PORT][/PATH]. It allows the host and puts\n"
		"a placeholder in the box's NAME. HTTPS requests that fit the rule get the value of\n"
		"your own NAME in their credential headers.\n\n"
		"The status is the command's, or 128+N after signal N; 124 after --timeout, 125 if\n"
		"Turret itself fails, 126 if the command cannot be executed, and 127 if it is not\n"
		"found. With --apply, success gives apply's status: 1 if something stayed in the box.",
	.options = options,
	.operands_end_options = true,
};

struct request {
	struct options parser;
	struct policy policy;
	struct boot boot;
	bool throwaway;
	const char *record;
	bool no_record;
	bool platform_named;
	struct applier applier;
	struct box *box;
};

static enum platform_kind platform_named(const char *name, const char *source)
{
	if (!strcmp(name, "seccomp"))
		return PLATFORM_SECCOMP;
	if (!strcmp(name, "ptrace"))
		return PLATFORM_PTRACE;
	if (strcmp(name, "auto") != 0)
		usage_error(&command, "%s takes seccomp, ptrace or auto, not '%s'", source,
			    shown(name));
	return PLATFORM_AUTO;
}

static void take_option(struct request *request, int key, const char *value)
{
	switch (key) {
	case KEY_RM:
		request->throwaway = true;
		break;
	case KEY_APPLY:
		request->applier.on_success = true;
		break;
	case KEY_LIVE:
		request->applier.live = true;
		break;
	case KEY_TRUST:
		names_add(&request->applier.trusted, value);
		break;
	case KEY_RECORD:
		request->record = value;
		break;
	case KEY_NO_RECORD:
		request->no_record = true;
		break;
	case KEY_STRACE:
		request->boot.strace = true;
		break;
	case KEY_LANE:
		request->boot.lane = !strcmp(value, "on");
		if (!request->boot.lane && strcmp(value, "off") != 0)
			usage_error(&command, "--lane takes on or off, not '%s'", shown(value));
		break;
	case KEY_PLATFORM:
		request->boot.platform = platform_named(value, "--platform");
		request->platform_named = true;
		break;
	default:
		directives_add(&request->policy.directives, key, value, NULL);
	}
}

static void parse(struct request *request, char **words)
{
	struct options *parser = &request->parser;
	const char *platform = getenv("TURRET_PLATFORM");

	*parser = (struct options){ .command = &command, .rest = words };
	request->boot.lane = true;
	for (int key; (key = options_next(parser));)
		take_option(request, key, parser->value);
	if (!request->platform_named && platform && *platform)
		request->boot.platform = platform_named(platform, "TURRET_PLATFORM");
	if (!parser->operand_count)
		usage_error(&command, "name a command to run, as in 'turret run -- make'");
	if (request->throwaway && parser->box.name)
		usage_error(&command, "--rm uses a fresh box, so it cannot go with --box");
	if (request->applier.trusted.count && !request->applier.on_success &&
	    !request->applier.live)
		usage_error(&command, "--trust needs --apply or --live");
	if (request->no_record && (!request->throwaway || request->record))
		usage_error(&command, "--no-record needs --rm, and cannot go with --record");
	request->boot.argv = parser->operands;
}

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

static void keep_rules(struct box *box, const struct request *request)
{
	const struct run_rules rules = { request->boot.screen_rules, request->policy.guarded,
					 &request->policy.worktree };

	box_rules_keep(box, &rules, review_count_changes);
}

int command_run(char **words)
{
	/* Static, as the process ends with all of it in use. */
	static struct request request;
	const struct box_choice *choice = &request.parser.box;

	parse(&request, words);

	/* The view comes first, so that a bad --ro leaves no box behind. */
	scoped_free char *workspace = box_workspace_for_run(choice);

	applier_check(&request.applier, workspace);
	request.policy.workspace = workspace;
	request.policy.command = request.boot.argv[0];
	policy_read_files(&request.policy);
	agents_adjust_command(&request.policy, request.boot.argv);
	for (size_t i = 0; i < request.policy.directives.count; i++)
		policy_take(&request.policy, &command, &request.policy.directives.items[i]);
	if (request.record)
		policy_protect(&request.policy, request.record, true);
	landlock_check(request.policy.require_jail);
	network_read_proxies(&request.policy.network);
	policy_apply(&request.policy, &request.boot);
	broker_prepare(&request.policy.network, &request.boot);
	if (request.record)
		record_keep_in(request.record);
	if (request.no_record)
		record_switch_off();

	struct box *box = request.box = request.throwaway ? box_open_throwaway(workspace)
							  : box_open(choice->name, workspace);

	explain_workspace(workspace, choice);
	agents_announce(&request.policy);
	if (!box->fresh)
		review_before_run(box);
	keep_rules(box, &request);
	applier_start(&request.applier, box, &request.boot);

	int status = run_in_box(box, &request.boot, &request.policy.limits);

	status = applier_finish(&request.applier, box, status);
	if (box->throwaway)
		box_remove(box);
	return status;
}
