#include "host/gateway/secrets/session.h"

#include <openssl/err.h>
#include <string.h>

#include "base/alloc.h"

static int read_records(BIO *bio, char *buffer, size_t room, size_t *length)
{
	struct session *session = BIO_get_data(bio);

	BIO_clear_retry_flags(bio);
	*length = min(room, session->input_length);
	if (!*length) {
		BIO_set_retry_read(bio);
		return 0;
	}
	memcpy(buffer, session->input, *length);
	session->input += *length;
	session->input_length -= *length;
	return 1;
}

static int write_records(BIO *bio, const char *bytes, size_t length, size_t *written)
{
	struct session *session = BIO_get_data(bio);

	text_add(session->output, bytes, length);
	*written = length;
	return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
	return command == BIO_CTRL_FLUSH;
}

void session_init(struct session *session, SSL_CTX *context, struct text *output)
{
	static BIO_METHOD *method;

	if (!method && (method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "filter"))) {
		BIO_meth_set_read_ex(method, read_records);
		BIO_meth_set_write_ex(method, write_records);
		BIO_meth_set_ctrl(method, control);
	}

	BIO *bio = method ? BIO_new(method) : NULL;

	*session = (struct session){ .ssl = SSL_new(context), .output = output };
	if (!bio || !session->ssl)
		die("out of memory");
	BIO_set_data(bio, session);
	SSL_set_bio(session->ssl, bio, bio);
}

bool session_read(struct session *session, const char *bytes, size_t length, struct text *plain)
{
	char record[SSL3_RT_MAX_PLAIN_LENGTH];
	size_t got;

	ERR_clear_error();
	if (!length) {
		/* Many servers send no close_notify. HTTP's framing tells a cut response. */
		session->peer_ended = true;
		return SSL_is_init_finished(session->ssl);
	}
	session->input = bytes;
	session->input_length = length;
	while (SSL_read_ex(session->ssl, record, sizeof(record), &got))
		text_add(plain, record, got);
	session->input_length = 0;

	int state = SSL_get_error(session->ssl, 0);

	session->peer_ended = state == SSL_ERROR_ZERO_RETURN;
	return state == SSL_ERROR_WANT_READ ||
	       (session->peer_ended && SSL_is_init_finished(session->ssl));
}

bool session_write(struct session *session, struct text *plain)
{
	size_t written;
	bool success =
		!plain->length || SSL_write_ex(session->ssl, plain->bytes, plain->length, &written);

	text_free(plain);
	return success;
}
