#include "host/copy/copy.h"

#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/workspace.h"
#include "host/cli/json.h"
#include "host/cli/report.h"
#include "host/copy/errand.h"
#include "host/review/commands.h"
#include "host/review/notes.h"

enum { KEY_TRUST = 1, KEY_AS_USER };

static const struct command_spec command = {
	.name = "cp",
	.operands = "PATH PATH",
	.about =
		"Copies a file or a folder into a box or out of it, whether it is running or idle. One\n"
		"PATH is the box's: NAME:PATH, or :PATH for the box that the options mean. That starts\n"
		"at the workspace, unless it starts with / or ~. The first goes into the second if that\n"
		"is a folder, and FOLDER/. means only its content.\n\n"
		"On the way out, what 'turret apply' would hold back is not copied; the status is then 1.",
	.options =
		(const struct option_spec[]){
			{ KEY_TRUST, "trust", "PATH", "also copy what is held at the host's PATH" },
			{ KEY_AS_USER, "user", "UID", "be this user in a box that is idle" },
			OPTION_JSON,
			OPTION_BOX,
			OPTION_WORKSPACE,
			{ 0 },
		},
};

static struct copy request;

char *copy_name(const char *path)
{
	size_t end = strlen(path);

	while (end && path[end - 1] == '/')
		end--;

	const char *slash = memrchr(path, '/', end);
	const char *start = slash ? slash + 1 : path;
	scoped_free char *name = string_format("%.*s", (int)(path + end - start), start);

	return !*name || !strcmp(name, "..") || !strcmp(path, "~") ? string_copy(".") : take(name);
}

void copy_note(struct copy *copy, const char *kind, const char *path, const char *reason)
{
	const bool is_left_out = strcmp(kind, note_kind_name(NOTE_FLAGGED)) != 0;

	copy->left_out += is_left_out;
	json_open(&copy->notes, NULL, '{');
	json_text(&copy->notes, "kind", kind);
	json_text(&copy->notes, "path", path);
	json_text(&copy->notes, "reason", reason);
	json_close(&copy->notes, '}');
	if (!copy->json && copy->left_out <= MAX_NOTES)
		notice("%s: %s: %s", is_left_out ? "not copied" : kind, shown(path), reason);
}

static void note_skipped(const char *path)
{
	copy_note(&request, "skipped", path, COPY_SKIPPED);
}

static void copy_in(struct copy *copy)
{
	scoped_free char *path = errand_path(copy->workspace, copy->destination);
	scoped_free char *name = copy_name(copy->source);
	scoped_fd int trial = parcel_open(copy->source);

	if (trial < 0)
		die("cannot copy %s: %s", shown(copy->source), parcel_strerror(trial));

	struct errand *errand = errand_run(copy->box_name, copy->workspace, copy->user,
					   (char *[]){ "put", path, name, NULL });
	struct parcel_writer writer = { .stream = errand->to, .skipped = note_skipped };
	const int error = parcel_put_tree(&writer, copy->source);

	if (error && error != -EPIPE) {
		errand_abandon(errand);
		die("cannot copy %s: %s; the box has only a part", shown(writer.path.bytes),
		    parcel_strerror(error));
	}

	scoped_free char *failure = errand_finish(errand, error);

	if (failure)
		die("cannot copy into box %s: %s", copy->box_name, failure);
	copy->files = writer.files;
	copy->bytes = writer.bytes;
	text_free(&writer.path);
}

/* The path in "NAME:PATH", or NULL if the word is a path of the host's. */
static char *in_box(char *word)
{
	char *colon = word + strcspn(word, ":/");

	return *colon == ':' ? colon + 1 : NULL;
}

static void choose_box(struct copy *copy, struct box_choice choice, const char *word, bool inward)
{
	scoped_free char *name = string_format("%.*s", (int)strcspn(word, ":"), word);

	if (*name && choice.name && strcmp(name, choice.name) != 0)
		usage_error(&command, "'%s' and --box name different boxes", shown(word));
	choice.name = *name ? name : choice.name;
	copy->box = box_find(&choice);
	if (!copy->box && !inward)
		die("this workspace has no box; 'turret ls' lists the boxes");
	copy->workspace = copy->box ? copy->box->workspace : box_workspace_for_run(&choice);
	copy->box_name = copy->box ? copy->box->name : box_default_name(copy->workspace);
}

/* Returns whether the copy goes into the box. */
static bool parse(struct copy *copy, char **words)
{
	struct options parser = { .command = &command, .rest = words };

	for (int key; (key = options_next(&parser));) {
		if (key == KEY_TRUST)
			names_add(&copy->trusted, parser.value);
		if (key == KEY_AS_USER)
			copy->user = parser.value;
		copy->json |= key == KEY_AS_JSON;
	}

	scoped_free char **paths = parser.operands;

	if (parser.operand_count != 2 || !*paths[0] || !*paths[1])
		usage_error(&command, "name two paths, as in 'turret cp :/tmp/result.txt .'");
	if (!in_box(paths[0]) == !in_box(paths[1]))
		usage_error(&command, "just one path must be a box's, as NAME:PATH or :PATH; start "
				      "a host's path that has a colon with ./");

	const bool inward = in_box(paths[1]);

	if (inward && copy->trusted.count)
		usage_error(&command, "--trust is for a copy out of a box");
	copy->source = in_box(paths[0]) ?: paths[0];
	copy->destination = in_box(paths[1]) ?: paths[1];
	choose_box(copy, parser.box, paths[inward], inward);
	return inward;
}

static void print_json(const struct copy *copy)
{
	scoped_text struct text out = { 0 };

	json_begin(&out);
	json_text(&out, "box", copy->box_name);
	json_count(&out, "files", (int64_t)copy->files);
	json_count(&out, "bytes", (int64_t)copy->bytes);
	text_printf(&out, ",\"notes\":%s]", copy->notes.bytes);
	json_print(&out);
	if (fflush(stdout))
		die("cannot write to standard output: %m");
}

int copy_command(char **words)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	text_add_string(&request.notes, "[");
	(parse(&request, words) ? copy_in : copy_out)(&request);
	if (request.json)
		print_json(&request);
	else if (request.left_out > MAX_NOTES)
		notice("and %zu more, which --json lists", request.left_out - MAX_NOTES);
	return request.left_out ? EXIT_SOME_STAYED : 0;
}
