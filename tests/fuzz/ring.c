/* tests/fuzz/ring.c - the record's ring, as a fallen sentry may fill it.
 * An input is how far before the ring's end it starts, and then its bytes. */
#include <jansson.h>
#include <sys/stat.h>

#include "host/record/intake.h"
#include "tests/fuzz/fuzz.h"

static void seed(void)
{
	static const char strings[] = "/w/a\x1b\"\xff\0/w/\xe2\x80\xae\0c";

	for (unsigned kind = 0; kind < TRAIL_KIND_COUNT; kind++) {
		const struct trail_event event = { kind, sizeof(strings), 2, S_IFLNK, 1, 0 };
		scoped_text struct text bytes = { 0 };

		text_add_string(&bytes, "(");
		text_add(&bytes, &event, sizeof(event));
		text_add(&bytes, strings, sizeof(strings));
		fuzz_add_seed(bytes.bytes, bytes.length);
	}
}

static void require_json_lines(const struct text *lines)
{
	require_harmless(text_string(lines), lines->length);
	for (const char *line = text_string(lines), *end; *line; line = end + 1) {
		end = strchr(line, '\n');
		fuzz_require(end);

		json_t *event = json_loadb(line, end - line, JSON_REJECT_DUPLICATES, NULL);

		fuzz_require(json_is_string(json_object_get(event, "event")));
		json_decref(event);
	}
}

static void run(struct input *input)
{
	static struct trail_ring ring;
	uint8_t start = input_byte(input);
	struct writer writer;
	struct intake intake = { &writer, "/w", TRAIL_RING_BYTES - start, monotonic_now() };

	writer_start(&writer);
	/* An odd start finds the allowances spent, so that floods are counted. */
	for (size_t i = 0; start % 2 && i < SHARE_COUNT; i++)
		writer.allowances[i].bytes = -(int64_t)MIB;
	for (ring.head = intake.tail; input->left; ring.head++)
		ring.bytes[ring.head % TRAIL_RING_BYTES] = (char)input_byte(input);
	fuzz_require(!intake_drain(&intake, &ring) || ring.tail == ring.head);
	writer_summarize(&writer);
	require_json_lines(&writer.lines);
	writer_free(&writer);
}

const struct fuzz_target fuzz_ring = { "ring", NULL, seed, run };
