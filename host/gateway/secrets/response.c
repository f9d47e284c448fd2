/* host/gateway/secrets/response.c - the HTTP filter, from the server to the box.
 * A compressed body is refused rather than decoded: a filter takes each piece whole, and a piece
 * may unpack to a thousand times its size. */
#include <string.h>

#include "host/gateway/secrets/exchange.h"

#define WHOLE_BODY_MAX (128 * KIB)
#define EVENT_STREAM   "text/event-stream"

static const char *const dropped_headers[] = {
	"connection", "keep-alive", "upgrade", "transfer-encoding", "alt-svc", NULL,
};

static int refuse(struct http *http, const char *why)
{
	return http_refuse(http, "502 Bad Gateway", "refused a response from %s: %s",
			   target_format(&http->server).text, why);
}

static void add_masked(struct http *http, const char *string, struct text *out)
{
	mask_whole(&http->mask, string, strlen(string), out);
}

static void add_fields(struct http *http, bool with_length, struct text *out)
{
	for (struct field field = { 0 }; message_next_field(&http->response, &field);) {
		if (field_is_one_of(&field, dropped_headers) ||
		    (!with_length && field_is(&field, "content-length")))
			continue;
		add_masked(http, field.name, out);
		text_add_string(out, ": ");
		add_masked(http, field.value, out);
		text_add_string(out, "\r\n");
	}
}

/* All but its last, empty line. */
static void add_head(struct http *http, bool with_length, struct text *out)
{
	unsigned status = http->response.parser.status_code;

	text_printf(out, "HTTP/1.1 %03u ", status);
	add_masked(http, text_string(&http->response.opening), out);
	text_add_string(out, "\r\n");
	add_fields(http, with_length, out);
	if (status >= HTTP_STATUS_OK && http->exchange.last)
		text_add_string(out, "Connection: close\r\n");
}

static void send_bare_head(struct http *http, const char *more_headers)
{
	add_head(http, true, &http->filter.to_box.bytes);
	text_printf(&http->filter.to_box.bytes, "%s\r\n", more_headers);
}

