/* tests/unit/secret_filter.c - masking, scope and the HTTP filter, without TLS or sockets.
 * Every conversation is held whole, byte by byte, and in seeded pieces. */
#include <openssl/x509_vfy.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "host/gateway/secrets/authority.h"
#include "host/gateway/secrets/http.h"
#include "host/gateway/secrets/path.h"
#include "host/gateway/secrets/websocket.h"
#include "tests/harness/test.h"

#define REAL  "real/9fK2+mQ7xT4vB1"
#define SHOWN "turret0123456789abcdef0123"
#define SEEDS 30

#define HOST	  "Host: api.test\r\n"
#define IDENTITY  "Accept-Encoding: identity\r\n"
#define CHUNKED	  "Transfer-Encoding: chunked\r\n"
#define UPGRADE	  "Connection: Upgrade\r\nUpgrade: websocket\r\n"
#define GET	  "GET /v1 HTTP/1.1\r\n" HOST
#define POST	  "POST /v1 HTTP/1.1\r\n" HOST
#define OK	  "HTTP/1.1 200 OK\r\n"
#define EMPTY	  OK "Content-Length: 0\r\n\r\n"
#define SWITCHING "HTTP/1.1 101 Switching\r\n"

static struct secret_rule rule_list[] = {
	{ "KEY", REAL, SHOWN, { .name = "api.test" }, "/v1", "GET,POST", { 0 } },
	{ "KEY", REAL, SHOWN, { .name = "api.test" }, "/any/", "", { 0 } },
	{ "OTHER", "other-real-value", "turretother", { .name = "other.test" }, "", "", { 0 } },
};
static const struct secret_rules rules = { rule_list, ARRAY_SIZE(rule_list), NULL };
static const struct target server = { .name = "api.test", .port = 443 };

static const struct forms *all_forms(void)
{
	static struct forms forms;

	if (!forms.count)
		forms = forms_make(&rules);
	return &forms;
}

static size_t piece_length(unsigned seed, size_t left)
{
	return seed ? min(seed == 1 ? 1 : 1 + (size_t)random() % (3UL * seed), left) : left;
}

static char *kept(struct text *text)
{
	char *copy = test_format("%s", text_string(text));

	text_free(text);
	return copy;
}

static char *base64(const char *string)
{
	struct text out = { 0 };

	base64_encode(&out, string, strlen(string));
	return kept(&out);
}

static char *masked(const char *input, unsigned seed)
{
	struct text out = { 0 };
	struct mask mask;

	srandom(seed);
	mask_init(&mask, all_forms());
	for (size_t length; *input; input += length) {
		length = piece_length(seed, strlen(input));
		mask_feed(&mask, input, length, &out);
	}
	mask_flush(&mask, &out);
	mask_free(&mask);
	return kept(&out);
}

TEST(every_spelling_is_masked_however_it_is_cut)
{
	const char *input = "rereal" REAL REAL " real%2F9fK2%2BmQ7xT4vB1 real/9fK2%2BmQ7xT4vB1 "
			    "real\\/9fK2+mQ7xT4vB1 other-real-value real/9fK2";

	for (unsigned seed = 0; seed < SEEDS; seed++)
		ck_assert_str_eq(masked(input, seed), "rereal" SHOWN SHOWN " " SHOWN " " SHOWN
						      " " SHOWN " turretother real/9fK2");
}

TEST(base64_is_masked_at_every_offset)
{
	for (int offset = 0; offset < 6; offset++) {
		char *output = masked(base64(test_format("%*s" REAL "tail", offset, "")), 1);
		char *shown = base64(test_format("%*s" SHOWN, offset % 3, ""));

		ck_assert_contains(output, test_format("%.24s", shown + 4));
	}
}

static size_t held_of(const char *input)
{
	scoped_text struct text out = { 0 };
	struct mask mask;

	mask_init(&mask, all_forms());
	mask_feed(&mask, input, strlen(input), &out);
	mask_free(&mask);
	return strlen(input) - out.length;
}

