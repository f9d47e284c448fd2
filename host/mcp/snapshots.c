/* host/mcp/snapshots.c - the tools snapshot and roll_back.
 * Snapshots' names are global, and another box's would show files that policy has not granted. So
 * an agent's names get a prefix, and it can roll back only to what was taken of its own box. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/workspace.h"
#include "host/mcp/holder.h"
#include "host/mcp/jobs.h"
#include "host/mcp/server.h"
#include "host/mcp/tools.h"
#include "host/session/client.h"
#include "host/snapshot/snapshot.h"

#define NAME_MAX_BYTES 32
#define BOX_PART_BYTES (BOX_NAME_MAX - NAME_MAX_BYTES - sizeof("mcp.."))
#define SNAPSHOTS_MAX  100

/* A default box's name ends with its hash. */
static char *full_name(const char *name)
{
	const size_t length = strlen(mcp.box_name);

	return string_format("mcp.%s.%s", mcp.box_name + length - min(length, BOX_PART_BYTES),
			     name);
}

/* Adds each name with a space before and after it, and returns their number. */
static size_t list_own(struct text *names)
{
	scoped_free char *prefix = full_name("");
	struct snapshot *all = snapshot_list();
	size_t count = 0;

	text_add_string(names, " ");
	for (const struct snapshot *at = all; at->name; at++) {
		if (strncmp(at->name, prefix, strlen(prefix)) != 0 ||
		    strcmp(at->box ?: "", mcp.box_name) != 0 ||
		    strcmp(at->workspace ?: "", mcp.workspace ?: "") != 0)
			continue;
		text_printf(names, "%s ", at->name + strlen(prefix));
		count++;
	}
	snapshot_list_free(all);
	return count;
}

/* NULL if the call has failed. */
static struct box *begin(const struct call *call)
{
	const char *name = call_string(call, "name");

	if (strlen(name) > NAME_MAX_BYTES || !box_name_valid(name)) {
		call_fail(call,
			  "a name has up to %d letters, digits, '.', '_' and '-', and does not "
			  "start with '.' or '-'",
			  NAME_MAX_BYTES);
		return NULL;
	}

	scoped_fd int session = call_connect(call);

	return session < 0 ? NULL : box_find(&(struct box_choice){ .name = mcp.box_name });
}

static void snapshot(const struct call *call)
{
	scoped_free char *name = full_name(call_string(call, "name"));
	scoped_text struct text taken = { 0 };
	struct box *box = begin(call);

	if (!box)
		return;

	const int error = list_own(&taken) < SNAPSHOTS_MAX ? snapshot_take_any(box, name) : -EMLINK;

	if (error == -EMLINK)
		call_fail(call, "the box has %d snapshots; ask the user to remove some",
			  SNAPSHOTS_MAX);
	else if (error == -EEXIST)
		call_fail(call, "there is a snapshot of that name; choose another");
	else if (error)
		call_fail(call, "%s", snapshot_failure());
	else
		call_say(call, "took the snapshot %s, which the user knows as %s",
			 call_string(call, "name"), name);
	box_free(box);
}

static void restore(const struct call *call, struct box *box)
{
	scoped_free char *name = full_name(call_string(call, "name"));

	jobs_end_all();
	holder_stop();
	if (!box_try_lock(box))
		call_fail(call, "another command is using the box; its files are as they were");
	else if (snapshot_roll_back(box, name))
		call_fail(call, "%s", snapshot_failure());
	else
		call_say(call, "rolled back to %s; all processes in the box have ended",
			 call_string(call, "name"));
}

static bool is_paused(void)
{
	scoped_packet struct session_packet status = { .type = SESSION_STATUS };
	scoped_fd int session = holder_connect();

	return session >= 0 && !session_ask(session, &status) &&
	       !strcmp(field_next(&status.body, "state", NULL) ?: "", "paused");
}

static void roll_back(const struct call *call)
{
	scoped_free char *wanted = string_format(" %s ", call_string(call, "name"));
	scoped_text struct text taken = { 0 };
	struct box *box = begin(call);

	if (!box)
		return;
	if (!list_own(&taken))
		call_fail(call, "the box has no snapshot");
	else if (!strstr(taken.bytes, wanted))
		call_fail(call, "the box has no such snapshot, only these:%s", taken.bytes);
	else if (is_paused())
		call_fail(call, "the box is paused; the user lets it go on with 'turret resume'");
	else
		restore(call, box);
	box_free(box);
}

const struct tool snapshot_tool = {
	.name = "snapshot",
	.about = "Saves all files of the box under a new name, for roll_back. Commands run on.",
	.run = snapshot,
	.arguments = { { "name", ARGUMENT_WORD, true,
			 "Up to 32 letters, digits, '.', '_' and '-'." } },
};

const struct tool roll_back_tool = {
	.name = "roll_back",
	.about =
		"Ends every process in the box, and sets all its files back to a snapshot. What was "
		"written since is lost, unless another snapshot has it.",
	.run = roll_back,
	.arguments = { { "name", ARGUMENT_WORD, true, "The name that snapshot was given." } },
};
