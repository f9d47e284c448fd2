/* Each conversation is fed whole, and again in pieces of every size down to one byte. */
#include "host/gateway/name_check.h"

#include <openssl/ssl.h>

#include "tests/harness/test.h"

#define GOOD	"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"
#define EVIL	"GET / HTTP/1.1\r\nHost: b.test\r\n\r\n"
#define UPGRADE "GET / HTTP/1.1\r\nHost: a.test\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n"
#define AGREED	"HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n"

static const size_t piece_sizes[] = { FILTER_PIECE_MAX, 7, 2, 1 };
static struct network network;
static struct target target;
static struct filter *filter;

static void start(const char *to, const char *proxy_header)
{
	if (filter)
		filter_free(filter);
	ck_assert(target_parse(to, &target));
	filter = name_check_filter(&network, &target, proxy_header);
}

static bool feed(const char *bytes, size_t length, size_t piece_size)
{
	for (size_t at = 0; at < length; at += piece_size) {
		size_t size = min(piece_size, length - at);

		ck_assert(!filter->box_held);
		if (filter->to_server.direct)
			text_add(&filter->to_server.bytes, bytes + at, size);
		else if (filter->ops->from_box(filter, bytes + at, size))
			return false;
	}
	return true;
}

static bool box_says(const char *text)
{
	return feed(text, strlen(text), FILTER_PIECE_MAX);
}

static bool server_says(const char *text)
{
	return !filter->ops->from_server(filter, text, strlen(text));
}

static const char *server_got(void)
{
	return text_string(&filter->to_server.bytes);
}

static void expect_passes(const char *to, const char *bytes, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(piece_sizes); i++) {
		start(to, NULL);
		ck_assert_msg(feed(bytes, length, piece_sizes[i]), "%s: %s", bytes,
			      text_string(&filter->notice));
		ck_assert_uint_eq(filter->to_server.bytes.length, length);
		ck_assert_mem_eq(server_got(), bytes, length);
	}
}

/* The server gets `allowed`, and nothing of what follows. */
static void expect_stops(const char *allowed, const char *rest, size_t length, const char *why)
{
	for (size_t i = 0; i < ARRAY_SIZE(piece_sizes); i++) {
		start("a.test:80", NULL);
		ck_assert(feed(allowed, strlen(allowed), piece_sizes[i]));
		ck_assert_msg(!feed(rest, length, piece_sizes[i]), "passed: %s", rest);
		ck_assert_str_eq(server_got(), allowed);
		ck_assert_contains(text_string(&filter->notice), why);
	}
}

#define PASSES(to, text)	  expect_passes(to, text, sizeof(text) - 1)
#define STOPS(allowed, rest, why) expect_stops(allowed, rest, sizeof(rest) - 1, why)

TEST(requests_pass_unchanged)
{
	PASSES("a.test:80", GOOD GOOD "\r\n" GOOD);
	PASSES("a.test:8080", GOOD GOOD);
	PASSES("a.test:80", "GET /?u=http://b.test HTTP/1.1\r\nhOsT:  A.TEST.:80 \r\nX:\r\n\r\n");
	PASSES("a.test:80", "GET http://a.test/x HTTP/1.1\r\nHost: a.test\r\n\r\n");
	PASSES("a.test:80", "OPTIONS * HTTP/1.1\r\nHost: a.test\r\n\r\nGET / HTTP/1.0\r\n\r\n");
	PASSES("a.test:80", "PUT / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 32\r\n\r\n" EVIL GOOD);
	PASSES("a.test:80", "PUT / HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n"
			    "20\r\n" EVIL "\r\n0\r\nTrailer: x\r\n\r\n" GOOD);
}

TEST(every_request_is_checked)
{
	STOPS("", EVIL, "for the host 'b.test'");
	ck_assert_contains(text_string(&filter->to_box.bytes), "HTTP/1.1 403 ");
	STOPS(GOOD GOOD, EVIL, "b.test");
	ck_assert_uint_eq(filter->to_box.bytes.length, 0);
	STOPS("PUT / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 2\r\n\r\nab", EVIL, "b.test");
	STOPS("", "\r\n\r\n" EVIL, "b.test");
	STOPS("", "GET / HTTP/1.1\r\nX:\r\nHost: b.test\r\n\r\n", "b.test");
	STOPS("", "GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n", "b.test");
	STOPS("", "GET http://a.test@b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n", "b.test");
	STOPS("", "GET / HTTP/1.1\r\nHost: a.test.b.test\r\n\r\n", "b.test");
	STOPS("", "GET / HTTP/1.1\r\nHost:\r\n\r\n", "for the host ''");
	STOPS("", "CONNECT b.test:22 HTTP/1.1\r\nHost: a.test\r\n\r\n", "CONNECT");
}

