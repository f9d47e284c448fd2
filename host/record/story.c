/* Any event may be missing, to a flood or a full disk, and a sentry may have lied. So nothing here
 * counts on one event having come before another. */
#include "host/record/story.h"

#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/record/phrase.h"

#define REMARK_BYTES  120
#define COMMAND_BYTES (4 * KIB)
#define MOMENT_BYTES  300

const char *const topic_titles[TOPIC_COUNT] = {
	[TOPIC_FAILED] = "Failed commands",
	[TOPIC_REFUSED] = "Refused",
	[TOPIC_LIMITS] = "Limits hit",
	[TOPIC_GAPS] = "Gaps in the record",
	[TOPIC_NETWORK] = "Network",
	[TOPIC_CONTROL] = "Orders from outside",
	[TOPIC_SECRETS] = "Secrets used",
	[TOPIC_MASKED] = "Files read without their secrets",
	[TOPIC_WORKSPACE] = "Files in the workspace",
	[TOPIC_ELSEWHERE] = "Files elsewhere",
	[TOPIC_UNSUPPORTED] = "Unsupported calls",
};

struct process {
	struct map_link by_pid;
	struct program *program;
	bool executed; /* or else `program` is an ancestor's */
};

static char *visible_field(const json_t *event, const char *key)
{
	struct text text = { 0 };

	field_add_visible(&text, event, key);
	return text.bytes;
}

static char *command_of(const json_t *event)
{
	struct text text = { 0 };

	phrase_command(&text, event);
	phrase_shorten(&text, COMMAND_BYTES);
	return text.bytes;
}

static struct tally *find_tally(struct topic *topic, const char *subject)
{
	uint64_t hash = hash_bytes(subject, strlen(subject), 0);

	map_for_each_match(tally, &topic->map, hash, struct tally, by_subject) {
		if (!strcmp(tally->subject, subject))
			return tally;
	}

	struct tally *tally = alloc(struct tally);

	tally->subject = string_copy(subject);
	map_insert(&topic->map, &tally->by_subject, hash);
	list_append(&topic->tallies, &tally->link);
	return tally;
}

static bool has_remark(const struct text *remarks, const char *remark)
{
	const char *all = text_string(remarks);
	size_t length = strlen(remark);

	for (const char *at = all; (at = strstr(at, remark)); at++) {
		if ((at == all || at[-1] == ' ') && (!at[length] || at[length] == ','))
			return true;
	}
	return false;
}

static void add_remark(struct tally *tally, const char *remark)
{
	if (tally->remarks.length > REMARK_BYTES)
		remark = "...";
	if (*remark && !has_remark(&tally->remarks, remark))
		text_printf(&tally->remarks, "%s%s", tally->remarks.length ? ", " : "", remark);
}

static struct tally *note(struct run *run, enum topic_kind topic, const char *subject,
			  const char *remark)
{
	struct tally *tally = find_tally(&run->topics[topic], subject);

	tally->count++;
	add_remark(tally, remark);
	return tally;
}

/* Takes over `words`. */
static void add_moment(struct run *run, enum lane lane, struct text *words)
{
	size_t count = run->moment_count++;

	if (!(count & (count - 1)))
		run->moments =
			alloc_array(run->moments, max(2 * count, 1UL), sizeof(struct moment));
	if (words)
		phrase_shorten(words, MOMENT_BYTES);
	run->moments[count] = (struct moment){ run->end, lane, words ? take(words->bytes) : NULL };
}

static void add_event_moment(struct run *run, enum lane lane, const json_t *event)
{
	struct text words = { 0 };

	field_add_visible(&words, event, "event");
	text_add_string(&words, " ");
	phrase_details(&words, event);
	add_moment(run, lane, &words);
}

static struct process *find_process(struct run *run, uint64_t pid)
{
	struct process *process =
		map_find(&run->processes, hash_number(pid), struct process, by_pid);

	if (!process) {
		process = alloc(struct process);
		process->program = &run->root;
		map_insert(&run->processes, &process->by_pid, hash_number(pid));
	}
	return process;
}

static struct process *process_of(struct run *run, const json_t *event)
{
	return find_process(run, field_count(event, "pid"));
}

