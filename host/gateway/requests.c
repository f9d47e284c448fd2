#include "host/gateway/requests.h"

#include <errno.h>
#include <llhttp.h>
#include <string.h>

#include "base/alloc.h"
#include "host/network/address.h"

#define HEAD_MAX_BYTES (128 * KIB)
/* Beyond these, responses pass unread, and the connection can no longer be upgraded. */
#define UNANSWERED_MAX 64
#define FOLLOWED_BYTES MIB

struct requests {
	struct requests_setup setup;

	llhttp_t parser;
	bool in_body, head_complete;
	struct text head, url, field, host;
	unsigned host_count;

	llhttp_t responses;
	size_t response_bytes;
	unsigned unanswered;
	uint64_t head_requests; /* bit N: the Nth unanswered request is a HEAD */
	bool upgraded;
	struct text held; /* what followed a request to upgrade */
};

static int keep(struct text *text, const llhttp_t *parser, const char *bytes, size_t length)
{
	const struct requests *requests = parser->data;

	if (!requests->in_body)
		text_add(text, bytes, length);
	return 0;
}

static int on_url(llhttp_t *parser, const char *bytes, size_t length)
{
	return keep(&((struct requests *)parser->data)->url, parser, bytes, length);
}

static int on_field(llhttp_t *parser, const char *bytes, size_t length)
{
	return keep(&((struct requests *)parser->data)->field, parser, bytes, length);
}

static bool in_host(const struct requests *requests)
{
	return !strcasecmp(text_string(&requests->field), "Host");
}

static int on_value(llhttp_t *parser, const char *bytes, size_t length)
{
	struct requests *requests = parser->data;

	return in_host(requests) ? keep(&requests->host, parser, bytes, length) : 0;
}

static int on_value_complete(llhttp_t *parser)
{
	struct requests *requests = parser->data;

	requests->host_count += in_host(requests);
	text_free(&requests->field);
	return 0;
}

static int on_head_complete(llhttp_t *parser)
{
	((struct requests *)parser->data)->head_complete = true;
	return HPE_PAUSED;
}

static int on_request_complete(llhttp_t *parser)
{
	return HPE_PAUSED;
}

static bool is_interim(const llhttp_t *parser)
{
	return parser->status_code / 100 == 1;
}

/* 1 tells llhttp that no body follows. */
static int on_response_head(llhttp_t *parser)
{
	struct requests *requests = parser->data;

	if (!requests->unanswered)
		return -1;
	requests->upgraded = parser->status_code == 101 && requests->unanswered == 1 &&
			     requests->setup.filter->box_held;
	return is_interim(parser) || parser->status_code == 204 || parser->status_code == 304 ||
	       requests->head_requests & 1;
}

static int on_response_complete(llhttp_t *parser)
{
	struct requests *requests = parser->data;

	if (parser->status_code == 101)
		return HPE_PAUSED;
	if (!is_interim(parser)) {
		requests->unanswered--;
		requests->head_requests >>= 1;
		requests->response_bytes = 0;
	}
	return 0;
}

struct requests *requests_new(const struct requests_setup *setup)
{
	static const llhttp_settings_t for_requests = {
		.on_url = on_url,
		.on_header_field = on_field,
		.on_header_value = on_value,
		.on_header_value_complete = on_value_complete,
		.on_headers_complete = on_head_complete,
		.on_message_complete = on_request_complete,
	};
	static const llhttp_settings_t for_responses = {
		.on_headers_complete = on_response_head,
		.on_message_complete = on_response_complete,
	};
	struct requests *requests = alloc(struct requests);

	requests->setup = *setup;
	llhttp_init(&requests->parser, HTTP_REQUEST, &for_requests);
	llhttp_init(&requests->responses, HTTP_RESPONSE, &for_responses);
	requests->parser.data = requests->responses.data = requests;
	return requests;
}

static int refuse(struct requests *requests, const char *status, const char *why)
{
	struct filter *filter = requests->setup.filter;

	text_printf(&filter->notice, "refused a request to %s: %s",
		    target_format(requests->setup.target).text, why);
	/* In the middle of another response, an answer would become a part of it. */
	if (!requests->unanswered && !filter->to_box.direct)
		text_printf(&filter->to_box.bytes,
			    "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
			    "Connection: close\r\n\r\nturret: %s\n",
			    status, strlen("turret: \n") + filter->notice.length,
			    filter->notice.bytes);
	return -EACCES;
}

static int refuse_malformed(struct requests *requests, const char *detail)
{
	scoped_free char *why = string_format("it is malformed (%s)", detail);

	return refuse(requests, "400 Bad Request", why);
}

static int check_host(struct requests *requests, const char *host, size_t length)
{
	while (length && strchr(" \t", host[length - 1]))
		length--;

	scoped_free char *claim =
		string_format("%.*s", (int)min(length, 2 * LINK_NAME_BYTES + 0UL), host);

	if (requests->setup.fits(requests->setup.context, claim))
		return 0;

	scoped_free char *why = string_format("it is for the host '%.80s'", claim);

	return refuse(requests, "403 Forbidden", why);
}

