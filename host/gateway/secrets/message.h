/* host/gateway/secrets/message.h - reads HTTP/1 messages with llhttp, and refuses any whose end
 * two parsers could disagree about. */
#pragma once

#include <llhttp.h>

#include "base/text.h"

/* Of a head, of trailers, and of what stands between two chunks. */
#define MESSAGE_HEAD_MAX (64 * KIB)

struct message_reader {
	llhttp_t parser;
	struct text opening; /* a request's target, or a response's reason */
	struct text
		fields; /* name, NUL, value, NUL, ...: the headers, and at the end the trailers */
	const char *error; /* as in "a header is folded" */
	/* Gets the body, without chunk framing. */
	void (*on_body)(struct message_reader *reader, const char *bytes, size_t length);

	bool in_body, paused;
	const char *unchecked;
	size_t framing_length;
	char last_byte;
};

enum message_event { MESSAGE_NEEDS_MORE, MESSAGE_HEAD, MESSAGE_END, MESSAGE_BAD };

void message_init(struct message_reader *reader, llhttp_type_t type);
/* Reads up to the next event, and moves `*at` past that. Call it until it needs more, even with no
 * bytes left. After MESSAGE_END, or a head that has no body whatever it says, call message_reset(). */
enum message_event message_read(struct message_reader *reader, const char **at, const char *end);
void message_reset(struct message_reader *reader);
void message_free(struct message_reader *reader);

static inline bool message_is_chunked(const struct message_reader *reader)
{
	return reader->parser.flags & F_CHUNKED;
}

static inline bool message_has_length(const struct message_reader *reader)
{
	return reader->parser.flags & F_CONTENT_LENGTH;
}

/* Valid at MESSAGE_HEAD. */
static inline bool request_has_body(const struct message_reader *reader)
{
	return message_is_chunked(reader) || reader->parser.content_length;
}

struct field {
	const char *name, *value;
};

/* Start with a zeroed `field`. */
bool message_next_field(const struct message_reader *reader, struct field *field);
/* Whatever the case, and with '_' for '-', as CGI has it. In `pattern` a '*' stands for anything. */
bool field_is(const struct field *field, const char *pattern);
/* `patterns` ends with NULL. */
bool field_is_one_of(const struct field *field, const char *const *patterns);
/* The first value, or NULL. */
const char *message_find(const struct message_reader *reader, const char *name);
size_t message_count(const struct message_reader *reader, const char *name);

/* Adds nothing for no bytes, as that would end the body. */
void chunk_add(struct text *out, const char *bytes, size_t length);