TEST(what_is_held_back_does_not_confirm_a_guess)
{
	ck_assert_int_eq(held_of("x real/9f"), 7);
	ck_assert_int_eq(held_of("x reXXXXX"), 7);
	ck_assert_int_eq(held_of("data: real/9f\n\n"), 0);
	ck_assert_int_eq(held_of("x real/9f 12"), 0);
	ck_assert_int_eq(held_of("x 1234"), 0);
}

TEST(only_plain_paths_under_the_prefix_fit)
{
	static const char *const inside[] = {
		"/v1",	       "/v1/",	     "/v1?a=/../b",   "/v1/@a%2fb",
		"/v1/.hidden", "/v1/a...b/", "/v1/caf%C3%A9", "/v1/a%20b",
	};
	static const char *const outside[] = {
		"/",
		"/v10",
		"/v1.x",
		"/V1",
		"/%761",
		"/v1%2fa",
		"//v1",
		"/v1//a",
		"/v1/..",
		"/v1/../a",
		"/v1/./a",
		"/v1/%2e%2E/a",
		"/v1/.%2e",
		"/v1/..%2fa",
		"/v1/a%2f..%2f..",
		"/v1/%252e%252e/a",
		"/v1/..;/a",
		"/v1;a",
		"/v1/a%3bb",
		"/v1/a\\..\\..",
		"/v1/%5c",
		"/v1/%u002e",
		"/v1/%2",
		"/v1/a%00",
		"/v1/.%09./a",
		"/v1/%20../a",
		"/v1/.%20./",
		"/v1/a#b",
		"/v1/%c0%ae%c0%ae",
		"/v1/%e0%80%ae",
		"/v1/%ef%bc%8e",
		"/v1/%e2%80%a5",
	};

	for (size_t i = 0; i < ARRAY_SIZE(inside); i++)
		ck_assert_msg(path_has_prefix(inside[i], "/v1") && path_is_plain(inside[i]), "%s",
			      inside[i]);
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		ck_assert_msg(!path_has_prefix(outside[i], "/v1") || !path_is_plain(outside[i]),
			      "%s", outside[i]);
}

struct outcome {
	char *to_server, *to_box, *notice;
	bool closed, reset;
};

/* Joins each run of chunks, whose sizes do depend on the pieces, and puts it in brackets. */
static char *without_chunks(char *at)
{
	struct text out = { 0 };

	for (char *head; (head = strstr(at, CHUNKED)) && (head = strstr(head, "\r\n\r\n"));) {
		text_printf(&out, "%.*s[", (int)(head + 4 - at), at);
		at = head + 4;
		for (size_t length; *at && (length = strtoul(at, &at, 16)); at += length + 4)
			text_add(&out, at + 2, length);
		text_add_string(&out, *at ? "]" : "");
	}
	text_add_string(&out, at);
	return kept(&out);
}

/* The turns are the box's and the server's by turns. An empty one passes, and "$" is the end. The
 * box's bytes wait while it is held. */
static struct outcome converse_once(const char *const *turns, unsigned seed)
{
	struct filter *filter = http_filter(&rules, all_forms(), &server, true);
	const char *box = "";
	int error = 0;

	srandom(seed);
	for (size_t i = 0; turns[i] && !error; i++) {
		__auto_type feed = i % 2 ? filter->ops->from_server : filter->ops->from_box;
		const char *from_server = "";

		if (!strcmp(turns[i], "$"))
			error = feed(filter, "", 0);
		else if (i % 2)
			from_server = turns[i];
		else
			box = test_format("%s%s", box, turns[i]);
		for (size_t length; *from_server && !error; from_server += length) {
			length = piece_length(seed, strlen(from_server));
			error = feed(filter, from_server, length);
		}
		for (size_t length; *box && !filter->box_held && !error; box += length) {
			length = piece_length(seed, strlen(box));
			error = filter->ops->from_box(filter, box, length);
		}
	}

	struct outcome outcome = { without_chunks(kept(&filter->to_server.bytes)),
				   without_chunks(kept(&filter->to_box.bytes)),
				   kept(&filter->notice), filter->to_box.ended, error };

	filter_free(filter);
	return outcome;
}

static struct outcome converse_all_ways(const char *const *turns)
{
	struct outcome whole = converse_once(turns, 0);

