/* tests/fuzz/filters.c - the gateway's filters, between a hostile box and a hostile server.
 * An input is a byte of settings, one for the size of the pieces that streams come in, and then
 * what the box and the server say by turns. No socket is involved. */
#include <llhttp.h>
#include <openssl/ssl.h>

#include "host/gateway/name_check.h"
#include "host/gateway/secrets/http.h"
#include "tests/fuzz/fuzz.h"

#define NAME	  "a.test"
#define REAL	  "real/9fK2+mQ7xT4vB1"
#define SHOWN	  "turret0123456789abcdef0123"
#define ELSEWHERE "kept-for-another-host"

#define HOST	" HTTP/1.1\r\nHost: " NAME "\r\n"
#define OK	"HTTP/1.1 200 OK\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n\r\n"
#define UPGRADE "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"

static const struct network network;

/* What a filter has been given. */
struct talk {
	struct filter *filter;
	size_t piece_size;
	struct text from_box;
	size_t fed; /* of that; the rest is held */
	bool reset;
};

static void talk_free(struct talk *talk)
{
	filter_free(talk->filter);
	text_free(&talk->from_box);
}

/* Returns how much was taken. Each piece is a copy of the exact size, for ASan's sake. */
static size_t feed(struct talk *talk, bool from_box, const void *bytes, size_t length)
{
	struct filter *filter = talk->filter;
	size_t fed = 0;

	while (fed < length && !talk->reset && !(from_box && filter->box_held) &&
	       !(from_box ? filter->to_server : filter->to_box).direct) {
		size_t size = min(talk->piece_size, length - fed);
		scoped_free char *piece = alloc_copy((const char *)bytes + fed, size);

		talk->reset = from_box ? filter->ops->from_box(filter, piece, size)
				       : filter->ops->from_server(filter, piece, size);
		fed += size;
	}
	return fed;
}

static void end_stream(struct talk *talk, bool from_box)
{
	struct filter *filter = talk->filter;

	if (talk->reset ||
	    (from_box ? filter->box_held || filter->to_server.direct : filter->to_box.direct))
		return;
	talk->reset = (from_box ? filter->ops->from_box : filter->ops->from_server)(filter, "", 0);
}

static struct talk converse(struct filter *filter, struct input input, uint8_t piece_size,
			    bool box_ends_first)
{
	struct talk talk = { filter, .piece_size = piece_size ?: FILTER_PIECE_MAX };

	for (bool from_box = true; input.left; from_box = !from_box) {
		struct input turn = input_piece(&input);

		if (from_box)
			text_add(&talk.from_box, turn.at, turn.left);
		else
			feed(&talk, false, turn.at, turn.left);
		talk.fed += feed(&talk, true, text_string(&talk.from_box) + talk.fed,
				 talk.from_box.length - talk.fed);
	}
	end_stream(&talk, box_ends_first);
	end_stream(&talk, !box_ends_first);
	return talk;
}

static bool holds(const struct text *text, const char *part)
{
	return memmem(text_string(text), text->length, part, strlen(part));
}

/* The TLS hello */

static void add_hello(int version, const char *name)
{
	SSL_CTX *context = SSL_CTX_new(TLS_client_method());
	SSL *ssl = SSL_new(context);
	uint8_t bytes[4 * KIB] = { 0, 7 };

	SSL_set_max_proto_version(ssl, version);
	SSL_set_tlsext_host_name(ssl, name);
	SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
	SSL_connect(ssl);
	fuzz_add_seed(bytes, 2 + BIO_read(SSL_get_wbio(ssl), bytes + 2, sizeof(bytes) - 2));
	SSL_free(ssl);
	SSL_CTX_free(context);
}

static void seed_hello(void)
{
	add_hello(TLS1_3_VERSION, NAME);
	add_hello(TLS1_2_VERSION, NAME);
	add_hello(TLS1_3_VERSION, "b.test");
}

/* Nothing reaches the server before the verdict, which does not depend on how the hello is cut. */
static void run_hello(struct input *input)
{
	static const struct target targets[] = { { NAME, .port = 443 }, { .port = 443 } };
	const struct target *target = &input_choice(input, targets);
	uint8_t piece_size = input_byte(input);
	struct input hello = input_piece(input);

	if (!hello.left || hello.at[0] != SSL3_RT_HANDSHAKE)
		return;

	scoped(talk_free) struct talk whole =
		converse(name_check_filter(&network, target, NULL), hello, 0, true);
	scoped(talk_free) struct talk cut =
		converse(name_check_filter(&network, target, NULL), hello, piece_size, true);
	const struct filter_output *output = &cut.filter->to_server;

	fuzz_require(whole.filter->to_server.direct == output->direct);
	fuzz_require(output->bytes.length == (output->direct ? cut.fed : 0));
	fuzz_require(!memcmp(text_string(&output->bytes), hello.at, output->bytes.length));
}

/* HTTP, as the name check reads it */

static void seed_http(void)
{
	fuzz_add_literal("\0\0GET /" HOST "\r\nGET http://" NAME "/x" HOST "\r\n" PIECE_END OK
			 "Content-Length: 2\r\n\r\nab" OK CHUNKED "1\r\na\r\n0\r\n\r\n");
	fuzz_add_literal("\1\3PUT /" HOST CHUNKED "2\r\nab\r\n0\r\nT: x\r\n\r\n"
			 "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n");
	fuzz_add_literal("\0\1GET /" HOST UPGRADE "more" PIECE_END "HTTP/1.1 101 OK\r\n" UPGRADE);
	fuzz_add_literal("\2\0SSH-2.0-x\r\n" PIECE_END "SSH-2.0-y\r\n");
}

