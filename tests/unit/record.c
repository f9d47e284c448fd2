/* The test plays a sentry, at times a fallen one, to the host side's intake. */
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/record/compact.h"
#include "host/record/intake.h"
#include "host/record/page.h"
#include "tests/harness/test.h"

static struct trail_ring ring;
static struct writer writer;
static struct intake intake;

static void start(void)
{
	writer_start(&writer);
	writer_add_sink(&writer, ck_assert_ok(open("record", O_RDWR | O_APPEND | O_CREAT, 0600)));
	intake = (struct intake){ &writer, "/work", 0, monotonic_now() };
}

static void put(const void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		ring.bytes[ring.head++ % TRAIL_RING_BYTES] = ((const char *)bytes)[i];
}

static void put_path(enum trail_kind kind, const char *path)
{
	put(&(struct trail_event){ .kind = kind, .length = strlen(path) + 1 },
	    sizeof(struct trail_event));
	put(path, strlen(path) + 1);
}

/* Every line must be a JSON object in printable text. */
static json_t *read_events(void)
{
	json_t *events = json_array();

	writer_summarize(&writer);
	writer_flush(&writer);
	for (char *line = test_read_file("record"), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		json_t *event = json_loadb(line, end - line, JSON_REJECT_DUPLICATES, NULL);

		for (const char *at = line; at < end; at++) {
			if ((unsigned char)*at < ' ' || *at == 0x7f)
				ck_abort_msg("a control character in a line");
		}
		if (!json_is_object(event))
			ck_abort_msg("not JSON: %.*s", (int)min(end - line, 300), line);
		json_array_append_new(events, event);
	}
	return events;
}

static const char *string_at(const json_t *events, size_t index, const char *key)
{
	return json_string_value(json_object_get(json_array_get(events, index), key));
}

static size_t random_bytes(char *bytes, size_t most, unsigned *seed)
{
	static const char telling[] =
		"\"\\\n\x1b\x7f\xef\xbf\xbd\xc2\x9b\xe2\x80\xae\xed\xa0\xf4\x90/a1";
	size_t length = rand_r(seed) % most;

	for (size_t i = 0; i < length; i++)
		bytes[i] = rand_r(seed) % 4 ? telling[rand_r(seed) % (sizeof(telling) - 1)]
					    : (char)(1 + rand_r(seed) % 255);
	bytes[length] = '\0';
	return length;
}

TEST(any_bytes_come_back_also_across_the_end_of_the_ring)
{
	enum { COUNT = 8000 };
	unsigned seed = 1;
	char path[40];

	start();
	for (int i = 0; i < COUNT; i++) {
		random_bytes(path, sizeof(path), &seed);
		put_path(TRAIL_REMOVED, path);
		if (!intake_drain(&intake, &ring))
			ck_abort();
	}
	ck_assert_uint_gt(ring.tail, TRAIL_RING_BYTES);

	json_auto_t *events = read_events();

	seed = 1;
	ck_assert_uint_eq(json_array_size(events), COUNT);
	for (int i = 0; i < COUNT; i++) {
		scoped_text struct text decoded = { 0 };

		random_bytes(path, sizeof(path), &seed);
		line_string_decode(&decoded, string_at(events, i, "path"));
		if (strcmp(decoded.bytes, path) != 0)
			ck_abort_msg("path %d differs", i);
	}
}