TEST(ambiguous_requests_are_refused)
{
	STOPS("", "GET / HTTP/1.1\r\nHost: a.test\r\nHost: b.test\r\n\r\n", "malformed");
	STOPS("", "GET / HTTP/1.1\r\nHost : b.test\r\n\r\n", "malformed");
	STOPS("", "GET / HTTP/1.1\r\nX: y\r\n Host: b.test\r\n\r\n", "malformed");
	STOPS("", "GET / HTTP/1.1\r\nX: y\rHost: b.test\r\n\r\n", "malformed");
	STOPS("", "get / http/1.1\r\nHost: b.test\r\n\r\n", "malformed");
	STOPS("", "SSH-2.0 / HTTP/1.1\r\nHost: b.test\r\n\r\n", "malformed");
	STOPS("", "PUT / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "malformed");
	STOPS("", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "only TLS, HTTP/1 and SSH");
	STOPS("", "\x01\x02", "only TLS, HTTP/1 and SSH");

	start("a.test:80", NULL);
	ck_assert(!box_says(test_format("GET / HTTP/1.1\r\nX: %0200000d", 0)));
}

TEST(http_is_checked_on_any_port)
{
	start("a.test:8080", NULL);
	ck_assert(!feed(EVIL, strlen(EVIL), 1));
	ck_assert_ptr_null(strchr(server_got(), '\n'));
}

TEST(other_protocols_wait_for_nothing)
{
	PASSES("a.test:22", "SSH-2.0-x\r\n\0\0\1");
	PASSES("a.test:443", "SSH-2.0-x y\r\n\0\0\1");
	PASSES("a.test:5432", "\0\0\0\x08");
	PASSES("a.test:7", "ping");
	PASSES("a.test:6379", "GET key\r\n");
	PASSES("a.test:50051", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");

	start("a.test:443", NULL);
	ck_assert(server_says("SSH-2.0-y\r\n"));
	ck_assert_str_eq(filter->to_box.bytes.bytes, "SSH-2.0-y\r\n");
}

TEST(only_the_server_can_end_the_checks)
{
	start("a.test:80", NULL);
	ck_assert(box_says(UPGRADE "\x81"));
	ck_assert_str_eq(server_got(), UPGRADE);
	ck_assert(server_says(AGREED) && box_says("\x82"));
	ck_assert_str_eq(server_got(), UPGRADE "\x81\x82");

	start("a.test:80", NULL);
	ck_assert(box_says(UPGRADE EVIL));
	ck_assert(!server_says("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"));
	ck_assert_str_eq(server_got(), UPGRADE);

	/* The agreement is the body of an earlier response. */
	start("a.test:80", NULL);
	ck_assert(box_says(GOOD UPGRADE EVIL));
	ck_assert(server_says(test_format("HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", strlen(AGREED))));
	ck_assert(server_says(AGREED) && filter->box_held);

	start("a.test:80", NULL);
	ck_assert(box_says("HEAD / HTTP/1.1\r\nHost: a.test\r\n\r\n" UPGRADE));
	ck_assert(server_says("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n" AGREED));
	ck_assert(filter->to_server.direct);
}

TEST(a_proxy_gets_whole_urls)
{
	start("a.test:80", "Proxy-Authorization: x\r\n");
	ck_assert(box_says(GOOD));
	ck_assert_str_eq(server_got(), "GET http://a.test/ HTTP/1.1\r\nProxy-Authorization: x\r\n"
				       "Host: a.test\r\n\r\n");
	ck_assert(!box_says("GET http://a.test:22/ HTTP/1.1\r\nHost: a.test\r\n\r\n"));
	start("a.test:80", "");
	ck_assert(!box_says("SSH-2.0-x\r\n"));
}

/* A real ClientHello, cut into records of `record_size`. */
static char *make_hello(const char *name, size_t record_size, size_t *length)
{
	SSL_CTX *context = SSL_CTX_new(TLS_client_method());
	SSL *ssl = SSL_new(context);
	char whole[4 * KIB], *records = test_alloc(6 * sizeof(whole)), *end = records;

	SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
	if (name)
		SSL_set_tlsext_host_name(ssl, name);
	SSL_connect(ssl);

	size_t size = BIO_read(SSL_get_wbio(ssl), whole, sizeof(whole));

	for (size_t at = 5; at < size; at += record_size) {
		size_t part = min(record_size, size - at);

		end = mempcpy(end, (uint8_t[]){ 0x16, 3, 1, part >> 8, part }, 5);
		end = mempcpy(end, whole + at, part);
	}
	SSL_free(ssl);
	SSL_CTX_free(context);
	*length = end - records;
	return records;
}

TEST(the_server_name_must_match_however_it_is_cut)
{
	static const size_t record_sizes[] = { 4 * KIB, 50, 6 };
	size_t length;

	for (size_t i = 0; i < ARRAY_SIZE(record_sizes); i++) {
		char *hello = make_hello("A.test", record_sizes[i], &length);

		expect_passes("a.test:443", hello, length);
		expect_passes("a.test:993", hello, length);
		hello = make_hello("b.test", record_sizes[i], &length);
		expect_stops("", hello, length, "its TLS hello is for b.test");
		hello = make_hello(NULL, record_sizes[i], &length);
		expect_stops("", hello, length, "names no server");
		expect_passes("192.0.2.1:443", hello, length);
	}
	STOPS("", "\x16\3\1\0\x08\1\0\0\4xxxx", "malformed");
}

TEST(an_address_takes_any_name_that_is_not_denied)
{
	struct rule rule;
	size_t length;
	char *hello = make_hello("b.test", 4 * KIB, &length);

	expect_passes("192.0.2.1:443", hello, length);
	PASSES("192.0.2.1:80", EVIL "GET / HTTP/1.1\r\nHost: 192.0.2.1\r\n\r\n");
	ck_assert(rule_parse("b.test", &rule));
	rule.deny = true;
	network_add_rule(&network, &rule);
	start("192.0.2.1:443", NULL);
	ck_assert(!feed(hello, length, length));
	start("192.0.2.1:80", NULL);
	ck_assert(!box_says(EVIL));
}
