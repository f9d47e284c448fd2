/* host/gateway/secrets/tls.h - the filter that ends the box's TLS and makes its own to the server,
 * with the HTTP filter between the two. */
#pragma once

#include <openssl/ssl.h>

#include "host/gateway/secrets/authority.h"
#include "host/gateway/secrets/http.h"

/* What all connections of a run share. */
struct tls_setup {
	struct secret_rules rules;
	struct forms forms;
	SSL_CTX *toward_box, *toward_server;
};

/* Makes the two contexts. They trust nobody yet. Dies on failure. */
void tls_prepare(struct tls_setup *setup);

/* Has it trust the system's authorities, and those in `pem`. */
void tls_trust(SSL_CTX *context, const struct text *pem);

/* `identity` is what the box is shown for `server`. It and `setup` must outlast the filter. */
struct filter *tls_filter(const struct tls_setup *setup, const struct identity *identity,
			  const struct target *server);