static int take_upgrade(struct http *http)
{
	const char *protocol = message_find(&http->response, "upgrade");

	if (!http->exchange.wants_websocket || !protocol || strcasecmp(protocol, "websocket") != 0)
		return refuse(http, "it switches to a protocol that was not asked for");
	if (message_find(&http->response, "sec-websocket-extensions"))
		return refuse(http, "it uses a WebSocket extension that was not asked for");
	send_bare_head(http, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
	http->upgraded = true;
	return http_end_exchange(http);
}

static bool is_encoded(const struct message_reader *response)
{
	for (struct field field = { 0 }; message_next_field(response, &field);) {
		if (field_is(&field, "content-encoding") && *field.value &&
		    strcasecmp(field.value, "identity") != 0)
			return true;
	}
	return false;
}

static enum delivery choose_delivery(const struct http *http)
{
	const struct message_reader *response = &http->response;
	const char *type = message_find(response, "content-type") ?: "";

	if (message_has_length(response) && response->parser.content_length <= WHOLE_BODY_MAX &&
	    strncasecmp(type, EVENT_STREAM, strlen(EVENT_STREAM)) != 0)
		return DELIVER_WHOLE;
	return http->exchange.old_client ? DELIVER_UNTIL_CLOSE : DELIVER_CHUNKED;
}

static int begin_body(struct http *http)
{
	struct exchange *exchange = &http->exchange;
	struct text *out = &http->filter.to_box.bytes;
	bool empty = message_has_length(&http->response) && !http->response.parser.content_length;

	if (!empty && is_encoded(&http->response))
		return refuse(http,
			      "it is compressed though that was declined, and so could hide a "
			      "secret");
	exchange->delivery = choose_delivery(http);
	add_head(http, false, exchange->delivery == DELIVER_WHOLE ? &exchange->head : out);
	if (exchange->delivery == DELIVER_CHUNKED)
		text_add_string(out, "Transfer-Encoding: chunked\r\n");
	if (exchange->delivery != DELIVER_WHOLE)
		text_add_string(out, "\r\n");
	return 0;
}

static int take_head(struct http *http)
{
	struct exchange *exchange = &http->exchange;
	unsigned status = http->response.parser.status_code;

	if (status == HTTP_STATUS_SWITCHING_PROTOCOLS)
		return take_upgrade(http);
	if (status < HTTP_STATUS_OK) {
		if (!exchange->old_client)
			send_bare_head(http, "");
		message_reset(&http->response);
		return 0;
	}

	bool bodiless = exchange->head_only || status == HTTP_STATUS_NO_CONTENT ||
			status == HTTP_STATUS_NOT_MODIFIED;

	if (bodiless)
		http->response.parser.flags |= F_SKIPBODY;
	/* After an early answer, the two ends may differ on where the next request starts. */
	exchange->last |=
		!exchange->request_done || !llhttp_should_keep_alive(&http->response.parser);
	if (!bodiless)
		return begin_body(http);
	send_bare_head(http, "");
	message_reset(&http->response);
	return http_end_exchange(http);
}

static void send_body(struct http *http)
{
	struct text *body = &http->exchange.body, *out = &http->filter.to_box.bytes;

	if (http->exchange.delivery == DELIVER_CHUNKED)
		chunk_add(out, body->bytes, body->length);
	else
		text_add(out, body->bytes, body->length);
	body->length = 0;
}

void response_body(struct message_reader *reader, const char *bytes, size_t length)
{
	struct http *http = container_of(reader, struct http, response);

	mask_feed(&http->mask, bytes, length, &http->exchange.body);
	if (http->exchange.delivery != DELIVER_WHOLE)
		send_body(http);
}

static int take_end(struct http *http)
{
	struct exchange *exchange = &http->exchange;
	struct text *out = &http->filter.to_box.bytes;

	mask_flush(&http->mask, &exchange->body);
	if (exchange->delivery == DELIVER_WHOLE) {
		text_add(out, exchange->head.bytes, exchange->head.length);
		text_printf(out, "Content-Length: %zu\r\n\r\n", exchange->body.length);
	}
	send_body(http);
	if (exchange->delivery == DELIVER_CHUNKED) {
		text_add_string(out, "0\r\n");
		add_fields(http, false, out);
		text_add_string(out, "\r\n");
	}
	message_reset(&http->response);
	return http_end_exchange(http);
}

static int read_frames(struct http *http, const char *bytes, size_t length)
{
	const char *objection = websocket_feed(&http->websocket, &http->mask, bytes, length,
					       &http->filter.to_box.bytes);

	return objection ? refuse(http, objection) : 0;
}

int responses_read(struct http *http, const char *bytes, size_t length)
{
	const char *end = bytes + length;
	int error = 0;

	while (!error && !http->filter.to_box.ended) {
		if (http->upgraded)
			return read_frames(http, bytes, end - bytes);
		if (bytes == end && !http->exchange.server_spoke)
			break;
		if (!http->exchange.asked)
			return http->filter.ops->from_server(&http->filter, bytes, end - bytes);
		http->exchange.server_spoke = true;

		enum message_event event = message_read(&http->response, &bytes, end);

		if (event == MESSAGE_NEEDS_MORE)
			break;
		if (event == MESSAGE_BAD)
			return refuse(http, http->response.error);
		error = event == MESSAGE_HEAD ? take_head(http) : take_end(http);
	}
	return error;
}

int responses_end(struct http *http)
{
	if (http->response.in_body && llhttp_message_needs_eof(&http->response.parser))
		return take_end(http);
	return http_refuse(http, "502 Bad Gateway", "%s closed the connection in mid-response",
			   target_format(&http->server).text);
}
