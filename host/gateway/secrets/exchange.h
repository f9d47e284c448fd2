/* host/gateway/secrets/exchange.h - what the two directions of the HTTP filter share.
 *
 * Each message is parsed and written anew, so a peer sees only framing that was made here. There
 * is one exchange at a time: a pipelined request waits until the response before it has ended. */
#pragma once

#include "host/gateway/secrets/http.h"
#include "host/gateway/secrets/message.h"
#include "host/gateway/secrets/websocket.h"

/* How a response's body goes to the box. Masking may change its length. */
enum delivery {
	DELIVER_NOTHING_YET,
	DELIVER_WHOLE, /* it is short: kept until its new length is known */
	DELIVER_CHUNKED,
	DELIVER_UNTIL_CLOSE, /* to an HTTP/1.0 client */
};

struct exchange {
	bool asked, request_done; /* the request's head, and all of it, has gone to the server */
	bool head_only, old_client, wants_websocket;
	bool last; /* the connection ends after it */
	bool server_spoke;
	enum delivery delivery;
	struct text head, body; /* of the response, not yet sent */
};

struct http {
	struct filter filter;
	const struct secret_rules *rules;
	struct target server;
	bool encrypted;

	struct message_reader request, response;
	struct exchange exchange;
	struct text waiting; /* from the box, after the current request */
	bool box_ended;
	char *failure;

	struct mask mask;
	bool upgraded;
	struct websocket websocket;
};

/* Tells the user, and answers the box with `status`, such as "400 Bad Request", and the same text.
 * Returns a negative errno if it is too late for an answer. */
int http_refuse(struct http *http, const char *status, const char *format, ...) printf_like(3, 4);
/* Call when the box has its whole response. Goes on with what it has sent meanwhile. */
int http_end_exchange(struct http *http);

/* Each takes a piece, which may be empty. */
int requests_read(struct http *http, const char *bytes, size_t length);
int responses_read(struct http *http, const char *bytes, size_t length);
int responses_end(struct http *http);
void request_body(struct message_reader *reader, const char *bytes, size_t length);
void response_body(struct message_reader *reader, const char *bytes, size_t length);
