#include "host/gateway/secrets/secrets.h"

#include "base/alloc.h"
#include "host/gateway/secrets/scope.h"
#include "host/gateway/secrets/tls.h"

static struct tls_setup setup;
static struct identity authority;
static struct identity *identities; /* one for each rule, made at its first use */

void secrets_start(const struct network *network)
{
	setup.rules = secret_rules_read(network);
	if (!setup.rules.count)
		return;
	setup.forms = forms_make(&setup.rules);
	authority = identity_read(setup.rules.authority);
	identities = alloc_zeroed(setup.rules.count * sizeof(*identities));
	tls_prepare(&setup);
	tls_trust(setup.toward_server, &network->upstream_ca);
}

/* The rules are the same and in the same order, so the identities still fit them. */
void secrets_renew(int network_fd)
{
	static struct network renewed;
	unsigned edition = setup.forms.edition + 1;

	free(setup.rules.list);
	forms_free(&setup.forms);
	network_free(&renewed);
	network_decode(network_fd, &renewed);
	setup.rules = secret_rules_read(&renewed);
	setup.forms = forms_make(&setup.rules);
	setup.forms.edition = edition;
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