	for (unsigned seed = 1; seed < SEEDS; seed++) {
		struct outcome cut = converse_once(turns, seed);

		ck_assert_msg(!strcmp(cut.to_server, whole.to_server) &&
				      !strcmp(cut.to_box, whole.to_box),
			      "seed %u: %.900s instead of %.900s", seed, cut.to_box, whole.to_box);
		ck_assert(cut.closed == whole.closed && cut.reset == whole.reset);
	}
	ck_assert_ptr_null(strstr(whole.to_box, REAL));
	return whole;
}

#define converse(...) converse_all_ways((const char *const[]){ __VA_ARGS__, NULL })

static bool gets_secret(const char *line, const char *headers)
{
	struct outcome outcome =
		converse(test_format("%s HTTP/1.1\r\n" HOST "%s\r\n", line, headers));

	ck_assert_str_ne(outcome.to_server, "");
	ck_assert(strstr(outcome.to_server, REAL) || *outcome.notice);
	return strstr(outcome.to_server, REAL);
}

#define BEARER "Authorization: Bearer " SHOWN "\r\n"

TEST(a_request_must_fit_one_rule)
{
	ck_assert(gets_secret("POST /v1/a", BEARER));
	ck_assert(gets_secret("DELETE /any/a", BEARER));
	ck_assert(gets_secret("GET https://API.test:443/v1", BEARER));
	ck_assert(!gets_secret("GET https://api.test?/v1", BEARER));
	ck_assert(!gets_secret("DELETE /v1/a", BEARER));
	ck_assert(!gets_secret("GET /any", BEARER));
	ck_assert(!gets_secret("TRACE /any/", BEARER));
	ck_assert(!gets_secret("OPTIONS *", BEARER));
	ck_assert(!gets_secret("POST /v1?%5fmethod=DELETE", BEARER));
	ck_assert(!gets_secret("POST /v1", BEARER "X-HTTP-Method-Override: DELETE\r\n"));
	ck_assert(!gets_secret("GET /v1", BEARER "X_Original_URL: /admin\r\n"));
	ck_assert(!gets_secret("GET /v1", BEARER "X-Forwarded-Host: other.test\r\n"));
	ck_assert_contains(converse(GET "Authorization: turretother\r\n\r\n").to_server,
			   ": turretother\r\n");
}

TEST(only_credential_headers_get_the_value)
{
	static const char *const credentials[] = { "x-api-key", "PRIVATE-TOKEN", "X-Goog-Api-Key" };
	static const char *const others[] = { "User-Agent", "Cookie", "Idempotency-Key",
					      "X-Amz-Meta-Token", "Proxy-Authorization" };

	for (size_t i = 0; i < ARRAY_SIZE(credentials); i++)
		ck_assert(gets_secret("GET /v1", test_format("%s: " SHOWN "\r\n", credentials[i])));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		ck_assert(!gets_secret("GET /v1", test_format("%s: " SHOWN "\r\n", others[i])));
	ck_assert(!gets_secret("GET /v1?key=" SHOWN, ""));
	ck_assert_str_eq(
		converse(POST CHUNKED "\r\n1a;x=y\r\n" SHOWN "\r\n0\r\n" BEARER "\r\n").to_server,
		POST IDENTITY CHUNKED "\r\n[" SHOWN "]\r\n\r\n");
}

TEST(basic_credentials_go_and_come_back)
{
	char *shown = base64("me:" SHOWN), *real = base64("me:" REAL);
	struct outcome outcome = converse(test_format(GET "Authorization: basic %s\r\n\r\n", shown),
					  test_format(OK "X: %s\r\n\r\n", real));

	ck_assert_contains(outcome.to_server, test_format("Authorization: Basic %s\r\n", real));
	ck_assert_contains(outcome.to_box, test_format("X: %s\r\n", shown));
}

TEST(a_pipelined_request_waits_and_is_judged_anew)
{
	const char *both = GET BEARER "Empty:\r\nAccept-Encoding: gzip \r\n\r\n"
				      "GET /v2 HTTP/1.1\r\n" HOST BEARER "\r\n";
	const char *first = GET "Authorization: Bearer " REAL "\r\nEmpty: \r\n" IDENTITY "\r\n";

	ck_assert_str_eq(converse(both).to_server, first);
	ck_assert_str_eq(converse(both, EMPTY).to_server,
			 test_format("%sGET /v2 HTTP/1.1\r\n" HOST BEARER IDENTITY "\r\n", first));
}

