/* host/record/report.c - `turret report`. Each list is bounded, and says how much it leaves out. */
#include "host/cli/report.h"

#include <string.h>

#include "base/alloc.h"
#include "host/record/changes.h"
#include "host/record/commands.h"
#include "host/record/page.h"
#include "host/record/phrase.h"
#include "host/record/story.h"

#define ROWS_MAX     2000
#define RUNS_MAX     50
#define PATCH_BYTES  (4 * MIB)
#define LANE_BUCKETS 200
#define DEPTH_SHOWN  24
#define BRIEF_BYTES  100

static const struct command_spec spec = {
	.name = "report",
	.about = "Writes one self-contained HTML page on a box: a summary, then for each run its\n"
		 "timeline, process tree, network and files, and last the diff.",
	.options =
		(const struct option_spec[]){
			{ 'o', "output", "FILE", "write the page here; also -o FILE" },
			OPTION_RECORD,
			OPTION_BOX,
			OPTION_WORKSPACE,
			{ 0 },
		},
};

static void end_table(struct text *page, size_t rows)
{
	page_add(page, "</table>\n");
	if (rows > ROWS_MAX)
		page_add(page, "<p class=\"dim\">And %zu more.</p>\n", rows - ROWS_MAX);
}

/* A long one folds to its start. */
static void add_code(struct text *page, const char *class, const char *code)
{
	scoped_text struct text brief = { 0 };

	text_add_string(&brief, code);
	phrase_shorten(&brief, BRIEF_BYTES);
	if (strlen(code) <= BRIEF_BYTES)
		page_add(page, "<code class=\"%s\">%s</code>", class, code);
	else
		page_add(page,
			 "<details><summary><code class=\"%s\">%s</code></summary>"
			 "<code>%s</code></details>",
			 class, brief.bytes, code);
}

static void add_card(struct text *page, size_t number, const char *label, bool is_trouble)
{
	page_add(page, "<div><b class=\"%s\">%zu</b>%s%s</div>\n",
		 number && is_trouble ? "bad" : "", number, label, number == 1 ? "" : "s");
}

static size_t count_events(const struct story *story, enum topic_kind kind)
{
	size_t count = 0;

	list_for_each(run, &story->runs, struct run, link) {
		list_for_each(tally, &run->topics[kind].tallies, struct tally, link)
			count += tally->count;
	}
	return count;
}

static void add_notes(struct text *page, const json_t *notes)
{
	if (!json_array_size(notes))
		return;
	page_add(page, "<h3>Held and flagged files</h3>\n<table>\n");
	for (size_t i = 0; i < min(json_array_size(notes), (size_t)ROWS_MAX); i++) {
		const json_t *note = json_array_get(notes, i);
		scoped_free char *kind = note_field(note, "kind");
		scoped_free char *path = note_field(note, "path");
		scoped_free char *reason = note_field(note, "reason");

		page_add(page,
			 "<tr><td class=\"slim %s\">%s<td><code>%s</code><td class=\"side\">%s\n",
			 note_is_held(note) ? "bad" : "", kind, path, reason);
	}
	end_table(page, json_array_size(notes));
}

static void add_summary(struct text *page, const struct story *story, const json_t *summary)
{
	const json_t *notes = json_object_get(summary, "notes");
	size_t programs = 0, held = 0;

	list_for_each(run, &story->runs, struct run, link)
		programs += run->program_count;
	for (size_t i = 0; i < json_array_size(notes); i++)
		held += note_is_held(json_array_get(notes, i));
	page_add(page, "<h2>Summary</h2>\n<div class=\"cards\">\n");
	add_card(page, story->run_count, "run", false);
	add_card(page, programs, "program", false);
	add_card(page, count_events(story, TOPIC_FAILED), "failed command", true);
	add_card(page, count_events(story, TOPIC_REFUSED), "refusal", true);
	add_card(page, count_events(story, TOPIC_NETWORK), "connection", false);
	if (summary) {
		add_card(page, json_array_size(json_object_get(summary, "changes")), "changed file",
			 false);
		add_card(page, held, "held path", true);
	}
	page_add(page, "</div>\n");
	add_notes(page, notes);
}