/* Servers differ on these, and so could see a Host where llhttp sees none. */
static bool has_odd_lines(const struct text *head)
{
	bool in_name = false;

	for (size_t i = strspn(head->bytes, "\r\n"); i < head->length; i++) {
		char byte = head->bytes[i];

		if ((byte == '\r' && head->bytes[i + 1] != '\n') ||
		    (in_name && strchr(" \t", byte)))
			return true;
		in_name = byte == '\n' || (in_name && byte != ':');
	}
	return false;
}

static int check_head(struct requests *requests)
{
	const char *url = text_string(&requests->url), *authority = strstr(url, "://");
	int error = 0;

	if (has_odd_lines(&requests->head))
		return refuse_malformed(requests, "a folded or odd header line");
	if (requests->host_count > 1)
		return refuse_malformed(requests, "two Host headers");
	if (requests->parser.method == HTTP_CONNECT)
		return refuse(requests, "403 Forbidden", "CONNECT would lead to another host");
	if (requests->host_count)
		error = check_host(requests, text_string(&requests->host), requests->host.length);
	if (error || url[0] == '/')
		return error;
	if (requests->setup.proxy_header || (!authority && strcmp(url, "*") != 0))
		return refuse_malformed(requests, "no path");
	if (!authority)
		return 0;
	authority += strlen("://");
	return check_host(requests, authority, strcspn(authority, "/?"));
}

static void forward_head(struct requests *requests)
{
	struct requests_setup *setup = &requests->setup;
	struct text *out = &setup->filter->to_server.bytes;
	const char *next = requests->head.bytes + setup->released;

	if (setup->proxy_header) {
		const char *path = strchr(next, '/'), *headers = strchr(path, '\n') + 1;
		struct target origin = *setup->target;

		origin.port = 0;
		text_printf(out, "%.*shttp://%s%.*s%s", (int)(path - next), next,
			    target_format(&origin).text, (int)(headers - path), path,
			    setup->proxy_header);
		next = headers;
	}
	text_add(out, next, requests->head.bytes + requests->head.length - next);
	setup->released = 0;
}

static void forget_head(struct requests *requests)
{
	text_free(&requests->head);
	text_free(&requests->url);
	text_free(&requests->field);
	text_free(&requests->host);
	requests->host_count = 0;
	requests->head_complete = false;
}

static int finish_head(struct requests *requests)
{
	int error = check_head(requests);

	if (error)
		return error;
	forward_head(requests);
	forget_head(requests);
	requests->in_body = true;
	if (requests->unanswered == UNANSWERED_MAX)
		requests->setup.filter->to_box.direct = true;
	else if (requests->parser.method == HTTP_HEAD)
		requests->head_requests |= 1ULL << requests->unanswered++;
	else
		requests->unanswered++;
	return 0;
}

int requests_from_box(struct requests *requests, const char *bytes, size_t length)
{
	struct filter *filter = requests->setup.filter;
	llhttp_t *parser = &requests->parser;

	for (;;) {
		llhttp_errno_t state = llhttp_execute(parser, bytes, length);

		if (state && state != HPE_PAUSED && state != HPE_PAUSED_UPGRADE)
			return refuse_malformed(requests, llhttp_get_error_reason(parser));

		size_t used = state ? (size_t)(llhttp_get_error_pos(parser) - bytes) : length;

		text_add(requests->in_body ? &filter->to_server.bytes : &requests->head, bytes,
			 used);
		if (requests->head.length > HEAD_MAX_BYTES)
			return refuse_malformed(requests, "a head of more than 128 KiB");
		if (!state)
			return 0;
		bytes += used;
		length -= used;
		llhttp_resume(parser);
		llhttp_resume_after_upgrade(parser);
		if (state == HPE_PAUSED_UPGRADE && requests->unanswered && !filter->to_box.direct) {
			filter->box_held = true;
			text_add(&requests->held, bytes, length);
			return 0;
		}
		if (!requests->head_complete)
			requests->in_body = false;
		else if (finish_head(requests))
			return -EACCES;
	}
}

int requests_from_server(struct requests *requests, const char *bytes, size_t length)
{
	struct filter *filter = requests->setup.filter;

	requests->response_bytes += length;
	if (!length || llhttp_execute(&requests->responses, bytes, length) ||
	    requests->response_bytes > FOLLOWED_BYTES)
		filter->to_box.direct = true;
	if (!filter->box_held || (requests->unanswered && !filter->to_box.direct))
		return 0;

	scoped_text struct text held = requests->held;

	requests->held = (struct text){ 0 };
	filter->box_held = false;
	if (!requests->upgraded)
		return requests_from_box(requests, text_string(&held), held.length);
	text_add(&filter->to_server.bytes, text_string(&held), held.length);
	filter->to_server.direct = true;
	return 0;
}

void requests_free(struct requests *requests)
{
	if (!requests)
		return;
	forget_head(requests);
	text_free(&requests->held);
	free(requests);
}