TEST(ambiguous_requests_are_refused)
{
	static const char *const requests[] = {
		POST "Content-Length: 1\r\n" CHUNKED "\r\n",
		POST CHUNKED "Content-Length: 1\r\n\r\n",
		POST "Content-Length: 1\r\nContent-Length: 1\r\n\r\n",
		POST "Content-Length: 1, 1\r\n\r\n",
		POST "Content-Length: +1\r\n\r\n",
		POST "Content-Length:\r\n\r\n",
		POST "Content-Length : 1\r\n\r\n",
		POST "Content_Length: 1\r\n\r\n",
		POST "Transfer-Encoding: gzip, chunked\r\n\r\n",
		POST "Transfer-Encoding: identity\r\n\r\n",
		POST "Transfer-Encoding:\r\n\r\n",
		POST CHUNKED CHUNKED "\r\n",
		POST "A: b\r\n c\r\n\r\n",
		POST "A: b\nC: d\r\n\r\n",
		POST "A: b\rC: d\r\n\r\n",
		POST "A b: c\r\n\r\n",
		POST HOST "\r\n",
		"POST /v1 HTTP/1.0\r\n" HOST CHUNKED "\r\n",
		"GET /v1 HTTP/1.1\r\n\r\n",
		"GET /v1\r\n" HOST "\r\n",
		"GET /v1 HTTP/1.1\r\nHost: api.test:444\r\n\r\n",
		"GET /v1 HTTP/1.1\r\nHost: api.test.other.test\r\n\r\n",
		"GET https://api.test@other.test/v1 HTTP/1.1\r\n" HOST "\r\n",
		"GET http://api.test/v1 HTTP/1.1\r\n" HOST "\r\n",
		"CONNECT api.test:443 HTTP/1.1\r\n" HOST "\r\n",
		"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		struct outcome outcome =
			converse_once((const char *[]){ requests[i], NULL }, i % 2);

		ck_assert_msg(!*outcome.to_server && outcome.closed &&
				      !strncmp(outcome.to_box, "HTTP/1.1 4", 10),
			      "%s", requests[i]);
	}
	ck_assert_contains(converse(POST CHUNKED "\r\n1\r\nab\r\n0\r\n\r\n").notice, "refused");
	ck_assert_contains(converse(test_format(GET "A: %70000s", "b")).to_box, "than 64 KiB");
}

TEST(no_request_follows_a_body_that_the_server_may_skip)
{
	struct outcome on_get = converse(GET "Content-Length: 1\r\n\r\nx" GET "\r\n", EMPTY);
	struct outcome early = converse(POST "Content-Length: 1\r\n\r\n", EMPTY, "x" GET "\r\n");

	ck_assert(on_get.closed && early.closed);
	ck_assert_str_eq(strstr(on_get.to_server, "\r\n\r\n"), "\r\n\r\nx");
	ck_assert_str_eq(strstr(early.to_server, "\r\n\r\n"), "\r\n\r\nx");
}

TEST(responses_are_masked_and_framed_anew)
{
	ck_assert_str_eq(converse(GET "\r\n", "HTTP/1.1 401 " REAL "\r\nA: " REAL
					      "\r\nContent-Length: 20\r\n\r\n" REAL "!")
				 .to_box,
			 "HTTP/1.1 401 " SHOWN "\r\nA: " SHOWN
			 "\r\nContent-Length: 27\r\n\r\n" SHOWN "!");
	ck_assert_str_eq(converse(GET "\r\n",
				  OK CHUNKED "\r\n4;"
					     "a=b\r\nreal\r\nf\r\n"
					     "/9fK2+mQ7xT4vB1\r\n0\r\nA: " REAL "\r\n\r\n")
				 .to_box,
			 OK CHUNKED "\r\n[" SHOWN "]\r\nA: " SHOWN "\r\n\r\n");
	ck_assert_str_eq(converse(GET "\r\n", OK "\r\n" REAL "real", "", "$").to_box,
			 OK "Connection: close\r\n" CHUNKED "\r\n[" SHOWN "real]\r\n\r\n");
	ck_assert_str_eq(converse("GET / HTTP/1.0\r\n" HOST "\r\n", OK "\r\n" REAL, "", "$").to_box,
			 OK "Connection: close\r\n\r\n" SHOWN);
	ck_assert_str_eq(
		converse(GET "\r\n", OK "Content-Length: 999999\r\n\r\ndata: 1\n\n").to_box,
		OK CHUNKED "\r\n[data: 1\n\n");
}