static void add_topic(struct text *page, const struct run *run, enum topic_kind kind)
{
	const struct topic *topic = &run->topics[kind];
	size_t rows = 0;

	if (!topic->map.count && kind == TOPIC_NETWORK)
		page_add(page, "<h3>Network</h3>\n<p class=\"dim\">No connection was made.</p>\n");
	if (!topic->map.count)
		return;
	page_add(page, "<details %s><summary><h3 class=\"%s\">%s</h3> ",
		 kind < TOPIC_WORKSPACE ? "open" : "", kind < TOPIC_NETWORK ? "bad" : "",
		 topic_titles[kind]);
	page_add(page, "<span class=\"dim\">%zu</span></summary>\n<table>\n", topic->map.count);
	list_for_each(tally, &topic->tallies, struct tally, link) {
		scoped_text struct text details = { 0 };

		if (rows++ == ROWS_MAX)
			break;
		tally_describe(&details, tally, kind);
		page_add(page, "<tr><td>");
		add_code(page, "", tally->subject);
		page_add(page, "<td class=\"side\">%s\n", details.bytes);
	}
	end_table(page, topic->map.count);
	page_add(page, "</details>\n");
}

/* From 0 to 1. */
static double place_in(const struct run *run, double time)
{
	double part = (time - run->start) / (run->end - run->start);

	return part > 0 ? min(part, 1.0) : 0;
}

static void add_lane(struct text *page, const struct run *run, enum lane lane)
{
	static const char *const names[LANE_COUNT] = { "programs", "files", "network", "trouble" };
	size_t counts[LANE_BUCKETS] = { 0 };
	double width = 100.0 / LANE_BUCKETS;

	for (size_t i = 0; i < run->moment_count; i++) {
		size_t bucket = (size_t)(place_in(run, run->moments[i].time) * (LANE_BUCKETS - 1));

		counts[bucket] += run->moments[i].lane == lane;
	}
	page_add(page, "<tr><td class=\"slim\">%s<td><div class=\"track l%zu\">", names[lane],
		 (size_t)lane);
	for (size_t i = 0; i < LANE_BUCKETS; i++) {
		if (counts[i])
			page_add(page, "<i style=\"left:%f%%;width:%f%%\" title=\"%zu\"></i>",
				 (double)i * width, width, counts[i]);
	}
	page_add(page, "</div>\n");
}

static void add_timeline(struct text *page, const struct run *run)
{
	scoped_text struct text length = { 0 };
	size_t rows = 0;

	page_add(page, "<h3>Timeline</h3>\n<table class=\"lanes\">\n");
	for (enum lane lane = 0; lane < LANE_COUNT; lane++)
		add_lane(page, run, lane);
	phrase_duration(&length, run->end - run->start);
	page_add(page,
		 "<tr><td><td class=\"dim\">0<span class=\"end\">%s</span>\n</table>\n"
		 "<details><summary>Events in order, files aside</summary>\n<table>\n",
		 length.bytes);
	for (size_t i = 0; i < run->moment_count; i++) {
		const struct moment *moment = &run->moments[i];
		scoped_text struct text offset = { 0 };

		if (!moment->words || rows++ >= ROWS_MAX)
			continue;
		phrase_duration(&offset, moment->time - run->start);
		page_add(page, "<tr><td class=\"slim\">%s<td><code class=\"%s\">%s</code>\n",
			 offset.bytes, moment->lane == LANE_TROUBLE ? "bad" : "", moment->words);
	}
	end_table(page, rows);
	page_add(page, "</details>\n");
}

static void add_program(struct text *page, const struct run *run, const struct program *program)
{
	double start = place_in(run, program->start), end = place_in(run, program->end ?: run->end);
	scoped_text struct text details = { 0 };

	program_describe(&details, program, run);
	page_add(page, "<tr><td style=\"padding-left:%frem\" title=\"%s, pid %zu, in %s\">",
		 1.2 * (double)(min(program->depth, (size_t)DEPTH_SHOWN) - 1), program->path,
		 (size_t)program->pid, program->folder);
	add_code(page, program->failed ? "bad" : "", program->command);
	page_add(page,
		 "<td class=\"span\"><div class=\"track %s\"><i style=\"left:%f%%;width:%f%%\"></i>"
		 "</div><td class=\"side\">%s\n",
		 program->failed ? "l3" : "l0", 100 * start, 100 * (end - start), details.bytes);
}

static void add_tree(struct text *page, const struct run *run)
{
	size_t rows = 0;

	page_add(page, "<details open><summary><h3>Process tree</h3> ");
	page_add(page, "<span class=\"dim\">%zu</span></summary>\n<table>\n", run->program_count);
	for (const struct program *at = &run->root; (at = program_next(at)) && rows++ < ROWS_MAX;)
		add_program(page, run, at);
	end_table(page, run->program_count);
	page_add(page, "</details>\n");
}

