/* host/gateway/secrets/session.h - one end of a TLS connection, between memory and memory. */
#pragma once

#include <openssl/ssl.h>

#include "base/text.h"

struct session {
	SSL *ssl;
	const char
		*input; /* records that are yet to be read; borrowed for one call of the filter */
	size_t input_length;
	struct text *output; /* gets the records that it writes */
	bool peer_ended;
};

/* `session` must stay where it is. */
void session_init(struct session *session, SSL_CTX *context, struct text *output);

/* Goes on with the handshake, and adds all that `bytes` decrypt to. No bytes mean the stream's end.
 * False on failure, with OpenSSL's errors queued. */
bool session_read(struct session *session, const char *bytes, size_t length, struct text *plain);
/* After the handshake: encrypts `plain` and frees it. */
bool session_write(struct session *session, struct text *plain);
