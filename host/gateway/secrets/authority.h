/* host/gateway/secrets/authority.h - the certificate authority that a box trusts.
 * It is made for one run, lives in memory only, and can vouch for that run's hosts alone. */
#pragma once

#include <openssl/x509.h>

#include "host/network/address.h"

struct identity {
	X509 *certificate;
	EVP_PKEY *key;
};

/* These die on failure. */
struct identity authority_make(const struct target *hosts, size_t count);
struct identity authority_issue(const struct identity *authority, const struct target *host);
/* As PEM: the certificate, then the key. */
void identity_write(const struct identity *identity, FILE *file);
struct identity identity_read(const char *pem);
void identity_free(struct identity *identity);

/* The reason for OpenSSL's oldest error. It empties the queue. */
const char *openssl_reason(void);