TEST(responses_without_a_body_keep_the_connection)
{
	const char *head = OK "Content-Length: 9\r\nContent-Encoding: gzip\r\n\r\n";
	const char *unchanged = "HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n";
	const char *nothing = "HTTP/1.1 204 \r\n\r\n", *go_on = "HTTP/1.1 100 Continue\r\n\r\n";
	struct outcome outcome = converse(
		"HEAD / HTTP/1.1\r\n" HOST "\r\n", head, GET "\r\n", unchanged, GET "\r\n", nothing,
		POST "Expect: 100-continue\r\nContent-Length: 1\r\n\r\n", go_on, "x", EMPTY);

	ck_assert_str_eq(outcome.to_box,
			 test_format("%s%s%s%s" EMPTY, head, unchanged, nothing, go_on));
	ck_assert(!outcome.closed);
}

TEST(responses_that_could_hide_a_value_are_refused)
{
	static const char *const responses[] = {
		OK "Content-Encoding: br\r\n\r\n",
		OK "Content-Encoding: identity\r\nContent-Encoding: gzip\r\n\r\n",
		OK "Transfer-Encoding: gzip, chunked\r\n\r\n",
		OK "Content-Length: 1\r\n" CHUNKED "\r\n",
		OK "Content-Length: 99\r\n\r\nreal/9fK2",
		SWITCHING "Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n",
		SWITCHING UPGRADE "Sec-WebSocket-Extensions: permessage-deflate\r\n\r\n",
		REAL "\r\n",
	};
	const char *request = GET UPGRADE "\r\n";

	for (size_t i = 0; i < ARRAY_SIZE(responses); i++)
		ck_assert_contains(converse(request, responses[i], "", "$").to_box,
				   "HTTP/1.1 502 ");
	ck_assert_contains(converse(GET "\r\n", SWITCHING UPGRADE "\r\n").to_box, "HTTP/1.1 502 ");

	struct outcome cut = converse(GET "\r\n", OK CHUNKED "\r\n20\r\n- real/9fK2", "", "$");

	ck_assert(cut.reset);
	ck_assert_str_eq(cut.to_box, OK CHUNKED "\r\n[- ");
	ck_assert_str_eq(converse(GET "\r\n", EMPTY REAL).to_box, EMPTY);
	ck_assert_str_eq(converse(GET "\r\n", "$").to_box, "");
}

TEST(websocket_messages_are_masked_across_frames)
{
	struct outcome outcome = converse(
		GET UPGRADE "Sec-WebSocket-Extensions: permessage-deflate\r\n\r\nearly",
		SWITCHING UPGRADE "\r\n\x01\x06- real\x89\x13" REAL "\x80\x0f/9fK2+mQ7xT4vB1",
		"late");

	ck_assert_str_eq(outcome.to_server, GET IDENTITY UPGRADE "\r\nearlylate");
	ck_assert_str_eq(outcome.to_box,
			 SWITCHING UPGRADE "\r\n\x01\x02- \x89\x1a" SHOWN "\x80\x1a" SHOWN);
	ck_assert(converse(GET UPGRADE "\r\n", SWITCHING UPGRADE "\r\n\xc1\x01x").reset);
	ck_assert(converse(GET UPGRADE "\r\n", SWITCHING UPGRADE "\r\n\x81\x81xxxxx").reset);
	ck_assert(converse(GET UPGRADE "\r\n", SWITCHING UPGRADE "\r\n\x80\x01x").reset);
	ck_assert_str_eq(converse(GET "Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n").to_server,
			 GET IDENTITY "\r\n");
}