static void add_run(struct text *page, const struct story *story, const struct run *run)
{
	scoped_text struct text when = { 0 }, brief = { 0 };

	phrase_time(&when, run->start, "%F %T %Z");
	text_add_string(&brief, run->command);
	phrase_shorten(&brief, BRIEF_BYTES);
	page_add(page, "<details class=\"run\" %s><summary><h2>Run %zu</h2> <code>%s</code>\n",
		 run->number == story->run_count ? "open" : "", run->number, brief.bytes);
	page_add(page, "<p class=\"dim\">%s, <span class=\"%s\">%s</span></p></summary>\n",
		 when.bytes, run->failed ? "bad" : "", run_outcome(story, run));
	for (enum topic_kind kind = 0; kind < TOPIC_COUNT; kind++) {
		if (kind == TOPIC_NETWORK) {
			add_timeline(page, run);
			add_tree(page, run);
		}
		add_topic(page, run, kind);
	}
	page_add(page, "</details>\n");
}

/* Tabs and backslashes stay as they are. */
static void add_patch_line(struct text *page, const char *class, const char *line, size_t length)
{
	scoped_text struct text visible = { 0 };
	size_t start = 0;

	for (size_t at = 0; at < length; at++) {
		if (line[at] != '\t' && line[at] != '\\')
			continue;
		text_add_visible(&visible, line + start, at - start);
		text_add(&visible, line + at, 1);
		start = at + 1;
	}
	text_add_visible(&visible, line + start, length - start);
	page_add(page, "<span class=\"%s\">%s</span>", class, visible.bytes);
}

static bool starts_with(const char *line, const char *prefix)
{
	return !strncmp(line, prefix, strlen(prefix));
}

/* Within a hunk every line starts with a sign or a space, so content cannot pass for a header. */
static void add_patch(struct text *page, const struct text *patch)
{
	bool in_hunk = false;

	for (size_t at = 0, length; at < patch->length; at += length + 1) {
		const char *line = patch->bytes + at, *end = memchr(line, '\n', patch->length - at);
		const char *class = "dim";

		length = end ? (size_t)(end - line) : patch->length - at;
		if (starts_with(line, "diff --git ")) {
			in_hunk = false;
			class = "file";
		} else if (starts_with(line, "@@ ")) {
			in_hunk = true;
			class = "hunk";
		} else if (in_hunk) {
			class = *line == '+' ? "add" : *line == '-' ? "del" : "";
		}
		add_patch_line(page, class, line, length);
	}
}

static void add_diff(struct text *page, const struct box *box)
{
	scoped_text struct text patch = { 0 };
	bool whole = changes_patch(box, PATCH_BYTES, &patch);

	page_add(page, "<h2>Diff</h2>\n");
	if (!whole)
		page_add(page, "<p class=\"bad\">This is not the whole diff; "
			       "see <code>turret diff</code>.</p>\n");
	else if (!patch.length)
		page_add(page, "<p class=\"dim\">The box has no changes to show.</p>\n");
	page_add(page, "<pre>");
	add_patch(page, &patch);
	page_add(page, "</pre>\n");
}

static const char *subtitle_of(const struct source *source)
{
	if (!source->box)
		return shown(source->path);
	return source->box->workspace ? shown(source->box->workspace) : "no workspace";
}

static void compose(struct text *page, const struct source *source)
{
	const struct box *box = source->box;
	scoped_free char *title =
		box ? string_format("Turret box %s", box->name) : string_copy("Turret record");
	scoped(story_free) struct story story = { 0 };
	json_auto_t *summary = changes_summary(box);

	story_read(&story, source);
	page_begin(page, title);
	page_add(page, "<h1>%s</h1>\n<p><code>%s</code></p>\n", title, subtitle_of(source));
	add_summary(page, &story, summary);
	list_for_each(run, &story.runs, struct run, link) {
		if (story.run_count - run->number == RUNS_MAX) {
			page_add(page, "<p class=\"dim\">And %zu earlier.</p>\n", run->number);
			break;
		}
		add_run(page, &story, run);
	}
	if (box)
		add_diff(page, box);
	page_add(page, "</body>\n</html>\n");
}

int report_command(char **words)
{
	struct options parser = { .command = &spec, .rest = words };
	scoped_text struct text page = { 0 };
	scoped(source_free) struct source source = { 0 };
	const char *path = NULL, *record = NULL;

	for (char **word = words; *word; word++) {
		if (!strcmp(*word, "-o"))
			*word = "--output";
	}
	for (int key; (key = options_next(&parser));)
		*(key == KEY_RECORD ? &record : &path) = parser.value;
	free(parser.operands);
	if (!path)
		usage_error(&spec, "name the page to write, as in 'turret report -o report.html'");
	if (!source_find(&source, &parser, record))
		die(NO_BOX);
	compose(&page, &source);

	FILE *file = fopen(path, "we");

	if (!file || fwrite(page.bytes, 1, page.length, file) != page.length || fclose(file))
		die("cannot write %s: %m", shown(path));
	return 0;
}
