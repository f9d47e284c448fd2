#include "host/gateway/secrets/message.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define FIELD_NAME_MAX 256

static struct message_reader *reader_of(llhttp_t *parser)
{
	return container_of(parser, struct message_reader, parser);
}

static const char *framing_objection(uint8_t before, uint8_t byte)
{
	if ((before == '\r') != (byte == '\n'))
		return "a line does not end in CRLF";
	if (before == '\n' && (byte == ' ' || byte == '\t'))
		return "a header is folded";
	if ((byte < ' ' && byte != '\t' && byte != '\r' && byte != '\n') || byte == 0x7f)
		return "it has a control character";
	return NULL;
}

/* Looks at all that is not body, as versions of llhttp differ in the line ends that they take. */
static void check_framing(struct message_reader *reader, const char *end)
{
	for (; reader->unchecked < end && !reader->error; reader->unchecked++) {
		reader->error = framing_objection(reader->last_byte, *reader->unchecked);
		reader->last_byte = *reader->unchecked;
		if (++reader->framing_length > MESSAGE_HEAD_MAX)
			reader->error = "its headers are longer than 64 KiB";
	}
}

static int on_opening(llhttp_t *parser, const char *bytes, size_t length)
{
	text_add(&reader_of(parser)->opening, bytes, length);
	return 0;
}

static int on_field_part(llhttp_t *parser, const char *bytes, size_t length)
{
	text_add(&reader_of(parser)->fields, bytes, length);
	return 0;
}

static int on_name_end(llhttp_t *parser)
{
	return on_field_part(parser, "", 1);
}

static int on_value_end(llhttp_t *parser)
{
	struct text *fields = &reader_of(parser)->fields;

	while (fields->length && isblank((uint8_t)fields->bytes[fields->length - 1]))
		fields->length--;
	return on_field_part(parser, "", 1);
}

static int on_body(llhttp_t *parser, const char *bytes, size_t length)
{
	struct message_reader *reader = reader_of(parser);

	if (!length)
		return 0;
	check_framing(reader, bytes);
	if (reader->error)
		return HPE_USER;
	reader->unchecked = bytes + length;
	reader->framing_length = 0;
	reader->last_byte = '\0';
	reader->on_body(reader, bytes, length);
	return 0;
}

static int pause_parser(llhttp_t *parser)
{
	return HPE_PAUSED;
}

void message_init(struct message_reader *reader, llhttp_type_t type)
{
	static const llhttp_settings_t settings = {
		.on_url = on_opening,
		.on_status = on_opening,
		.on_header_field = on_field_part,
		.on_header_field_complete = on_name_end,
		.on_header_value = on_field_part,
		.on_header_value_complete = on_value_end,
		.on_headers_complete = pause_parser,
		.on_body = on_body,
		.on_message_complete = pause_parser,
	};

	llhttp_init(&reader->parser, type, &settings);
}

static const char *fields_objection(const struct message_reader *reader)
{
	for (struct field field = { 0 }; message_next_field(reader, &field);) {
		if (!*field.name || strpbrk(field.name, " \t") ||
		    strlen(field.name) >= FIELD_NAME_MAX)
			return "a header's name is malformed";
		if (strchr(field.name, '_') &&
		    (field_is(&field, "content-length") || field_is(&field, "transfer-encoding")))
			return "a header's name looks like one that frames the body";
	}
	return NULL;
}

static const char *head_objection(const struct message_reader *reader)
{
	const char *coding = message_find(reader, "transfer-encoding");
	const llhttp_t *parser = &reader->parser;

	if (parser->http_major != 1 || parser->http_minor > 1)
		return "it is not HTTP/1.0 or HTTP/1.1";
	if (message_count(reader, "transfer-encoding") + message_count(reader, "content-length") >
	    1)
		return "it states its length more than once";
	if (coding && (strcasecmp(coding, "chunked") != 0 || !message_is_chunked(reader)))
		return "its Transfer-Encoding is not just chunked";
	if (coding && !parser->http_minor)
		return "it is chunked, which HTTP/1.0 cannot be";
	return NULL;
}

enum message_event message_read(struct message_reader *reader, const char **at, const char *end)
{
	if (reader->paused) {
		reader->paused = false;
		reader->fields.length = 0;
		llhttp_resume(&reader->parser);
	}
	reader->unchecked = *at;

	llhttp_errno_t result = llhttp_execute(&reader->parser, *at, end - *at);

	*at = result == HPE_OK ? end : llhttp_get_error_pos(&reader->parser);
	check_framing(reader, *at);
	if (!reader->error && result != HPE_OK && result != HPE_PAUSED)
		reader->error = llhttp_get_error_reason(&reader->parser);
	if (!reader->error && result == HPE_PAUSED)
		reader->error = fields_objection(reader);
	if (!reader->error && result == HPE_PAUSED && !reader->in_body)
		reader->error = head_objection(reader);
	if (reader->error)
		return MESSAGE_BAD;
	if (result == HPE_OK)
		return MESSAGE_NEEDS_MORE;
	if (reader->in_body)
		return MESSAGE_END;
	reader->in_body = reader->paused = true;
	reader->framing_length = 0;
	return MESSAGE_HEAD;
}

void message_reset(struct message_reader *reader)
{
	llhttp_type_t type = reader->parser.type;

	message_free(reader);
	*reader = (struct message_reader){ .on_body = reader->on_body };
	message_init(reader, type);
}

void message_free(struct message_reader *reader)
{
	text_free(&reader->opening);
	text_free(&reader->fields);
}

bool message_next_field(const struct message_reader *reader, struct field *field)
{
	const char *start = text_string(&reader->fields), *end = start + reader->fields.length;

	field->name = field->value ? strchr(field->value, '\0') + 1 : start;
	if (field->name >= end)
		return false;
	field->value = strchr(field->name, '\0') + 1;
	return field->value < end;
}

bool field_is(const struct field *field, const char *pattern)
{
	char name[FIELD_NAME_MAX];
	size_t length = strnlen(field->name, sizeof(name) - 1);

	for (size_t i = 0; i < length; i++)
		name[i] = (char)(field->name[i] == '_' ? '-' : tolower((uint8_t)field->name[i]));
	name[length] = '\0';
	return !(strchr(pattern, '*') ? fnmatch(pattern, name, 0) : strcmp(pattern, name));
}

bool field_is_one_of(const struct field *field, const char *const *patterns)
{
	while (*patterns && !field_is(field, *patterns))
		patterns++;
	return *patterns;
}

const char *message_find(const struct message_reader *reader, const char *name)
{
	for (struct field field = { 0 }; message_next_field(reader, &field);) {
		if (field_is(&field, name))
			return field.value;
	}
	return NULL;
}

size_t message_count(const struct message_reader *reader, const char *name)
{
	size_t count = 0;

	for (struct field field = { 0 }; message_next_field(reader, &field);)
		count += field_is(&field, name);
	return count;
}

void chunk_add(struct text *out, const char *bytes, size_t length)
{
	if (!length)
		return;
	text_printf(out, "%zx\r\n", length);
	text_add(out, bytes, length);
	text_add_string(out, "\r\n");
}
