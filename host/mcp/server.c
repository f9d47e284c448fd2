#include "host/mcp/server.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "host/mcp/holder.h"
#include "host/mcp/jobs.h"
#include "host/mcp/output.h"
#include "host/mcp/tools.h"
#include "host/mcp/wire.h"
#include "host/session/keeper.h"

enum { POLL_INPUT, POLL_OUTPUT, POLL_JOBS };

struct mcp_options mcp;

/* The client's if that is known, and else the latest. */
static const char *agree_on_version(const json_t *params)
{
	static const char *const known[] = { "2025-11-25", "2025-06-18", "2025-03-26",
					     "2024-11-05" };
	const char *asked = json_string_value(json_object_get(params, "protocolVersion")) ?: "";

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (!strcmp(asked, known[i]))
			return known[i];
	}
	return known[0];
}

static json_t *introduce(const json_t *params)
{
	scoped_free char *instructions = string_format(
		"These tools work in a box: a Linux sandbox that sees the system and %s%s. Its "
		"network reaches only the hosts that the user has allowed. All that you write stays in "
		"the box until the user reviews it with 'turret diff --box %s' and applies it with "
		"'turret apply --box %s'; you cannot do that for them.",
		mcp.workspace ? "the workspace " : "no workspace", mcp.workspace ?: "",
		mcp.box_name, mcp.box_name);

	return json_pack("{ss s{s{}} s{ss ss} so}", "protocolVersion", agree_on_version(params),
			 "capabilities", "tools", "serverInfo", "name", "turret", "version",
			 PACKAGE_VERSION, "instructions",
			 output_as_json(instructions, strlen(instructions)));
}

static void handle(json_t *id, const char *method, json_t *params)
{
	if (!id && !strcmp(method, "notifications/cancelled"))
		jobs_cancel(json_object_get(params, "requestId"));
	if (!id)
		return;
	if (!strcmp(method, "initialize"))
		wire_answer(id, introduce(params));
	else if (!strcmp(method, "ping"))
		wire_answer(id, json_object());
	else if (!strcmp(method, "tools/list"))
		wire_answer(id, tools_describe());
	else if (!strcmp(method, "tools/call"))
		tools_call(id, params);
	else
		wire_refuse(id, RPC_NO_SUCH_METHOD, "there is no method '%.100s'", method);
}

/* After the input's end it goes on for as long as answers are due and somebody may read them. */
static void serve(void)
{
	for (bool reading = true; reading || jobs_awaited();) {
		struct pollfd fds[POLL_JOBS + JOBS_POLL_COUNT] = {
			[POLL_INPUT] = { reading ? STDIN_FILENO : -1, POLLIN, 0 },
			[POLL_OUTPUT] = { STDOUT_FILENO, 0, 0 },
		};

		if (poll(fds, ARRAY_SIZE(fds), jobs_before_poll(fds + POLL_JOBS)) < 0 &&
		    errno != EINTR)
			die("cannot wait for the client: %m");
		if (fds[POLL_OUTPUT].revents)
			return;
		jobs_after_poll(fds + POLL_JOBS);
		if (fds[POLL_INPUT].revents)
			reading = wire_read(handle);
	}
}

int mcp_serve(const struct mcp_options *options)
{
	mcp = *options;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	keeper_hand_denials_on();
	if (!holder_start())
		return EXIT_TURRET;
	serve();
	jobs_end_all();
	holder_stop();
	return 0;
}
