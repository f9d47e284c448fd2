#include "host/cli/request.h"

#include <string.h>

#include "base/alloc.h"
#include "host/agents/agents.h"
#include "host/cli/json.h"
#include "host/cli/report.h"
#include "host/network/presets/presets.h"
#include "host/policy/options.h"
#include "host/session/terms.h"

enum {
	KEY_RM = 1,
	KEY_STRACE,
	KEY_LANE,
	KEY_PLATFORM,
	KEY_APPLY,
	KEY_LIVE,
	KEY_TRUST,
	KEY_RECORD,
	KEY_NO_RECORD,
	KEY_DETACH,
	KEY_LIFETIME,
};

/* clang-format off */
#define OPTIONS_OF_A_BOX \
	{ KEY_RECORD, "record", "FILE", "also add the run's record to FILE" }, \
	OPTION_BOX, \
	OPTION_WORKSPACE, \
	OPTIONS_FROM, \
	OPTIONS_POLICY, \
	{ KEY_LANE, "lane", "on|off", "rewrite call sites for speed (default: on)" }, \
	{ KEY_PLATFORM, "platform", "NAME", "seccomp, ptrace or auto (default: auto)" }
/* clang-format on */

static const struct option_spec run_options[] = {
	{ KEY_RM, "rm", NULL, "use a fresh box, and drop it afterwards" },
	{ KEY_DETACH, "detach", NULL, "leave the command running, and print its pid" },
	{ KEY_AS_JSON, "json", NULL, "with --detach, print that as a JSON object" },
	{ KEY_APPLY, "apply", NULL, "if the command succeeds, apply its changes" },
	{ KEY_LIVE, "live", NULL, "apply changes while the command runs" },
	{ KEY_TRUST, "trust", "PATH", "with those two, also apply what is held at PATH" },
	{ KEY_NO_RECORD, "no-record", NULL, "with --rm, record nothing" },
	OPTIONS_OF_A_BOX,
	{ KEY_STRACE, "strace", NULL, "print the system calls to standard error" },
	{ 0 },
};

static const struct option_spec start_options[] = {
	{ KEY_LIFETIME, "lifetime", "DURATION", "stop the box after 10m, 24h... (default: none)" },
	OPTION_JSON,
	OPTIONS_OF_A_BOX,
	{ 0 },
};

const struct command_spec run_command = {
	.name = "run",
	.operands = "-- COMMAND [ARG...]",
	.about =
		"Runs a command in a box. It sees the system, the workspace and an empty home, and\n"
		"reaches only the hosts that you allow. What it writes stays in the box until\n"
		"'turret apply'. Network options may repeat; a host without a port means 80 and\n"
		"443. The presets are " PRESET_NAMES ".\n\n"
		"A box that is running is joined. It keeps the policy that it began with, and the\n"
		"command shares its processes, files and loopback.\n\n"
		"--setup runs its script in a box of its own, with only the hosts of --setup-allow.\n"
		"The result is cached until the script or a --cache-key file changes.\n\n"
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
	.options = run_options,
	.operands_end_options = true,
};

const struct command_spec start_command = {
	.name = "start",
	.about =
		"Starts a box in the background, and prints its name. 'turret run' then joins it, and\n"
		"it runs until 'turret stop' or the end of its lifetime. The options are those of\n"
		"'turret run', and hold for every command; --timeout is the default for each.",
	.options = start_options,
};

const struct command_spec mcp_command = {
	.name = "mcp",
	.about =
		"Starts a box, and serves it on standard input and output by the Model Context Protocol,\n"
		"until the input ends. The tools run commands, read and edit files, show the diff, and\n"
		"take and restore snapshots. None applies changes or alters the policy. The options are\n"
		"those of 'turret run'; --timeout is the most that each command may take.\n\n"
		"  claude mcp add turret -- turret mcp --allow @npm",
	.options = (const struct option_spec[]){ OPTIONS_OF_A_BOX, { 0 } },
};

