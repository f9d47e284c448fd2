/* host/cli/request.h - the command line of `turret run`, `start` and `mcp`. */
#pragma once

#include "host/cli/from.h"
#include "host/cli/options.h"
#include "host/policy/policy.h"
#include "host/run/applier.h"
#include "host/session/keeper.h"

struct request {
	struct options parser;
	struct policy policy;
	struct boot boot;
	struct keeper_options keeper;
	struct applier applier;
	struct from_options from;
	const char *record;
	bool throwaway, no_record, detach, json;
	bool platform_named;

	char *workspace;
	char *box_name; /* NULL with --rm */
	struct box *box;
};

extern const struct command_spec run_command, start_command, mcp_command;

/* Each ends the program on a mistake. They start nothing and write nothing. */

/* Reads the words. `request` is zeroed. */
void request_parse(struct request *request, const struct command_spec *command, char **words);
/* Then finds the workspace and the box, and reads the policy. */
void request_resolve(struct request *request);
