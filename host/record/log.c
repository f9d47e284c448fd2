/* host/record/log.c - `turret log`. */
#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/record/changes.h"
#include "host/record/commands.h"
#include "host/record/phrase.h"
#include "host/record/story.h"

#define TALLIES_SHOWN 20
#define SUBJECT_BYTES 200
#define DEPTH_SHOWN   24
#define FOLLOW_PAUSE  (50 * 1000) /* microseconds */

enum { KEY_JSON = 1, KEY_FOLLOW };

static const struct command_spec spec = {
	.name = "log",
	.about =
		"Shows what a box's commands did: first the files that apply would hold, then each\n"
		"run, the latest first, with its failed commands and refusals, its process tree,\n"
		"its connections and its files. It works while the box is busy.",
	.options =
		(const struct option_spec[]){
			{ KEY_JSON, "json", NULL, "print every event, as JSON Lines" },
			{ KEY_FOLLOW, "follow", NULL,
			  "print the latest run's events as they come, until it ends" },
			OPTION_RECORD,
			OPTION_BOX,
			OPTION_WORKSPACE,
			{ 0 },
		},
};

static void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %m");
}

static void print_item(const char *subject, const char *details)
{
	scoped_text struct text brief = { 0 };

	text_add_string(&brief, subject);
	phrase_shorten(&brief, SUBJECT_BYTES);
	if (*details)
		printf("%s  [%s]\n", brief.bytes, details);
	else
		printf("%s\n", brief.bytes);
}

static void print_held(const struct box *box)
{
	json_auto_t *summary = changes_summary(box);
	const json_t *notes = json_object_get(summary, "notes");
	size_t held = 0;

	for (size_t i = 0; i < json_array_size(notes); i++) {
		const json_t *note = json_array_get(notes, i);
		scoped_free char *path = note_field(note, "path");
		scoped_free char *reason = note_field(note, "reason");

		if (!note_is_held(note) || held++ >= TALLIES_SHOWN)
			continue;
		printf("%s  ", held == 1 ? "Held files\n" : "");
		print_item(path, reason);
	}
	if (held > TALLIES_SHOWN)
		printf("  and %zu more, which turret diff lists\n", held - TALLIES_SHOWN);
	if (held)
		printf("\n");
}

static void print_topic(const struct run *run, enum topic_kind kind)
{
	const struct topic *topic = &run->topics[kind];
	size_t printed = 0;

	if (topic->map.count)
		printf("  %s\n", topic_titles[kind]);
	list_for_each(tally, &topic->tallies, struct tally, link) {
		scoped_text struct text details = { 0 };

		if (printed++ == TALLIES_SHOWN) {
			printf("    and %zu more, which --json lists\n",
			       topic->map.count - TALLIES_SHOWN);
			break;
		}
		tally_describe(&details, tally, kind);
		printf("    ");
		print_item(tally->subject, details.bytes);
	}
}

static void print_tree(const struct run *run)
{
	/* Whether the ancestor at each depth has a sibling still to come. */
	bool open[DEPTH_SHOWN + 1] = { false };

	if (run->program_count)
		printf("  Processes\n");
	for (const struct program *at = &run->root; (at = program_next(at));) {
		size_t depth = min(at->depth, (size_t)DEPTH_SHOWN);
		scoped_text struct text details = { 0 };

		open[depth] = at->next;
		printf("    ");
		for (size_t i = 2; i < depth; i++)
			printf("%s", open[i] ? "|  " : "   ");
		if (depth > 1)
			printf("%s", at->next ? "|- " : "`- ");
		program_describe(&details, at, run);
		print_item(at->command, details.bytes);
	}
}

static void print_story(const struct source *source)
{
	scoped(story_free) struct story story = { 0 };

	story_read(&story, source);
	print_held(source->box);
	list_for_each(run, &story.runs, struct run, link) {
		scoped_text struct text when = { 0 };

		phrase_time(&when, run->start, "%F %T");
		printf("%sRun %zu, %s: ", run->number == story.run_count ? "" : "\n", run->number,
		       when.bytes);
		print_item(run->command, run_outcome(&story, run));
		for (enum topic_kind kind = 0; kind < TOPIC_COUNT; kind++) {
			if (kind == TOPIC_NETWORK)
				print_tree(run);
			print_topic(run, kind);
		}
		flush_output();
	}
}

static void print_event(const json_t *event)
{
	scoped_text struct text when = { 0 }, name = { 0 }, details = { 0 };

	phrase_time(&when, field_number(event, "time"), "%T");
	if (field_count(event, "pid"))
		text_printf(&when, " %6ju", (uintmax_t)field_count(event, "pid"));
	field_add_visible(&name, event, "event");
	phrase_details(&details, event);
	printf("%-15s  %-11s %s\n", when.bytes, name.bytes, details.bytes);
}

static void print_events(const struct source *source, bool json, bool follow)
{
	scoped(reader_close) struct reader reader;

	reader_open(&reader, source);
	if (follow)
		reader_seek_last_run(&reader);
	for (;;) {
		/* Asked first, so that the last round reads all that the run wrote. */
		bool more = follow && source_busy(source);

		if (!reader.file)
			reader_open(&reader, source);
		reader_follow_compaction(&reader);
		for (const json_t *event; !ferror(stdout) && (event = reader_next(&reader));) {
			if (json)
				fwrite(reader.line, 1, reader.length, stdout);
			else
				print_event(event);
		}
		flush_output();
		if (!more)
			return;
		usleep(FOLLOW_PAUSE);
	}
}

int log_command(char **words)
{
	struct options parser = { .command = &spec, .rest = words };
	scoped(source_free) struct source source = { 0 };
	bool json = false, follow = false;
	const char *file = NULL;

	for (int key; (key = options_next(&parser));) {
		if (key == KEY_RECORD)
			file = parser.value;
		else
			*(key == KEY_JSON ? &json : &follow) = true;
	}
	free(parser.operands);
	if (!source_find(&source, &parser, file))
		notice(NO_BOX);
	else if (json || follow)
		print_events(&source, json, follow);
	else
		print_story(&source);
	flush_output();
	return 0;
}
