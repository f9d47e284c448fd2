/* Lines are told apart by their spelling, which is this program's own. A quote within a string is
 * escaped, so no guest's text can pass for a key. */
#include "host/record/compact.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/record/intake.h"

#define NEW_FILE   RECORD_FILE ".new"
#define LINE_START "{\"event\":\""

static const struct event_kind host_kinds[] = {
	{ "connect", SHARE_CONNECTIONS }, { "close", SHARE_CONNECTIONS },
	{ "refused", SHARE_REFUSALS },	  { "reached", SHARE_REFUSALS },
	{ "secret", SHARE_SECRETS },	  { "join", SHARE_COMMANDS },
	{ "leave", SHARE_COMMANDS },	  { "control", SHARE_CONTROL },
};

struct pass {
	FILE *from;
	struct text workspace; /* as the record spells it, without its closing quote */
	char *line;
	size_t capacity, length;
	uint64_t bytes[SHARE_COUNT]; /* in the run's lines that are still to be copied */
	struct flood dropped[FLOODS_MAX];
};

static void pass_free(struct pass *pass)
{
	if (pass->from)
		fclose(pass->from);
	text_free(&pass->workspace);
	free(pass->line);
}

static bool next_line(struct pass *pass)
{
	const ssize_t length = getline(&pass->line, &pass->capacity, pass->from);

	pass->length = max(length, 0);
	return length > 0;
}

/* What follows `key`, or "". */
static const char *after(const char *line, const char *key)
{
	const char *found = strstr(line, key);

	return found ? found + strlen(key) : "";
}

static bool in_workspace(const struct pass *pass, const char *key)
{
	const char *value = after(pass->line, key);
	const size_t length = pass->workspace.length;

	return length && !strncmp(value, pass->workspace.bytes, length) &&
	       (value[length] == '/' || value[length] == '"');
}

static struct event_kind kind_named(const char *name)
{
	const size_t length = strcspn(name, "\"");

	for (size_t i = 0; i < ARRAY_SIZE(host_kinds); i++) {
		if (strlen(host_kinds[i].name) == length &&
		    !memcmp(host_kinds[i].name, name, length))
			return host_kinds[i];
	}
	return intake_kind_named(name, length);
}

/* What the line stands for. Its `event` is NULL if it belongs to no share, and always stays. */
static struct flood classify(const struct pass *pass)
{
	const char *name = after(pass->line, LINE_START);
	const bool is_flood = !strncmp(name, "flood\"", strlen("flood\""));
	struct event_kind kind = kind_named(is_flood ? after(name, ",\"of\":\"") : name);

	if (kind.share == SHARE_OTHER_FILES &&
	    (in_workspace(pass, ",\"path\":") || in_workspace(pass, ",\"to\":") ||
	     in_workspace(pass, ",\"under\":")))
		kind.share = SHARE_WORKSPACE;
	return (struct flood){ kind.name, kind.share,
			       .count = is_flood ? strtoull(after(name, ",\"count\":"), NULL, 10)
						 : 1 };
}

static void measure(struct pass *pass)
{
	while (next_line(pass)) {
		const struct flood events = classify(pass);

		if (events.event)
			pass->bytes[events.share] += pass->length;
	}
}

static void count_dropped(struct pass *pass, struct flood events)
{
	struct flood *sum = pass->dropped;

	while (sum->event && (sum->event != events.event || sum->share != events.share))
		sum++;
	events.count += sum->count;
	*sum = events;
}

/* Leaves in `pass->bytes` what it has kept. */
static void copy_newest(struct pass *pass, const struct compaction *compaction, FILE *to)
{
	for (off_t at = 0; next_line(pass); at += (off_t)pass->length) {
		const struct flood events =
			at < compaction->run_start ? (struct flood){ 0 } : classify(pass);

		if (!events.event || pass->bytes[events.share] <= compaction->kept_bytes) {
			fwrite(pass->line, 1, pass->length, to);
			continue;
		}
		pass->bytes[events.share] -= pass->length;
		count_dropped(pass, events);
	}
}

static FILE *stream_of(int fd, const char *mode)
{
	scoped_fd int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	FILE *stream = copy < 0 ? NULL : fdopen(copy, mode);

	if (stream)
		take_fd(&copy);
	return stream;
}

static bool write_shorter(struct pass *pass, const struct compaction *compaction, int fd)
{
	if (fseeko(pass->from, compaction->run_start, SEEK_SET))
		return false;
	measure(pass);

	FILE *to =
		ferror(pass->from) || fseeko(pass->from, 0, SEEK_SET) ? NULL : stream_of(fd, "a");

	if (!to)
		return false;
	copy_newest(pass, compaction, to);

	const bool whole = feof(pass->from) && !ferror(pass->from) && !ferror(to);

	return !fclose(to) && whole && !fdatasync(fd);
}

bool compaction_due(const struct compaction *compaction, const struct writer *writer)
{
	for (size_t i = 0; i < SHARE_COUNT; i++) {
		if (writer->written[i] > 2 * compaction->kept_bytes)
			return true;
	}
	return false;
}

static void spell_workspace(struct pass *pass, const char *workspace)
{
	scoped_text struct text member = { 0 };

	text_add_string(&member, "{");
	line_string(&member, "in", workspace);

	const char *value = after(member.bytes, "\"in\":");

	text_add(&pass->workspace, value, strlen(value) - 1);
}

void compact(const struct compaction *compaction, struct writer *writer)
{
	const int folder = compaction->folder_fd;
	struct sink *sink = &writer->sinks[0];
	scoped(pass_free) struct pass pass = { .from = stream_of(sink->fd, "r") };
	scoped_fd int fd =
		openat(folder, NEW_FILE,
		       O_RDWR | O_APPEND | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	writer_flush(writer);
	if (compaction->workspace)
		spell_workspace(&pass, compaction->workspace);
	for (size_t i = 0; i < SHARE_COUNT; i++)
		writer->written[i] = min(writer->written[i], compaction->kept_bytes);
	if (!pass.from || fd < 0 || !write_shorter(&pass, compaction, fd) ||
	    renameat(folder, NEW_FILE, folder, RECORD_FILE)) {
		unlinkat(folder, NEW_FILE, 0);
		return;
	}
	close(sink->fd);
	sink->fd = take_fd(&fd);
	for (const struct flood *dropped = pass.dropped; dropped->event; dropped++)
		writer_tell_dropped(writer, dropped);
}
