#include "host/record/phrase.h"

#include <string.h>

#include "host/record/line.h"

#define UNQUOTED   "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"
#define TIME_LIMIT 1e11

void phrase_duration(struct text *out, double seconds)
{
	long whole = seconds > 0 && seconds < TIME_LIMIT ? (long)seconds : 0;

	if (seconds < 1)
		text_printf(out, "%.*f ms", seconds < 0.01, max(seconds, 0.0) * 1000);
	else if (whole < 60)
		text_printf(out, "%.1f s", seconds);
	else if (whole < 3600)
		text_printf(out, "%ld min %ld s", whole / 60, whole % 60);
	else
		text_printf(out, "%ld h %ld min", whole / 3600, whole / 60 % 60);
}

void phrase_bytes(struct text *out, uint64_t bytes)
{
	if (bytes < KIB)
		text_printf(out, "%u B", (unsigned)bytes);
	else if (bytes < MIB)
		text_printf(out, "%.1f KiB", (double)bytes / KIB);
	else if (bytes < GIB)
		text_printf(out, "%.1f MiB", (double)bytes / MIB);
	else
		text_printf(out, "%.1f GiB", (double)bytes / GIB);
}

void phrase_time(struct text *out, double time, const char *format)
{
	time_t whole = time > 0 && time < TIME_LIMIT ? (time_t)time : 0;
	struct tm parts = { 0 };
	char words[64];

	localtime_r(&whole, &parts);
	text_add(out, words, strftime(words, sizeof(words), format, &parts));
}

void phrase_count(struct text *out, uint64_t count, const char *noun)
{
	text_printf(out, "%ju %s%s", (uintmax_t)count, noun, count == 1 ? "" : "s");
}

static void add_word(struct text *out, const char *word)
{
	if (*word && !word[strspn(word, UNQUOTED)]) {
		text_add_string(out, word);
		return;
	}
	text_add_string(out, "'");
	for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1) {
		text_add_visible(out, word, quote - word);
		text_add_string(out, "'\\''");
	}
	text_add_visible(out, word, strlen(word));
	text_add_string(out, "'");
}

void phrase_command(struct text *out, const json_t *event)
{
	const json_t *args = json_object_get(event, "args");

	text_add_string(out,
			event_is(event, "run") && !json_array_size(args) ? "(kept running)" : "");
	for (size_t i = 0; i < json_array_size(args); i++) {
		scoped_text struct text word = { 0 };

		line_string_decode(&word, json_string_value(json_array_get(args, i)) ?: "");
		text_add_string(out, i ? " " : "");
		add_word(out, word.bytes);
	}
	if (field_count(event, "args_cut")) {
		text_add_string(out, " ... and ");
		phrase_bytes(out, field_count(event, "args_cut"));
	}
}

void phrase_outcome(struct text *out, const json_t *event)
{
	int signal = (int)min(field_count(event, "signal"), 128UL);

	if (!signal)
		text_printf(out, "status %ju", (uintmax_t)field_count(event, "status"));
	else if (sigabbrev_np(signal))
		text_printf(out, "killed by SIG%s", sigabbrev_np(signal));
	else
		text_printf(out, "killed by signal %d", signal);
}

void phrase_target(struct text *out, const json_t *event)
{
	uint64_t port = field_count(event, "port");
	bool brackets = port && strchr(field_string(event, "host"), ':');

	text_add_string(out, brackets ? "[" : "");
	field_add_visible(out, event, "host");
	if (port)
		text_printf(out, "%s:%ju", brackets ? "]" : "", (uintmax_t)port);
}

static void add_limit_value(struct text *out, const json_t *event)
{
	const char *limit = field_string(event, "limit");

	if (!strcmp(limit, "timeout"))
		phrase_duration(out, field_number(event, "value"));
	else if (!strcmp(limit, "pids"))
		text_printf(out, "%ju", (uintmax_t)field_count(event, "value"));
	else
		phrase_bytes(out, field_count(event, "value"));
}

static void add_value(struct text *out, const json_t *event, const char *key)
{
	if (!strcmp(key, "args"))
		phrase_command(out, event);
	else if (!strcmp(key, "host"))
		phrase_target(out, event);
	else if (!strcmp(key, "value"))
		add_limit_value(out, event);
	else if (!strcmp(key, "duration"))
		phrase_duration(out, field_number(event, key));
	else if (!strcmp(key, "sent") || !strcmp(key, "received"))
		phrase_bytes(out, field_count(event, key));
	else if (!strcmp(key, "status") || !strcmp(key, "signal"))
		phrase_outcome(out, event);
	else if (json_is_integer(json_object_get(event, key)))
		text_printf(out, "%ju", (uintmax_t)field_count(event, key));
	else
		field_add_visible(out, event, key);
}

void phrase_details(struct text *out, const json_t *event)
{
	/* In the order in which any event reads well. */
	static const struct {
		const char *key, *before, *after;
	} fields[] = {
		{ "args", "", "" },
		{ "action", "", "" },
		{ "detail", " ", "" },
		{ "path", "", "" },
		{ "to", " to ", "" },
		{ "target", " -> ", "" },
		{ "type", " (", ")" },
		{ "uid", " to ", "" },
		{ "gid", ":", "" },
		{ "call", "", "" },
		{ "limit", "", "" },
		{ "value", " (", ")" },
		{ "name", "", " for " },
		{ "host", "", "" },
		{ "protocol", " (", ")" },
		{ "reason", ": ", "" },
		{ "sent", ", sent ", "" },
		{ "received", ", received ", "" },
		{ "status", "", "" },
		{ "signal", "", "" },
		{ "duration", " after ", "" },
		{ "count", "", " " },
		{ "of", "'", "' events counted, not listed" },
		{ "under", ", at or under ", "" },
		{ "failure", ": ", "" },
	};

	text_add_string(out, "");
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (!json_object_get(event, fields[i].key))
			continue;
		text_add_string(out, fields[i].before);
		add_value(out, event, fields[i].key);
		text_add_string(out, fields[i].after);
	}
	if (event_is(event, "lost"))
		text_add_string(out, "events could not be written");
	if (event_is(event, "fork"))
		text_printf(out, "from %ju", (uintmax_t)field_count(event, "parent"));

	const char *last = event_is(event, "mode") ? "mode" : "error";

	if (json_object_get(event, last)) {
		text_add_string(out, ": ");
		field_add_visible(out, event, last);
	}
}

void phrase_shorten(struct text *text, size_t limit)
{
	if (text->length <= limit)
		return;
	while (limit && (text->bytes[limit] & 0xc0) == 0x80)
		limit--;
	text->length = limit;
	text_add_string(text, "...");
}
