#include "host/mcp/output.h"

#include <inttypes.h>
#include <string.h>

#define HEAD_BYTES	(8 * KIB)
#define TAIL_BYTES	(24 * KIB)
#define LAST_C1_CONTROL 0x9f

static void trim_tail(struct output *output)
{
	struct text *tail = &output->tail;

	if (tail->length <= TAIL_BYTES)
		return;
	memmove(tail->bytes, tail->bytes + tail->length - TAIL_BYTES, TAIL_BYTES + 1);
	output->dropped += tail->length - TAIL_BYTES;
	tail->length = TAIL_BYTES;
}

void output_add(struct output *output, const char *bytes, size_t length)
{
	const size_t first = min(length, HEAD_BYTES - output->head.length);

	text_add(&output->head, bytes, first);
	text_add(&output->tail, bytes + first, length - first);
	trim_tail(output);
}

uint64_t output_take(struct output *output, struct text *text, bool goes_on)
{
	scoped(output_free) struct output taken = *output;
	struct text *all = &taken.head;

	*output = (struct output){ 0 };
	if (taken.dropped)
		text_printf(all, "\n[%" PRIu64 " bytes are left out here]\n", taken.dropped);
	text_add(all, text_string(&taken.tail), taken.tail.length);

	const size_t whole =
		goes_on ? output_whole_characters(all->bytes, all->length) : all->length;

	output_add_clean(text, all->bytes, whole);
	output_add(output, all->bytes + whole, all->length - whole);
	return taken.dropped;
}

void output_free(struct output *output)
{
	text_free(&output->head);
	text_free(&output->tail);
}

/* 0 if it is no character, or a control. */
static size_t plain_length(const uint8_t *at, size_t left)
{
	uint32_t code = 0;

	if (*at < 0x7f)
		return *at >= ' ' || *at == '\n' || *at == '\t' || *at == '\r';

	const size_t length = *at > 0x7f ? utf8_decode(at, left, &code) : 0;

	return code > LAST_C1_CONTROL ? length : 0;
}

void output_add_clean(struct text *text, const char *bytes, size_t length)
{
	for (size_t at = 0; at < length;) {
		const size_t plain = plain_length((const uint8_t *)bytes + at, length - at);

		if (plain)
			text_add(text, bytes + at, plain);
		else
			text_printf(text, "\\x%02x", (uint8_t)bytes[at]);
		at += plain ?: 1;
	}
}

json_t *output_as_json(const char *bytes, size_t length)
{
	scoped_text struct text clean = { 0 };

	output_add_clean(&clean, bytes, length);
	return json_string(text_string(&clean));
}

size_t output_whole_characters(const char *bytes, size_t length)
{
	for (size_t back = 1; back <= min(length, (size_t)3); back++) {
		const uint8_t byte = bytes[length - back];
		const size_t needs = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc0 ? 2 : 1;

		if ((byte & 0xc0) != 0x80)
			return needs > back ? length - back : length;
	}
	return length;
}
