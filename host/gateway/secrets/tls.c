/* The box's first byte tells TLS from plain HTTP, which goes through the HTTP filter too and gets no
 * secret. The two handshakes run side by side. That with the box succeeds even if the server proves
 * false, since a 502 with a sentence is clearer than an alert. Nothing is encrypted for the server
 * before it is verified. */
#include "host/gateway/secrets/tls.h"

#include <errno.h>
#include <openssl/x509v3.h>
#include <openssl/pem.h>
#include <string.h>

#include "base/alloc.h"
#include "host/gateway/secrets/session.h"

/* ALPN lists */
#define HTTP_1_1   "\x08http/1.1"
#define HTTP_1_ANY HTTP_1_1 "\x08http/1.0"

struct tls {
	struct filter filter;
	const struct tls_setup *setup;
	const struct identity *identity;
	struct target target;

	struct filter *http; /* NULL until the box speaks */
	bool encrypted;
	struct session box, server;
	bool server_verified, server_failed;
};

static int refuse(struct tls *tls, const char *why)
{
	if (!tls->filter.notice.length)
		text_printf(&tls->filter.notice, "refused a connection to %s: %s",
			    target_format(&tls->target).text, why);
	return -EPROTO;
}

static int check_server_name(SSL *ssl, int *alert, void *unused)
{
	struct tls *tls = SSL_get_app_data(ssl);
	const char *claim = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
	struct target claimed;

	if (!claim || (target_parse(claim, &claimed) && target_same_host(&claimed, &tls->target)))
		return SSL_TLSEXT_ERR_OK;

	scoped_free char *why = string_format("its TLS hello is for %s", claim);

	refuse(tls, why);
	return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_length,
			   const unsigned char *offered, unsigned length, void *unused)
{
	if (SSL_select_next_proto((unsigned char **)chosen, chosen_length,
				  (const unsigned char *)HTTP_1_ANY, strlen(HTTP_1_ANY), offered,
				  length) == OPENSSL_NPN_NEGOTIATED)
		return SSL_TLSEXT_ERR_OK;
	refuse(SSL_get_app_data(ssl), "a host with a secret is reached by HTTP/1.1 only");
	return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static SSL_CTX *new_context(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);

	if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION))
		die("cannot set up TLS: %s", openssl_reason());
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
	return context;
}

void tls_trust(SSL_CTX *context, const struct text *pem)
{
	BIO *source = BIO_new_mem_buf(text_string(pem), (int)pem->length);

	SSL_CTX_set_default_verify_paths(context);
	for (X509 *certificate; (certificate = PEM_read_bio_X509(source, NULL, NULL, NULL));) {
		X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate);
		X509_free(certificate);
	}
	BIO_free(source);
}

void tls_prepare(struct tls_setup *setup)
{
	setup->toward_box = new_context(TLS_server_method());
	SSL_CTX_set_num_tickets(setup->toward_box, 0);
	SSL_CTX_set_tlsext_servername_callback(setup->toward_box, check_server_name);
	SSL_CTX_set_alpn_select_cb(setup->toward_box, choose_protocol, NULL);

	setup->toward_server = new_context(TLS_client_method());
	SSL_CTX_set_verify(setup->toward_server, SSL_VERIFY_PEER, NULL);
	if (SSL_CTX_set_alpn_protos(setup->toward_server, (const unsigned char *)HTTP_1_1,
				    strlen(HTTP_1_1)))
		die("cannot set up TLS: %s", openssl_reason());
}

static bool expect_server(SSL *ssl, const struct target *target)
{
	X509_VERIFY_PARAM *checks = SSL_get0_param(ssl);

	if (!target->name[0])
		return X509_VERIFY_PARAM_set1_ip_asc(checks, address_format(&target->address).text);
	X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	return X509_VERIFY_PARAM_set1_host(checks, target->name, 0) &&
	       SSL_set_tlsext_host_name(ssl, target->name);
}

static int begin_handshakes(struct tls *tls)
{
	session_init(&tls->box, tls->setup->toward_box, &tls->filter.to_box.bytes);
	session_init(&tls->server, tls->setup->toward_server, &tls->filter.to_server.bytes);
	SSL_set_app_data(tls->box.ssl, tls);
	SSL_set_accept_state(tls->box.ssl);
	if (!SSL_use_cert_and_key(tls->box.ssl, tls->identity->certificate, tls->identity->key,
				  NULL, true) ||
	    !expect_server(tls->server.ssl, &tls->target) ||
	    SSL_get_error(tls->server.ssl, SSL_connect(tls->server.ssl)) != SSL_ERROR_WANT_READ)
		return refuse(tls, openssl_reason());
	return 0;
}

static void append(struct text *to, struct text *from)
{
	if (from->length)
		text_add(to, from->bytes, from->length);
	text_free(from);
}

/* `session` is NULL without TLS. */
static bool pass_output(struct session *session, struct filter_output *from,
			struct filter_output *to)
{
	if (!session)
		append(&to->bytes, &from->bytes);
	else if (!session_write(session, &from->bytes))
		return false;
	if (session && from->ended && !to->ended)
		SSL_shutdown(session->ssl);
	to->ended = from->ended;
	return true;
}

