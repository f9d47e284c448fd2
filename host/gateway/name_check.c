#include "host/gateway/name_check.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "host/gateway/hello.h"
#include "host/gateway/requests.h"

#define TLS_HANDSHAKE	   0x16
#define TLS_MAJOR	   3
#define OPENING_MAX_BYTES  (128 * KIB)
#define HTTP_TOKEN_SYMBOLS "!#$%&'*+-.^_`|~"

enum protocol { PROTOCOL_UNKNOWN, PROTOCOL_TLS, PROTOCOL_HTTP, PROTOCOL_OTHER };

struct name_check {
	struct filter filter;
	const struct network *network;
	const struct target *target;
	const char *proxy_header;

	enum protocol protocol;
	struct text opening; /* all that the box has sent, until that is judged */
	size_t scanned, released;
	enum { BEFORE_METHOD, IN_METHOD, AFTER_METHOD } place;
	struct hello *hello;
	struct requests *requests;
};

static bool on_web_port(const struct name_check *check)
{
	return check->target->port == 80 || check->target->port == 443;
}

static int refuse(struct name_check *check, const char *why)
{
	text_printf(&check->filter.notice, "refused a connection to %s: %s",
		    target_format(check->target).text, why);
	return -EACCES;
}

/* An address has no name to match, and may be asked for any that is not denied. */
static bool name_fits(void *context, const char *claim)
{
	const struct name_check *check = context;
	struct target claimed;

	if (!target_parse(claim, &claimed))
		return false;
	claimed.port = check->target->port;
	if (check->target->name[0])
		return target_same_host(&claimed, check->target);
	return network_judge(check->network, &claimed) != VERDICT_DENIED;
}

static enum protocol classify_line(const struct text *opening, size_t length)
{
	static const char http2[] = "PRI * HTTP/2.0";

	if (length >= strlen(http2) && !memcmp(opening->bytes, http2, strlen(http2)))
		return PROTOCOL_OTHER;
	for (size_t i = 1; i < length; i++) {
		if (isspace((unsigned char)opening->bytes[i - 1]) &&
		    !strncasecmp(opening->bytes + i, "HTTP/", strlen("HTTP/")))
			return PROTOCOL_HTTP;
	}
	return PROTOCOL_OTHER;
}

/* Takes for HTTP whatever a lenient server might; the strict parser then refuses the odd ones. */
static enum protocol classify(struct name_check *check)
{
	const struct text *opening = &check->opening;

	if (opening->bytes[0] == TLS_HANDSHAKE) {
		if (opening->length == 1)
			return PROTOCOL_UNKNOWN;
		return opening->bytes[1] == TLS_MAJOR ? PROTOCOL_TLS : PROTOCOL_OTHER;
	}
	for (; check->scanned < opening->length; check->scanned++) {
		int byte = (unsigned char)opening->bytes[check->scanned];

		if (byte == '\n' && check->place != BEFORE_METHOD)
			return classify_line(opening, check->scanned);
		if (check->place == AFTER_METHOD)
			continue;
		if (isspace(byte))
			check->place = check->place == IN_METHOD ? AFTER_METHOD : BEFORE_METHOD;
		else if (isalnum(byte) || (byte && strchr(HTTP_TOKEN_SYMBOLS, byte)))
			check->place = IN_METHOD;
		else
			return PROTOCOL_OTHER;
	}
	if (opening->length <= OPENING_MAX_BYTES)
		return PROTOCOL_UNKNOWN;
	/* Some servers take a request line this long, but none with a NUL in it. */
	return strlen(opening->bytes) < opening->length ? PROTOCOL_OTHER : PROTOCOL_HTTP;
}

static void release(struct name_check *check, size_t end)
{
	text_add(&check->filter.to_server.bytes, check->opening.bytes + check->released,
		 end - check->released);
	check->released = end;
}

static int let_through(struct name_check *check)
{
	release(check, check->opening.length);
	text_free(&check->opening);
	check->filter.to_server.direct = check->filter.to_box.direct = true;
	return 0;
}

static int refuse_hello(struct name_check *check, const char *why)
{
	static const char access_denied[] = { 0x15, TLS_MAJOR, 3, 0, 2, 2, 49 };

	text_add(&check->filter.to_box.bytes, access_denied, sizeof(access_denied));
	return refuse(check, why);
}

static int read_hello(struct name_check *check, const char *bytes, size_t length)
{
	const char *name;
	int error = hello_feed(check->hello, bytes, length, &name);

	if (error == -EAGAIN && check->opening.length <= OPENING_MAX_BYTES)
		return 0;
	if (error)
		return refuse_hello(check, "its TLS hello is malformed");
	if (!name && check->target->name[0])
		return refuse_hello(check, "its TLS hello names no server");
	if (name && !name_fits(check, name)) {
		scoped_free char *why = string_format("its TLS hello is for %s", name);

		return refuse_hello(check, why);
	}
	hello_free(take(check->hello));
	return let_through(check);
}

static int begin_protocol(struct name_check *check)
{
	struct text *opening = &check->opening;

	if (check->protocol == PROTOCOL_HTTP) {
		scoped_text struct text first = *opening;

		*opening = (struct text){ 0 };
		check->requests = requests_new(&(struct requests_setup){
			.filter = &check->filter,
			.target = check->target,
			.proxy_header = check->proxy_header,
			.fits = name_fits,
			.context = check,
			.released = check->released,
		});
		return requests_from_box(check->requests, first.bytes, first.length);
	}
	if (check->proxy_header)
		return refuse(check, "port 80 goes to http_proxy, which takes only HTTP");
	if (check->protocol == PROTOCOL_TLS) {
		check->hello = hello_new();
		return read_hello(check, opening->bytes, opening->length);
	}
	if (on_web_port(check) && strncmp(opening->bytes, "SSH-", strlen("SSH-")) != 0)
		return refuse(check, "this port carries only TLS, HTTP/1 and SSH");
	return let_through(check);
}

static int from_box(struct filter *filter, const char *bytes, size_t length)
{
	struct name_check *check = container_of(filter, struct name_check, filter);

	if (!length) {
		if (check->opening.length == 1 && !on_web_port(check))
			release(check, 1);
		filter->to_server.ended = true;
		return 0;
	}
	if (check->requests)
		return requests_from_box(check->requests, bytes, length);
	text_add(&check->opening, bytes, length);
	if (check->hello)
		return read_hello(check, bytes, length);
	check->protocol = classify(check);
	if (check->protocol != PROTOCOL_UNKNOWN)
		return begin_protocol(check);
	/* Some protocols send a word and wait. To a web server, part of a line is no request. */
	if (!on_web_port(check))
		release(check, check->scanned);
	return 0;
}

static int from_server(struct filter *filter, const char *bytes, size_t length)
{
	struct name_check *check = container_of(filter, struct name_check, filter);

	text_add(&filter->to_box.bytes, bytes, length);
	filter->to_box.ended = !length;
	return check->requests ? requests_from_server(check->requests, bytes, length) : 0;
}

static void free_check(struct filter *filter)
{
	struct name_check *check = container_of(filter, struct name_check, filter);

	hello_free(check->hello);
	requests_free(check->requests);
	text_free(&check->opening);
	free(check);
}

struct filter *name_check_filter(const struct network *network, const struct target *target,
				 const char *proxy_header)
{
	static const struct filter_ops ops = { from_box, from_server, free_check };
	struct name_check *check = alloc(struct name_check);

	check->filter.ops = &ops;
	check->network = network;
	check->target = target;
	check->proxy_header = proxy_header;
	return &check->filter;
}
