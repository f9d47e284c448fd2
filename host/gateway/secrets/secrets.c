#include "host/gateway/secrets/secrets.h"

#include <openssl/pem.h>

#include "base/alloc.h"
#include "host/gateway/secrets/scope.h"
#include "host/gateway/secrets/tls.h"

static struct tls_setup setup;
static struct identity authority;
static struct identity *identities; /* one for each rule, made at its first use */

static void trust_upstream_authorities(const struct text *pem)
{
	BIO *source = BIO_new_mem_buf(text_string(pem), (int)pem->length);

	for (X509 *certificate; (certificate = PEM_read_bio_X509(source, NULL, NULL, NULL));) {
		X509_STORE_add_cert(SSL_CTX_get_cert_store(setup.toward_server), certificate);
		X509_free(certificate);
	}
	BIO_free(source);
}

void secrets_start(const struct network *network)
{
	setup.rules = secret_rules_read(network);
	if (!setup.rules.count)
		return;
	setup.forms = forms_make(&setup.rules);
	authority = identity_read(setup.rules.authority);
	identities = alloc_zeroed(setup.rules.count * sizeof(*identities));
	tls_prepare(&setup);
	SSL_CTX_set_default_verify_paths(setup.toward_server);
	trust_upstream_authorities(&network->upstream_ca);
}

/* Port 80 gets no secret, but the same site answers there, and may repeat one. */
static bool is_watched(const struct secret_rule *rule, const struct target *target)
{
	struct target secure = *target;

	secure.port = HTTPS_PORT;
	return rule_covers_host(rule, target) ||
	       (target->port == HTTP_PORT && rule_covers_host(rule, &secure));
}

struct filter *secrets_filter(const struct target *target)
{
	for (size_t i = 0; i < setup.rules.count; i++) {
		if (!is_watched(&setup.rules.list[i], target))
			continue;
		if (!identities[i].certificate)
			identities[i] = authority_issue(&authority, target);
		return tls_filter(&setup, &identities[i], target);
	}
	return NULL;
}