static enum platform_kind platform_named(const struct request *request, const char *name,
					 const char *source)
{
	if (!strcmp(name, "seccomp"))
		return PLATFORM_SECCOMP;
	if (!strcmp(name, "ptrace"))
		return PLATFORM_PTRACE;
	if (strcmp(name, "auto") != 0)
		usage_error(request->parser.command, "%s takes seccomp, ptrace or auto, not '%s'",
			    source, shown(name));
	return PLATFORM_AUTO;
}

static void take_option(struct request *request, int key, const char *value)
{
	switch (key) {
	case KEY_RM:
		request->throwaway = true;
		break;
	case KEY_DETACH:
		request->detach = true;
		break;
	case KEY_AS_JSON:
		request->json = true;
		break;
	case KEY_LIFETIME:
		request->keeper.lifetime = duration_option(&request->parser, "--lifetime", true);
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
			usage_error(request->parser.command, "--lane takes on or off, not '%s'",
				    shown(value));
		break;
	case KEY_PLATFORM:
		request->boot.platform = platform_named(request, value, "--platform");
		request->platform_named = true;
		break;
	default:
		if (!from_take_option(&request->from, &request->parser, key))
			directives_add(&request->policy.directives, key, value, NULL);
	}
}

/* Those that hold for a whole box, and are no part of its policy. */
static void add_term(struct request *request, int key, const char *value)
{
	const struct option_spec *option = run_options;

	if (key != KEY_LIVE && key != KEY_RECORD && key != KEY_STRACE &&
	    !(key == KEY_LANE && !request->boot.lane) &&
	    !(key == KEY_PLATFORM && request->boot.platform != PLATFORM_AUTO))
		return;
	while (option->key != key)
		option++;
	terms_add(&request->keeper.terms, option->name, value, NULL);
}

static void check_combination(const struct request *request)
{
	const struct command_spec *command = request->parser.command;
	const struct applier *applier = &request->applier;

	if (command == &run_command && !request->parser.operand_count)
		usage_error(command, "name a command to run, as in 'turret run -- make'");
	if (request->throwaway && request->parser.box.name)
		usage_error(command, "--rm uses a fresh box, so it cannot go with --box");
	if (applier->trusted.count && !applier->on_success && !applier->live)
		usage_error(command, "--trust needs --apply or --live");
	if (request->no_record && (!request->throwaway || request->record))
		usage_error(command, "--no-record needs --rm, and cannot go with --record");
	if (request->detach &&
	    (request->throwaway || applier->on_success || applier->live || request->boot.strace))
		usage_error(command, "--detach cannot go with --rm, --apply, --live or --strace");
	if (command == &run_command && request->json && !request->detach)
		usage_error(command, "--json needs --detach, as the output is the command's own");
}

static void read_policy(struct request *request)
{
	struct policy *policy = &request->policy;

	policy->workspace = request->workspace;
	policy->command = request->boot.argv[0];
	policy_read_files(policy);
	if (policy->command)
		agents_adjust_command(policy, request->boot.argv);
	for (size_t i = 0; i < policy->directives.count; i++)
		policy_take(policy, request->parser.command, &policy->directives.items[i]);
	if (request->record)
		policy_protect(policy, request->record, true);
}

void request_parse(struct request *request, const struct command_spec *command, char **words)
{
	struct options *parser = &request->parser;
	const char *platform = getenv("TURRET_PLATFORM");

	*parser = (struct options){ .command = command, .rest = words };
	request->boot.lane = true;
	for (int key; (key = options_next(parser));) {
		take_option(request, key, parser->value);
		add_term(request, key, parser->value);
	}
	if (!request->platform_named && platform && *platform)
		request->boot.platform = platform_named(request, platform, "TURRET_PLATFORM");
	check_combination(request);
	request->boot.argv = parser->operands;
}

void request_resolve(struct request *request)
{
	struct options *parser = &request->parser;

	request->workspace = box_workspace_for_run(&parser->box);
	applier_check(&request->applier, request->workspace);
	read_policy(request);
	if (request->throwaway)
		return;
	request->box_name = box_name_for_run(&parser->box, request->workspace);
	request->policy.origin = box_folder(request->box_name);
	terms_add_policy(&request->keeper.terms, &request->policy);
}