/* A server of our own, which reads what the filter has let through. */
struct witness {
	llhttp_t parser;
	struct text field, value;
	bool asked_elsewhere;
};

static struct witness *witness_of(llhttp_t *parser)
{
	return container_of(parser, struct witness, parser);
}

static int on_field(llhttp_t *parser, const char *bytes, size_t length)
{
	text_add(&witness_of(parser)->field, bytes, length);
	return 0;
}

static int on_value(llhttp_t *parser, const char *bytes, size_t length)
{
	text_add(&witness_of(parser)->value, bytes, length);
	return 0;
}

static int on_header_end(llhttp_t *parser)
{
	struct witness *witness = witness_of(parser);

	if (!(parser->flags & F_TRAILING) && !strcasecmp(text_string(&witness->field), "Host"))
		witness->asked_elsewhere |=
			strncasecmp(text_string(&witness->value), NAME, strlen(NAME)) != 0;
	text_free(&witness->field);
	text_free(&witness->value);
	return 0;
}

static void require_one_host(const struct text *requests)
{
	static const llhttp_settings_t settings = { .on_header_field = on_field,
						    .on_header_value = on_value,
						    .on_header_value_complete = on_header_end };
	struct witness witness = { 0 };

	llhttp_init(&witness.parser, HTTP_REQUEST, &settings);
	llhttp_execute(&witness.parser, text_string(requests), requests->length);
	text_free(&witness.field);
	text_free(&witness.value);
	fuzz_require(!witness.asked_elsewhere);
}

static void run_http(struct input *input)
{
	uint8_t settings = input_byte(input), piece_size = input_byte(input);
	const struct target target = { NAME, .port = settings & 2 ? 8080 : HTTP_PORT };
	const char *proxy_header = settings & 1 && target.port == HTTP_PORT ? "P: q\r\n" : NULL;
	struct filter *filter = name_check_filter(&network, &target, proxy_header);
	scoped(talk_free) struct talk talk = converse(filter, *input, piece_size, settings & 4);

	require_one_host(&filter->to_server.bytes);
}

/* HTTP, with secrets put in and masked */

static struct secret_rule rule_list[] = {
	{ "KEY", REAL, SHOWN, { .name = NAME }, "/v1", .methods = "GET,POST" },
	{ "OTHER", ELSEWHERE, "turretother", { .name = "b.test" }, "", .methods = "" },
};
static const struct secret_rules rules = { rule_list, ARRAY_SIZE(rule_list), NULL };
static struct forms forms;

static void prepare_secrets(void)
{
	forms = forms_make(&rules);
}

static void seed_secrets(void)
{
	fuzz_add_literal("\1\0GET /v1" HOST "Authorization: Bearer " SHOWN "\r\n"
			 "X-Api-Key: turretother\r\n\r\n" PIECE_END OK "X: " REAL "\r\n"
			 "Content-Length: 19\r\n\r\n" REAL);
	fuzz_add_literal("\1\5POST /v1/a%20b?c" HOST "Expect: 100-continue\r\n" CHUNKED
			 "2\r\nab\r\n0\r\n\r\nHEAD /" HOST "\r\n" PIECE_END
			 "HTTP/1.1 100 Continue\r\n\r\n" OK CHUNKED "13\r\n" REAL "\r\n0\r\n\r\n");
	fuzz_add_literal("\3\0GET /v1 HTTP/1.0\r\nHost: " NAME "\r\nAuthorization: Basic "
			 "eDp0dXJyZXQwMTIzNDU2Nzg5YWJjZGVmMDEyMw==\r\n\r\n" PIECE_END OK
			 "\r\n" REAL);
	fuzz_add_literal("\1\2GET /v1" HOST UPGRADE PIECE_END "HTTP/1.1 101 OK\r\n" UPGRADE
			 "\x01\x13" REAL "\x89\1p\x80\x7e\0\1x");
}

/* Neither side gets a value that is not for it, unless the box knew it already. */
static void run_secrets(struct input *input)
{
	uint8_t settings = input_byte(input), piece_size = input_byte(input);
	bool encrypted = settings & 1;
	const struct target server = { NAME, .port = encrypted ? HTTPS_PORT : HTTP_PORT };
	struct filter *filter = http_filter(&rules, &forms, &server, encrypted);
	scoped(talk_free) struct talk talk = converse(filter, *input, piece_size, settings & 2);

	require_one_host(&filter->to_server.bytes);
	if (holds(&talk.from_box, "real") || holds(&talk.from_box, "kept"))
		return;
	fuzz_require(!holds(&filter->to_box.bytes, REAL) && !holds(&filter->notice, REAL));
	fuzz_require(!holds(&filter->to_server.bytes, ELSEWHERE));
	fuzz_require(encrypted || !holds(&filter->to_server.bytes, REAL));
}

const struct fuzz_target fuzz_hello = { "hello", NULL, seed_hello, run_hello };
const struct fuzz_target fuzz_http = { "http", NULL, seed_http, run_http };
const struct fuzz_target fuzz_secrets = { "secrets", prepare_secrets, seed_secrets, run_secrets };
