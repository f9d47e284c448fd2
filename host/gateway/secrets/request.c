/* host/gateway/secrets/request.c - the HTTP filter, from the box to the server. */
#include <string.h>

#include "base/alloc.h"
#include "host/gateway/secrets/exchange.h"
#include "host/gateway/secrets/scope.h"

/* clang-format off */
/* Those that are written anew, and those that would have the server encode what it sends. */
static const char *const dropped_headers[] = {
	"connection", "proxy-connection", "keep-alive", "upgrade", "http2-settings",
	"transfer-encoding", "trailer", "te", "accept-encoding", "sec-websocket-extensions", NULL,
};
/* clang-format on */

static bool names_server(const struct http *http, const char *authority)
{
	struct target named;

	return target_parse(authority, &named) && target_same_host(&named, &http->server) &&
	       (!named.port || named.port == http->server.port);
}

/* The target without scheme and host, or NULL if those are not the server's. */
static char *local_target(const struct http *http)
{
	const char *target = http->request.opening.bytes;
	const char *scheme = http->encrypted ? "https://" : "http://";

	if (!target)
		return NULL;
	if (target[0] == '/' || !strcmp(target, "*"))
		return string_copy(target);
	if (strncasecmp(target, scheme, strlen(scheme)) != 0)
		return NULL;
	target += strlen(scheme);

	int length = (int)strcspn(target, "/?");
	scoped_free char *authority = string_format("%.*s", length, target);

	if (!names_server(http, authority))
		return NULL;
	return string_format("%s%s", target[length] == '/' ? "" : "/", target + length);
}

/* A server that does not expect a body may take it for the start of the next request, whose
 * headers would then carry a secret to a path that the body chose. */
static bool has_unexpected_body(const struct message_reader *request)
{
	llhttp_method_t method = request->parser.method;

	return request_has_body(request) && method != HTTP_POST && method != HTTP_PUT &&
	       method != HTTP_PATCH;
}

static void describe_exchange(struct exchange *exchange, const struct message_reader *request)
{
	const llhttp_t *parser = &request->parser;
	const char *upgrade = message_find(request, "upgrade");

	exchange->head_only = parser->method == HTTP_HEAD;
	exchange->old_client = !parser->http_minor;
	exchange->last = exchange->old_client || !llhttp_should_keep_alive(parser) ||
			 has_unexpected_body(request);
	exchange->wants_websocket = parser->upgrade && parser->method == HTTP_GET && upgrade &&
				    !strcasecmp(upgrade, "websocket") && !request_has_body(request);
}

static void send_head(struct http *http, const char *target)
{
	struct text *out = &http->filter.to_server.bytes;
	const struct scope scope = {
		.rules = http->rules,
		.server = &http->server,
		.encrypted = http->encrypted,
		.request = &http->request,
		.target = target,
		.mask = &http->mask,
		.notice = &http->filter.notice,
	};

	scope_write_head(&scope, dropped_headers, out);
	text_add_string(out, "Accept-Encoding: identity\r\n");
	if (message_is_chunked(&http->request))
		text_add_string(out, "Transfer-Encoding: chunked\r\n");
	if (http->exchange.wants_websocket)
		text_add_string(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
	else if (http->exchange.last)
		text_add_string(out, "Connection: close\r\n");
	text_add_string(out, "\r\n");
	http->exchange.asked = true;
}

static int refuse(struct http *http, const char *status, const char *why)
{
	return http_refuse(http, status, "refused a request to %s: %s",
			   target_format(&http->server).text, why);
}

static int take_head(struct http *http)
{
	const struct message_reader *request = &http->request;
	scoped_free char *target = local_target(http);

	describe_exchange(&http->exchange, request);
	if (http->failure)
		return http_refuse(http, "502 Bad Gateway", "%s", http->failure);
	if (request->parser.method == HTTP_CONNECT)
		return refuse(http, "405 Method Not Allowed", "CONNECT would hide the responses");
	if (message_count(request, "host") != 1)
		return refuse(http, "400 Bad Request", "it needs exactly one Host header");
	if (!target || !names_server(http, message_find(request, "host")))
		return refuse(http, "421 Misdirected Request", "it names another host");
	send_head(http, target);
	return 0;
}

void request_body(struct message_reader *reader, const char *bytes, size_t length)
{
	struct text *out = &container_of(reader, struct http, request)->filter.to_server.bytes;

	if (message_is_chunked(reader))
		chunk_add(out, bytes, length);
	else
		text_add(out, bytes, length);
}

/* Trailers are dropped: some servers merge them into the headers that were judged. */
static void take_end(struct http *http)
{
	if (message_is_chunked(&http->request))
		text_add_string(&http->filter.to_server.bytes, "0\r\n\r\n");
	message_reset(&http->request);
	http->exchange.request_done = true;
}

static bool wants_bytes(const struct http *http)
{
	return !http->exchange.request_done && (http->exchange.asked || !http->filter.to_box.ended);
}

int requests_read(struct http *http, const char *bytes, size_t length)
{
	struct filter *filter = &http->filter;
	const char *end = bytes + length;
	int error = 0;

	if (http->upgraded)
		text_add(&filter->to_server.bytes, bytes, length);
	while (!error && !http->upgraded && wants_bytes(http)) {
		enum message_event event = message_read(&http->request, &bytes, end);

		if (event == MESSAGE_NEEDS_MORE)
			break;
		if (event == MESSAGE_BAD)
			return refuse(http, "400 Bad Request", http->request.error);
		if (event == MESSAGE_HEAD)
			error = take_head(http);
		else
			take_end(http);
	}
	if (http->exchange.request_done && !filter->to_box.ended)
		text_add(&http->waiting, bytes, end - bytes);
	filter->box_held = http->waiting.length;
	filter->to_server.ended = http->box_ended && !http->waiting.length;
	return error;
}
