#include "host/terminal/notices.h"

#include <ctype.h>
#include <string.h>

#define HELD_MAX (64 * KIB)
#define ESCAPE	 '\033'

/* How much of "ESC [ ? NUMBER ; ... h" has come. */
enum stage { IN_TEXT, AFTER_ESCAPE, AFTER_BRACKET, IN_PRIVATE_MODES };

static struct {
	enum stage stage;
	unsigned number;
	bool names_alternate;
} sequence;

static bool reads_keys, alternate_screen;
static struct text held;
static size_t dropped;

void notices_set_key_by_key(bool key_by_key)
{
	reads_keys = key_by_key;
}

static enum stage take_mode_byte(char byte)
{
	if (isdigit((uint8_t)byte)) {
		sequence.number = min(sequence.number * 10 + (byte - '0'), 100000U);
		return IN_PRIVATE_MODES;
	}
	sequence.names_alternate |=
		sequence.number == 47 || sequence.number == 1047 || sequence.number == 1049;
	sequence.number = 0;
	if (sequence.names_alternate && (byte == 'h' || byte == 'l'))
		alternate_screen = byte == 'h';
	return byte == ';' ? IN_PRIVATE_MODES : IN_TEXT;
}

static enum stage next_stage(char byte)
{
	if (byte == ESCAPE)
		return AFTER_ESCAPE;
	switch (sequence.stage) {
	case AFTER_ESCAPE:
		alternate_screen &= byte != 'c'; /* a full reset */
		return byte == '[' ? AFTER_BRACKET : IN_TEXT;
	case AFTER_BRACKET:
		sequence.number = 0;
		sequence.names_alternate = false;
		return byte == '?' ? IN_PRIVATE_MODES : IN_TEXT;
	case IN_PRIVATE_MODES:
		return take_mode_byte(byte);
	default:
		return IN_TEXT;
	}
}

void notices_watch_screen(const char *bytes, size_t length)
{
	for (const char *end = bytes + length; bytes < end; bytes++) {
		if (sequence.stage == IN_TEXT)
			bytes = memchr(bytes, ESCAPE, end - bytes);
		if (!bytes)
			return;
		sequence.stage = next_stage(*bytes);
	}
}

bool notices_screen_taken(void)
{
	return reads_keys || alternate_screen;
}

void notices_hold(const char *lines, size_t length)
{
	if (dropped || held.length + length > HELD_MAX)
		dropped += length;
	else
		text_add(&held, lines, length);
}

bool notices_waiting(void)
{
	return held.length || dropped;
}

struct text notices_take(void)
{
	struct text lines = held;

	if (dropped)
		text_printf(&lines, "turret: %zu more bytes of messages were not kept\n", dropped);
	held = (struct text){ 0 };
	dropped = 0;
	return lines;
}
