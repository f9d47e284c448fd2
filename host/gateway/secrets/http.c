#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/gateway/secrets/exchange.h"

static struct http *http_of(struct filter *filter)
{
	return container_of(filter, struct http, filter);
}

static void forget_exchange(struct http *http)
{
	text_free(&http->exchange.head);
	text_free(&http->exchange.body);
	http->exchange = (struct exchange){ 0 };
}

/* What the box still sends is read and dropped, lest a reset overtake the answer. */
static void close_for_box(struct http *http)
{
	forget_exchange(http);
	text_free(&http->waiting);
	http->filter.box_held = false;
	http->filter.to_box.ended = true;
	http->filter.to_server.ended |= http->box_ended;
}

int http_refuse(struct http *http, const char *status, const char *format, ...)
{
	struct filter *filter = &http->filter;
	char why[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	text_free(&filter->notice);
	text_add_string(&filter->notice, why);
	if (http->upgraded || http->exchange.delivery > DELIVER_WHOLE || filter->to_box.ended)
		return -EPROTO;

	scoped_free char *body = string_format("turret: %s\n", why);

	text_printf(&filter->to_box.bytes,
		    "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
		    "Connection: close\r\n\r\n%s",
		    status, strlen(body), http->exchange.head_only ? "" : body);
	close_for_box(http);
	return 0;
}

int http_end_exchange(struct http *http)
{
	if (!http->upgraded && !http->exchange.request_done) {
		/* The server has answered early, and may still want the rest. */
		http->filter.to_box.ended = true;
		return 0;
	}
	if (!http->upgraded && http->exchange.last) {
		close_for_box(http);
		return 0;
	}

	scoped_text struct text waiting = http->waiting;

	http->waiting = (struct text){ 0 };
	http->filter.box_held = false;
	forget_exchange(http);
	return requests_read(http, text_string(&waiting), waiting.length);
}

void http_server_failed(struct filter *filter, const char *why)
{
	struct http *http = http_of(filter);

	free(http->failure);
	http->failure = string_copy(why);
	if (http->exchange.asked)
		http_refuse(http, "502 Bad Gateway", "%s", why);
}

static int from_box(struct filter *filter, const char *bytes, size_t length)
{
	struct http *http = http_of(filter);

	http->box_ended |= !length;
	return requests_read(http, bytes, length);
}

static int from_server(struct filter *filter, const char *bytes, size_t length)
{
	struct http *http = http_of(filter);

	if (filter->to_box.ended)
		return 0;
	if (length && (http->exchange.asked || http->upgraded))
		return responses_read(http, bytes, length);
	if (http->upgraded) {
		filter->to_box.ended = true;
		return 0;
	}
	if (http->exchange.server_spoke)
		return responses_end(http);
	/* It has closed an idle connection, perhaps with a 408. Clients know to try again. */
	close_for_box(http);
	return 0;
}

static void free_http(struct filter *filter)
{
	struct http *http = http_of(filter);

	forget_exchange(http);
	message_free(&http->request);
	message_free(&http->response);
	text_free(&http->waiting);
	mask_free(&http->mask);
	websocket_free(&http->websocket);
	free(http->failure);
	free(http);
}

struct filter *http_filter(const struct secret_rules *rules, const struct forms *forms,
			   const struct target *server, bool encrypted)
{
	static const struct filter_ops ops = { from_box, from_server, free_http };
	struct http *http = alloc(struct http);

	http->filter.ops = &ops;
	http->rules = rules;
	http->server = *server;
	http->encrypted = encrypted;
	message_init(&http->request, HTTP_REQUEST);
	message_init(&http->response, HTTP_RESPONSE);
	http->request.on_body = request_body;
	http->response.on_body = response_body;
	mask_init(&http->mask, forms);
	return &http->filter;
}