TEST(malformed_events_are_refused)
{
	static const struct {
		struct trail_event event;
		const char *text;
		int64_t head; /* beyond the event's header */
	} cases[] = {
		{ { .kind = TRAIL_KIND_COUNT }, "", 0 },
		{ { .kind = UINT32_MAX }, "", 0 },
		{ { .kind = TRAIL_FORK }, "", -1 },
		{ { .kind = TRAIL_FORK }, "", -100 },
		{ { .kind = TRAIL_FORK }, "", TRAIL_RING_BYTES },
		{ { .kind = TRAIL_REMOVED }, "", 0 },
		{ { .kind = TRAIL_REMOVED, .length = 2 }, "ab", 2 },
		{ { .kind = TRAIL_REMOVED, .length = 3 }, "ab", 2 },
		{ { .kind = TRAIL_RENAMED, .length = 3 }, "ab", 3 },
		{ { .kind = TRAIL_REMOVED, .length = UINT32_MAX }, "ab", 3 },
		{ { .kind = TRAIL_REMOVED, .length = TRAIL_TEXT_MAX + 1 }, "", TRAIL_TEXT_MAX + 1 },
	};

	start();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ring.head = intake.tail = 0;
		put(&cases[i].event, sizeof(cases[i].event));
		put(cases[i].text, strlen(cases[i].text) + 1);
		ring.head = sizeof(cases[i].event) + cases[i].head;
		ck_assert_msg(!intake_drain(&intake, &ring), "case %zu", i);
	}
	ck_assert_uint_eq(writer.lines.length, 0);
}

TEST(lies_still_give_sound_lines_in_order)
{
	static const int64_t numbers[] = { 0, -1, 1, INT32_MIN, INT32_MAX, INT64_MIN, INT64_MAX };
	unsigned seed = 2;
	double last = (double)time(NULL) - 1;
	char text[60];

	start();
	for (int i = 0; i < 5000; i++) {
		size_t length = random_bytes(text, sizeof(text), &seed) + 1;
		const struct trail_event event = {
			.kind = rand_r(&seed) % TRAIL_KIND_COUNT,
			.length = length,
			.pid = (int32_t)numbers[rand_r(&seed) % ARRAY_SIZE(numbers)],
			.first = (int32_t)numbers[rand_r(&seed) % ARRAY_SIZE(numbers)],
			.second = numbers[rand_r(&seed) % ARRAY_SIZE(numbers)],
			.time = numbers[rand_r(&seed) % ARRAY_SIZE(numbers)],
		};

		text[rand_r(&seed) % length] = '\0';
		put(&event, sizeof(event));
		put(text, length);
		if (!intake_drain(&intake, &ring))
			intake.tail = ring.head;
	}

	json_auto_t *events = read_events();

	ck_assert_uint_gt(json_array_size(events), 4000);
	for (size_t i = 0; i < json_array_size(events); i++) {
		double when = json_number_value(json_object_get(json_array_get(events, i), "time"));

		if (when < last)
			ck_abort_msg("event %zu is out of order", i);
		last = when;
	}
	ck_assert(last < (double)time(NULL) + 2);
}

TEST(a_flood_names_what_its_paths_share_and_the_allowance_returns)
{
	start();
	writer.allowances[SHARE_OTHER_FILES].bytes = 0;
	put_path(TRAIL_REMOVED, "/tmp/a/bc/d");
	put_path(TRAIL_REMOVED, "/tmp/a/b");
	put_path(TRAIL_REMOVED, "/work/kept");
	put_path(TRAIL_CHANGED, "/tmp/a");
	put_path(TRAIL_CHANGED, "/usr");
	ck_assert(intake_drain(&intake, &ring));

	json_auto_t *events = read_events();

	ck_assert_uint_eq(json_array_size(events), 3);
	ck_assert_str_eq(string_at(events, 0, "path"), "/work/kept");
	ck_assert_str_eq(string_at(events, 1, "under"), "/tmp/a");
	ck_assert_str_eq(string_at(events, 2, "under"), "/");
	ck_assert(writer_begin(&writer, SHARE_OTHER_FILES, "x", monotonic_now() + SECOND, NULL));
}

TEST(lines_lost_to_a_full_disk_are_owned_up_to)
{
	struct rlimit before, tight;

	start();
	for (int i = 0; i < 3; i++)
		put_path(TRAIL_REMOVED, "/a");
	ck_assert(intake_drain(&intake, &ring));
	ck_assert_ok(getrlimit(RLIMIT_FSIZE, &before));
	tight = (struct rlimit){ writer.lines.length / 2, before.rlim_max };
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &tight);
	writer_flush(&writer);
	setrlimit(RLIMIT_FSIZE, &before);
	put_path(TRAIL_REMOVED, "/b");
	ck_assert(intake_drain(&intake, &ring));
	writer_flush(&writer);
	ck_assert_contains(test_read_file("record"), "\n{\"event\":\"lost\",");
	ck_assert_contains(test_read_file("record"),
			   "\"count\":2,\"error\":\"EFBIG\"}\n{\"event\":\"removed\",");
}