/* The file's name, which a program cannot choose as freely as its first argument. */
static const char *doer_of(struct run *run, const json_t *event)
{
	const char *path = process_of(run, event)->program->path ?: "";

	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static void on_fork(struct run *run, const json_t *event)
{
	struct process *child = process_of(run, event);

	child->program = find_process(run, field_count(event, "parent"))->program;
	child->executed = false;
}

static void on_exec(struct run *run, const json_t *event)
{
	struct process *process = process_of(run, event);
	struct program *parent = process->program, *program = alloc(struct program);

	if (process->executed) {
		parent->replaced = true;
		parent->end = run->end;
	} else if (parent == &run->root) {
		parent = find_process(run, field_count(event, "parent"))->program;
	}
	*program = (struct program){
		.parent = parent,
		.depth = parent->depth + 1,
		.command = command_of(event),
		.path = visible_field(event, "program"),
		.folder = visible_field(event, "folder"),
		.pid = field_count(event, "pid"),
		.start = run->end,
	};
	*(parent->last_child ? &parent->last_child->next : &parent->first_child) = program;
	parent->last_child = program;
	list_append(&run->programs, &program->link);
	run->program_count++;
	process->program = program;
	process->executed = true;
	add_event_moment(run, LANE_PROGRAMS, event);
}

static void on_exit_event(struct run *run, const json_t *event)
{
	struct process *process = process_of(run, event);
	struct program *program = process->program;
	uint64_t signal = field_count(event, "signal");
	struct text outcome = { 0 }, words = { 0 };

	if (!process->executed)
		return;
	process->executed = false;
	phrase_outcome(&outcome, event);
	program->outcome = outcome.bytes;
	program->end = run->end;
	/* SIGPIPE is how the head of a pipeline is told that it has done enough. */
	program->failed = field_count(event, "status") || (signal && signal != SIGPIPE);
	if (!program->failed)
		return;
	note(run, TOPIC_FAILED, program->command, program->outcome);
	text_printf(&words, "%s: %s", program->outcome, program->command);
	add_moment(run, LANE_TROUBLE, &words);
}

/* Cuts `path` to the tree of objects or packages that it lies in, if any. */
static void fold_bulk(char *path)
{
	static const char *const trees[] = { "/.git/objects/", "/node_modules/", "/site-packages/",
					     "/__pycache__/" };

	for (size_t i = 0; i < ARRAY_SIZE(trees); i++) {
		char *tree = strstr(path, trees[i]);

		if (tree)
			tree[strlen(trees[i])] = '\0';
	}
}

static void note_file(struct run *run, const json_t *event, const char *key, const char *remark)
{
	scoped_free char *path = visible_field(event, key);

	if (!run->workspace || !path_within(path, run->workspace)) {
		fold_bulk(path);
		note(run, TOPIC_ELSEWHERE, path, remark);
		return;
	}

	char *rest = path + strlen(run->workspace);

	fold_bulk(rest);
	note(run, TOPIC_WORKSPACE, *rest ? rest + 1 : ".", remark);
}

static void on_file(struct run *run, const json_t *event)
{
	bool renamed = event_is(event, "renamed");
	const char *name = field_string(event, "event");

	if (event_is(event, "mode") || event_is(event, "owner") || event_is(event, "times"))
		name = "attributes set";
	note_file(run, event, "path", renamed ? "renamed away" : name);
	if (renamed || event_is(event, "exchanged"))
		note_file(run, event, "to", renamed ? "renamed into place" : name);
	process_of(run, event)->program->file_events++;
	add_moment(run, LANE_FILES, NULL);
}

static void on_attempt(struct run *run, const json_t *event)
{
	const char *what = event_is(event, "hidden") ? "hidden path" : "credential path";
	scoped_free char *path = visible_field(event, "path");
	scoped_free char *subject = string_format("%s %s", what, path);

	note(run, TOPIC_REFUSED, subject, doer_of(run, event));
	add_event_moment(run, LANE_TROUBLE, event);
}

/* No trouble: git reads its masked settings every time that it starts. */
static void on_masked(struct run *run, const json_t *event)
{
	scoped_free char *path = visible_field(event, "path");

	note(run, TOPIC_MASKED, path, doer_of(run, event));
}

static void on_call(struct run *run, const json_t *event)
{
	bool is_limit = event_is(event, "limit");
	scoped_text struct text subject = { 0 };

	/* glibc tries it in every program, and does without. */
	if (!strcmp(field_string(event, "call"), "rseq"))
		return;
	phrase_details(&subject, event);
	note(run, is_limit ? TOPIC_LIMITS : TOPIC_UNSUPPORTED, subject.bytes, doer_of(run, event));
	if (is_limit)
		add_event_moment(run, LANE_TROUBLE, event);
}

static void on_reached(struct run *run, const json_t *event)
{
	scoped_text struct text subject = { 0 };

	phrase_details(&subject, event);
	note(run, TOPIC_LIMITS, subject.bytes, "");
	add_event_moment(run, LANE_TROUBLE, event);
}

static void on_refused(struct run *run, const json_t *event)
{
	const char *protocol = field_string(event, "protocol");
	scoped_free char *reason = visible_field(event, "reason");
	scoped_text struct text subject = { 0 };

	text_add_string(&subject, !strcmp(protocol, "dns")   ? "lookup of "
				  : !strcmp(protocol, "udp") ? "datagram to "
							     : "traffic to ");
	phrase_target(&subject, event);
	note(run, TOPIC_REFUSED, subject.bytes, reason);
	add_event_moment(run, LANE_TROUBLE, event);
}

static void on_connection(struct run *run, const json_t *event)
{
	scoped_free char *error = visible_field(event, "error");
	scoped_text struct text subject = { 0 };

	if (!strcmp(field_string(event, "direction"), "in"))
		text_add_string(&subject, "into ");
	phrase_target(&subject, event);

	struct tally *tally = find_tally(&run->topics[TOPIC_NETWORK], subject.bytes);

	tally->count += event_is(event, "connect");
	tally->sent += field_count(event, "sent");
	tally->received += field_count(event, "received");
	add_remark(tally, error);
	add_event_moment(run, LANE_NETWORK, event);
}

static void on_secret(struct run *run, const json_t *event)
{
	scoped_text struct text subject = { 0 };

	phrase_details(&subject, event);
	note(run, TOPIC_SECRETS, subject.bytes, "");
	add_event_moment(run, LANE_NETWORK, event);
}

static void on_control(struct run *run, const json_t *event)
{
	scoped_text struct text subject = { 0 };

	phrase_details(&subject, event);
	note(run, TOPIC_CONTROL, subject.bytes, "");
}

static void on_gap(struct run *run, const json_t *event)
{
	scoped_free char *kind = visible_field(event, "of");
	scoped_free char *where = visible_field(event, *kind ? "under" : "error");
	scoped_free char *subject = *kind ? string_format("flood of '%s' events", kind)
					  : string_copy("events that could not be written");

	note(run, TOPIC_GAPS, subject, where)->count += field_count(event, "count") - 1;
	add_event_moment(run, LANE_TROUBLE, event);
}

static void on_end(struct run *run, const json_t *event)
{
	struct text outcome = { 0 };

	phrase_details(&outcome, event);
	run->outcome = outcome.bytes;
	run->failed = field_count(event, "status");
}

static const struct {
	const char *name;
	void (*handle)(struct run *run, const json_t *event);
} handlers[] = {
	{ "created", on_file },	    { "removed", on_file },
	{ "changed", on_file },	    { "fork", on_fork },
	{ "exec", on_exec },	    { "exit", on_exit_event },
	{ "linked", on_file },	    { "mapped", on_file },
	{ "renamed", on_file },	    { "exchanged", on_file },
	{ "mode", on_file },	    { "owner", on_file },
	{ "times", on_file },	    { "hidden", on_attempt },
	{ "masked", on_masked },    { "credential", on_attempt },
	{ "unsupported", on_call }, { "limit", on_call },
	{ "reached", on_reached },  { "connect", on_connection },
	{ "close", on_connection }, { "refused", on_refused },
	{ "secret", on_secret },    { "flood", on_gap },
	{ "lost", on_gap },	    { "end", on_end },
	{ "control", on_control },
};

/* If the run's own first line is missing, `event` is the first that there is. */
static struct run *begin_run(struct story *story, const json_t *event)
{
	struct run *run = alloc(struct run);

	run->number = ++story->run_count;
	run->command = event_is(event, "run") ? command_of(event) : string_copy("(unknown)");
	if (*field_string(event, "workspace"))
		run->workspace = visible_field(event, "workspace");
	run->start = run->end = field_number(event, "time");
	list_prepend(&story->runs, &run->link);
	return run;
}

void story_read(struct story *story, const struct source *source)
{
	scoped(reader_close) struct reader reader;
	struct run *run = NULL;

	story->busy = source_busy(source);
	reader_open(&reader, source);
	for (const json_t *event; (event = reader_next(&reader));) {
		const char *name = field_string(event, "event");

		if (!run || run->outcome || !strcmp(name, "run"))
			run = begin_run(story, event);
		run->end = max(run->end, field_number(event, "time"));
		for (size_t i = 0; i < ARRAY_SIZE(handlers); i++) {
			if (!strcmp(name, handlers[i].name)) {
				handlers[i].handle(run, event);
				break;
			}
		}
	}
}

static void topic_free(struct topic *topic)
{
	list_for_each(tally, &topic->tallies, struct tally, link) {
		free(tally->subject);
		text_free(&tally->remarks);
		free(tally);
	}
	map_destroy(&topic->map);
}

static void run_free(struct run *run)
{
	list_for_each(program, &run->programs, struct program, link) {
		free(program->command);
		free(program->path);
		free(program->folder);
		free(program->outcome);
		free(program);
	}
	map_for_each(process, &run->processes, struct process, by_pid)
		free(process);
	map_destroy(&run->processes);
	for (size_t i = 0; i < TOPIC_COUNT; i++)
		topic_free(&run->topics[i]);
	for (size_t i = 0; i < run->moment_count; i++)
		free(run->moments[i].words);
	free(run->moments);
	free(run->command);
	free(run->workspace);
	free(run->outcome);
	free(run);
}

void story_free(struct story *story)
{
	list_for_each(run, &story->runs, struct run, link)
		run_free(run);
}

const struct program *program_next(const struct program *program)
{
	if (program->first_child)
		return program->first_child;
	while (program && !program->next)
		program = program->parent;
	return program ? program->next : NULL;
}

void program_describe(struct text *out, const struct program *program, const struct run *run)
{
	const char *unended = run->outcome ? "ended with the run" : "not ended";

	text_printf(out, "%s, ", program->outcome ?: program->replaced ? "replaced" : unended);
	phrase_duration(out, (program->end ?: run->end) - program->start);
	if (program->file_events) {
		text_add_string(out, ", ");
		phrase_count(out, program->file_events, "file event");
	}
}

const char *run_outcome(const struct story *story, const struct run *run)
{
	if (run->outcome)
		return run->outcome;
	return story->busy && run->number == story->run_count ? "running" : "cut off";
}

void tally_describe(struct text *out, const struct tally *tally, enum topic_kind topic)
{
	bool is_file = topic == TOPIC_WORKSPACE || topic == TOPIC_ELSEWHERE;
	size_t start = out->length, length = strlen(tally->subject);

	text_add_string(out, "");
	if (topic == TOPIC_NETWORK) {
		phrase_count(out, tally->count, "connection");
		text_add_string(out, ", sent ");
		phrase_bytes(out, tally->sent);
		text_add_string(out, ", received ");
		phrase_bytes(out, tally->received);
	} else if (topic == TOPIC_GAPS) {
		text_printf(out, "%ju not listed", (uintmax_t)tally->count);
	} else if (is_file && length > 1 && tally->subject[length - 1] == '/') {
		phrase_count(out, tally->count, "file event");
	} else if (tally->count > 1 && !is_file) {
		phrase_count(out, tally->count, "time");
	}
	if (tally->remarks.length)
		text_printf(out, "%s%s", out->length > start ? "; " : "", tally->remarks.bytes);
}