/* Takes away what the HTTP filter has made. Returns `error`, or one of its own. */
static int pass_outputs(struct tls *tls, int error)
{
	struct filter *outer = &tls->filter, *http = tls->http;
	bool server_ready = !tls->encrypted || tls->server_verified;
	bool sound = pass_output(tls->encrypted ? &tls->box : NULL, &http->to_box, &outer->to_box);

	if (tls->server_failed) {
		text_free(&http->to_server.bytes);
		outer->to_server.ended = http->to_server.ended;
	} else if (server_ready) {
		sound &= pass_output(tls->encrypted ? &tls->server : NULL, &http->to_server,
				     &outer->to_server);
	} else {
		outer->to_server.ended = http->to_server.ended && !http->to_server.bytes.length;
	}
	outer->box_held = http->box_held || http->to_server.bytes.length;
	append(&outer->notice, &http->notice);
	return error ?: sound ? 0 : -EPROTO;
}

static int feed_http(struct tls *tls, const struct session *from, const struct text *plain)
{
	__auto_type feed =
		from == &tls->box ? tls->http->ops->from_box : tls->http->ops->from_server;
	int error = plain->length ? feed(tls->http, plain->bytes, plain->length) : 0;

	return error || !from->peer_ended ? error : feed(tls->http, "", 0);
}

static int read_box(struct tls *tls, const char *bytes, size_t length)
{
	scoped_text struct text plain = { 0 };

	if (tls->box.peer_ended)
		return 0;
	if (session_read(&tls->box, bytes, length, &plain))
		return feed_http(tls, &tls->box, &plain);
	if (!length)
		return -ECONNRESET;

	scoped_free char *why =
		string_format("TLS with the box failed (%s); its program must trust "
			      "the authorities in $SSL_CERT_FILE",
			      openssl_reason());

	return refuse(tls, why);
}

static int from_box(struct filter *filter, const char *bytes, size_t length)
{
	struct tls *tls = container_of(filter, struct tls, filter);

	if (!tls->http) {
		tls->encrypted = length && bytes[0] == SSL3_RT_HANDSHAKE;
		tls->http = http_filter(&tls->setup->rules, &tls->setup->forms, &tls->target,
					tls->encrypted);
		if (tls->encrypted && begin_handshakes(tls))
			return -EPROTO;
	}
	return pass_outputs(tls, tls->encrypted
					 ? read_box(tls, bytes, length)
					 : tls->http->ops->from_box(tls->http, bytes, length));
}

static char *describe_failure(const struct tls *tls)
{
	long verdict = SSL_get_verify_result(tls->server.ssl);
	const char *reason = openssl_reason();
	bool unknown_issuer = verdict == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY ||
			      verdict == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT ||
			      verdict == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN;

	if (verdict == X509_V_OK)
		return string_format("TLS with %s failed: %s", target_format(&tls->target).text,
				     reason);
	return string_format(
		"cannot verify the certificate of %s: %s%s", target_format(&tls->target).text,
		X509_verify_cert_error_string(verdict),
		unknown_issuer ? "; --upstream-ca FILE trusts a private authority" : "");
}

static int read_server(struct tls *tls, const char *bytes, size_t length)
{
	scoped_text struct text plain = { 0 };
	struct text *records = &tls->filter.to_server.bytes;
	size_t before = records->length;

	if (tls->server.peer_ended || tls->server_failed)
		return 0;
	if (session_read(&tls->server, bytes, length, &plain)) {
		tls->server_verified |= SSL_is_init_finished(tls->server.ssl);
		/* A 408 or a close must not cut the box's handshake short. */
		if (SSL_is_init_finished(tls->box.ssl) ||
		    (!plain.length && !tls->server.peer_ended))
			return feed_http(tls, &tls->server, &plain);
	}

	scoped_free char *why = describe_failure(tls);

	/* Without the alert, on which the server might reset before the box has its answer. */
	records->length = before;
	tls->server_failed = true;
	return http_server_failed(tls->http, why);
}

static int from_server(struct filter *filter, const char *bytes, size_t length)
{
	struct tls *tls = container_of(filter, struct tls, filter);

	if (!tls->http)
		return length ? refuse(tls, "the server speaks first, so it is not HTTPS")
			      : -ECONNRESET;
	return pass_outputs(tls, tls->encrypted
					 ? read_server(tls, bytes, length)
					 : tls->http->ops->from_server(tls->http, bytes, length));
}

static void free_tls(struct filter *filter)
{
	struct tls *tls = container_of(filter, struct tls, filter);

	if (tls->http)
		filter_free(tls->http);
	SSL_free(tls->box.ssl);
	SSL_free(tls->server.ssl);
	free(tls);
}

struct filter *tls_filter(const struct tls_setup *setup, const struct identity *identity,
			  const struct target *server)
{
	static const struct filter_ops ops = { from_box, from_server, free_tls };
	struct tls *tls = alloc(struct tls);

	tls->filter.ops = &ops;
	tls->setup = setup;
	tls->identity = identity;
	tls->target = *server;
	return &tls->filter;
}