TEST(a_page_escapes_all_that_is_put_into_it)
{
	scoped_text struct text page = { 0 };

	page_add(&page, "<p title=\"%s\">%s %zu %f%%", "\"'", "<b>&%s", (size_t)7, 0.5);
	ck_assert_str_eq(page.bytes, "<p title=\"&#34;&#39;\">&#60;b&#62;&#38;%s 7 0.50%");
}

static uint64_t events_named(const json_t *events, const char *name, const char *path)
{
	uint64_t count = 0;

	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);

		if (!path && !strcmp(string_at(events, i, "of") ?: "", name))
			count += json_integer_value(json_object_get(event, "count"));
		count += !strcmp(string_at(events, i, "event"), name) &&
			 (!path || !strcmp(string_at(events, i, "path"), path));
	}
	return count;
}

static void record_paths(enum trail_kind kind, const char *path, int count)
{
	while (count--)
		put_path(kind, path);
	ck_assert(intake_drain(&intake, &ring));
	writer_flush(&writer);
}

TEST(compaction_drops_only_the_oldest_of_a_full_share_and_counts_them)
{
	struct compaction compaction = { ck_assert_ok(open(".", O_PATH)), "/work",
					 .kept_bytes = 4 * KIB };

	start();
	ck_assert_ok(link("record", RECORD_FILE));
	record_paths(TRAIL_CHANGED, "/tmp/of-an-earlier-run", 300);
	compaction.run_start = lseek(writer.sinks[0].fd, 0, SEEK_END);
	record_paths(TRAIL_CHANGED, "/work/file", 1);
	record_paths(TRAIL_CREDENTIAL, "/root/.ssh", 1);
	for (int round = 0; round < 20; round++) {
		record_paths(TRAIL_CHANGED, "/work-not/\",\"path\":\"/work/", 200);
		record_paths(TRAIL_REMOVED, test_format("/tmp/%d", round), 1);
		ck_assert(compaction_due(&compaction, &writer));
		compact(&compaction, &writer);
		ck_assert(!compaction_due(&compaction, &writer));
		ck_assert_int_lt(lseek(writer.sinks[0].fd, 0, SEEK_END),
				 compaction.run_start + 5 * KIB);
	}
	ck_assert_ok(rename(RECORD_FILE, "record"));

	json_auto_t *events = read_events();

	ck_assert_uint_eq(events_named(events, "changed", "/tmp/of-an-earlier-run"), 300);
	ck_assert_uint_eq(events_named(events, "changed", "/work/file"), 1);
	ck_assert_uint_eq(events_named(events, "credential", "/root/.ssh"), 1);
	ck_assert_uint_eq(events_named(events, "removed", "/tmp/0"), 0);
	ck_assert_uint_eq(events_named(events, "removed", "/tmp/19"), 1);
	ck_assert_uint_eq(events_named(events, "removed", NULL), 20);
	ck_assert_uint_eq(events_named(events, "changed", NULL), 300 + 1 + 20 * 200);
}

TEST(a_compaction_that_fails_leaves_the_record_whole)
{
	const struct compaction compaction = { ck_assert_ok(open(".", O_PATH)), .kept_bytes = KIB };

	start();
	ck_assert_ok(mkdir(RECORD_FILE, 0700));
	record_paths(TRAIL_CHANGED, "/tmp/f", 300);
	compact(&compaction, &writer);
	ck_assert(!compaction_due(&compaction, &writer));
	ck_assert_errno(access(RECORD_FILE ".new", F_OK), ENOENT);

	json_auto_t *events = read_events();

	ck_assert_uint_eq(json_array_size(events), 300);
}
