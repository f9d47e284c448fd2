/* host/mcp/server.h - `turret mcp`: one box behind the Model Context Protocol. See docs/mcp.md. */
#pragma once

#include "base/util.h"

struct mcp_options {
	const char *box_name;
	const char *workspace; /* or NULL */
	uint64_t timeout;      /* the most that a command may take, in milliseconds; or 0 */
	/* Is called in a child, at each start of the box. It starts a box that ends with that child,
	 * always by the same policy, and returns when it is ready. */
	void (*begin_box)(bool first);
};

extern struct mcp_options mcp;

/* Serves standard input and output until the first ends. Returns the status to exit with. */
int mcp_serve(const struct mcp_options *options);
