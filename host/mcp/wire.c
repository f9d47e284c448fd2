#include "host/mcp/wire.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "host/mcp/output.h"

#define MESSAGE_MAX_BYTES (4 * MIB)
#define OUTLINE_MAX_BYTES KIB

/* The outline is a message without all that is nested in it. It has the id of one that is too long
 * to keep or cannot be parsed, without which the client would wait in vain. */
static struct line {
	struct text whole, outline;
	bool too_long, in_string, escaped;
	long depth;
} line;

/* Writing */

/* With a client that has gone, the input ends too. */
static void send_message(json_t *message)
{
	scoped_free char *json = json_dumps(message, JSON_COMPACT | JSON_ENSURE_ASCII);
	scoped_free char *bytes = string_format("%s\n", json ?: "");
	struct pollfd room = { .fd = STDOUT_FILENO, .events = POLLOUT };

	if (!json)
		die("cannot encode an answer");
	json_decref(message);
	for (size_t done = 0, length = strlen(bytes); done < length;) {
		const ssize_t written = write(STDOUT_FILENO, bytes + done, length - done);

		if (written < 0 && errno == EPIPE)
			return;
		if (written < 0 && errno != EAGAIN && errno != EINTR)
			die("cannot write to standard output: %m");
		if (written < 0)
			poll(&room, 1, -1);
		done += max(written, 0);
	}
}

void wire_answer(json_t *id, json_t *result)
{
	send_message(json_pack("{ss sO so}", "jsonrpc", "2.0", "id", id, "result", result));
}

void wire_refuse(json_t *id, enum rpc_error code, const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	send_message(json_pack("{ss sO? s{si so}}", "jsonrpc", "2.0", "id", id, "error", "code",
			       code, "message", output_as_json(message, strlen(message))));
}

/* Reading */

static json_t *id_of(const json_t *message)
{
	json_t *id = json_object_get(message, "id");

	return json_is_string(id) || json_is_integer(id) ? id : NULL;
}

static void refuse_line(enum rpc_error code, const char *why)
{
	json_auto_t *outline = json_loadb(text_string(&line.outline), line.outline.length, 0, NULL);

	wire_refuse(id_of(outline), code, "%s", why);
}

static const char *flaw_of(const json_t *message)
{
	const json_t *method = json_object_get(message, "method");
	const json_t *params = json_object_get(message, "params");

	if (!json_is_object(message))
		return "a message is one JSON object; batches are not taken";
	if (strcmp(json_string_value(json_object_get(message, "jsonrpc")) ?: "", "2.0") != 0)
		return "\"jsonrpc\" must be \"2.0\"";
	if (json_object_get(message, "id") && !id_of(message))
		return "\"id\" must be a string or an integer";
	if (!json_is_string(method) ||
	    strlen(json_string_value(method)) != json_string_length(method))
		return "\"method\" must be a name";
	return params && !json_is_object(params) ? "\"params\" must be an object" : NULL;
}

static bool is_answer(const json_t *message)
{
	return !json_object_get(message, "method") &&
	       (json_object_get(message, "result") || json_object_get(message, "error"));
}

static void parse_line(request_handler *handle)
{
	json_error_t problem;
	json_auto_t *message = json_loadb(line.whole.bytes, line.whole.length,
					  JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);

	if (!message)
		refuse_line(RPC_PARSE_ERROR, problem.text);
	else if (is_answer(message))
		return;
	else if (flaw_of(message))
		wire_refuse(id_of(message), RPC_INVALID_REQUEST, "%s", flaw_of(message));
	else
		handle(id_of(message), json_string_value(json_object_get(message, "method")),
		       json_object_get(message, "params"));
}

static void end_line(request_handler *handle)
{
	if (line.too_long)
		refuse_line(RPC_INVALID_REQUEST,
			    "a message may have 4 MiB at most; send it in parts");
	else if (strspn(text_string(&line.whole), " \t\r") < line.whole.length)
		parse_line(handle);
	text_free(&line.whole);
	text_free(&line.outline);
	line = (struct line){ 0 };
}

static void add_to_outline(char byte)
{
	const long before = line.depth;

	if (line.escaped)
		line.escaped = false;
	else if (byte == '"')
		line.in_string = !line.in_string;
	else if (line.in_string)
		line.escaped = byte == '\\';
	else
		line.depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
	if (min(before, line.depth) <= 1 && line.outline.length < OUTLINE_MAX_BYTES)
		text_add(&line.outline, &byte, 1);
}

static void add_to_line(const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		add_to_outline(bytes[i]);
	line.too_long |= line.whole.length + length > MESSAGE_MAX_BYTES;
	if (!line.too_long)
		text_add(&line.whole, bytes, length);
}

bool wire_read(request_handler *handle)
{
	char chunk[64 * KIB];
	const ssize_t got = read(STDIN_FILENO, chunk, sizeof(chunk));

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return true;
	if (got <= 0) {
		end_line(handle);
		return false;
	}
	for (const char *at = chunk, *end = chunk + got; at < end;) {
		const char *newline = memchr(at, '\n', end - at);

		add_to_line(at, (newline ?: end) - at);
		if (!newline)
			break;
		end_line(handle);
		at = newline + 1;
	}
	return true;
}
