#include "host/record/intake.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "host/box/folders.h"

struct checked_event {
	struct trail_event head;
	const char *strings[2];
	const char *rest; /* after the strings that have a key */
	size_t rest_length;
};

static void add_parent(struct text *line, const struct checked_event *event)
{
	line_number(line, "parent", (uint32_t)event->head.first);
}

static void add_exec(struct text *line, const struct checked_event *event)
{
	add_parent(line, event);
	line_strings(line, "args", event->rest, event->rest_length);
	if (event->head.second > 0)
		line_number(line, "args_cut", event->head.second);
}

static void add_exit(struct text *line, const struct checked_event *event)
{
	int status = event->head.first;

	if (WIFSIGNALED(status))
		line_number(line, "signal", WTERMSIG(status));
	else
		line_number(line, "status", WEXITSTATUS(status));
	line_seconds(line, "duration", event->head.second);
}

static void add_mode(struct text *line, const struct checked_event *event)
{
	char digits[] = "0000";

	for (int i = 0; i < 4; i++)
		digits[3 - i] = (char)('0' + ((unsigned)event->head.first >> 3 * i & 7));
	line_string(line, "mode", digits);
}

static const char *type_name(mode_t mode)
{
	switch (mode & S_IFMT) {
	case S_IFREG:
		return "file";
	case S_IFDIR:
		return "folder";
	case S_IFLNK:
		return "link";
	case S_IFIFO:
		return "fifo";
	case S_IFSOCK:
		return "socket";
	default:
		return "device";
	}
}

static void add_created(struct text *line, const struct checked_event *event)
{
	line_string(line, "type", type_name(event->head.first));
	if (event->rest_length)
		line_string(line, "target", event->rest);
	else
		add_mode(line, event);
}

static void add_owner(struct text *line, const struct checked_event *event)
{
	line_number(line, "uid", (uint32_t)event->head.first);
	line_number(line, "gid", (uint32_t)event->head.second);
}

static void add_error(struct text *line, const struct checked_event *event)
{
	line_errno(line, "error", event->head.first);
}

static const struct kind {
	const char *name;
	enum share share; /* SHARE_OTHER_FILES stands for both shares of files */
	const char *keys[2];
	void (*add_more)(struct text *line, const struct checked_event *event);
} kinds[TRAIL_KIND_COUNT] = {
	[TRAIL_FORK] = { "fork", SHARE_PROCESSES, { NULL }, add_parent },
	[TRAIL_EXEC] = { "exec", SHARE_PROCESSES, { "program", "folder" }, add_exec },
	[TRAIL_EXIT] = { "exit", SHARE_PROCESSES, { NULL }, add_exit },
	[TRAIL_CREATED] = { "created", SHARE_OTHER_FILES, { "path" }, add_created },
	[TRAIL_LINKED] = { "linked", SHARE_OTHER_FILES, { "path", "to" }, NULL },
	[TRAIL_CHANGED] = { "changed", SHARE_OTHER_FILES, { "path" }, NULL },
	[TRAIL_MAPPED] = { "mapped", SHARE_OTHER_FILES, { "path" }, NULL },
	[TRAIL_REMOVED] = { "removed", SHARE_OTHER_FILES, { "path" }, NULL },
	[TRAIL_RENAMED] = { "renamed", SHARE_OTHER_FILES, { "path", "to" }, NULL },
	[TRAIL_EXCHANGED] = { "exchanged", SHARE_OTHER_FILES, { "path", "to" }, NULL },
	[TRAIL_MODE] = { "mode", SHARE_OTHER_FILES, { "path" }, add_mode },
	[TRAIL_OWNER] = { "owner", SHARE_OTHER_FILES, { "path" }, add_owner },
	[TRAIL_TIMES] = { "times", SHARE_OTHER_FILES, { "path" }, NULL },
	[TRAIL_HIDDEN] = { "hidden", SHARE_ATTEMPTS, { "path" }, NULL },
	[TRAIL_MASKED] = { "masked", SHARE_ATTEMPTS, { "path" }, NULL },
	[TRAIL_CREDENTIAL] = { "credential", SHARE_ATTEMPTS, { "path" }, NULL },
	[TRAIL_UNSUPPORTED] = { "unsupported", SHARE_CALLS, { "call" }, add_error },
	[TRAIL_LIMIT] = { "limit", SHARE_CALLS, { "call" }, add_error },
};

struct event_kind intake_kind_named(const char *name, size_t length)
{
	for (const struct kind *kind = kinds; kind < kinds + TRAIL_KIND_COUNT; kind++) {
		if (kind->name && strlen(kind->name) == length && !memcmp(kind->name, name, length))
			return (struct event_kind){ kind->name, kind->share };
	}
	return (struct event_kind){ 0 };
}

static bool split_strings(struct checked_event *event, const char *text)
{
	const struct kind *kind = &kinds[event->head.kind];
	const char *end = text + event->head.length;

	if (event->head.length && end[-1])
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(kind->keys) && kind->keys[i]; i++) {
		if (text == end)
			return false;
		event->strings[i] = text;
		text += strlen(text) + 1;
	}
	event->rest = text;
	event->rest_length = end - text;
	return true;
}

static bool in_workspace(const struct intake *intake, const char *path)
{
	return intake->workspace && path && path_within(path, intake->workspace);
}

static void write_event(struct intake *intake, const struct checked_event *event)
{
	const struct kind *kind = &kinds[event->head.kind];
	enum share share = kind->share;
	bool has_path = share == SHARE_OTHER_FILES || share == SHARE_ATTEMPTS;

	if (share == SHARE_OTHER_FILES &&
	    (in_workspace(intake, event->strings[0]) || in_workspace(intake, event->strings[1])))
		share = SHARE_WORKSPACE;

	struct text *line = writer_begin(intake->writer, share, kind->name, intake->latest,
					 has_path ? event->strings[0] : NULL);

	if (!line)
		return;
	line_number(line, "pid", (uint32_t)event->head.pid);
	for (size_t i = 0; i < ARRAY_SIZE(kind->keys) && kind->keys[i]; i++)
		line_string(line, kind->keys[i], event->strings[i]);
	if (kind->add_more)
		kind->add_more(line, event);
	writer_end(intake->writer);
}

static void copy_out(struct intake *intake, const struct trail_ring *ring, void *to, size_t length)
{
	size_t start = intake->tail % TRAIL_RING_BYTES, before_end = TRAIL_RING_BYTES - start;

	memcpy(to, ring->bytes + start, min(length, before_end));
	if (length > before_end)
		memcpy((char *)to + before_end, ring->bytes, length - before_end);
	intake->tail += length;
	/* From here on the compiler must use the copy. */
	__asm__ volatile("" : : "r"(to) : "memory");
}

bool intake_drain(struct intake *intake, struct trail_ring *ring)
{
	static char text[TRAIL_TEXT_MAX];
	uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
	nanos now = monotonic_now();

	if (head - intake->tail > TRAIL_RING_BYTES)
		return false;
	while (intake->tail != head) {
		struct checked_event event = { 0 };

		if (head - intake->tail < sizeof(event.head))
			return false;
		copy_out(intake, ring, &event.head, sizeof(event.head));
		if (event.head.kind >= TRAIL_KIND_COUNT ||
		    event.head.length > min(head - intake->tail, TRAIL_TEXT_MAX))
			return false;
		copy_out(intake, ring, text, event.head.length);
		if (!split_strings(&event, text))
			return false;
		intake->latest = max(intake->latest, min(event.head.time, now));
		write_event(intake, &event);
	}
	__atomic_store_n(&ring->tail, head, __ATOMIC_RELEASE);
	return true;
}
