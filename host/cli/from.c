#include "host/cli/from.h"

#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/request.h"
#include "host/cli/setup.h"
#include "host/snapshot/begin.h"
#include "host/snapshot/snapshot.h"

static void take_once(const char **place, const struct options *parser, const char *option)
{
	if (*place)
		usage_error(parser->command, "%s cannot repeat", option);
	if (!parser->value[0])
		usage_error(parser->command, "%s has an empty value", option);
	*place = parser->value;
}

bool from_take_option(struct from_options *from, const struct options *parser, int key)
{
	if (key == KEY_FROM)
		take_once(&from->snapshot, parser, "--from");
	else if (key == KEY_SETUP)
		take_once(&from->script, parser, "--setup");
	else if (key == KEY_SETUP_ALLOW)
		names_add(&from->hosts, parser->value);
	else if (key == KEY_CACHE_KEY)
		names_add(&from->key_files, parser->value);
	else
		return false;
	return true;
}

/* The system that the run will have: its own choice, else its box's, else the snapshot's. */
static void find_system(struct request *request, struct root *root)
{
	struct policy *policy = &request->policy;
	const char *frozen = request->from.frozen.path;
	scoped_free char *note = policy->origin ? path_join(policy->origin, ROOT_FILE) : NULL;

	if (frozen && (!note || access(note, F_OK))) {
		free((char *)policy->origin);
		policy->origin = string_copy(frozen);
	}
	root_open(root, &policy->root_choice, policy->origin, policy->workspace);
	if (root->path)
		close(root->fd);
}

void from_find(struct request *request)
{
	struct from_options *from = &request->from;
	struct root root = { 0 };

	if (!from->script && (from->hosts.count || from->key_files.count))
		usage_error(request->parser.command, "--setup-allow and --cache-key need --setup");
	if (from->snapshot && frozen_open_snapshot(&from->frozen, from->snapshot))
		die("%s", snapshot_failure());
	if (!from->snapshot && !from->script)
		return;
	find_system(request, &root);
	if (snapshot_check_system(&from->frozen, from->snapshot, root_kind(&root)))
		die("%s", snapshot_failure());
	if (from->script)
		setup_find_or_run(request, root.image ?: root.path);
	free(root.image);
	free(root.path);
}

void from_begin(struct request *request)
{
	struct from_options *from = &request->from;

	if (from->frozen.id && snapshot_begin(request->box, &from->frozen, from->snapshot))
		die("%s", snapshot_failure());
}

void from_check_running(const struct request *request)
{
	const struct from_options *from = &request->from;

	if (!from->frozen.id)
		return;

	struct box *box = box_find(&(struct box_choice){ .name = request->box_name });

	if (!box->from.id || strcmp(box->from.id, from->frozen.id) != 0)
		die("box %s is running, and did not begin from %s%s; run this again after 'turret "
		    "stop --box %s', or in another box with --box NAME",
		    box->name, from->script ? "this set-up" : "snapshot ",
		    from->script ? "" : from->snapshot, box->name);
	box_free(box);
}