TEST(an_endless_websocket_frame_streams)
{
	scoped_text struct text out = { 0 };
	struct websocket socket = { 0 };
	struct mask mask;

	mask_init(&mask, all_forms());
	ck_assert_ptr_null(websocket_feed(&socket, &mask, "\x82\x7f\x7f\0\0\0\0\0\0\0", 10, &out));
	ck_assert_ptr_null(websocket_feed(&socket, &mask, test_alloc(256 * KIB), 256 * KIB, &out));
	ck_assert_int_eq(out.length, 10 + 256 * KIB);
	ck_assert_mem_eq(out.bytes, "\x02\x7f\0\0\0\0\0\x04\0\0", 10);
	websocket_free(&socket);
	mask_free(&mask);
}

static char *damaged(const char *text)
{
	static const char bytes[] = "\r\n :;0f%/\x80\xff";
	char *copy = test_format("%s", text);

	for (long faults = random() % 3; faults; faults--) {
		char *at = copy + random() % strlen(copy);

		if (random() % 2)
			*at = bytes[random() % strlen(bytes)];
		else
			memmove(at, at + 1, strlen(at));
	}
	return copy;
}

TEST(damaged_messages_let_no_value_out)
{
	static const char *const responses[] = {
		OK CHUNKED "\r\n13\r\n" REAL "\r\n0\r\nA: " REAL "\r\n\r\n",
		OK "Content-Length: 19\r\nA: " REAL "\r\n\r\n" REAL,
		SWITCHING UPGRADE "\r\n\x81\x13" REAL "\x88\x13" REAL,
	};

	for (unsigned seed = 0; seed < 3000; seed++) {
		srandom(seed);

		const char *turns[] = {
			damaged(GET UPGRADE BEARER "\r\n" POST CHUNKED "\r\n0\r\n\r\n"),
			damaged(responses[seed % ARRAY_SIZE(responses)]), "", "", NULL
		};
		struct filter *filter = http_filter(&rules, all_forms(), &server, true);
		int error = 0;

		for (size_t i = 0; turns[i] && !error; i++) {
			__auto_type feed = i % 2 ? filter->ops->from_server : filter->ops->from_box;

			error = feed(filter, turns[i], strlen(turns[i]));
		}
		ck_assert_ptr_null(memmem(text_string(&filter->to_box.bytes),
					  filter->to_box.bytes.length, REAL, strlen(REAL)));
		ck_assert_msg(error || (filter->to_box.ended && filter->to_server.ended),
			      "seed %u: the connection stays open", seed);
		filter_free(filter);
	}
}

static int verdict_on(const char *vouched_for, const char *host)
{
	struct target allowed, target;

	ck_assert(target_parse(vouched_for, &allowed) && target_parse(host, &target));

	struct identity authority = authority_make(&allowed, 1);
	struct identity issued = authority_issue(&authority, &target);
	X509_STORE *store = X509_STORE_new();
	X509_STORE_CTX *check = X509_STORE_CTX_new();

	X509_STORE_add_cert(store, authority.certificate);
	X509_STORE_set_flags(store, X509_V_FLAG_X509_STRICT);
	ck_assert(X509_STORE_CTX_init(check, store, issued.certificate, NULL));
	X509_verify_cert(check);

	int verdict = X509_STORE_CTX_get_error(check);

	X509_STORE_CTX_free(check);
	X509_STORE_free(store);
	identity_free(&issued);
	identity_free(&authority);
	return verdict;
}

TEST(the_authority_vouches_for_its_hosts_alone)
{
	ck_assert_int_eq(verdict_on("api.test", "api.test"), X509_V_OK);
	ck_assert_int_eq(verdict_on("[2001:db8::1]", "[2001:db8::1]"), X509_V_OK);
	ck_assert_int_eq(verdict_on("api.test", "other.test"), X509_V_ERR_PERMITTED_VIOLATION);
	ck_assert_int_eq(verdict_on("api.test", "192.0.2.1"), X509_V_ERR_EXCLUDED_VIOLATION);
	ck_assert_int_eq(verdict_on("192.0.2.1", "api.test"), X509_V_ERR_PERMITTED_VIOLATION);
	ck_assert_int_eq(verdict_on("192.0.2.1", "192.0.2.2"), X509_V_ERR_PERMITTED_VIOLATION);
}
